-- The names that a script may use for a parameter, and the wrong ones that it may use for a method.
local moonstat = require "moonstat"
local support = require "support"

local values = support.values

describe("a parameter called n", function()
  local path = support.file("n,threads,time (s)\n10,1,1\n10,2,3\n20,1,5\n20,2,9\n", "sweep.csv")
  local samples = support.measurements(path)

  for _, name in ipairs { "n", "param.n" } do
    it("answers to " .. name, function()
      assert.are.same({ 5, 9 }, values(samples:where(name .. " > 10"), "value"))
      assert.are.equal(2, #samples:where(function(row) return row[name] == 10 end))
      assert.are.equal(20, samples:sort("-" .. name)[1][name])
      assert.are.same({ "param.n" }, samples:select(name):names())
      assert.are.equal(10, samples:rename({ [name] = "size" })[1].size)
      local means = samples:group_by(name):summarize("value", { "mean" })
      assert.are.same({ 2, 7 }, values(means, "mean"))
      local wide = samples:pivot { rows = name, columns = "threads", value = "value" }
      assert.are.same({ 3, 9 }, values(wide, "2"))
      local labels = moonstat.frame { { n = 20, label = "large" } }
      assert.are.same({ "large" }, values(means:join(labels, "n"), "label"))
      assert.are.equal(2, #support.measurements(path, { where = name .. " == 20" }))
    end)
  end

  it("leaves the name to a count", function()
    local summary = samples:group_by("n"):summarize("value", { "n" })
    assert.are.same({ ["param.n"] = 20, n = 2 }, summary[2])
    support.raises("unknown column 'param.n'", summary.column, summary:select "n", "param.n")
  end)

  it("makes the sides of a comparison under either name", function()
    for _, by in ipairs { "threads", "param.threads" } do
      local comparison = moonstat.compare(samples, nil, { by = by, quiet = true })
      assert.are.same({ 3, 1.8 }, values(comparison, "ratio"))
    end
  end)
end)

describe("a wrong method", function()
  local frame = moonstat.frame { { x = 1 } }

  it("of another library gets the name that it has here", function()
    support.raises("did you mean 'where'?", function() return frame:filter "x > 1" end)
    support.raises("did you mean 'summarize'?", function() return frame:describe() end)
    support.raises("did you mean 'summarize'?", function() return frame:group_by("x"):agg() end)
    support.raises('derive { y = "round(x, 2)" }', function() return frame:round(2) end)
    support.raises("did you mean 'shift'?", function() return moonstat.col("x"):lag() end)
  end)

  it("with a typo gets a suggestion, in a script and in the REPL", function()
    local line = 'require("moonstat").frame({ { x = 1 } }):sumarize "x"'
    local script = support.file("\n" .. line .. "\n", "typo.lua")
    local expected = "unknown method 'sumarize'; did you mean 'summarize'?"
    assert.matches("typo.lua:2: " .. expected, support.run(script).stderr, 1, true)
    assert.matches(expected, support.shell("moonstat repl < " .. script).stderr, 1, true)
  end)

  it("is still nil as a field", function() assert.is_nil(frame.sumarize) end)
end)
