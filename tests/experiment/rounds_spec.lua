-- Rounds: which runs are made together, and that only those are compared.
local Lab = require "lab"
local support = require "support"

-- The machine's speed is in the file `drift`, and a run's cost is that times its config's `work`.
local DRIFTING = [[repetitions = 8, command = { "true" }, collectors = { { name = "own",
  after = function(run)
    local file <close> = assert(io.open "drift")
    return { { metric = "cost", better = "lower", value = file:read "n" * run.config.work } }
  end } }, metrics = { "cost" }, ]]

local function rows(lab, line) return support.read_text(lab:shell(line .. " --to json").stdout) end

describe("a round", function()
  it("runs the configs of one setting back to back, in shuffled settings", function()
    local lab = Lab.new [[repetitions = 8, params = { n = { 1, 2, 3 } },
      command = { shell = "echo {n}{name} >> log" }, configs = { { name = "a" }, { name = "b" } }]]
    lab:run()
    local firsts, orders = {}, {}
    for pass in table.concat(lab:lines "log"):gmatch(("."):rep(12)) do
      local settings = {}
      for setting, first, same, second in pass:gmatch "(.)(.)(.)(.)" do
        assert.is_true(setting == same and first ~= second and not settings[setting], pass)
        settings[setting], orders[first] = true, true
      end
      firsts[pass:sub(1, 1)] = true
    end
    assert.are.same({ a = true, b = true }, orders)
    assert.is_truthy(next(firsts, (next(firsts))), "the same setting is always first")
  end)

  it("that was cut short keeps its run, which is paired with no later one", function()
    local lab = Lab.new [[repetitions = 3, configs = { { name = "a" }, { name = "b" } },
      command = { shell = "echo >> log; test $(wc -l < log) != 4 || { touch ready; sleep 100; }" }]]
    lab:shell "moonstat run trial.lua & await 'test -e ready'; kill -9 $!; wait"
    lab:says "2 runs reused"
    assert.are.same({ 1, 1, 2, 3, 3, 4, 4 }, lab:column("runs", "round"))
    lab:says "0 runs made"
  end)
end)

describe("a config that needs new runs", function()
  local TWO = DRIFTING .. [[configs = { { name = "a", work = 1 }, { name = "b", work = 1%s } }]]

  for name, change in pairs {
    edited = { TWO:format ", note = 1", "" },
    restarted = { TWO:format "", "--rerun --only b" },
    added = { TWO:format " }, { name = 'c', work = 1", "" },
    ["given more repetitions"] = { TWO:format ", repetitions = 20", "" },
  } do
    it("is not compared with the baseline's old ones: " .. name, function()
      local lab = Lab.new(TWO:format "")
      lab:write("drift", "100")
      lab:run()
      lab:write("drift", "300")
      lab:declare(change[1]):run("--fail-above 5% " .. change[2])
      local compared = rows(lab, "moonstat compare trial.db --by config --metric cost")
      assert.is_true(#compared > 0)
      for row in compared:rows() do
        assert.are.same({ 1, row.base_n }, { row.ratio, row.new_n })
      end
    end)
  end

  it("gets them when its baseline was run alone", function()
    local lab = Lab.new(TWO:format "")
    lab:write("drift", "100")
    lab:says("8 runs made", "--only a")
    lab:says "0 runs reused, 16 to make"
  end)
end)

describe("cpu", function()
  it("is the sum of user and system, in a store of version 1 too", function()
    local samples = support.measurements "tests/fixtures/version-1.db"
    local function value(metric) return support.row(samples, { run = 13, metric = metric }).value end
    support.near(value "user" + value "system", value "cpu")
  end)

  it("leaves its name to a collector that has one", function()
    local lab = Lab.new [[repetitions = 1, configs = { { name = "a", command = { "true" } } },
      collectors = { { name = "own", after = function() return { cpu = 7 } end } }]]
    lab:run()
    assert.are.equal(7, lab:value "cpu")
    support.near(lab:value "user" + lab:value "system", lab:value "process.cpu")
  end)
end)

describe("the series that are not secondary", function()
  local function primary(keys)
    local lab = Lab.new("repetitions = 1, configs = { { name = 'a' } }, " .. keys)
    lab:run()
    local names = {}
    for row in lab:samples():where("not secondary"):rows() do
      names[#names + 1] = row.benchmark .. " " .. row.metric
    end
    return names
  end

  it("are the wall time, the program's own in its place, or the experiment's metrics", function()
    assert.are.same({ "default time" }, primary [[command = { "true" }]])
    assert.are.same({ "default cpu" }, primary [[command = { "true" }, metrics = { "cpu" }]])
    assert.are.same(
      { "BenchmarkSum time" },
      primary [[command = { "echo", "BenchmarkSum 1000 250 ns/op" }, collectors = { collect.output "go" }]]
    )
  end)
end)

describe("a store of version 1", function()
  local function copy()
    local lab = Lab.new ""
    for _, name in ipairs { "version-1.lua", "version-1.sh" } do
      lab:write(name, support.slurp("tests/fixtures/" .. name))
    end
    lab:write("trial.db", support.slurp "tests/fixtures/version-1.db")
    lab:shell "chmod +x version-1.sh; mv version-1.lua trial.lua"
    return lab
  end

  it("is upgraded by a run, and by nothing else", function()
    local lab = copy()
    local before = lab:shell("moonstat read trial.db --table history --to csv").stdout
    lab:says("8 runs reused", "--store trial.db --only one,two --dry-run")
    assert.is_true(
      support.slurp "tests/fixtures/version-1.db" == support.slurp(lab.folder .. "/trial.db")
    )
    lab:says("0 runs made", "--store trial.db --only one,two")
    assert.are.equal("2", lab:sql "PRAGMA user_version")
    assert.are.equal(before, lab:shell("moonstat read trial.db --table history --to csv").stdout)
  end)

  it("has no round in common for configs that were measured apart", function()
    local lab = copy()
    assert.are.same(
      { 3, 3, 4, 4 },
      support.values(lab:table("runs"):where "config == 'two'", "round")
    )
    -- Config `two` now has its runs from before the --rerun, and `one` those from after it.
    lab:sql [[UPDATE points SET position = id WHERE id IN (3, 4); DELETE FROM samples WHERE run IN
      (SELECT id FROM runs WHERE point IN (9, 10)); DELETE FROM runs WHERE point IN (9, 10);
      DELETE FROM points WHERE id IN (9, 10)]]
    lab:says("0 runs reused, 8 to make", "--store trial.db --only one,two")
  end)
end)
