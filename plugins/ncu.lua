-- Nsight Compute: the details, summary and raw pages of `ncu --csv`.
local measure = require "moonstat.plugins.ncu.measurements"
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

local RULE_COLUMNS =
  { "Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type", "Estimated Speedup" }
local ABSENT = { "n/a", "N/A", "(!) n/a", "nan", "-nan" }
-- Lists of ids, in which a comma is not part of a number.
local LISTS = { "Enabled TPC IDs", "launch__tpc_enabled" }

---@param line string
---@return string? separator if the line is the header
local function header_separator(line)
  if not line:find("Process Name", 1, true) or line:find "^%s*[{%[]" then return nil end
  if not line:find("Metric Name", 1, true) and not line:find "%w__%w" then return nil end
  return line:match 'Kernel Name"?([,;\t])' or line:match '([,;\t])"?Kernel Name"?$'
end

---The table among ncu's messages and the program's output, all as text.
---@param source moonstat.Source
---@return moonstat.Frame cells, table[] lost a measurement for each kernel that failed
local function read_cells(source)
  local lost, is_running, complaint, place = {}, false, nil, nil
  local function is_other(line, number)
    local reason = line:match "==ERROR== (.*)"
    if reason then source:warn(number, "ncu reported an error: " .. reason) end
    local kernel = reason and reason:match '^Failed to profile.-"(.*)"'
    lost[#lost + 1] = kernel
      and { benchmark = kernel, metric = "time", error = "ncu failed to profile it" }
    if not complaint then
      complaint, place = reason or line:match "^==WARNING== (No kernels.*)", number
    end
    is_running = line:find "^==PROF== Connected" or is_running and not line:find "^==PROF== Disc"
    return line:find "^==%u+== " or is_running and not line:find '^"'
  end
  local options = { header = true, decimal = ".", line = "line", fields = {} }
  for line, number in source:lines() do
    options.separator, options.skip = header_separator(line), number - 1
    if options.separator then
      for index, name in ipairs(source:part(line):rows(options.separator)() or {}) do
        if name ~= "" then table.insert(options.fields, { name, from = index, type = "text" }) end
        -- Metric rows stop short of the rule columns.
        if name == RULE_COLUMNS[1] then options.least_width = index - 1 end
      end
      break
    end
    is_other(line, number)
  end
  if not options.separator then
    if complaint then source:fail(place, "there is no table: " .. complaint) end
    source:fail(nil, "there is no table", "run ncu with --csv")
  end
  is_running = false
  function options.mend(line, number) return not is_other(line, number) and nil end
  local cells = source:csv(options)
  local header = cells:where(col("Process Name"):is_in { "Process Name" })[1]
  if header then
    source:fail(header.line, "a table with other columns starts here", "split the file")
  end
  return cells, lost
end

---The raw page has a column for each metric, and their units in a row that names no kernel.
---@param source moonstat.Source
---@param cells moonstat.Frame
---@return moonstat.Frame
local function unpivot(source, cells)
  local first, metrics = cells[1] or {}, {}
  if first["Kernel Name"] then
    source:fail(first.line, "the row of units is missing below the header")
  end
  for _, name in ipairs(cells:drop("line"):names()) do
    if metrics[1] or name:find "%w__%w" then metrics[#metrics + 1] = name end
  end
  return cells
    :unpivot(metrics, { name = "Metric Name", value = "Metric Value" })
    :derive({ ["Metric Unit"] = ~col "Kernel Name" & (col "Metric Value" | "") | literal() })
    :group_by("Metric Name")
    :fill_down("Metric Unit")
    :where(col "Kernel Name")
    :derive({ ["Metric Unit"] = col("Metric Unit"):match ".+" })
    :select(cells:drop(metrics):names(), "Metric Name", "Metric Unit", "Metric Value")
end

---@param cell string a number, which the list of its instances may follow
---@return number? point, number? comma its value with each decimal mark
local function readings(cell)
  local digits = cell:match "^(.-) [({].*[)}]$" or cell
  if not digits:find "^[^:]*%d$" then return nil end
  return moonstat.units.parse(digits, "."), (moonstat.units.parse(digits, ","))
end

---Numbers are in the user's locale. Where no cell proves the decimal mark, three digits after a
---mark are thousands, since ncu prints two decimals. Values that are text move to `Metric Text`.
---@param source moonstat.Source
---@param metrics moonstat.Frame
---@param names string[] the columns of values
---@return moonstat.Frame
local function with_numbers(source, metrics, names)
  local is_counted = ~col("Metric Name"):is_in(LISTS)
  local cells = metrics:select("Metric Name", "Metric Unit", "line", names):where(is_counted)
  cells = cells:unpivot(names, { value = "cell" }):where "cell"
  local distinct, values, doubts = cells:distinct("cell"):column("cell"):values(), {}, {}
  local has_point, has_comma
  for _, cell in ipairs(distinct) do
    local point, comma = readings(cell)
    has_point, has_comma = has_point or point and not comma, has_comma or comma and not point
  end
  for _, cell in ipairs(distinct) do
    local point, comma = readings(cell)
    values[cell] = has_comma and not has_point and comma or point or comma
    if point and comma and point ~= comma and not has_point == not has_comma then
      values[cell] = math.type(point) == "integer" and point or comma
      local message = "'%s' is read as %s, but its separator may be a decimal mark"
      doubts[cell] = (has_point or cell:find "%.") and message:format(cell, values[cell])
    elseif not values[cell] and cell:find "^-?%d" then
      doubts[cell] = ("'%s' is not a number"):format(cell)
    end
  end
  for row in cells:where(col("cell"):map(function(cell) return not not doubts[cell] end)):rows() do
    -- Without a unit, it may well be text, such as a device's name.
    if row["Metric Unit"] or values[row.cell] then source:warn(row.line, doubts[row.cell]) end
  end
  local formulas, last = {}, names[#names]
  for _, name in ipairs(names) do
    formulas[name] = is_counted & col(name):map(function(cell) return values[cell] end) | literal()
  end
  formulas["Metric Text"] = ~formulas[last] & ~col(last):is_in(ABSENT) & col(last) | literal()
  return metrics:derive(formulas):drop "line"
end

---@param cell string
---@return number?
local function whole(cell) return tonumber((cell:gsub("[.,]%d%d?$", ""):gsub("%D", ""))) end

-- stylua: ignore
local CONVERSIONS = {
  ID = whole, ["Process ID"] = whole, Invocations = whole,
  ["Estimated Speedup"] = function(cell) return readings(cell) or select(2, readings(cell)) end,
}

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local cells, lost = read_cells(source)
  if not cells:has "Metric Name" then cells = unpivot(source, cells) end
  for name, convert in pairs(CONVERSIONS) do
    if cells:has(name) then cells = cells:derive { [name] = col(name):map(convert) } end
  end
  local names = cells:has "Metric Value" and { "Metric Value" }
    or { "Minimum", "Maximum", "Average" }
  for _, name in ipairs { "Metric Unit", table.unpack(names) } do
    if not cells:has(name) then
      source:fail(nil, "the header lacks 'Metric Unit' or 'Metric Value'")
    end
  end
  local metrics = cells:where(col "Metric Name")
  for _, name in ipairs(RULE_COLUMNS) do
    if metrics:has(name) then metrics = metrics:drop(name) end
  end
  metrics = with_numbers(source, metrics, names)
  return {
    main = "metrics",
    metrics = metrics,
    rules = cells:has "Rule Name"
        and cells:where(col "Rule Name"):drop("Metric Name", "Metric Unit", "line", names)
      or moonstat.frame({}, { columns = RULE_COLUMNS }),
    measurements = function() return measure(source, metrics):concat(moonstat.frame(lost)) end,
  }
end

---@type moonstat.Plugin
return {
  name = "ncu",
  description = "NVIDIA Nsight Compute CSV: details, summary and raw pages",
  keywords = { "==PROF== ", "==ERROR== ", "Process Name" },
  detect = function(head)
    if head:find "^==PROF== " or head:find "^==ERROR== " then return true end
    for line in head:gmatch "[^\n]+" do
      if header_separator(line) then return true end
    end
  end,
  read = read,
}
