-- The tables of a report. Names and settings are worked out once, and joined to the values.
local gomaxprocs = require "moonstat.plugins.go.gomaxprocs"
local moonstat = require "moonstat"

local tables = {}

local col, literal = moonstat.col, moonstat.literal

local TAKEN = " benchmark metric value unit better file run statistic count error "

---@param report go.Report
---@param ids moonstat.Expression
---@param key string
---@return moonstat.Expression
local function setting(report, ids, key)
  return ids:map(function(id) return report.configurations[id][key] end)
end

---A row for each result line: its name, iterations, a column for each unit, and the configuration.
---@param source moonstat.Source
---@param report go.Report
---@return moonstat.Frame
function tables.results(source, report)
  local taken, order, cells = { name = true, iterations = true, error = true }, {}, {}
  local function claim(name, prefix, value)
    name = taken[name] and prefix .. name or name
    taken[name], order[#order + 1], cells[name] = true, name, value
  end
  local values = report.rows:select("line", "unit", "value"):where "unit"
  values = values:group_by("line", "unit"):number "turn"
  for row in values:where("turn > 1"):rows() do
    source:warn(row.line, ("skipped: a second value in '%s'"):format(row.unit))
  end
  values = values
    :where("turn == 1")
    :derive { unit = col("unit"):map(function(unit) return "in " .. unit end) }
  -- The prefix keeps a unit from being taken for the column `line`.
  local wide = values:pivot { rows = "line", columns = "unit", value = "value" }
  for _, name in ipairs(wide:drop("line"):names()) do
    local is_whole = #wide:select(name):where((col(name) % 1):ne(0) & col(name)) == 0
    claim(name:sub(4), "unit.", is_whole and col(name):floor() or col(name))
  end
  for _, key in ipairs(report.keys) do
    claim(key, "config.", setting(report, col "configuration", key))
  end
  local lines = report.rows:drop("unit", "value"):distinct "line"
  return lines
    :join(wide, "line", { kind = "left" })
    :derive(cells)
    :select("name", "iterations", order, "error")
end

---A row for each value, to be mapped. No setting and no parameter has a space in its name.
---@param report go.Report
---@return moonstat.Frame
function tables.values(report)
  local rows =
    report.rows:drop("line"):rename { name = "full name", configuration = "its settings" }
  report.rows = rows
  return rows:with_meta { scanned = report }
end

---@param source moonstat.Source
---@param rows moonstat.Frame
---@return moonstat.Frame
function tables.measurements(source, rows)
  local keys = { "full name", "unit", "its settings", "error" }
  local report = rows.meta.scanned
  local cases, measured, has_unit = rows:select(keys):distinct(), {}, {}
  for case in cases:where("unit"):rows() do
    measured[case["full name"]], has_unit[case.unit] = true, true
  end
  local split_suffix, time_unit = gomaxprocs(measured), has_unit["ns/op"] and "ns/op" or "sec/op"
  local metrics, name, unit =
    { time = "unit.time", [time_unit] = "time" }, col "full name", col "unit"
  local function says(key, values)
    return unit:map(function(cell) return values[(report.units[cell] or {})[key]] end)
  end
  local cells, context =
    {
      benchmark = name:map(function(cell) return (split_suffix(cell)) end),
      -- A failure in the trial run is reported without a suffix, whatever GOMAXPROCS is.
      gomaxprocs = name:map(function(cell) return select(2, split_suffix(cell)) end) | unit & literal "1",
      metric = unit:map(function(cell) return metrics[cell] or cell end) | literal "time",
      better = says("better", { lower = "lower", higher = "higher" }),
      ["is exact"] = says("assume", { exact = true }),
    }, {}
  for _, key in ipairs(report.keys) do
    local column = TAKEN:find(" " .. key .. " ", 1, true) and "param." .. key
      or cells[key] and "config." .. key
      or key
    cells[column] = setting(report, col "its settings", key)
    context[#context + 1] = key ~= "pkg" and column or nil
  end
  local named = source:measurements(cases:derive(cells), {
    split = "^([^=]+)=(.+)$",
    parameters = { "pkg", "*", "gomaxprocs" },
    context = context,
    annotations = { "full name", "its settings", "is exact" },
  })
  if named:has "exact" then named = named:rename { exact = "param.exact" } end
  named = #named:where(col "is exact") > 0 and named:rename { ["is exact"] = "exact" }
    or named:drop "is exact"
  local joined = rows:select(keys, "value"):join(named, keys)
  return joined
    :drop("full name", "its settings")
    :with_meta(named.meta)
    :with_meta { scanned = false }
end

return tables
