-- The console reporter, in which times are rounded and counters have prefixes.
local runs = require "moonstat.plugins.google-benchmark.runs"

-- Without the frontiers, a long run of spaces would be rescanned from each position.
local TIMES = "^(%S.-)%f[%s]%s+([%d.e+naif-]+) ([num]?s)%s+([%d.e+naif-]+) %3%s+(%d+)%f[%s\0](.*)"
local PERCENTAGES = "^(%S.-)%f[%s]%s+(%S+) %%%s+(%S+) %%%s*(%d*)"
local COMPLEXITY = "^(%S.-_BigO)%s+(%S+) (%S+)%s+(%S+) "

-- stylua: ignore
local POWERS = {
  [""] = 0, k = 1, K = 1, M = 2, G = 3, T = 4, P = 5, E = 6, Z = 7, Y = 8,
  m = -1, u = -2, n = -3, p = -4, f = -5, a = -6, z = -7, y = -8,
}

---@param line string
---@param label string
---@return string? name, string? message
local function match_message(line, label)
  local name, message = line:match("^(%S.-)%f[%s]%s+" .. label .. ": '(.*)")
  return name, message and ((message:match "^.*%S" or ""):gsub("'$", ""))
end

---Reads `3.69G/s`, `13.7Gi/s` or `1.2ns`.
---@param text string
---@param is_binary boolean? whether `G` too means 2^30, as in older versions
---@return number?
local function counter_value(text, is_binary)
  text = text:gsub("/?s$", "")
  local plain = runs.number(text)
  if plain then return plain end
  local digits, prefix, binary_mark = text:match "^(.*%d)(%a)(i?)$"
  local power, number = POWERS[prefix], tonumber(digits or "")
  if not power or not number then return nil end
  if power > 0 and (is_binary or binary_mark == "i") then return number * 1024.0 ^ power end
  return tonumber(digits .. "e" .. 3 * power) or number * 1000.0 ^ power
end

---In old versions, the two rates had no names.
---@param row table
---@param text string
---@return string rest
local function take_old_rates(row, text)
  for _, rate in ipairs { { "bytes_per_second", "B/s" }, { "items_per_second", " items/s" } } do
    text = text:gsub("%s([%d.]+[kMGT]?)" .. rate[2], function(amount)
      row[rate[1]] = counter_value(amount, true)
      return ""
    end, 1)
  end
  return text
end

---Counters are printed in the order of their names, which may hold spaces. The label follows.
---@param row table
---@param text string
---@return string rest
local function take_named_counters(row, text)
  local previous = ""
  while true do
    local name, word, rest = text:match "^%s+%f[%S]([^=]+)=(%S+)(.*)"
    local value = name and counter_value(word, name == "bytes_per_second")
    if not value or name <= previous then return text end
    row[row[name] and "counter." .. name or name], previous, text = value, name, rest
  end
end

---With --benchmark_counters_tabular, the header names the counters.
---@param row table
---@param text string
---@param names string[]
---@return string? rest
local function take_tabular_counters(row, text, names)
  local values = {}
  for index, name in ipairs(names) do
    local word, rest = text:match "^%s+(%S+)(.*)"
    values[index] = word and counter_value(word, name == "bytes_per_second")
    if not values[index] then return nil end
    text = rest
  end
  for index, name in ipairs(names) do
    row[row[name] and "counter." .. name or name] = values[index]
  end
  return text
end

---@param line string
---@param counter_names string[]
---@return table? row, string? fault
local function parse_timing(line, counter_names)
  local name, real, unit, cpu, iterations, rest = line:match(TIMES)
  if not name or not runs.number(real) or not runs.number(cpu) then return nil end
  local row = { name = name, iterations = tonumber(iterations), time_unit = unit }
  row.real_time, row.cpu_time = runs.number(real), runs.number(cpu)
  rest = take_tabular_counters(row, rest, counter_names)
  if not rest then return row, "the counters do not match the header, and are skipped" end
  row.label = take_old_rates(row, take_named_counters(row, rest)):match "%S.*%f[%s\0]"
  return row
end

---@param line string
---@return table? # a row that holds no timing
local function parse_other(line)
  local name, message = match_message(line, "ERROR OCCURRED")
  if name then return { name = name, error_occurred = true, error_message = message } end
  name, message = match_message(line, "SKIPPED")
  if name then return { name = name, skipped = true, skip_message = message } end
  local fitted, real, big_o, cpu = line:match(COMPLEXITY)
  if fitted then
    real, cpu = tonumber(real), tonumber(cpu)
    return { name = fitted, real_coefficient = real, cpu_coefficient = cpu, big_o = big_o }
  end
  local relative, real_share, cpu_share, count = line:match(PERCENTAGES)
  if not relative or not runs.number(real_share) or not runs.number(cpu_share) then return nil end
  return {
    name = relative,
    aggregate_unit = "percentage",
    iterations = tonumber(count),
    real_time = runs.number(real_share) / 100,
    cpu_time = runs.number(cpu_share) / 100,
  }
end

---@param header_end string
---@return string[]
local function tabular_names(header_end)
  local names = {}
  for name in header_end:gsub("UserCounters%.%.%.", ""):gmatch "%S+" do
    names[#names + 1] = name
  end
  return names
end

---@param source moonstat.Source
---@return moonstat.Frame
return function(source)
  local rows, counter_names = {}, {}
  for line, number in source:lines() do
    local header_end = line:match "^Benchmark%s+Time%s+CPU%s+Iterations(.*)"
    local row, problem = parse_timing(line, counter_names)
    row = row or parse_other(line)
    if header_end then
      counter_names = tabular_names(header_end)
    elseif row then
      rows[#rows + 1] = row
      if problem then source:warn(number, problem) end
    elseif line:find "%d [num]?s%s+%d" or line:find "%s%s[%d.]+ [num]?s?%s*$" then
      source:warn(number, "skipped: an incomplete result")
    end
  end
  if #rows == 0 then source:warn(nil, "no line is a result of Google Benchmark") end
  return runs.frame(rows)
end
