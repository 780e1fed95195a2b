-- Change points: exact cases, published series, and seeded simulations of the error rates.
local cjson = require "cjson"
local moonstat = require "moonstat"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local changes = moonstat.stats.changes

local function normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

local function noise(sigma, outliers)
  return function()
    return math.exp(sigma * normal()) * (math.random() < outliers and 1.2 + math.random() or 1)
  end
end

local function flat() return 1 end

local function series(count, level, draw)
  local values = {}
  for point = 1, count do
    values[point] = level(point) * draw()
  end
  return values
end

-- `levels(10, 1, 5, 2)` is ten ones and five twos.
local function levels(...)
  local values, runs = {}, { ... }
  for index = 1, #runs, 2 do
    for _ = 1, runs[index] do
      values[#values + 1] = runs[index + 1]
    end
  end
  return values
end

local function has_change_near(found, at, reach)
  for _, change in ipairs(found) do
    if math.abs(change.at - at) <= reach then return true end
  end
  return false
end

-- MOONSTAT_RATES=N makes N times the trials and prints the rates, for docs/history.md.
local function rate(name, trials, trial)
  trials = trials * (tonumber(os.getenv "MOONSTAT_RATES" or "") or 1)
  math.randomseed(1)
  local count = 0
  for _ = 1, trials do
    count = count + (trial() and 1 or 0)
  end
  if os.getenv "MOONSTAT_RATES" then print(("%s: %d of %d"):format(name, count, trials)) end
  return count / trials
end

describe("stats.changes", function()
  it(
    "gives the start and the medians of each level",
    function()
      assert.are.same(
        { { at = 21, before = 3, after = 5 }, { at = 36, before = 5, after = 4 } },
        changes(levels(20, 3, 15, 5, 25, 4))
      )
    end
  )

  it("finds none in constant, short and empty series", function()
    for _, values in ipairs { levels(50, 7), levels(50, 0), levels(4, 1, 4, 9), { 1 }, {} } do
      assert.are.same({}, changes(values))
    end
  end)

  it("takes values at and below zero", function()
    assert.are.same({ { at = 13, before = 0, after = 2 } }, changes(levels(12, 0, 12, 2)))
    assert.are.same({ { at = 13, before = -4, after = 4 } }, changes(levels(12, -4, 12, 4)))
  end)

  it("counts missing cells in the positions", function()
    local values = levels(12, 1, 12, 2)
    values[3], values[13] = 0 / 0, math.huge
    assert.are.same({ { at = 14, before = 1, after = 2 } }, changes(values))
  end)

  it("keeps to the least segment and the least change", function()
    local blip, small = levels(30, 1, 4, 2, 30, 1), levels(20, 1000, 20, 1005)
    assert.are.same({}, changes(blip))
    assert.are.equal(2, #changes(blip, { min_segment = 4 }))
    assert.are.same({}, changes(levels(40, 1, 3, 2)))
    assert.are.same({}, changes(small))
    assert.are.equal(21, changes(small, { noise = "0.5%" })[1].at)
    support.raises("at least 2", changes, small, { min_segment = 1 })
    support.raises("alpha", changes, small, { alpha = 0 })
  end)

  corpus_it("finds what people marked in the Turing Change Point Dataset", function()
    local function found(number)
      local path = support.corpus(("changepoints/quality_control_%d.json"):format(number))
      return changes(cjson.decode(support.slurp(path)).series[1].raw)
    end
    for number, index in ipairs { 144, 97, 179 } do
      assert.is_true(has_change_near(found(number), index + 1, 5))
    end
    assert.are.same({ 1, 1, 0 }, { #found(2), #found(3), #found(5) })
  end)
end)

describe("in simulation, the search", function()
  local usual = noise(0.02, 0.02)

  it("places a 10% step within two points", function()
    assert.is_true(rate("10% step", 500, function()
      local at, factor = math.random(11, 91), math.random(2) == 1 and 1.1 or 0.9
      local values = series(100, function(point) return point >= at and factor or 1 end, usual)
      return has_change_near(changes(values), at, 2)
    end) >= 0.95)
  end)

  it("finds both ends of a regression that was reverted", function()
    assert.is_true(rate("10 points in 500", 100, function()
      local at = math.random(20, 470)
      local function level(point) return point >= at and point < at + 10 and 1.1 or 1 end
      local found = changes(series(500, level, usual))
      return has_change_near(found, at, 2) and has_change_near(found, at + 10, 2)
    end) >= 0.9)
  end)

  it("finds steps that go back and forth", function()
    assert.is_true(rate("all of 5 steps", 100, function()
      local starts, values = {}, {}
      for level = 1, 6 do
        starts[level] = #values + 1
        for _ = 1, math.random(7, 20) do
          values[#values + 1] = (level % 2 == 0 and 1.2 or 1) * math.exp(0.02 * normal())
        end
      end
      local found = changes(values)
      for level = 2, 6 do
        if not has_change_near(found, starts[level], 0) then return false end
      end
      return true
    end) >= 0.95)
  end)

  it("gives a range that holds a step of twice the noise", function()
    assert.is_true(rate("the range holds the step", 200, function()
      local function level(point) return point >= 30 and 1.04 or 1 end
      local rows = {}
      for night, value in ipairs(series(60, level, noise(0.02, 0))) do
        rows[night] = { night = night, value = value }
      end
      local found = moonstat.history(moonstat.frame(rows), { order = "night", quiet = true })
      return #found:where "earliest <= 30 and 30 <= latest" > 0
    end) >= 0.93)
  end)

  for name, draw in pairs {
    ["2% noise"] = usual,
    ["20% noise"] = noise(0.2, 0.02),
    ["a coarse timer"] = function() return math.floor(10.5 + 0.7 * normal()) end,
  } do
    it("leaves flat series alone with " .. name, function()
      local function alarm() return changes(series(100, flat, draw))[1] end
      assert.is_true(rate("flat, " .. name, 500, alarm) <= 0.02)
    end)
  end
end)

describe("in simulation, the gate", function()
  -- `level` is that of the first series; the others are flat.
  local function history(count, draw, level, length)
    local rows = {}
    for number = 1, count do
      for night, value in ipairs(series(length or 60, number == 1 and level or flat, draw)) do
        rows[#rows + 1] = { benchmark = "b" .. number, night = night, value = value }
      end
    end
    local frame = moonstat.frame(rows, { columns = { "benchmark", "night", "value" } })
    return moonstat.history(frame, { order = "night", fail_above = "5%", quiet = true })
  end
  local function fails(...) return not history(...).meta.gate.passed end
  local function since(night, factor)
    return function(point) return point >= night and factor or 1 end
  end

  for name, draw in pairs {
    ["2% noise"] = noise(0.02, 0),
    ["2% noise and outliers"] = noise(0.02, 0.02),
    ["10% noise"] = noise(0.1, 0),
    ["two modes"] = function()
      return math.exp(0.01 * normal()) * (math.random(5) == 1 and 1.3 or 1)
    end,
  } do
    it("seldom fails 50 series with one old step and " .. name, function()
      local function alarm() return fails(50, draw, since(30, 1.3)) end
      assert.is_true(rate("clean gate, " .. name, 60, alarm) <= 0.07)
    end)
  end

  -- Far from normal noise, a lone point has only the earlier ones to go by, so false alarms rise.
  local function skewed() return 1 - 0.03 * math.log(1 - math.random()) end
  local function coarse() return math.floor(10.5 + 0.3 * normal()) end
  for _, case in ipairs {
    { "skewed noise", 50, 60, skewed, 0.15 },
    { "a coarse timer", 50, 60, coarse, 0.2 },
    { "15 points", 10, 15, noise(0.02, 0), 0.05 },
    { "15 points and outliers", 10, 15, noise(0.02, 0.02), 0.2 },
  } do
    local name, count, length, draw, most = table.unpack(case)
    it("mostly passes flat series with " .. name, function()
      local function alarm() return fails(count, draw, flat, length) end
      assert.is_true(rate("flat gate, " .. name, 60, alarm) <= most)
    end)
  end

  for _, case in ipairs {
    { "last night's 15% in 50 series", 50, 0, since(60, 1.15), 0.95 },
    { "last night's 3× among outliers", 50, 0.02, since(60, 3), 0.95 },
    { "three nights of 15% among outliers", 50, 0.02, since(58, 1.15), 0.9 },
    { "eight nights of 10% among outliers", 50, 0.02, since(53, 1.1), 0.9 },
  } do
    local name, count, outliers, level, least = table.unpack(case)
    it("catches " .. name, function()
      local function caught() return fails(count, noise(0.02, outliers), level) end
      assert.is_true(rate(name, 20, caught) >= least)
    end)
  end
end)
