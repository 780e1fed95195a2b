-- Damaged input and failures of the system are reported, and no gate passes on them.
local moonstat = require "moonstat"
local support = require "support"

local values = support.values

local function warned(frame, line, fragment)
  assert.are.same({ 1, line }, { #frame.warnings, frame.warnings[1].line })
  assert.matches(fragment, frame.warnings[1].message, 1, true)
end

local function refused(line, fragment, folder)
  local result = support.shell(line, folder)
  assert.matches(fragment, result.stderr, 1, true)
  assert.are.equal(2, result.status)
end

describe("a JSON document that is cut short", function()
  moonstat.register {
    name = "whole-document",
    read = function(source) return moonstat.frame(source:document().runs or {}):select "n" end,
  }
  local function read(content) return support.read_text(content, { from = "whole-document" }) end

  it("gives a plugin its whole records, wherever the cut is", function()
    local first = '{"tags":["a"],"runs":[{"n":1,"s":"}]\\"{"}'
    local second = ',\n{"n":25,"s":"\\\\\\u00e9","t":true}'
    local content = first .. second .. '],"x":null}'
    for length = #first, #content - 1 do
      local frame = read(content:sub(1, length))
      assert.are.same(length < #first + #second and { 1 } or { 1, 25 }, values(frame, "n"))
      assert.matches("truncated", frame.warnings[1].message)
    end
    support.raises("truncated", read, first:sub(1, -2))
  end)

  it("gives the benchmarks that hyperfine finished", function()
    local content = support.slurp "scripts/examples/hyperfine/gzip-levels.json"
    local second = select(2, content:find '"command".-"command"')
    local frame = support.read_text(content:sub(1, second))
    assert.are.same({ content:match '"command": "(.-)"' }, values(frame, "command"))
    assert.are.equal(1, #frame.warnings)
  end)
end)

describe("a last line with no newline", function()
  local GO = "BenchmarkA-8 10 512 ns/op 3.50 MB/s\nBenchmarkB-8 10 640 ns/op 2.25 MB/s\n"

  it("gets a warning if it is shorter than similar lines", function()
    warned(support.measure_text(GO .. "BenchmarkC-8 10 512 ns/op"), 3, "may be truncated")
    moonstat.register {
      name = "times",
      read = function(source) return source:match { pattern = "time=([%d.]+)" } end,
    }
    warned(
      support.read_text("time=1.25\ntime=2.5\ntime=1", { from = "times" }),
      3,
      "may be truncated"
    )
  end)

  it("gets none if it is whole, or of another kind", function()
    for _, last in ipairs { "BenchmarkC-8 10 5 ns/op 13.25 MB/s", "PASS", "ok  \tsort\t1.2s" } do
      assert.are.same({}, support.measure_text(GO .. last).warnings)
    end
  end)

  it("is looked at in a table that a plugin reads by rows", function()
    local content = "command,mean,stddev,median,user,system,min,max\n"
      .. "a,2,1,2,1,1,1,3.120\nb,2,1,2,1,1,1,3.375\nc,2,1,2,1,1,1,3.2"
    warned(support.read_text(content), 4, "may have lost digits")
  end)
end)

describe("a gate", function()
  local CLEAN = "benchmark,value\n" .. ("a,100.25\na,101.25\n"):rep(5)

  for name, content in pairs {
    ["a cut row"] = CLEAN .. "a",
    ["lost digits"] = CLEAN .. "a,10",
    ["an empty file"] = "",
  } do
    it("fails on " .. name, function()
      local old, new = support.folder(), support.folder()
      for number = 1, 8 do
        support.write(("%s/%d.csv"):format(old, number), CLEAN)
        support.write(("%s/%d.csv"):format(new, number), CLEAN)
      end
      for _, is_damaged in ipairs { false, true } do
        support.write(new .. "/9.csv", is_damaged and content or CLEAN)
        for _, command in ipairs { "compare " .. old, "history" } do
          local result = support.shell(("moonstat %s %s --fail-above 50%%"):format(command, new))
          assert.are.equal(is_damaged and 1 or 0, result.status)
          assert.are.equal(is_damaged, result.stdout:find "the input is damaged" ~= nil)
        end
      end
    end)
  end
end)

describe("binary input", function()
  it("is refused whatever format is named", function()
    local path = support.file(("\0\1\2,\3\n"):rep(100))
    for _, format in ipairs { "csv", "jsonl", "go", "folded", "spec-cpu", "gnu-time" } do
      support.raises("the file is binary", support.read, path, { from = format })
    end
  end)
end)

describe("a failure", function()
  it("to write leaves the old file, and no other", function()
    local folder = support.folder()
    support.write(folder .. "/in.csv", "a,b\n" .. ("1,2\n"):rep(5000))
    for _, name in ipairs { "out.csv", "out.db" } do
      support.write(folder .. "/" .. name, "old")
      refused("ulimit -f 1; moonstat read in.csv -o " .. name, name .. ": cannot write", folder)
      assert.are.equal("old", support.slurp(folder .. "/" .. name))
    end
    assert.are.equal("in.csv\nout.csv\nout.db\n", support.shell("ls -A", folder).stdout)
    refused("moonstat read in.csv >/dev/full", "No space left", folder)
    refused("ln in.csv link.csv; moonstat read in.csv -o link.csv", "one of the inputs", folder)
  end)

  it("of a file to hold still is reported", function()
    local path = support.file((("a"):rep(999) .. "\n"):rep(3000))
    moonstat.register {
      name = "growing",
      read = function(source)
        for _, number in source:lines() do
          if number == 1 then assert(os.execute("echo b >>" .. path)) end
        end
        return moonstat.frame { { n = 1 } }
      end,
    }
    warned(support.read(path, { from = "growing" }), 3001, "changed while it was read")
  end)
end)

describe("a second dump in one file", function()
  it("is not dropped in silence", function()
    local dump = support.slurp "scripts/examples/snitch/hart_00000_perf.json"
    local frame = support.read(support.file(dump .. "\n" .. dump, "hart_00000_perf.json"))
    assert.matches("^skipped", frame.warnings[1].message)
  end)
end)
