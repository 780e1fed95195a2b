-- The three outcomes of a gate, as a CI job sees them.
local support = require "support"

local list_of, run = support.list_of, support.run

-- Eight samples of each benchmark, within a spread of its level.
local function results(levels, spread, header)
  local lines = { header or "benchmark,time_s" }
  for index, level in ipairs(levels) do
    for sample = 1, level and 8 or 0 do
      lines[#lines + 1] = ("b%d,%g"):format(index, level * (1 + (sample - 4.5) * (spread or 0.001)))
    end
  end
  return support.file(table.concat(lines, "\n") .. "\n", "results.csv")
end

local function gate(base, new, ...) return run("compare", base, new, "--fail-above", "5%", ...) end

describe("a gate's report", function()
  local base, noisy = results { 1, 1, 1 }, results({ 1, 1, 1 }, 0.05)

  it("starts with the outcome", function()
    assert.matches(
      "^The gate passed: no series got worse by more than 5%%",
      gate(base, base).stdout
    )
    assert.matches("^The gate failed: 1 of 3 series", gate(base, results { 1, 2, 1 }).stdout)
    local open = gate(base, noisy)
    assert.matches("^The gate could not tell: it could not rule out 5%% in 3 of 3", open.stdout)
    assert.matches("could not tell", gate(base, noisy, "--to", "csv").stderr)
    assert.are.equal(0, open.status)
  end)

  it("has a status of choice for the one in between", function()
    local function status(new) return gate(base, new, "--inconclusive", "125").status end
    assert.are.same({ 0, 125, 1 }, { status(base), status(noisy), status(results { 2, 1, 1 }) })
    assert.are.equal(2, run("compare", base, base, "--inconclusive", "125").status)
  end)

  it("cannot tell from one time a side, but can from one count", function()
    local time, size = support.file "time_s\n1.5\n", support.file "size (B)\n1500\n"
    assert.matches("^The gate could not tell", gate(time, time).stdout)
    assert.matches("^The gate passed", gate(size, size, "--param", "", "--lower", "size").stdout)
  end)

  it("counts what was removed, which --forbid-removed fails", function()
    local fewer = results { 1, 1 }
    local passed = gate(base, fewer)
    assert.matches("^The gate passed[^\n]* 1 series was removed", passed.stdout)
    assert.matches("1 series was removed", passed.stderr)
    assert.are.equal(1, gate(base, fewer, "--forbid-removed").status)
    assert.are.equal(1, run("compare", base, fewer, "--forbid-removed").status)
    assert.are.equal(0, run("compare", fewer, base, "--forbid-removed").status)
  end)

  it("fails where a guessed parameter left a series unmatched", function()
    local function side(heap)
      return support.file(("benchmark,time_ms,heap_size\nx,10.1,1000\ny,10.1,%d\n"):format(heap))
    end
    local result = gate(side(1000), side(2000))
    assert.are.equal(1, result.status)
    assert.matches("'heap_size' was guessed to be a parameter", result.stdout)
    assert.are.equal(0, gate(side(1000), side(2000), "--param", "heap_size").status)
  end)

  it("does not pass a fall in a metric whose direction was assumed", function()
    local function side(level) return results({ level }, nil, "metric,value") end
    local result = gate(side(0.9), side(0.5))
    assert.matches("^The gate could not tell.*only assumed to be better for 'b1'", result.stdout)
    assert.matches("^The gate passed", gate(side(0.9), side(0.5), "--lower", "b1").stdout)
  end)
end)

describe("a pull-request comment", function()
  it("leads with the rows that matter, and fits", function()
    local flat = list_of(2000, function() return 1 end)
    local slower = list_of(2000, function(index) return index == 1900 and 2 or 1 end)
    local comment = gate(results(flat), results(slower), "--to", "markdown").stdout
    local lead, rest = comment:match "^(.-)<details>(.*)</details>\n$"
    assert.matches("^%*%*The gate failed: 1 of 2,000 series.*| b1900 | time |", lead)
    assert.is_true(#lead < 1000 and #comment < 65536)
    assert.matches("| b1 |.*do not fit in a comment", rest)
  end)

  it("is written when there is no result, in place of an older one", function()
    local comment = support.file("**The gate passed**", "comment.md")
    assert.are.equal(2, gate(results { 1 }, "missing.csv", "-o", comment).status)
    assert.matches("^%*%*The command failed.*missing%.csv", support.slurp(comment))
  end)

  it("never replaces an input", function()
    local input = support.file("notes", "notes.md")
    assert.are.equal(2, gate("missing.csv", "new=" .. input, "-o", input).status)
    assert.are.equal("notes", support.slurp(input))
  end)
end)

describe("the gate of a history", function()
  local nights = list_of(
    20,
    function(night)
      return results { (night > 14 and 1.2 or 1) + night % 3 / 1000, night < 20 and 1 }
    end
  )
  local function history(...)
    local folder = support.folder()
    for night, path in ipairs(nights) do
      support.write(("%s/%d.csv"):format(folder, night), support.slurp(path))
    end
    return run("history", folder, ...)
  end

  it("takes budgets, and counts what was removed", function()
    local function budgets(limit)
      return support.file(('return { { benchmark = "b1", limit = "%s" } }'):format(limit), "b.lua")
    end
    assert.matches("^The gate failed: 1 of 1", history("--budgets", budgets "10%").stdout)
    assert.matches(
      "^The gate passed[^\n]* 1 series was removed",
      history("--budgets", budgets "30%").stdout
    )
    assert.are.equal(1, history("--fail-above", "30%", "--forbid-removed").status)
  end)

  it("follows another statistic", function()
    local rows = require("cjson").decode(history("--stat", "min", "--to", "json").stdout)
    support.near(1.201 * 0.9965, rows[1].after, 1e-3)
  end)
end)
