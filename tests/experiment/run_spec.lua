-- `moonstat run`: what is run, in what order, how it is measured, and how it ends.
local Lab = require "lab"
local Terminal = require "terminal"
local support = require "support"

local MIB = 1 << 20

local LOGGED = [[command = { shell = "echo {name} >> log" },
  configs = { { name = "a" }, { name = "b" }, { name = "c" } }, ]]

-- Leaves a child in its group that ignores SIGTERM, and one that has left the group.
local STUBBORN = [[
(trap '' TERM; exec sleep 100) & echo $! >> pids
setsid sleep 100 & echo $! >> pids
echo $$ >> pids; touch ready]]

local function one(config, keys)
  return Lab.new(
    ("repetitions = 1, configs = { { name = 'a', %s } }, %s"):format(config, keys or "")
  )
end

-- Reports the number in the config's field `gives`, or what that function makes of the repetition.
local SCORED = [[command = { "true" }, collectors = { { name = "own", after = function(run)
  local gives = run.config.gives
  return { score = tonumber(gives) or gives(run.repetition) }
end } }, ]]

describe("the order", function()
  local function order(keys, flags)
    local lab = Lab.new(LOGGED .. "repetitions = 8, " .. keys)
    lab:run(flags)
    return table.concat(lab:lines "log")
  end

  it("has every config in each round, shuffled by the seed", function()
    local first, rounds = order "", {}
    assert.are.equal(24, #first)
    for round in first:gmatch "..." do
      assert.is_truthy(round:find "a" and round:find "b" and round:find "c", round)
      rounds[round] = true
    end
    assert.is_truthy(next(rounds, (next(rounds))), "every round is the same")
    local other = order "seed = 7"
    assert.are_not.equal(first, other)
    assert.are.equal(other, order("seed = 2", "--seed 7"))
  end)

  it("puts steps around each run and warm-up, and the experiment's around all", function()
    local lab = Lab.new [[repetitions = 2, warmup = 1,
      setup = { shell = "echo begin >> log" }, teardown = { shell = "echo end >> log" },
      configs = { { name = "a", command = { shell = "echo run >> log" },
        setup = { { shell = "echo up >> log" }, function(c) os.execute("echo " .. c.name .. " >> log") end },
        teardown = { shell = "echo down >> log" } } }]]
    lab:run()
    assert.are.equal(
      "begin" .. (" up a run down"):rep(3) .. " end",
      table.concat(lab:lines "log", " ")
    )
    assert.are.same({ 1, 2 }, lab:column("runs", "repetition"))
  end)
end)

describe("a run's own measurements", function()
  it("give the wall time, and the CPU time of the program", function()
    local lab = Lab.new [[repetitions = 1, configs = {
      { name = "idle", command = { "sleep", "0.1" } },
      { name = "busy", command = { "lua5.4", "-e", "while os.clock() < 0.1 do end" } } }]]
    lab:run()
    assert.is_true(lab:value("time", { config = "idle" }) >= 0.1)
    assert.is_true(
      lab:value("user", { config = "busy" }) + lab:value("system", { config = "busy" }) > 0.09
    )
  end)

  local plain_it = support.without_sanitizer(it, pending, "a sanitizer multiplies that memory")

  plain_it("give the program's peak memory, and not that of a 300 MB parent", function()
    local lab = Lab.new(
      [[repetitions = 1, teardown = function() assert(#BALLAST > 0) end, configs = {
        { name = "small", command = { "true" } },
        { name = "large", command = { "dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1" } } }]],
      [[rawset(_G, "BALLAST", ("x"):rep(1000):rep(300 * 1000))]]
    )
    lab:run()
    assert.is_true(lab:value("max_rss", { config = "small" }) < 8 * MIB)
    assert.is_near(68 * MIB, lab:value("max_rss", { config = "large" }), 4 * MIB)
  end)

  it("are made on the CPUs that it is pinned to, or not at all", function()
    local cpu = support.slurp("/proc/self/status"):match "Cpus_allowed_list:[^\n]-(%d+)\n"
    local command = [[command = { "grep", "Cpus_allowed_list", "/proc/self/status" }, cpus = ]]
    local lab = one(command .. cpu)
    lab:run()
    assert.are.same({ "Cpus_allowed_list:\t" .. cpu .. "\n" }, lab:column("output", "stdout"))
    one(command .. ("{ %s, 1023 }"):format(cpu)):says("cannot pin to CPUs", "", 1)
  end)
end)

describe("a run that fails", function()
  it("is kept with its reason, gives no sample, and lets the rest go on", function()
    local lab = Lab.new [[repetitions = 1, configs = {
      { name = "good", command = { "true" } },
      { name = "status", command = { shell = "echo why >&2; exit 3" }, teardown = { "touch", "down" } },
      { name = "signal", command = { shell = "kill -USR1 $$" } },
      { name = "absent", command = { "no-such-program" } },
      { name = "lost", command = { "true" }, folder = "nowhere" },
      { name = "step", command = { "touch", "ran" }, setup = { "false" } },
      { name = "late", command = { "true" }, teardown = function() error("no", 0) end } }]]
    lab:says("1 run made, 6 failed", "", 1)
    local runs = lab:table "runs"
    for config, reason in pairs {
      status = "exit status 3: why",
      signal = "killed by signal",
      absent = "cannot run 'no-such-program': No such file",
      lost = "cannot enter 'nowhere'",
      step = "setup 'false': exit status 1",
      late = "teardown: no",
    } do
      assert.matches(
        reason,
        support.row(runs, { config = config, status = "failed" }).reason,
        1,
        true
      )
    end
    assert.are.equal("1", lab:sql "SELECT count(DISTINCT run) FROM samples")
    assert.is_true(lab:has "down")
    assert.is_false(lab:has "ran")
    lab:says(", 7 to make", "", 1) -- with the baseline
  end)

  it("is retried as often as allowed", function()
    local third_time = [[command = { shell = "echo >> log; test $(wc -l < log) = 3" }, retries = ]]
    local lab = one(third_time .. 5)
    lab:says "an attempt failed, and was repeated"
    assert.are.same({ "failed", "failed", "ok" }, lab:column("runs", "status"))
    assert.is_number(lab:value "time")
    lab = one(third_time .. 1)
    lab:run("", 1)
    assert.are.same({ "failed", "failed" }, lab:column("runs", "status"))
  end)

  it("does not begin if the experiment's setup fails, whose teardown still runs", function()
    local lab =
      one([[command = { "touch", "ran" }]], [[setup = { "false" }, teardown = { "touch", "down" }]])
    lab:says("trial.lua: setup 'false': exit status 1", "", 2)
    assert.are.equal("down\ntrial.db\ntrial.lua\n", lab:shell("ls").stdout)
  end)
end)

describe("no process outlives", function()
  local function stubborn(last_line, config)
    local lab =
      one([[command = { "./tree" }, ]] .. (config or ""), [[teardown = { "touch", "down" }]])
    lab:program("tree", STUBBORN .. "\n" .. last_line)
    return lab
  end

  it("a run that ends well", function()
    local lab = stubborn "sleep 0.05"
    lab:run()
    lab:assert_ended(3)
  end)

  it("a time-out", function()
    local lab = stubborn("trap '' TERM; wait", [[timeout = "1000 ms"]])
    lab:says("timed out after 1", "", 1)
    lab:assert_ended(3)
    assert.are.same({ "timeout" }, lab:column("runs", "status"))
    assert.are.equal("0", lab:sql "SELECT count(*) FROM samples")
  end)

  it("Ctrl-C, after which the tear-down runs", function()
    local lab = stubborn "wait"
    local terminal <close> = Terminal.open("moonstat run trial.lua", lab.folder)
    lab:shell "await 'test -e ready'"
    terminal:type "\3"
    assert.matches("stopped; 0 runs made", terminal:expect "[status 130]", 1, true)
    lab:assert_ended(3)
    assert.is_true(lab:has "down")
    assert.are.equal("0", lab:sql "SELECT count(*) FROM runs")
  end)

  it("kill -9 of moonstat", function()
    local lab = stubborn "wait"
    lab:shell "moonstat run trial.lua & await 'test -e ready'; kill -9 $!; wait"
    lab:assert_ended(3)
  end)

  it("its step, but for a server that the step starts", function()
    local lab = one(
      [[command = { shell = "kill -0 $(cat pids)" }]],
      [[setup = { shell = "sleep 100 & echo $! > pids" }, teardown = { shell = "kill $(cat pids)" }]]
    )
    lab:run()
    lab:assert_ended(1)
  end)
end)

describe("a step that hangs", function()
  for keys, status in pairs {
    ['build = "sleep 100"'] = 2,
    ['setup = { "sleep", 100 }'] = 2,
    ['teardown = { "sleep", 100 }'] = 1,
    ['configs = { { name = "a", setup = { "sleep", 100 } } }'] = 1,
  } do
    it("ends at step_timeout: " .. keys, function()
      local lab =
        Lab.new([[repetitions = 1, command = { "true" }, step_timeout = "50 ms", ]] .. keys)
      lab:says("timed out after 50", "", status)
    end)
  end

  it("ends at --step-timeout, around a value's runs too", function()
    local result = support.shell "moonstat bench -L n 100 -s 'sleep {n}' --step-timeout 50ms true"
    assert.matches("timed out after 50", result.stderr)
  end)
end)

describe("a flood of output", function()
  -- It ends only once its 300 MB of output take under 100 MB.
  local FLOOD = [[
    exec 3>&1; echo first; head -c 300000000 /dev/zero; echo last
    until [ $(stat -Lc %b /dev/fd/3) -lt 200000 ]; do sleep 0.01; done]]

  it("leaves the disk but for its start and its end", function()
    local lab = Lab.new [[repetitions = 1, timeout = 50, command = { "./flood" }]]
    lab:program("flood", FLOOD)
    lab:run()
    local kept = lab:column("output", "stdout")[1]
    assert.are.same({ "first\n", "last\n" }, { kept:sub(1, 6), kept:sub(-5) })
    assert.matches("[299,737,867 bytes left out]", kept, 1, true) -- all but 256 KiB
    lab:declare([[command = { "true" }, setup = { "./flood" }, step_timeout = 50]]):run()
    assert.are.equal(0, lab:shell("moonstat bench -r 1 --timeout 50 ./flood").status)
  end)

  it("fails the run if a collector might read it", function()
    local lab = Lab.new [[repetitions = 1, collectors = { collect.output() },
      command = { shell = "truncate -s 5G /dev/stdout; sleep 100" }]]
    lab:says("a run failed: it printed more than 4 GiB", "", 1)
  end)
end)

describe("a signal", function()
  it("does not cut short a tear-down that has begun", function()
    local lab = one [[command = { "true" }, teardown = {
      shell = "touch ready; until test -e sent; do sleep 0.01; done; sleep 0.1; touch down" }]]
    local line = "moonstat run trial.lua & await 'test -e ready'; kill $!; touch sent; wait $!"
    assert.are.equal(143, lab:shell(line).status)
    assert.is_true(lab:has "down")
  end)
end)

describe("the progress line", function()
  it("shows the count and the time left, on a terminal only", function()
    local lab =
      Lab.new [[repetitions = 3, configs = { { name = "a", command = { "sleep", "0.12" } } }]]
    local terminal <close> = Terminal.open("moonstat run trial.lua", lab.folder)
    assert.matches(
      "0 of 3 runs: a.*[12] of 3 runs, about %d+ seconds? left: a",
      terminal:expect "[status 0]"
    )
    assert.not_matches("of 3 runs", lab:run("--rerun").stderr)
  end)
end)

describe("--dry-run", function()
  it("prints lines of shell that do the same, and runs nothing", function()
    local lab = one(
      [[command = { "sh", "-c", 'echo "$V" "$0"; cat', "it's" }, env = { V = "a b" },
        folder = "my dir", stdin = "in"]],
      [[setup = { shell = "mkdir -p 'my dir'; echo given > 'my dir/in'" }]]
    )
    local lines = lab:says("0 runs reused, 1 to make", "--dry-run").stdout
    assert.are.equal("trial.lua\n", lab:shell("ls").stdout)
    assert.are.equal("a b it's\ngiven\n", lab:shell(lines).stdout)
    lab:run()
    assert.matches("# a: 0 runs to make", lab:says("1 run reused", "--dry-run").stdout, 1, true)
  end)
end)

describe("--only", function()
  it("picks configs and values with their baseline, and refuses what there is not", function()
    local lab = Lab.new [[repetitions = 1, params = { n = { 1, 2, 10 } },
      command = { shell = "echo {name}{n} >> log" }, configs = { { name = "gcc" }, { name = "clang" } }]]
    lab:run "--only 'c*' --only n=1,n=2"
    assert.are.equal("clang1\nclang2\ngcc1\ngcc2\n", lab:shell("sort log").stdout)
    lab:says("did you mean 'clang'?", "--only clnag", 2)
    lab:says("unknown n '3'", "--only n=3", 2)
    lab:says ", 2 to make"
  end)
end)

describe("--until", function()
  local function counts(lab)
    return lab:sql "SELECT group_concat(n) FROM (SELECT count(*) AS n FROM runs GROUP BY point)"
  end

  it("adds runs to all configs until each interval is tight", function()
    -- Six values are the fewest with a 95% interval, and with nine it leaves out both extremes:
    -- P(Binomial(n, 1/2) <= 1) is 9/256 for eight, and 10/512 for nine.
    local lab = Lab.new(
      SCORED
        .. [[repetitions = 2, configs = { { name = "a", gives = 100 },
      { name = "b", gives = function(repetition) return repetition == 1 and 150 or 100 end } }]]
    )
    lab:run "--until 2% --metric score --only a"
    assert.are.equal("6", counts(lab))
    lab:run "--until 2% --metric score --rerun"
    assert.are.equal("6,9,9", counts(lab))
    lab:says("0 runs made", "--until 2% --metric score")
  end)

  it("stops at the cap, and says so", function()
    local lab = Lab.new(SCORED .. [[repetitions = 2,
      configs = { { name = "a", gives = function(repetition) return repetition end } }]])
    -- Of 1 to 7 the median is 4, and the interval is the whole range.
    lab:says(
      "at the cap of 7 runs, the median's interval is still ±75%",
      "--until 2% --metric score --max-runs 7"
    )
    assert.are.equal("7", counts(lab))
    lab:says("no value of the metric", "--until 2% --metric scroe", 2)
  end)
end)

describe("the result", function()
  local TWO = SCORED
    .. [[repetitions = 6, baseline = "b", metrics = { "score" },
    params = { size = { 1, 2 } }, configs = {
    { name = "a", gives = function(repetition) return 200 + repetition end },
    { name = "b", gives = function(repetition) return 100 + repetition end } }, ]]
  local lab = Lab.new(TWO)
  local function result(flags, status)
    return support.read_text(lab:run("--to json " .. flags, status).stdout)
  end

  it("compares with the baseline, and follows the common flags", function()
    local kept = result "--where 'size == 2' --lower score"
    assert.are.equal(1, #kept)
    support.near(203.5 / 103.5, kept[1].ratio, 0.01)
    assert.are.equal("worse", kept[1].verdict)
    assert.are.same({ "better", "better" }, support.values(result "--higher score", "verdict"))
    assert.are.same({ "max_rss", "max_rss" }, support.values(result "--metric max_rss", "metric"))
    assert.are.equal("", lab:run("-o out.csv --chart out.svg").stdout)
    assert.are.equal(3, #lab:lines "out.csv")
    assert.is_true(lab:has "out.svg")
  end)

  it("can be a gate", function()
    result("--lower score --fail-above 50%", 1)
    result("--lower score --fail-above 150%", 0)
  end)

  it("can be the experiment's own report", function()
    lab:declare(TWO .. [[report = function(samples, comparison)
      return moonstat.frame { { scores = #samples:where "metric == 'score'", compared = #comparison } }
    end]])
    assert.are.equal("compared,scores\n2,24\n", lab:run("--to csv").stdout)
  end)
end)

describe("a flag that cannot be honoured", function()
  for flags, message in pairs {
    ["--from csv"] = "unknown option '--from'",
    ["--text n"] = "unknown option '--text'",
    ["--param n"] = "unknown option '--param'",
    ["--file-params {n}"] = "unknown option '--file-params'",
    ["--max-runs 3"] = "--max-runs needs --until",
    ["--until sure"] = "takes 'decided' or a percentage",
    ["--until decided"] = "needs a limit",
    ["--duet --metric time"] = "cannot be judged with --duet",
    ["--dry-run -o x.csv"] = "--output cannot be combined with --dry-run",
    ["--fail-above lots"] = "should be a percentage",
    ["--until 2"] = "should be a percentage",
    ["--metric tmie"] = "did you mean 'time'?",
    ["--to csv -o ./trial.lua"] = "./trial.lua: this is one of the inputs, and is not overwritten",
    ["other.lua"] = "expected one experiment",
  } do
    it("is refused before anything runs: " .. flags, function()
      local lab = Lab.new(LOGGED)
      lab:says(message, flags, 2)
      assert.are.equal("trial.lua\n", lab:shell("ls").stdout)
    end)
  end
end)
