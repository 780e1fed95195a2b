-- Figures that a program prints with a label: `name: 12 ms`, `load took 1.5s`, `n=8 time=0.2`.
local contexts = require "moonstat.plugins.labelled-lines.context"
local moonstat = require "moonstat"
local parse = require "moonstat.plugins.labelled-lines.parse"
local table_of_pairs = require "moonstat.plugins.labelled-lines.pairs"

local DETECTED_LINES, MAX_LINE = 2000, 1000
local COLUMNS = { "benchmark", "metric", "value", "unit", "statistic", "count", "error" }
-- Repeats that are further apart than this are likely to be different things.
local MAX_RATIO = 3

---@param lines fun(): string?, integer?
---@param figure_of fun(line: string, above: string?): table?
---@return { figures: table[], rows: table[], keys: string[], text_count: integer, first: any }
local function scan(lines, figure_of)
  local found, above, repeats, known =
    { figures = {}, rows = {}, keys = {}, text_count = 0 }, nil, 0, {}
  local is_settings, context = false, contexts.new()
  for raw, number in lines do
    local line = #raw <= MAX_LINE and parse.message_of((raw:gsub("\u{A0}", " "):gsub("%z", "")))
      or ""
    local row, keys = parse.pairs_of(line)
    local figure = not row and not is_settings and line:find "%d" and figure_of(line, above)
    if row and keys then
      found.rows[#found.rows + 1] = { cells = row, context = context:of_figure() }
      for _, key in ipairs(keys) do
        found.keys[#found.keys + 1], known[key] = not known[key] and key or nil, true
      end
    elseif figure then
      repeats = line:find "^%d.* per loop" and repeats + 1 or 0
      if repeats > 1 then figure.benchmark = figure.benchmark .. " #" .. repeats end
      figure.line, figure.error, figure.context = number, found.error, context:of_figure()
      figure.label = ("%s\0%s\0%s"):format(figure.benchmark, figure.metric, figure.statistic)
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
    elseif not line:find "[%a\x80-\xE1\xE3-\xFF]" then
      context:add(raw:match "%S.*" or "")
    else
      is_settings = is_settings or line:find "^Test Parameters Used" ~= nil
      if parse.has_figure(line) and not is_settings then found.skipped = found.skipped or number end
      context:add(line)
      above, repeats, found.text_count = line, 0, found.text_count + 1
    end
  end
  return found
end

---Whether a text is little but names with numbers, most of which are not whole, as settings are.
---@param found table
---@return boolean
local function is_list_of_values(found)
  local fractions = 0
  for _, figure in ipairs(found.figures) do
    fractions = fractions + (figure.value % 1 ~= 0 and 1 or 0)
  end
  return fractions >= 3 and 2 * fractions > #found.figures and 2 * found.text_count <= fractions
end

---@param head string
---@return boolean
local function detect(head)
  if head:find "%z[^\n]*[\1-\8]" or head:find "^#!" then return false end
  local function scan_head(figure_of)
    local next_line, number = (head .. "\n"):gmatch "([^\n]*)\n", 0
    return scan(function()
      number = number + 1
      return number <= DETECTED_LINES and next_line() or nil, number
    end, figure_of)
  end
  local found = scan_head(parse.labelled)
  local count, certain = #found.figures + #found.rows, #found.rows
  if count == 0 then return is_list_of_values(scan_head(parse.named_value)) end
  for _, figure in ipairs(found.figures) do
    certain = certain + ((figure.unit or figure.metric == "time") and 1 or 0)
  end
  -- A stray figure does not make results of a long text.
  return certain >= 3 or found.first ~= nil or found.text_count <= 4 * count
end

---@param source moonstat.Source
---@param figure_of function
---@return table
local function scan_file(source, figure_of)
  local lines, _, _, _ <close> = source:lines()
  return scan(lines, figure_of)
end

---@param source moonstat.Source
---@param figures table[]
---@param keys string[]
local function note_unlike_repeats(source, figures, keys)
  local firsts = {}
  for _, figure in ipairs(figures) do
    local series = contexts.series_of(figure, keys)
    local size = moonstat.units.convert(figure.value, figure.unit or "")
    local first = firsts[series] or { size = size, line = figure.line }
    firsts[series] = first
    if math.max(size, first.size) > MAX_RATIO * math.abs(math.min(size, first.size)) then
      local message =
        "this counts as a repeat of line %d, which has the same label, but is far from it"
      return source:note(message:format(first.line), figure.line)
    end
  end
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local found = scan_file(source, parse.labelled)
  if not (found.figures[1] or found.rows[1]) then found = scan_file(source, parse.named_value) end
  if found.failure then source:warn(found.failure, "the program reports a failure") end
  if found.rows[1] and 2 * #found.rows >= #found.figures then
    if found.figures[1] then
      source:note(
        "only the lines of key=value pairs are read, not those such as this",
        found.figures[1].line
      )
    end
    return table_of_pairs(found.rows, found.keys)
  end
  if not found.figures[1] then
    source:fail(nil, "found no labelled result", "one looks like 'name: 12 ms' or 'n=8 time=0.2'")
  end
  if found.rows[1] then source:note "the lines of key=value pairs are not read" end
  if found.skipped then
    source:note("skipped figures that look like settings or prose", found.skipped)
  end
  local rows, keys = {}, contexts.varying_keys(found.figures)
  note_unlike_repeats(source, found.figures, keys)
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
    local second = parse.second_figure(figure)
    if second then add(second, second.value) end
    local rest = (second or figure).rest
    if figure.unit and parse.quantity(rest:match "[:=](.*)" or rest:match "^,(.*)" or "") then
      source:note "the further figures of a line are not read"
    end
  end
  local names = table.move(COLUMNS, 1, #COLUMNS, #keys + 1, { table.unpack(keys) })
  return moonstat.frame(rows, { columns = names }):with_meta { parameters = keys }
end

---@type moonstat.Plugin
return {
  name = "labelled-lines",
  description = "Lines such as 'name: 12 ms', 'load took 1.5s' or 'n=8 time=0.2'",
  priority = 4,
  detect = detect,
  read = read,
}
