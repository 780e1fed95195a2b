-- What one line of a program's output says: a labelled figure, or `key=value` pairs.
local moonstat = require "moonstat"

local units = moonstat.units

local MAX_LABEL_WORDS = 8
local NUMBER = "[-+]?%d[%d.,]*[eE]?[-+]?%d*"
local RESULT_WORDS = [[ time latency throughput bandwidth speed elapsed duration runtime score
  accuracy loss cycles qps rps tps fps iops teps gflops mflops ]]
local USAGE_WORDS = " peak rss used usage allocated energy power "
-- A time under one of these was chosen or predicted, not measured.
local SETTING_WORDS = [[ timeout interval limit target ttl eta remaining sleeping retrying waiting
  every period warmup estimated ]]
-- stylua: ignore
local STATISTICS = {
  p50 = "median", mean = "mean", avg = "mean", average = "mean", median = "median", min = "min", max = "max",
  minimum = "min", maximum = "max", stddev = "stdev", stdev = "stdev", firstquartile = "p25", thirdquartile = "p75",
}
-- With a number, these count the repeats of one thing.
local COUNTERS = " run iteration iter trial rep round epoch "
local VERBS = { " took ", " takes ", " finished in ", " completed in ", " done in ", " ran in " }

---@param label string
---@param words string
---@return boolean
local function has_word(label, words)
  for word in label:gsub("(%l)(%u)", "%1 %2"):lower():gmatch "%a+" do
    if words:find("%s" .. word .. "%s") then return true end
  end
  return false
end

---@param text string
---@return string # without the likes of `run 3`, which differ between repeats
local function uncounted(text)
  local function drop(word) return has_word(word, COUNTERS) and "" end
  return (text:gsub("(%a+) ?[%[#]?%d[%d/-]*%]?:?", drop):gsub("Batch %[[%d-]+%]", ""))
end

---@param unit string?
---@return string? metric if the unit is that of a time or of a rate
local function metric_of(unit)
  local base = unit and units.base(unit) or ""
  return base == "s" and "time" or base:find "^%a*/s$" and "throughput" or nil
end

---The quantity that starts a text, with any `± spread`.
---@param text string
---@return table? # `value`, `unit`, `spread` and the `rest` of the text
local function quantity(text)
  local digits, rest = text:match("^[%s!~]*(" .. NUMBER .. ")(.*)")
  if not digits then return nil end
  local number = (digits .. rest:match "^%S*"):match "^.*[^.,;)]"
  local value, unit = units.parse(number)
  if not value and digits:find "^%d+,%d+$" then
    value, unit = units.parse(number, ",")
  end
  if not value or rest:find "^:%d+:" or rest:find "^:%d+%f[^%d.]" then return nil end
  rest = rest:match "^%S*(.*)"
  local word, after = rest:match "^ +([%aµ/%%]+)%f[^%wµ/%%](.*)"
  local is_unit = word
    and (metric_of(word) or units.base(word):find "^[BJW%%]$" or word == "cycles")
  if not unit and is_unit then
    unit, rest = word, after
  end
  local tail = rest:match "^ *%(?± *(.*)" or rest:match "^ *%(?%+/%- *(.*)"
  local spread = tail and quantity(tail)
  if not spread then return { value = value, unit = unit, rest = rest } end
  if spread.unit == "%" and unit ~= "%" then
    spread.value, spread.unit = value * spread.value / 100, unit
  end
  unit = unit or spread.unit
  local is_alike = not unit or units.base(spread.unit or unit) == units.base(unit)
  local size = unit and is_alike and units.convert(spread.value, spread.unit or unit, unit)
  return {
    value = value,
    unit = unit,
    spread = is_alike and (size or spread.value) or nil,
    rest = spread.rest,
  }
end

---@param line string
---@return string # without Markdown's emphasis, and the timestamp and the level of a log
local function message_of(line)
  line = line:gsub("%*%*(%S.-)%*%*", "%1"):gsub("`", "")
  line = line:gsub("^[%s%[]*%d+[-/]%d+[-/]%d+[T ]", ""):gsub("^[%s%[]*%d+:%d%d:%d%d[%d.,Z]*%]?", "")
  return (line:gsub("^[-%s%[]*INFO%]?:?", " "):gsub("^ root:", ""):gsub("^[-*>%s]+", ""))
