local support = require "support"

local folder

local function shell(line) return support.shell(line, folder) end

local function output_of(line)
  local result = shell(line)
  assert.are.same({ status = 0, stderr = "" }, { status = result.status, stderr = result.stderr })
  return result.stdout
end

local function assert_fails(line, message)
  local result = shell(line)
  assert.are.same({ status = 2, stdout = "" }, { status = result.status, stdout = result.stdout })
  assert.matches("moonstat: " .. message, result.stderr, 1, true)
  assert.not_matches("traceback", result.stderr)
end

describe("the command line", function()
  before_each(function()
    folder = support.folder()
    support.write(folder .. "/a.csv", "benchmark,value\nx,1\nx,3\ny,10\n")
    support.write(folder .. "/b.csv", "benchmark,value\nx,5\n")
  end)

  describe("in general", function()
    it(
      "gives the version",
      function() assert.matches("^moonstat %d+%.%d+%.%d+\n$", output_of "moonstat --version") end
    )

    it("has help with examples for every command", function()
      local count = 0
      for name in output_of("moonstat --help"):match("Commands:(.-)\n\n"):gmatch "\n   (%S+)" do
        assert.matches(
          "^Usage: moonstat " .. name .. ".*Examples:\n   .*moonstat " .. name,
          output_of("moonstat " .. name .. " --help")
        )
        count = count + 1
      end
      assert.is_true(count >= 3)
    end)

    it("rejects bad usage with the nearest right one", function()
      assert_fails("moonstat sumary a.csv", "unknown command 'sumary'; did you mean 'summary'?")
      assert_fails(
        "moonstat a.csv",
        "unknown command 'a.csv'\n  to see this file, run 'moonstat read a.csv'"
      )
      assert_fails(
        "moonstat read a.csv --colums x",
        "unknown option '--colums'; did you mean '--columns'?"
      )
      assert_fails("moonstat read", "no file was given")
      assert_fails("moonstat read a.csv --head few", "--head takes a whole number, not 'few'")
      assert_fails("moonstat read a.csv --threads 0", "--threads takes at least 1")
      assert_fails(
        "moonstat read a.csv --to jsno",
        "unknown output format 'jsno'; did you mean 'json'?"
      )
      assert_fails("moonstat read a.csv --from cvs", "unknown format 'cvs'; did you mean 'csv'?")
      assert_fails(
        "moonstat read a.csv -o out.xyz",
        "out.xyz: cannot infer the output format from the extension"
      )
      assert_fails("moonstat read a.csv --where 'value = 1'", "in the expression 'value = 1'")
      assert_fails(
        "moonstat summary a.csv --stats n,mena",
        "unknown statistic 'mena'; did you mean 'mean'?"
      )
    end)

    it("names the cause and the location of bad input", function()
      assert_fails(
        "moonstat read c.csv",
        "c.csv: No such file or directory\n  did you mean 'a.csv'?"
      )
      assert_fails("moonstat read '*.json'", "*.json: no file matches this pattern")
      assert_fails(
        "echo 'Dear diary.' > note; moonstat read note",
        "note: unknown format: it starts with 'Dear diary.'"
      )
      assert_fails("mkdir d; moonstat read d", "d: the folder holds no files")
      assert_fails("cp note d; moonstat read d", "d: no file in the folder is of a known format")
    end)

    it("names the nearest column wherever one is misspelt", function()
      for _, arguments in ipairs {
        "read a.csv --columns vaule",
        "read a.csv --sort -vaule",
        "read a.csv --columns benchmark --sort vaule",
        "read a.csv --where 'vaule > 1'",
        "read a.csv --text vaule",
        "summary a.csv --value vaule",
        "summary a.csv --value value --by vaule",
        "summary a.csv --by vaule",
        "summary a.csv --where 'vaule > 1'",
      } do
        assert_fails(
          "moonstat " .. arguments,
          "a.csv: unknown column 'vaule'; did you mean 'value'?"
        )
      end
    end)

    it("counts and shows skipped lines, and keeps them off standard output", function()
      support.write(folder .. "/c.csv", "benchmark,value\nx,1\nx,2,3\nx,4\nx,5\nx\nx,6\n")
      assert.are.same({
        status = 0,
        stdout = "sum\n16\n",
        stderr = "moonstat: c.csv:3: warning: skipped: the row has 3 fields, not 2\n"
          .. "moonstat: c.csv:6: warning: skipped: the row has 1 field, not 2\n"
          .. "moonstat: 2 warnings in total\n",
      }, shell "moonstat summary c.csv --value value --stats sum --to csv")
      assert_fails("moonstat read c.csv --strict", "c.csv:3: the row has 3 fields, not 2")
    end)

    it("takes an empty file for one in which nothing was recorded", function()
      for _, arguments in ipairs {
        "read",
        "read --columns a",
        "summary",
        "summary --by a --value b",
        "summary --by a",
      } do
        local result = shell(": > empty.csv; moonstat " .. arguments .. " empty.csv --to json")
        assert.are.same({
          status = 0,
          stdout = "[]\n",
          stderr = "moonstat: empty.csv: note: the file is empty: nothing was recorded\n",
        }, result)
      end
    end)

    it("picks the format from the extension of -o, and never overwrites an input", function()
      assert.are.equal(
        '{"benchmark":"x","value":5}\n',
        output_of "moonstat read b.csv -o out.jsonl && cat out.jsonl"
      )
      assert.are.equal(
        "x|5\n",
        output_of "moonstat read b.csv -o out.db && sqlite3 out.db 'SELECT * FROM results'"
      )
      assert_fails(
        "ln -s b.csv link.csv; moonstat read b.csv -o link.csv",
        "link.csv: this is one of the inputs"
      )
      assert_fails(
        "moonstat read b.csv > /dev/full",
        "standard output: cannot write: No space left on device"
      )
    end)
  end)

  describe("read", function()
    it(
      "filters, sorts, limits and selects, in that order",
      function()
        assert.are.equal(
          "benchmark\nx\n",
          output_of "moonstat read a.csv --where 'value < 10' --sort -value --head 1 --columns benchmark --to csv"
        )
      end
    )

    it("joins several conditions, and may use a column that only some files have", function()
      support.write(folder .. "/c.csv", "value,depth\n7,1\n8,2\n")
      assert.are.equal(
        "value\n8\n",
        output_of "moonstat read a.csv c.csv --where 'depth > 0' --where 'value > 7' --columns value --to csv"
      )
    end)

    it("says which file each row is from, in natural order", function()
      shell "mkdir runs; cp b.csv runs/run10.csv; cp b.csv runs/run2.csv; touch runs/.hidden"
      local expected = "file,benchmark,value\nruns/run2.csv,x,5\nruns/run10.csv,x,5\n"
      assert.are.equal(expected, output_of "moonstat read runs --to csv")
      assert.are.equal(expected, output_of "moonstat read 'runs/*.csv' --to csv")
    end)

    it(
      "keeps the original text with --text",
      function()
        assert.are.equal(
          '{"size":"1.50","n":2}\n',
          output_of "printf 'size,n\\n1.50,2\\n' | moonstat read - --text size --to jsonl"
        )
      end
    )

    it("keeps the original text of one file's numbers where another file has words", function()
      shell "printf 'lib,value\\n1.10,1\\n' > c.csv; printf 'lib,value\\nmain,2\\n' > d.csv"
      assert.are.equal(
        "lib\n1.10\nmain\n",
        output_of "moonstat read c.csv d.csv --columns lib --to csv"
      )
    end)
  end)

  describe("several files", function()
    it("keep a word that would be missing among numbers, if another file has words", function()
      shell "printf 'packer,value\\nnone,1\\n' > c.csv; printf 'packer,value\\ngzip,2\\n' > d.csv"
      assert.are.equal(
        "packer\nnone\ngzip\n",
        output_of "moonstat read c.csv d.csv --columns packer --to csv"
      )
    end)
  end)

  describe("summary", function()
    local STATS = " --stats n,mean --to csv"

    it(
      "gives a row for each series",
      function()
        assert.are.equal(
          "benchmark,metric,unit,n,mean\nx,value,,2,2\ny,value,,1,10\n",
          output_of("moonstat summary a.csv" .. STATS)
        )
      end
    )

    it("keeps its arguments separate", function()
      assert.are.equal(
        "file,benchmark,metric,unit,n,mean\na.csv,x,value,,2,2\na.csv,y,value,,1,10\nnew,x,value,,1,5\n",
        output_of("moonstat summary a.csv new=b.csv" .. STATS)
      )
      assert.are.equal(
        "file,n,mean\nb.csv,1,5\n*.csv,4,4.75\n",
        output_of("moonstat summary b.csv '*.csv' --value value" .. STATS)
      )
    end)

    it(
      "keeps a repeated argument separate",
      function()
        assert.are.equal(
          "file,n,mean\nb.csv,1,5\nb.csv (2),1,5\n",
          output_of("moonstat summary b.csv b.csv --value value" .. STATS)
        )
      end
    )

    it("pools a folder, a glob, or with --pool", function()
      for _, files in ipairs { ".", "'*.csv'", "a.csv b.csv --pool" } do
        assert.are.equal(
          "benchmark,metric,unit,n,mean\nx,value,,3,3\ny,value,,1,10\n",
          output_of("moonstat summary " .. files .. STATS)
        )
      end
    end)

    it("takes exactly the keys of --by, and says when that pools", function()
      assert.are.equal(
        "file,n,mean\na.csv,3,4.666666666666667\nb.csv,1,5\n",
        output_of("moonstat summary a.csv b.csv --by file --value value" .. STATS)
      )
      local pooled = shell("moonstat summary a.csv b.csv --by benchmark" .. STATS)
      assert.are.equal("benchmark,n,mean\nx,3,3\ny,1,10\n", pooled.stdout)
      assert.matches("the arguments are pooled", pooled.stderr)
    end)

    it(
      "says when --by mixes metrics",
      function()
        assert.matches(
          "mix different metrics",
          shell("printf 'metric,value\\na,1\\nb,2\\n' | moonstat summary - --by benchmark").stderr
        )
      end
    )

    it("says when --value mixes units", function()
      support.write(folder .. "/c.csv", "k,value,unit\na,1,ms\na,2,s\nb,3,s\n")
      assert.matches(
        "mix values of different units",
        shell("moonstat summary c.csv --value value --by k").stderr
      )
      assert.are.equal(
        "n,mean\n2,2.5\n",
        output_of([[moonstat summary c.csv --value value --where 'unit == "s"']] .. STATS)
      )
    end)

    it("leaves missing cells out of n, and keeps keys as they are written", function()
      support.write(folder .. "/c.csv", "k,v\n1.10,1\n1.10,\n1.1,NA\n007,2\n")
      assert.are.equal(
        "k,missing,n,p99.9\n1.10,1,1,1\n1.1,1,0,\n007,0,1,2\n",
        output_of "moonstat summary c.csv --by k --value v --stats missing,n,p99.9 --to csv"
      )
    end)

    it("trims each file as a run of its own", function()
      support.write(folder .. "/c.csv", "v\n100\n1\n2\n100\n")
      assert.are.equal(
        "n,mean\n4,1.5\n",
        output_of("cp c.csv d.csv; moonstat summary '[cd].csv' --value v --trim 1" .. STATS)
      )
    end)

    it("refuses to average text, but counts it", function()
      assert_fails(
        "moonstat summary a.csv --value benchmark",
        "a.csv:2: column 'benchmark' holds text such as 'x', not numbers"
      )
      assert.are.equal(
        "n,last\n3,y\n",
        output_of "moonstat summary a.csv --value benchmark --stats n,last --to csv"
      )
    end)

    it("scales units for people", function()
      support.write(folder .. "/c.csv", "Name,Duration (ns)\nk,1420\n")
      assert.are.equal(
        "Name  n     mean\nk     1  1.42 µs\n",
        output_of "moonstat summary c.csv --by Name --value 'Duration (ns)' --stats n,mean"
      )
    end)
  end)
end)
