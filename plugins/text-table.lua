-- Tables in text that no tool's plugin claims: Markdown, box-drawn, or aligned by spaces.
local columns_of = require "moonstat.plugins.text-table.columns"
local find_tables = require "moonstat.plugins.text-table.find"
local moonstat = require "moonstat"

local DETECTED_LINES = 2000
local RESULT_WORDS = [[ time times latency throughput bandwidth speed speedup elapsed duration
  runtime score accuracy loss cycles ops qps rps tps fps iops tflops ]]

---Among other text, numbers alone do not make a table one of results.
---@param columns moonstat.PrintedColumn[]
---@return boolean has_results
---@return boolean has_numbers
local function judge(columns)
  local has_numbers = false
  for _, column in ipairs(columns) do
    local role = column.role or {}
    if role.metric then
      local base = moonstat.units.base(column.unit or "")
      if
        column.name == "value" and #columns > 2 and columns[#columns].name == "unit"
        or base == "s"
        or base:find "/"
        or role.statistic == "mean"
        or role.statistic == "median"
      then
        return true, true
      end
      for word in column.name:lower():gmatch "%a+" do
        if RESULT_WORDS:find("%s" .. word .. "%s") then return true, true end
      end
      has_numbers = true
    end
  end
  return false, has_numbers
end

---The tables of results, each with its `columns`.
---@param lines fun(): string?, integer?
---@param source moonstat.Source? takes the notes
---@return table[]
local function results_in(lines, source)
  local kept, line_count = {}, 0
  local function counted()
    local line, number = lines()
    if line and line:find "^%s*[^#%s].*%w" then line_count = line_count + 1 end
    return line, number
  end
  for _, printed in ipairs(find_tables(counted)) do
    local function warn(line, message) table.insert(printed.warnings, { line, message }) end
    printed.columns = columns_of(printed, warn)
    local has_results, has_numbers = judge(printed.columns)
    local is_whole_file = #printed.rows > 1 and #printed.rows >= 0.9 * line_count - 1
    local is_table = #printed.rows > 1 or printed.is_set_off
    if has_results and is_table or has_numbers and is_whole_file then
      kept[#kept + 1] = printed
    elseif has_numbers and is_table and source then
      source:note("skipped a table with no unit or name of a result", printed.rows[1].line)
    end
  end
  return kept
end

---Whether rows that look the same stand under different titles, or else under the same one.
---@param found table[]
---@return boolean needs_titles
---@return integer? repeated_line
local function compare_tables(found)
  local seen, needs_titles, repeated = {}, false, nil
  for _, printed in ipairs(found) do
    local context = printed.context
    for index, row in ipairs(printed.rows) do
      local key = ("%s %s %s"):format(context.benchmark, context.processes, context.threads)
      for position, column in ipairs(printed.columns) do
        if position == 1 or not column.role then
          key = key .. "\0" .. tostring(column.values[index])
        end
      end
      local other = seen[key] or printed
      needs_titles = needs_titles or other.title ~= printed.title
      repeated = repeated or other ~= printed and other.title == printed.title and row.line or nil
      seen[key] = printed
    end
  end
  return needs_titles, repeated
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read(source)
  local lines, _, _, _ <close> = source:lines()
  local found = results_in(lines, source)
  if #found == 0 then
    source:fail(
      nil,
      "found no table of results",
      "one needs a header, and rows of numbers under it"
    )
  end
  for _, printed in ipairs(found) do
    for _, warning in ipairs(printed.warnings) do
      source:warn(warning[1], warning[2])
    end
  end
  local needs_titles, repeated = compare_tables(found)
  if repeated then source:note("tables with the same title count as repeats", repeated) end
  local rows, names, taken, meta = {}, {}, {}, { units = {}, roles = {} }
  local function put(row, name, value)
    if value ~= nil and not taken[name] then
      names[#names + 1], taken[name] = name, true
    end
    row[name] = value
  end
  for _, printed in ipairs(found) do
    for _, column in ipairs(printed.columns) do
      -- The same header over another unit or statistic is another column.
      local role, name = column.role or {}, column.name
      local known = meta.roles[name]
      if
        role.metric
        and known
        and (meta.units[name] ~= column.unit or known.statistic ~= role.statistic)
      then
        column.name = ("%s (%s)"):format(
          name,
          known.statistic ~= role.statistic and role.statistic or column.unit or "plain"
        )
      end
      if column.role then
        meta.roles[column.name], meta.units[column.name] = role, role.metric and column.unit
      end
    end
    for index in ipairs(printed.rows) do
      local row = {}
      put(row, "table", needs_titles and printed.title or nil)
      for _, name in ipairs { "benchmark", "processes", "threads" } do
        put(row, name, printed.context[name])
      end
      for _, column in ipairs(printed.columns) do
        put(row, column.name, column.values[index])
      end
      rows[#rows + 1] = row
    end
  end
  return moonstat.frame(rows, { columns = names }):with_meta(meta)
end

---@type moonstat.Plugin
return {
  name = "text-table",
  description = "Tables in text: Markdown, box-drawn, or aligned by spaces",
  priority = 6,
  detect = function(head)
    if head:find("\0", 1, true) then return false end
    local next_line, number = (head .. "\n"):gmatch "([^\n]*)\n", 0
    return results_in(function()
      number = number + 1
      return number <= DETECTED_LINES and next_line() or nil, number
    end)[1] ~= nil
  end,
  read = read,
}