end

---@param line string
---@return string? label
---@return table? quantity
local function split_label(line)
  for _, verb in ipairs(VERBS) do
    local start, stop = (" " .. line):lower():find(verb, 1, true)
    local found = start and stop and quantity(line:sub(stop):gsub("^about ", "") .. "")
    if found and metric_of(found.unit) == "time" then
      return line:sub(1, math.max(start - 2, 0)), found
    end
  end
  for stop in line:gmatch "()[:=]" do
    local found = not line:find("^%d:%d", stop - 1) and quantity(line:sub(stop + 1))
    if found and (metric_of(found.unit) or not found.rest:find "[:=]") then
      return line:sub(1, stop - 1), found
    end
  end
  -- With no separator, only a line that ends in its one time or rate is clear.
  for stop in (" " .. line):gmatch "()%s~?%d" do
    local found = quantity(line:sub(stop --[[@as integer]]))
    if found and metric_of(found.unit) then
      local label = line:sub(1, stop - 1):gsub("[%s,@]+$", ""):gsub(" in$", "")
      local is_named = label == "" or label:find "%a" and not label:find "/s%f[%A]"
      if found.rest:find "%w" or not is_named then return nil end
      return label, found
    end
  end
end

---@param label string
---@return string label without its statistic
---@return string? statistic
local function split_statistic(label)
  label = label:gsub(" %((%a+)%)$", function(word) return STATISTICS[word] and " " .. word end)
  local percent, rest = label:match "^([%d.]+)%a* percentile (.+)"
  if percent and tonumber(percent) then
    return rest, tonumber(percent) == 50 and "median" or ("p%g"):format(percent)
  end
  for start, word, stop in label:gmatch "()(%w+%.?%d*)()" do
    local statistic = STATISTICS[word:lower()] or word:match "^p%d%d%.?%d*$"
    local is_edge = start == 1
      or stop > #label
      or has_word(label:match("%a*", stop + 1), RESULT_WORDS)
    if statistic and is_edge then
      return label:sub(1, start - 1) .. label:sub(stop):gsub("^[ _]", ""), statistic
    end
  end
  return label
end

---A line such as `name: 12 ms` as a result, if its unit or its label is that of one.
---@param line string
---@param above string? the last line of text, which names a bare `%timeit` result
---@return table?
local function labelled(line, above)
  if line:find ";%s*$" then return nil end
  local label, found = split_label(line)
  if line:find "^%d.* per loop" then
    found = quantity(line)
    if not (found and metric_of(found.unit)) then return nil end
    found.benchmark, found.metric = (above or ""):gsub(":$", ""), "time"
    found.count = tonumber(found.rest:match "of (%d+) runs")
    return found
  end
  if
    not (label and found)
    or label:find(found.unit and '["{};]' or '[="{}<;]')
    or label:find "^[#/]"
    or found.rest:find "^%s*[-+*/;(]%s*%w*%s*[;)]?$" and not found.unit
  then
    return nil
  end
  label = uncounted(label):gsub("%s+", " "):match "^[ ,]*(.-)[ :]*$"
  local stem, unit = units.split_header(label)
  if unit and found.unit and units.base(unit) ~= units.base(found.unit) then stem = label end
  unit = found.unit or unit or (stem:find " per second$" or stem:find "QPS") and "/s" or nil
  local metric, is_named = metric_of(unit), has_word(stem, RESULT_WORDS)
  local is_sentence = select(2, stem:gsub("%S+", ""))
      > MAX_LABEL_WORDS * (metric and is_named and 2 or 1)
    or select(2, found.rest:gsub("%a+", "")) > 12
  local is_usage = unit
    and (stem:lower() == "memory" or has_word(stem, USAGE_WORDS))
    and not found.rest:find "%w"
  local is_bare = is_named and (unit or not found.rest:find "%w")
  if not (metric or is_bare or is_usage) or is_sentence or has_word(stem, SETTING_WORDS) then
    return nil
  end
  local name, statistic = split_statistic(stem)
  if has_word(name, " stddev harmonic ") then return nil end
  name = name:match "^(.-)[ _]*$"
  found.unit, found.statistic = unit, statistic
  local before, last = name:match "^(.-)[ _:-]*(%a+)$"
  if
    last
    and has_word(last, RESULT_WORDS)
    and (not metric or before == "" or last:lower() == "latency")
  then
    found.benchmark, found.metric = before, last:lower()
  elseif is_usage and not metric then
    found.benchmark, found.metric = "", name
  else
    found.benchmark, found.metric = name, metric or has_word(name, " time ") and "time" or "value"
  end
  return found
