-- What JMH prints, as the entries of its JSON: the log, and the table that closes it.
local MODES = { Throughput = "thrpt", Average = "avgt", Sampling = "sample", Single = "ss" }
local START = "^%s*%[?%a*%]?" -- sbt and Maven put [info] before each line
local NUMBER = "%d+[.,]%d+"
-- stylua: ignore
local RULES = {
  { pattern = "# Threads: (%d+) thread", context = { "threads" } },
  { pattern = "# Benchmark mode: (%a+)", context = { "mode" } },
  { pattern = "# Benchmark: (%S+)", context = { "benchmark" }, clear = { "parameters" }, enter = "log" },
  { pattern = "# Parameters: %((.*)%)", context = { "parameters" } },
  { pattern = "# Warmup Fork: ", context = {}, set = { fork = "warm-up" } },
  { pattern = "# Fork: (%w+)", context = { "fork" } },
  { pattern = "(<forked VM failed[^>]*>)", within = { "log", "iteration" }, fields = { "text" }, set = { kind = "failure" } },
  { pattern = "(<failure[^>]*>)", within = { "log", "iteration" }, fields = { "text" }, set = { kind = "failure" } },
  { pattern = "# Warmup Iteration", within = { "log", "iteration" }, enter = "log" },
  { pattern = "Iteration +(%d+): *(.*)", within = { "log", "iteration" }, fields = { "label", "text" }, set = { kind = "iteration" }, enter = "iteration" },
  { pattern = START .. " *Result:? (.*)", within = "iteration", fields = { "text" }, set = { kind = "score" }, enter = "result" },
  { pattern = START .. "          +(%S+): +(.*)", within = "iteration", fields = { "label", "text" }, set = { kind = "secondary" } },
  { pattern = START .. " *(" .. NUMBER .. " .*op.*)", within = "iteration", fields = { "text" }, set = { kind = "late" } },
  { pattern = "Secondary result ", enter = false },
  { pattern = "%f[%w]N = (%d+)%s*$", within = "result", fields = { "text" }, set = { kind = "count" } },
  { pattern = "%f[%w]p%(([%d.,]+)%) = +(.*)", within = "result", fields = { "label", "text" }, set = { kind = "percentile" } },
  { pattern = "%f[%w]mean = +(.*)", within = "result", fields = { "text" }, set = { kind = "score" } },
  { pattern = START .. " *(" .. NUMBER .. " .*op.*)", within = "result", fields = { "text" }, set = { kind = "score" } },
  { pattern = "Benchmark(%s.-)%s*Mode%s+%a+%s+%a+%s.*Units", context = { "header" }, enter = "table" },
}
for _, mode in ipairs { "thrpt", "avgt", "sample", "ss" } do
  RULES[#RULES + 1] = {
    pattern = "^%s*(%S.*)%s(" .. mode .. ")%s+([^%a%s].*)",
    within = "table",
    fields = { "label", "mode", "text" },
    set = { kind = "row" },
  }
end
local FIELDS = {}
for index, name in ipairs { "benchmark", "parameters", "fork", "header", "label", "text" } do
  FIELDS[index] = { name, type = "text" }
end

---@param text string?
---@return number?
local function decimal(text) return text and tonumber((text:gsub(",", "."))) end

---Reads `1.250 ± 0.010 ms/op`. A score under 0.0005 is printed as `≈ 10⁻⁴`, which has no digits.
---@param text string?
---@param is_secondary any whether such a score may count as 0
---@return number? score, string? unit, number? error
local function figures(text, is_secondary)
  local score, rest = (text or ""):match("^(%-?" .. NUMBER .. ")%s+(.*)")
  if not score then
    local unit = is_secondary and (text or ""):match "^[^%w%s]+ 1?0%S*%s+(%S+)"
    return unit and 0 or nil, unit
  end
  local margin, unit = rest:match("^%S-%s*(" .. NUMBER .. ")%s+(%S+)")
  return decimal(score), unit or rest:match "NaN%s+(%S+)" or rest:match "^%S+", decimal(margin)
end

---@param entry table
---@param label string
---@return table
local function secondary(entry, label)
  label = label:gsub("[\128-\255?]+", "·") -- consoles garble the dot
  entry.secondaryMetrics[label] = entry.secondaryMetrics[label] or {}
  return entry.secondaryMetrics[label]
end

