-- `moonstat run` as a gate: its flags, its headline, its comment, and `--until decided`.
local Lab = require "lab"
local support = require "support"

-- A run's cost is what COST makes of its config's name, its parameter `n` and its repetition.
local COSTED = [[command = { "true" }, configs = { { name = "a" }, { name = "b" } },
  collectors = { { name = "own", after = function(run)
    local value = COST(run.config.name, run.params.n, run.repetition)
    return { { metric = "cost", better = "lower", value = value } }
  end } },
  metrics = { "cost" }, ]]

local function costing(expression, keys)
  return Lab.new(
    COSTED .. keys,
    ("local function COST(name, n, i) return %s end"):format(expression)
  )
end

local function counts(lab)
  return lab:sql [[SELECT group_concat(runs) FROM (SELECT count(*) AS runs FROM runs
    JOIN points ON points.id = point WHERE config = 'b' GROUP BY parameters)]]
end

describe("the gate of a run", function()
  it("says that it measured nothing, and how old the runs are", function()
    local lab = costing("100", [[repetitions = 6, fail_above = "5%"]])
    assert.not_matches("Nothing was measured", lab:run().stdout)
    lab:sql "UPDATE runs SET started = strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-3 days')"
    assert.matches(
      "^The gate passed.*Nothing was measured: the runs are 3 days old",
      lab:run().stdout
    )
  end)

  it("judges the same series as compare does, and those that a budget names", function()
    local lab = Lab.new [[repetitions = 8, metrics = { "score" }, configs = {
      { name = "a", command = { "true" } },
      { name = "b", command = { "dd", "if=/dev/zero", "of=/dev/null", "bs=16M", "count=1" } } },
      collectors = { { name = "own", after = function() return { score = 1 } end } }]]
    lab:write("budgets.lua", [[return { { metric = "max_rss", limit = "50%" }, default = "5%" }]])
    for flags, status in pairs { ["--fail-above 5%"] = 0, ["--budgets budgets.lua"] = 1 } do
      local ran = lab:run(flags, status).stdout
      local compared = lab:shell("moonstat compare trial.db --by config " .. flags)
      assert.are.equal(status, compared.status)
      assert.are.equal(compared.stdout:match "^[^.]*", ran:match "^[^.]*")
    end
  end)

  it("takes --stat and --inconclusive", function()
    local lab = costing("name == 'b' and i % 2 == 0 and 300 or 100 + i", "repetitions = 2")
    lab:run("--fail-above 5% --inconclusive 125", 125)
    local row = support.read_text(lab:run("--stat max --to json").stdout)[1]
    assert.are.same({ 102, 300 }, { row.base, row.new })
  end)

  it("takes --forbid-removed", function()
    local lab = Lab.new [[repetitions = 2, collectors = { collect.output "go" }, configs = {
      { name = "a", command = { "printf", "BenchmarkA 1 5 ns/op\nBenchmarkB 1 5 ns/op\n" } },
      { name = "b", command = { "printf", "BenchmarkA 1 5 ns/op\n" } } }]]
    lab:run "--fail-above 5%"
    lab:says("1 series was removed", "--forbid-removed", 1)
  end)

  for name, case in pairs {
    ["the setup fails"] = { "command = { 'true' }, setup = { shell = 'echo no rule; exit 2' }", 2 },
    ["every run fails"] = { "command = { shell = 'echo no rule >&2; exit 2' }", 1 },
    ["a config fails"] = { "command = { shell = 'echo no rule >&2; test {name} = a' }", 1 },
    ["the teardown fails"] = {
      "command = { 'true' }, teardown = { shell = 'echo no rule; exit 2' }",
      1,
    },
  } do
    it("writes its comment when " .. name, function()
      local lab =
        Lab.new("repetitions = 2, configs = { { name = 'a' }, { name = 'b' } }, " .. case[1])
      lab:run("--fail-above 5% -o comment.md", case[2])
      assert.matches("^[^\n]*failed.*no rule", support.slurp(lab.folder .. "/comment.md"))
    end)
  end
end)

describe("--until decided", function()
  -- With every round on one side by the same amount, E is the mean of (1 + λ)^n over the six bets:
  -- 19.7 at n = 6 and 35.2 at 7, against the 20 of a pass; 63.9 at 8 and 117 at 9, against the
  -- 2 * 2 / 0.05 = 80 of a failure among two series.
  it("gives each setting the rounds that it needs, and is judged so from then on", function()
    local lab = costing(
      "(100 + i) * (name == 'b' and n == 2 and 1.5 or name == 'b' and 1.02 or 1)",
      [[repetitions = 2, params = { n = { 1, 2 } }, fail_above = "5%"]]
    )
    local decided = lab:run("--until decided --to csv", 1).stdout
    assert.are.equal("7,9", counts(lab))
    assert.are.equal(decided, lab:says("0 runs made", "--to csv", 1).stdout)
    lab:says("0 runs made", "--until decided", 1)
  end)

  it("stops at the cap, and cannot tell", function()
    local lab = costing("name == 'a' and 100 or i % 2 == 0 and 80 or 135", "repetitions = 2")
    local flags = "--until decided --fail-above 5% --max-runs 12 --inconclusive 3"
    lab:says("b: at the cap of 12 runs", flags, 3)
    assert.are.equal("12", counts(lab))
  end)

  it("gives no more rounds to a config that fails", function()
    local lab =
      costing("assert(name == 'a' or i < 3) and 100 + (name == 'b' and i or 0)", "repetitions = 2")
    lab:run("--until decided --fail-above 1%", 1)
    assert.are.equal("3", counts(lab))
  end)

  it("has a twin in Lua, which gives the comparison", function()
    local lab = costing("(100 + i) * (name == 'b' and 1.5 or 1)", "repetitions = 2")
    lab:write(
      "drive.lua",
      [[local options = { ["until"] = "decided", fail_above = "5%" }
      print(require("moonstat").run("trial.lua", options).comparison.meta.gate.outcome)]]
    )
    assert.are.equal("failed\n", lab:shell("moonstat drive.lua").stdout)
  end)
end)
