-- Figures that a program prints with a label: `name: 12 ms`, `load took 1.5s`, `n=8 time=0.2`.
local moonstat = require "moonstat"
local parse = require "moonstat.plugins.labelled-lines.parse"

local DETECTED_LINES, MAX_LINE = 2000, 1000
local MAX_TITLE, MAX_KEYS = 60, 32
local COLUMNS = { "benchmark", "metric", "value", "unit", "statistic", "count", "error" }
local RESERVED = {
  metric = true,
  value = true,
  unit = true,
  statistic = true,
  count = true,
  error = true,
  better = true,
}

---The context after a line that is no result: `threads: 4` sets a key, and a short one is a title.
---@param context table<string, any>
---@param line string
---@return table<string, any>
local function with_line(context, line)
  local key, value = line:match "^(%a[%w_ ]-) ?[:=] *([%w_./+-]+)%s*$"
  if not key and #line > MAX_TITLE then -- too long for a title, but it may list settings
    for pair in line:gmatch "%a[%w_]*=[%w_./+-]+" do
      context = #pair < #line and with_line(context, pair) or context
    end
  end
  if not key and #line <= MAX_TITLE then
    key, value = "section", parse.uncounted(line):match "^[-=#*%s]*(.-)[-=#*.:%s]*$"
  end
  if not key or value == "" or RESERVED[key:lower()] then return context end
  if key:lower() == "benchmark" then key = "name" end
  local changed, count = { [key] = tonumber(value) or value }, 0
  for name, old in pairs(context) do
    changed[name], count = changed[name] or old, count + 1
  end
  return (count < MAX_KEYS or context[key]) and changed or context
end

---The keys of the context in which the figures of one label differ.
---@param figures table[]
---@return string[]
local function varying_keys(figures)
  local firsts, keys, is_listed = {}, {}, {}
  for _, figure in ipairs(figures) do
    local label = ("%s\0%s\0%s"):format(figure.benchmark, figure.metric, figure.statistic)
    firsts[label] = firsts[label] or figure.context
    for key, value in pairs(figure.context) do
      if (firsts[label][key] or value) ~= value and not is_listed[key] then
        keys[#keys + 1], is_listed[key] = key, true
      end
    end
  end
  table.sort(keys)
  return keys
end

---@param lines fun(): string?, integer?
---@return { figures: table[], rows: table[], keys: string[], text_count: integer }
local function scan(lines)
  local found, above, repeats, known =
    { figures = {}, rows = {}, keys = {}, text_count = 0 }, nil, 0, {}
  local is_settings, context = false, {}
  for raw, number in lines do
    local line = #raw <= MAX_LINE and parse.message_of((raw:gsub("\u{A0}", " "))) or ""
    local row, keys = parse.pairs_of(line)
    local figure = not row and not is_settings and line:find "%d" and parse.labelled(line, above)
    if row and keys then
      found.rows[#found.rows + 1] = row
      for _, key in ipairs(keys) do
        found.keys[#found.keys + 1], known[key] = not known[key] and key or nil, true
      end
    elseif figure then
      repeats = line:find "^%d.* per loop" and repeats + 1 or 0
      if repeats > 1 then figure.benchmark = figure.benchmark .. " #" .. repeats end
      figure.line, figure.error, figure.context = number, found.error, context
      found.figures[#found.figures + 1] = figure
    elseif line:find "^Result is *: *INVALID" then
      found.error = "MLPerf's result is INVALID"
      for index = found.first or 1, #found.figures do
        found.figures[index].error = found.error
      end
    elseif line:find ": *FAILED" or line:find "%S: *[Ff]ailed%s*$" then
      found.failure = found.failure or number
    elseif line:find "^MLPerf Results Summary" then
      found.first, found.error, is_settings = #found.figures + 1, nil, false
    elseif line:find "%a" then
      is_settings = is_settings or line:find "^Test Parameters Used" ~= nil
      if parse.has_figure(line) and not is_settings then found.skipped = found.skipped or number end
      context = with_line(context, line)
      above, repeats, found.text_count = line, 0, found.text_count + 1
    end
  end
  return found
end

---@param head string
---@return boolean
local function detect(head)
  if head:find("\0", 1, true) or head:find "^#!" then return false end
  local next_line, number = (head .. "\n"):gmatch "([^\n]*)\n", 0
  local found = scan(function()
    number = number + 1
    return number <= DETECTED_LINES and next_line() or nil, number
  end)
  local count, has_unit = #found.figures + #found.rows, found.rows[1]
  for _, figure in ipairs(found.figures) do
    has_unit = has_unit or figure.unit
  end
  -- A stray figure does not make results of a long text.
  local lines_each = not has_unit and 2 or count < 3 and 4 or 10
  return count > 0 and (found.first ~= nil or found.text_count <= lines_each * count)
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local lines, _, _, _ <close> = source:lines()
  local found = scan(lines)
  if found.failure then source:warn(found.failure, "the program reports a failure") end
  if found.rows[1] and 2 * #found.rows >= #found.figures then
    if found.figures[1] then
      source:note(
        "only the lines of key=value pairs are read, not those such as this",
        found.figures[1].line
      )
    end
    return moonstat.frame(found.rows, { columns = found.keys })
  end
  if not found.figures[1] then
    source:fail(nil, "found no labelled result", "one looks like 'name: 12 ms' or 'n=8 time=0.2'")
  end
  if found.rows[1] then source:note "the lines of key=value pairs are not read" end
  if found.skipped then
    source:note("skipped figures that look like settings or prose", found.skipped)
  end
  local rows, keys = {}, varying_keys(found.figures)
  local function add(figure, value, statistic)
    local row = { value = value, statistic = statistic }
    for _, name in ipairs { "metric", "unit", "count", "error" } do
      row[name] = figure[name]
    end
    for _, key in ipairs(keys) do
      row[key] = figure.context[key]
    end
    row.benchmark = figure.benchmark ~= "" and figure.benchmark or nil
    rows[#rows + 1] = row
  end
  for _, figure in ipairs(found.figures) do
    local statistic = figure.statistic or figure.spread and "mean"
    add(figure, figure.value, statistic)
    if figure.spread and statistic == "mean" then add(figure, figure.spread, "stdev") end
    if
      figure.unit
      and parse.quantity(figure.rest:match "[:=](.*)" or figure.rest:match "^,(.*)" or "")
    then
      source:note "only the first figure of a line is read"
    end
  end
  return moonstat.frame(rows, { columns = table.move(COLUMNS, 1, #COLUMNS, #keys + 1, keys) })
end

---@type moonstat.Plugin
return {
  name = "labelled-lines",
  description = "Lines such as 'name: 12 ms', 'load took 1.5s' or 'n=8 time=0.2'",
  priority = 4,
  detect = detect,
  read = read,
}
