-- `moonstat bench`, as it is typed.
local lfs = require "lfs"
local moonstat = require "moonstat"
local support = require "support"

local function bench(line, folder, status)
  local result = support.shell("moonstat bench " .. line, folder or support.folder())
  assert.are.equal(status or 0, result.status, result.stderr)
  return result
end

local function rows(line, folder, status)
  local result = bench(line .. " --to csv", folder, status)
  return support.read_text(result.stdout, { from = "csv" }), result.stderr
end

---The lines that the commands have added to the file `log`.
local function logged(line, status)
  local folder = support.folder()
  bench(line, folder, status)
  return (support.slurp(folder .. "/log"):gsub("\n$", ""):gsub("\n", "|"))
end

local function costing(milliseconds)
  return support.quote(("printf 'benchmark,time_ms\\nsort,%s\\n'"):format(milliseconds))
end

describe("moonstat bench", function()
  it("judges each command against the first, and stops once that is decided", function()
    local row = rows("true 'sleep 0.03' -n quick")[1]
    assert.are.same(
      { "quick", "sleep 0.03", "worse" },
      { row.baseline, row.candidate, row.verdict }
    )
    assert.is_true(row.new >= 0.03 and row.new_n >= 10 and row.new_n < 100)
  end)

  it("takes the same command twice, and adds rounds only within its limits", function()
    local noisy = costing "'$(od -An -N1 -tu1 /dev/urandom | tr -d ' ')'1"
    local row = rows(("%s %s --min-runs 2 --max-runs 5"):format(noisy, noisy))[1]
    assert.are.same({ row.baseline .. " #2", 5 }, { row.candidate, row.new_n })
    assert.are.equal(3, rows(("%s %s -m 3 --max-time 1ms"):format(noisy, noisy))[1].new_n)
  end)

  it("fails a gate on a crash that only standard error shows", function()
    local whole = "echo BenchmarkA 1 5 ns/op; echo BenchmarkB 1 5 ns/op"
    for _, noise in ipairs { "true", "seq 100000 >&2" } do
      local cut = ("echo BenchmarkA 1 5 ns/op; %s; (echo panic: boom >&2; exit 2) | cat"):format(
        noise
      )
      local result = bench(("-r 3 --fail-above 5%% '%s' '%s'"):format(whole, cut), nil, 1)
      assert.matches("stderr: the program crashed: panic: boom", result.stdout, 1, true)
    end
  end)

  it("reads its budgets once, so they may come from a pipe", function()
    local line = "echo 'return { default = \"150%%\" }' | moonstat bench --budgets /dev/stdin %s %s"
    local result = support.shell(line:format(costing(10), costing(20)))
    assert.matches("^The gate passed: no series got worse by more than 150%%", result.stdout)
  end)

  it("summarises one command, and gives a row for each value of a scan", function()
    assert.are.same(
      { "time", "user", "system", "max_rss" },
      support.values(rows "-r 2 true", "metric")
    )
    local scanned = rows "-r 1 -P x -0.1 0.2 -D 0.1 'true {x}'"
    assert.are.same({ -0.1, 0, 0.1, 0.2 }, support.values(scanned, "x"))
  end)

  it("runs its steps as often as they say", function()
    local steps = "-s 'echo s >> log' -p 'echo p >> log' -C 'echo C >> log' -c 'echo c >> log' "
    assert.are.equal("s|p|r|C|p|r|C|p|r|C|c", logged(steps .. "-w 1 -r 2 'echo r >> log'"))
    local own = logged "-r 1 -p 'echo a >> log' -p 'echo b >> log' 'echo 1 >> log' 'echo 2 >> log'"
    assert.is_true(own == "a|1|b|2" or own == "b|2|a|1", own)
  end)

  it("keeps the runs of a value together with its own setup", function()
    local line =
      "-r 2 -L n 1,2 -s 'echo {n} > made' -c 'echo c{n} >> log' 'echo {n}$(cat made) >> log'"
    local order = logged(line)
    assert.is_true(order == "11|11|c1|22|22|c2" or order == "22|22|c2|11|11|c1", order)
  end)

  it("fills in only its parameters, as they were typed", function()
    local line = [[X=x; echo ${X} {other} {{n}} {a-b} {name} $(echo 7 | awk '{print}') >> log]]
    local flags = [[-r 1 -L n 1 -L a-b '01\,  2' -L name 1.10 ]]
    assert.are.equal("x {other} {{n}} 01, 2 1.10 7", logged(flags .. support.quote(line)))
    assert.are.equal(4, #rows "-r 1 -L a 1,2 -L b ,x 'true {a} {b}'")
  end)

  it("starts plain commands directly, unless another needs a shell", function()
    local folder = support.folder()
    support.write(folder .. "/old", "echo ran > log")
    os.execute("chmod +x " .. support.quote(folder .. "/old"))
    local function shells(line)
      os.remove(folder .. "/runs.db")
      bench("-r 1 --store runs.db " .. line, folder)
      return select(2, support.slurp(folder .. "/runs.db"):gsub('"command":%["/bin/sh"', "")) > 0
    end
    assert.is_false(shells [["true 'a | b'" true]])
    assert.is_false(shells "-N 'true | false'")
    assert.is_true(shells "'cd /'" and shells "./old" and shells "'A=1 true'" and shells "'ls *'")
    assert.are.equal("a b", logged [[-r 1 -S 'bash --norc' 'echo {a,b} > log']])
  end)

  it("stops at the first failure, with its output", function()
    assert.are.equal("r", logged("'echo r >> log; false'", 1))
    local failed = bench("true 'echo why; echo oh >&2; exit 3' --to markdown", nil, 1)
    assert.matches("exit status 3.*\n  why\n  oh\n$", failed.stderr)
    assert.matches("exit status 3", failed.stdout)
    assert.matches("timed out", bench("--timeout 20ms 'sleep 9'", nil, 1).stderr)
    assert.are.equal(3, rows("-i -r 3 false")[1].n)
  end)

  it("gives the commands their input, and shows their output", function()
    local input = support.file "fed\n"
    assert.matches("^fed\nfed\n", bench("-r 2 --show-output cat --input " .. input).stdout)
  end)

  it("compares the results that the commands print, and gates them", function()
    local line = costing(100) .. " " .. costing(120)
    local compared, notes = rows(line .. " --fail-above 5%", nil, 1)
    assert.are.same({ 1, "sort", 0.1 }, { #compared, compared[1].benchmark, compared[1].base })
    support.near(1.2, compared[1].ratio)
    assert.matches("instead of the wall time", notes)
    assert.are.equal("default", rows(line .. " -r 2 --from none")[1].benchmark)
    local mixed = rows(costing(100) .. " true -r 2")
    assert.are.same({ 1, "default", 2 }, { #mixed, mixed[1].benchmark, mixed[1].new_n })
    assert.are.equal(
      "Sort",
      rows([[-r 1 'echo BenchmarkSort-2 100 12 ns/op']])[1].benchmark:match "Sort"
    )
  end)

  it("takes no other output for results", function()
    for _, line in ipairs {
      "seq 100000",
      "ls -l /",
      [[printf 'name,time\na,1\nb,2\n']],
      [[printf 'benchmark,lines\na,1\nb,2\n']],
      [[echo '[{"benchmark": "a", "time": 1}]']],
      "echo BenchmarkSort-2 100 12 ns/op | gzip",
    } do
      local summary, notes = rows("-r 2 " .. support.quote(line))
      assert.are.same({ "default", 2 }, { summary[1].benchmark, summary[1].n }, line)
      assert.not_matches("instead", notes)
    end
  end)

  it("leaves no file, even after Ctrl-C, unless it is given a store", function()
    local folder = support.folder()
    local stopped = support.shell(
      [[TMPDIR=$PWD moonstat bench -r 2 true >&2; ls
      TMPDIR=$PWD sh -c 'exec moonstat bench "ls >&2; kill -TERM $$; sleep 9"'; echo $?; ls]],
      folder
    )
    assert.are.equal("143\n", stopped.stdout)
    bench("-r 2 --store runs.db 'echo r >> log'", folder)
    bench("-r 3 --store runs.db 'echo r >> log'", folder)
    assert.are.equal("r\nr\nr\n", support.slurp(folder .. "/log"))
    assert.is_nil(lfs.attributes(folder .. "/runs.db-work"))
  end)

  it("refuses what makes no sense, before anything runs", function()
    for line, message in pairs {
      ["-r 0 true"] = "at least 1",
      ["-r 2 -M 3 true"] = "cannot be combined",
      ["-m 4 -M 3 true"] = "above",
      ["-p a -p b true"] = "once for each",
      ["-P x 1"] = "takes NAME MIN MAX",
      ["-P x 2 1 true"] = "smaller first",
      ["-P x 0.1 1 true"] = "step%-size",
      ["-n a -n b true"] = "more names",
      ["true --fail-above 5%"] = "two commands",
      ["true --input missing"] = "missing",
      ["''"] = "empty",
    } do
      assert.matches(message, bench(line, nil, 2).stderr)
    end
  end)

  it("compares a command at two revisions", function()
    local folder = support.folder()
    local result = support.shell(
      [[git init -q . && printf 'benchmark,time_ms\nsort,100\n' > source && git add source &&
      git -c user.name=test -c user.email=test@example.com commit -qm first && sed -i s/100/150/ source &&
      XDG_CACHE_HOME=$PWD/.git/cache moonstat bench --revisions HEAD,. --build 'cp source built' 'cat built' --to csv]],
      folder
    )
    assert.are.equal(0, result.status, result.stderr)
    local row = support.read_text(result.stdout)[1]
    assert.are.same({ "HEAD", ".", "worse" }, { row.baseline, row.candidate, row.verdict })
    support.near(1.5, row.ratio)
    assert.is_nil(lfs.attributes(folder .. "/built"))
  end)

  it("rounds a summary in Markdown", function()
    local result =
      support.shell [[moonstat bench -r 1 --to markdown 'echo BenchmarkA 1 1234.5678 ns/op']]
    assert.matches("| 1.23 µs |", result.stdout, 1, true)
  end)

  it("has a twin in Lua", function()
    local options = { runs = 2, parameter_list = { n = { 1, 2 } } }
    local result = moonstat.bench({ "true {n}", "true" }, options)
    assert.are.same({ 8, 2 }, { result.made, #result.comparison })
    assert.is_nil(result.store)
  end)
end)