---@param source moonstat.Source
---@param entry table
---@param row table a line of the log
local function add_line(source, entry, row)
  local primary, kind = entry.primaryMetric, row.kind
  local forks, score, unit, margin = primary.rawData, figures(row.text, kind == "secondary")
  if kind == "iteration" then
    if row.label == "1" or not forks[1] then forks[#forks + 1] = {} end
    if entry.pending then source:warn(entry.pending, "this iteration has no usable score") end
    entry.pending = row.line
  end
  -- The benchmark's own output may push a score to a later line.
  if (kind == "iteration" or kind == "late") and entry.pending and score then
    -- An iteration of mode `sample` prints a mean, which is not one of its samples.
    table.insert(forks[#forks], entry.mode ~= "sample" and score)
    primary.scoreUnit, entry.pending, entry.forks = unit, nil, #forks
  elseif kind == "secondary" and score and forks[1] then
    local metric = secondary(entry, row.label)
    metric.scoreUnit, metric.rawData = unit, metric.rawData or {}
    for fork = #metric.rawData + 1, #forks do
      metric.rawData[fork] = {}
    end
    table.insert(metric.rawData[#forks], score)
  elseif kind == "score" and not primary.score then
    primary.score, primary.scoreError, entry.is_finished = score, margin, true
  elseif kind == "count" then
    primary.samples = tonumber(row.text)
  elseif kind == "percentile" then
    primary.percentiles[decimal(row.label) or 0] = score
  elseif kind == "failure" then
    entry.failure, entry.pending = entry.failure or row.text:sub(2, -2), nil
  end
end

---@param row table a line of the closing table
---@return string name, table? parameters
local function cells_of(row)
  local name, rest = row.label:gsub("^%[%a+%]%s+", ""):match "^(%S*)%s*(.-)%s*$"
  local parameters, keys = {}, {}
  for key in (row.header or ""):gmatch "%((.-)%)" do
    keys[#keys + 1] = key
  end
  for _, cell in ipairs { "(%S.-)%s%s", "%S+" } do -- a value may hold spaces
    local count = 0
    for value in (rest .. "  "):gmatch(cell) do
      count = count + 1
      parameters[keys[count] or ""] = value ~= "N/A" and value or nil
    end
    if count == #keys then return name, parameters end
  end
  return name, nil
end

---The table drops or abbreviates the package, so only the class and the method are compared.
---@param entry table
---@return string
local function key_of(entry)
  local parts = { entry.benchmark:match "[^.]*%.?[^.]*$", " " .. tostring(entry.mode) }
  for name, value in pairs(entry.params) do
    parts[#parts + 1] = name .. "=" .. value
  end
  table.sort(parts)
  return table.concat(parts, "\0")
end

---@param source moonstat.Source
---@return table[]
return function(source)
  ---@type table, table, table, table, any
  local entries, logged, latest, seen, entry = {}, {}, {}, {}, nil
  local options = { rules = RULES, fields = FIELDS, unmatched = "ignore", line = "line" }
  local function new(name, mode, parameters)
    local made = { benchmark = name, mode = mode, params = parameters, secondaryMetrics = {} }
    made.primaryMetric = { rawData = {}, percentiles = {} }
    return made
  end
  local function add_row(row)
    local name, parameters = cells_of(row)
    local label, count = name:match ":(.+)", row.text:match "^(%d+)%s"
    local score, unit, margin = figures(row.text:gsub("^%d+%s+", ""), label)
    local own = new(name:match "^[^:]*", row.mode, parameters or {})
    local key = key_of(own)
    if not label then
      local pending, line = logged[key] or 0, name .. key .. row.text
      latest[key] = (pending > 0 or seen[line]) and "counted" or nil
      logged[key], seen[line] = math.max(pending - 1, 0), true
    end
    if latest[key] == "counted" or label and not score then return end
    if not (parameters and score and unit) then
      return source:warn(row.line, "expected a name, its parameters, a score and a unit")
    end
    if not latest[key] then
      latest[key], entries[#entries + 1] = own, own
    end
    if label then own.primaryMetric = nil end
    local primary = latest[key].primaryMetric
    local metric = label and secondary(latest[key], label) or primary
    metric.score, metric.scoreUnit, metric.scoreError = score, unit, margin
    metric.samples = tonumber(count) or 1
    local share = primary and row.mode == "sample" and decimal(name:match "%Ap([01]%.%d+)$")
    if share then primary.percentiles[share * 100] = score end
  end
  local setting
  for row in source:match(options):rows() do
    if row.kind == "row" then
      add_row(row)
    elseif row.fork ~= "warm-up" or row.kind == "failure" then
      local own = ("%s %s %s"):format(row.benchmark, row.mode, row.parameters)
      local is_first = row.kind == "iteration"
        and row.label == "1"
        and (tonumber(row.fork) or 1) == 1
      if own ~= setting or is_first then
        setting, entry = own, new(row.benchmark, MODES[row.mode], {})
        local marked = (", " .. (row.parameters or "")):gsub(", ([%w_$]+) = ", "\0%1=")
        for name, value in marked:gmatch "\0(.-)=([^\0]*)" do
          entry.params[name] = value
        end
        entry.threads, entry.line = row.threads, row.line
        entries[#entries + 1], logged[key_of(entry)] = entry, (logged[key_of(entry)] or 0) + 1
      end
      add_line(source, entry, row)
    end
  end
  for _, each in ipairs(entries) do
    if each.pending then source:warn(each.pending, "this iteration has no usable score") end
    if each.forks and (each.failure or not each.is_finished) then
      source:warn(each.line, ("%s: %s"):format(each.benchmark, each.failure or "did not finish"))
    end
  end
  return entries
end
