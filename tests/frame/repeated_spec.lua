-- Short columns that are spread over many rows wait to be filled in. Plain Lua is the reference.
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local moonstat = require "moonstat"

local KINDS = { { "a", "b", "c" }, { 1, 2, 3 }, { 0.5, 1.5, 2.5 }, { true, false }, {} }

local function random_values(length, kind)
  local values = {}
  for row = 1, length do
    values[row] = kind[math.random(#kind + 1)]
  end
  return values
end

local function random_rows(length, greatest)
  local picks, runs = {}, {}
  for row = 1, length do
    picks[row] = math.random(greatest)
    runs[2 * row - 1], runs[2 * row] = picks[row], 1
  end
  return core.runs(runs, 0), picks
end

local function taken(values, picks)
  local result = {}
  for row, pick in ipairs(picks) do
    result[row] = values[pick]
  end
  return result
end

local function check_cells(expected, column, length)
  assert.equal(length, #column)
  for row = 1, length do
    if column[row] ~= expected[row] then assert.equal(expected[row], column[row]) end
  end
end

local function check_groups(models, keys, length)
  local numbers, expected_ids, expected_firsts, labels = {}, {}, {}, {}
  for row = 1, length do
    local key = ""
    for _, model in ipairs(models) do
      key = key .. "|" .. tostring(model[row])
    end
    if not numbers[key] then
      numbers[key] = #labels + 1
      expected_firsts[#labels + 1], labels[#labels + 1] = row, key
    end
    expected_ids[row] = numbers[key]
  end
  local ids, firsts = core.group(keys, length)
  check_cells(expected_firsts, firsts, #labels)
  check_cells(taken(labels, expected_ids), core.take(core.column(labels, #labels), ids), length)
  local again = core.take(core.take(keys[1], firsts), ids)
  check_cells(expected_ids, ids, length)
  return again
end

describe("repeated columns", function()
  it("keep their cells and groups through takes, whenever they are filled in", function()
    for seed = 1, 300 do
      math.randomseed(seed)
      local length, models, keys = math.random(8), {}, {}
      for index = 1, 3 do
        models[index] = random_values(length, KINDS[math.random(#KINDS)])
        keys[index] = core.column(models[index], length)
      end
      for _ = 1, 4 do
        local count = math.random(3) == 1 and math.random(6) or math.random(30, 90)
        local rows, picks = random_rows(count, math.random(length))
        for index = 1, 3 do
          models[index], keys[index] = taken(models[index], picks), core.take(keys[index], rows)
          if math.random(12) == 1 then assert.same(models[index], keys[index]:values()) end
          check_cells(models[index], keys[index], count)
        end
        length = count
        if seed % 10 == 0 then collectgarbage() end
        local again = check_groups(models, keys, length)
        check_cells(models[1], again, length)
        if math.random(3) == 1 then keys[1] = again end
      end
      for index = 1, 3 do
        assert.same(models[index], keys[index]:values())
      end
    end
  end)

  local function samples()
    local rows = {}
    for row = 1, 40 do
      rows[row] = { key = ({ "a", "b", "c" })[row % 3 + 1], value = row }
    end
    return moonstat.frame(rows)
  end

  it("are joined from a short frame, with no match, one or several", function()
    local short = moonstat.frame { { key = "c", size = 100 }, { key = "a", size = 10 } }
    local left = samples():join(short, "key", { kind = "left" }):derive { sum = "value + size" }
    assert.same({ key = "b", value = 1 }, left[1])
    assert.same({ key = "c", value = 38, size = 100, sum = 138 }, left[38])
    assert.same({ key = "a", value = 39, size = 10, sum = 49 }, left[39])
    assert.equal(26, #samples():join(short, "key"))
    local twice = short:concat(moonstat.frame { { key = "a", size = 20 } })
    assert.equal(39, #samples():join(twice, "key"))
    assert.equal(53, #samples():join(twice, "key", { kind = "left" }))
  end)

  it("give missing cells to the rows that a join leaves unmatched", function()
    local right = samples():derive { constant = 7, upper = moonstat.col("key"):map(string.upper) }
    local left = moonstat.frame { { value = 2 }, { value = 99 } }
    local joined = left:join(right, "value", { kind = "left" })
    assert.same({ value = 2, key = "c", constant = 7, upper = "C" }, joined[1])
    assert.same({ value = 99 }, joined[2])
  end)

  it("are concatenated with constants, other types, plain and absent columns", function()
    for seed = 1, 40 do
      math.randomseed(seed)
      local parts, plain = {}, {}
      for number = 1, 3 do
        local length, count = number == 2 and seed % 4 * 500 or 1500, math.random(2, 6)
        local indexes, cells, copies =
          { random_rows(length, count), (random_rows(length, count)) }, {}, {}
        for _, name in ipairs { "a", "b", "c", "d" } do
          local kind, way = KINDS[math.random(#KINDS)], math.random(12)
          local column =
            core.take(core.column(random_values(count, kind), count), indexes[way == 1 and 2 or 1])
          if way == 2 then column = core.broadcast(core.column(kind, 1), length) end
          if way == 3 then column:values() end
          local values = {}
          for row = 1, length do
            values[row] = column[row]
          end
          if way ~= 4 then
            cells[name] = column
            -- An empty part gives the copy its type, even if no cell is present.
            copies[name] =
              core.concat { core.take(column, core.runs({}, 0)), core.column(values, length) }
            copies[name]:values()
          end
        end
        local blank = frames.new({}, {}, length)
        parts[number], plain[number] = blank:derive(cells), blank:derive(copies)
      end
      local actual, expected = frames.concat(parts), frames.concat(plain)
      for _, name in ipairs(expected:names()) do
        assert.equal(expected:column(name).type, actual:column(name).type)
        check_cells(expected:column(name):values(), actual:column(name), #expected)
      end
    end
  end)

  it("never show a function a value that was filtered out", function()
    local frame, seen = samples():derive { upper = moonstat.col("key"):map(string.upper) }, {}
    frame:where("key ~= 'b'"):derive {
      none = moonstat.col("upper"):map(function(cell) seen[#seen + 1] = cell end),
    }
    assert.same({ "C", "A" }, seen)
  end)
end)

describe("shifting the decimal point", function()
  it("gives the number that the shifted text would", function()
    math.randomseed(1)
    local values, expected = {}, {}
    for row = 1, 5000 do
      local digits = math.random(10 ^ math.random(15) // 1 - 1) * (row % 5 == 0 and -1 or 1)
      local places = math.random(0, 9)
      values[row] = tonumber(("%de%d"):format(digits, -places))
      expected[row] = tonumber(("%de%d"):format(digits, -places - 9))
    end
    local column = core.column(values, #values)
    check_cells(
      expected,
      core.arithmetic("shift", column, core.column({ -9 }, 1), #column),
      #column
    )
  end)
end)