end

---The rate that follows a time, or the reverse, as in `copy: 2 s, 40 MB/s` and `8 ops/s (125 ms)`.
---@param first table from `labelled`
---@return table?
local function second_figure(first)
  local found = quantity(first.rest:match "^%s*[,(|](.*)" or "")
  local own, other = found and metric_of(found.unit), metric_of(first.unit)
  if not (found and own and other) or own == other or first.statistic then return nil end
  found.metric = own
  return setmetatable(found, { __index = first })
end

---A line that is only a name and a number, as in `sort 0.25` or `sort = 0.25`.
---@param line string
---@return table?
local function named_value(line)
  local name, digits = line:match "^(%a[%w_./ -]-)[%s:=]+([%d.eE+-]+)%s*$"
  local value = tonumber(digits)
  if not value or name:find "%s[%d.]+$" or name:find "%s%s" then return nil end
  return { benchmark = name, metric = "value", value = value, rest = "" }
end

---A line of `key=value` pairs as a row, if one of them is a result.
---@param line string
---@return table? row
---@return string[]? keys
local function pairs_of(line)
  if
    not line:find "=.*="
    or line:find "[(){}]"
    or line:find "^export "
    or line:find ";%s*$"
    or line:find " %-%-?%a"
  then
    return nil
  end
  local row, keys, has_result = {}, {}, false
  line = line:gsub('="([^"]*)"', function(text) return "=" .. text:gsub(" ", "\0") end)
  for key, text, stop in line:gmatch "([%a_][%w_./-]*)=([^%s=]*[^%s=,;])()" do
    local word = line:match("^ ([%aµ/]+)%f[^%w=/µ]", stop)
    text = text:gsub("%z", " ")
      .. (
        tonumber(text) and word and units.base(word):find "^[sB]$" and " " .. word
        or metric_of(word) and " " .. word
        or ""
      )
    local value, unit = units.parse(text)
    local is_result = value
      and not text:find ":"
      and (metric_of(unit or select(2, units.split_header(key))) or has_word(key, RESULT_WORDS))
    if is_result and not has_word(key, SETTING_WORDS) then has_result = true end
    keys[#keys + 1], row[key] =
      key,
      value
          and not unit
          and not text:find ":"
          and not key:find "version"
          and (tonumber(text) or value)
        or text
  end
  if not (has_result and #keys > 1) then return nil end
  local prefix = uncounted(line:match "^(.-)[%w_./-]*="):match "^[%s,]*(.-)[%s:,|-]*$"
  local name = row.benchmark and "label" or "benchmark"
  if prefix:find "%a" and not row[name] then
    row[name] = prefix
    table.insert(keys, 1, name)
  end
  return row, keys
end

---@param line string
---@return boolean # whether it has a time or a rate, even one that is no result
local function has_figure(line)
  local _, found = split_label(line)
  return found ~= nil and metric_of(found.unit) ~= nil
end

---@param key string
---@param unit string
---@return boolean # whether such a quantity was measured, and not chosen like `block=4KB`
local function is_measured(key, unit)
  local is_result = metric_of(unit) or unit == "%" or has_word(key, USAGE_WORDS .. "mem memory ")
  return is_result and not has_word(key, SETTING_WORDS)
end

return {
  is_measured = is_measured,
  split_statistic = split_statistic,
  message_of = message_of,
  pairs_of = pairs_of,
  labelled = labelled,
  named_value = named_value,
  second_figure = second_figure,
  has_figure = has_figure,
  quantity = quantity,
  uncounted = uncounted,
}
