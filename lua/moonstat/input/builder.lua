-- `source:measurements`: from a tool's results, and a description of them, to measurements.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local metrics = require "moonstat.input.metrics"
local parameters = require "moonstat.input.parameters"
local series = require "moonstat.frame.series"
local tables = require "moonstat.input.tables"

---What the columns of some results mean. Those that the results lack are left out.
---@class moonstat.ResultLayout
---@field benchmark string? The column of names; `benchmark` by default.
---@field metrics (moonstat.Metric|string)[]? Without them, rows have a `value` or `metrics`.
---@field parameters string[]? Columns that name a series. "*" places those from names and tables.
---@field split (string|fun(name: string): string?, table?)? Takes parameters out of names.
---@field context string[]? Columns that are parameters only if they tell series apart.
---@field instance (string|true)? The column that tells namesakes apart; true for every row.
---@field annotations string[]? Other columns to keep.
---@field columns string[]? Those of the table that is made of each result's `row`.

---One benchmark at one setting. Its other keys are columns, which a layout may name.
---@class moonstat.Result
---@field benchmark string?
---@field parameters table<string, any>?
---@field metrics moonstat.Metric[]?
---@field run any
---@field error string? Why it failed. It then gives one row, of its first metric.
---@field row table? Its cells in the tool's own table.
---@field [string] any

-- stylua: ignore
local LAYOUT = {
  benchmark = "string", metrics = "table", parameters = "table", split = "string|function",
  context = "table", instance = "string|boolean", annotations = "table", columns = "table",
}

---@param object table?
---@return table # without its lists and objects
local function scalars(object)
  local cells = {}
  for key, value in pairs(object or {}) do
    if type(key) == "string" and type(value) ~= "table" and value ~= "" then cells[key] = value end
  end
  return cells
end

---@param frame moonstat.Frame
---@param results moonstat.Result[]? those that it was made of
---@param layout moonstat.ResultLayout
---@return moonstat.Identity[]
---@return moonstat.Rows ids the identity of each row
local function identify(frame, results, layout)
  local name_column = layout.benchmark or "benchmark"
  local own = { name_column, "file", layout.context and "error" or "file", layout.instance }
  local keys = frame:select(
    list.filter(
      list.union(own, layout.parameters, layout.context),
      function(name) return frame:has(name) end
    )
  )
  local ids = core.runs({ 1, #frame }, 1)
  local firsts = ids
  if not results and layout.instance ~= true then
    ids, firsts = core.group(frames.columns(keys, keys:names()), #frame)
  end
  local identities = {}
  for index = 1, #firsts do
    local cells = results and results[index] or keys[firsts[index]]
    local name = cells[name_column] and tostring(cells[name_column])
    identities[index] = { cells = cells, name = name, given = results and cells.parameters }
  end
  return identities, ids
end

---The tool's own table: each result's `row`, then its parameters.
---@param results moonstat.Result[]
---@param named table<string, moonstat.Column> by result
---@param names string[] the parameters
---@param layout moonstat.ResultLayout
---@return moonstat.Frame
local function own_table(results, named, names, layout)
  local rows = list.map(results, function(result) return scalars(result.row) end)
  local frame, cells, order = frames.from_rows(rows, { columns = layout.columns }), {}, {}
  local is_context = list.set(layout.context)
  for _, name in ipairs(names) do
    local stem = name:match "^param%.(.*)"
    local plain = stem and series.parameter_name(stem) == name and stem or name
    local is_taken = frame:has(plain) or cells[plain] or plain == "file"
    if not (is_taken and is_context[name]) then
      order[#order + 1] = is_taken and "param." .. plain or plain
      cells[order[#order]] = named[name]
    end
  end
  return frames.with(frame, cells, order)
end

---Reports that people paste together under their own titles look just like a loop's.
---@param source moonstat.Source
---@param made moonstat.Frame
---@param names string[] its parameters
local function note_repeated_reports(source, made, names)
  if not made:has "statistic" then return end
  local keys = list.union({ "file", "benchmark", "metric" }, names)
  local means = made:where "statistic == 'mean'"
  if #means:distinct(list.filter(keys, function(name) return made:has(name) end)) < #means then
    source:note "reports with the same name and settings are taken as runs of one benchmark"
  end
end

---@param source moonstat.Source
---@param given moonstat.Frame|moonstat.Result[]
---@param layout moonstat.ResultLayout?
---@return moonstat.Frame, moonstat.Frame?
return function(source, given, layout)
  errors.expect(given, "table", "the results")
  layout = errors.check_options(layout, LAYOUT)
  local results = not frames.is(given) and given or nil --[[@as moonstat.Result[]?]]
  local frame = results and frames.from_rows(list.map(results, scalars)) or given --[[@as moonstat.Frame]]
  local function has(name) return frame:has(name) end
  if has "statistic" then
    local spelled = columns.apply(metrics.statistic, { frame:column "statistic" }, #frame)
    frame = frames.with(frame, { statistic = spelled })
  end
  local function present(names) return names and list.filter(names, has) end
  layout = list.merge(layout, { context = present(layout.context) })

  local cells, origins, kept = {}, nil, { "file", "run", "error" }
  if layout.metrics then
    cells, origins = metrics.of_columns(frame, layout.metrics)
  elseif results and not has "value" then
    cells, origins = metrics.of_results(results)
  else
    kept = list.without(frames.MEASUREMENT_COLUMNS, { "benchmark" })
  end
  local function spread(column) return origins and core.take(column, origins) or column end
  for _, name in ipairs(present(list.union(kept, layout.annotations))) do
    cells[name] = cells[name] or spread(frame:column(name))
  end

  local identities, ids = identify(frame, results, layout)
  local names, context =
    parameters.assign(source, identities, layout, present(layout.parameters or {}))
  local values = list.map(identities, function(identity) return identity.values end)
  local named = { benchmark = columns.of(identities, #identities, "benchmark", "benchmark") }
  for _, name in ipairs(list.union(names, context)) do
    named[name] = columns.of(values, #values, name, name)
  end
  for name, column in pairs(named) do
    cells[name] = spread(core.take(column, ids))
  end
  local order = list.filter(
    list.union({ "benchmark" }, names, frames.MEASUREMENT_COLUMNS, context, layout.annotations),
    function(name) return cells[name] end
  )
  local units = not origins and frame.meta.units or nil
  local meta = { parameters = names, units = units }
  local made = frames.new(order, cells, #cells.benchmark, { meta = meta })
  note_repeated_reports(source, made, names)
  local own = results and own_table(results, named, names, layout)
  return tables.linked(made, own or frame, origins), own
end
