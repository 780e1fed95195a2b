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

---What a name or a unit means depends on the others in its file. Files that have the same cases
---are named once, as the first of them.
---@param cases moonstat.Frame
---@return table<string, string> models by file
---@return table<string, { split: function, metrics: table }> meanings by model
local function interpret(cases)
  local files, names = cases:column("file"):values(), cases:column("full name"):values()
  local units, settings = cases:column("unit"):values(), cases:column("its settings"):values()
  local models, meanings, model_of, words, first = {}, {}, {}, {}, 1
  for last, file in ipairs(files) do
    words[#words + 1], words[#words + 2], words[#words + 3] =
      names[last] or "", units[last] or "", settings[last] or ""
    if files[last + 1] ~= file then
      local signature, measured, time_unit = table.concat(words, "\0"), {}, "sec/op"
      if not model_of[signature] then
        for index = first, last do
          if units[index] then measured[names[index]] = true end
          if units[index] == "ns/op" then time_unit = "ns/op" end
        end
        model_of[signature] = file
        meanings[file] =
          { split = gomaxprocs(measured), metrics = { time = "unit.time", [time_unit] = "time" } }
      end
      models[file], words, first = model_of[signature], {}, last + 1
    end
  end
  return models, meanings
end

---@param source moonstat.Source
---@param rows moonstat.Frame
---@return moonstat.Frame
function tables.measurements(source, rows)
  local keys = { "file", "full name", "unit", "its settings", "error" }
  local report, file, name, unit = rows.meta.scanned, col "file", col "full name", col "unit"
  if not rows:has "file" then rows = rows:derive { file = literal(source.path) } end
  local cases = rows:select(keys):distinct()
  local models, meanings = interpret(cases)
  local model = file:map(function(path) return models[path] end)
  cases = cases:where(model:eq(file))
  local function by_file(column, change)
    return (column & (file .. literal "\0" .. column)):map(function(both)
      local path, cell = both:match "^([^\0]*)\0(.*)"
      return change(meanings[path], cell)
    end)
  end
  local function says(key, values)
    return unit:map(function(cell) return values[(report.units[cell] or {})[key]] end)
  end
  local cells, context =
    {
      benchmark = by_file(name, function(meaning, cell) return (meaning.split(cell)) end),
      -- A failure in the trial run is reported without a suffix, whatever GOMAXPROCS is.
      gomaxprocs = by_file(name, function(meaning, cell) return select(2, meaning.split(cell)) end) | unit & literal "1",
      metric = by_file(unit, function(meaning, cell) return meaning.metrics[cell] or cell end) | literal "time",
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
  local joined =
    rows:select(keys, "value"):derive({ ["its file"] = file, file = model }):join(named, keys)
  return joined
    :drop("file", "full name", "its settings")
    :rename({ ["its file"] = "file" })
    :with_meta(named.meta)
    :with_meta { scanned = false }
end

return tables
