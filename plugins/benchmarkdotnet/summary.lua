-- BenchmarkDotNet's summary table. The columns before `Mean` say what was measured.
local moonstat = require "moonstat"

local units = moonstat.units

local summary = { FAILURE = "the benchmark has no result" }

local STATISTICS = { Mean = "mean", StdDev = "stdev", Median = "median", Min = "min", Max = "max" }
local NAMES = { Namespace = true, Type = true, Method = true, Categories = true }
local MISSING = { ["?"] = true, NA = true, ["N/A"] = true }
local UNITS = { KB = "KiB", MB = "MiB", GB = "GiB", TB = "TiB", m = "min" }
-- stylua: ignore
local EXPORTERS = { [""] = true, ["-full"] = true, ["-brief"] = true, ["-github"] = true, ["-default"] = true }
local ENTITIES = { quot = '"', lt = "<", gt = ">", amp = "&", ["#39"] = "'", ["#124"] = "|" }
-- stylua: ignore
local RULES = {
  { pattern = "^// Benchmark: ([^.:]+)%.", context = { { "class", type = "text" } } },
  { pattern = "^[%s/]*(.*Method *|.* Mean[ |].*)", context = { { "header", type = "text" } }, enter = "table" },
  { pattern = "^[%s/|:-]*|[%s|:-]*$" },
  { pattern = "^[%s/]*(.*|.*)", within = "table", fields = { { "text", type = "text" } } },
  { pattern = "^", within = "table", enter = false },
}

---@param namespace string?
---@param class string?
---@param method string? a description is in quotes
---@return string
function summary.name(namespace, class, method)
  local function prefix(part) return part and part ~= "" and part .. "." or "" end
  return prefix(namespace) .. prefix(class) .. (method or "default"):gsub("^'(.*)'$", "%1")
end

---@param path string
---@return string? # without what the exporter has added to the name of the class
function summary.stem(path)
  local stem, suffix = path:match "^(.*)%-report([%l-]*)%.%l+$"
  return EXPORTERS[(suffix or "?"):gsub("%-compressed$", "")] and stem or nil
end

---@param line string
---@return string[]
local function split(line)
  local cells = {}
  for cell in line:gsub("\\|", "&#124;"):gsub("^%s*|", ""):gsub("|?%s*$", "|", 1):gmatch "([^|]*)|" do
    local text = cell:match("^%s*(.-)%s*$"):gsub("^%*%*(.*)%*%*$", "%1")
    cells[#cells + 1] = text:gsub("&(#?%w+);", ENTITIES)
  end
  return cells
end

---@param source moonstat.Source
---@param kind string
---@return { header: string[], cells: string[], line: integer, class: string? }[]
local function records_of(source, kind)
  local records, header = {}, nil
  local function add(record)
    if #record.cells ~= #record.header then
      return source:warn(record.line, "skipped: the row does not fit the header")
    end
    if table.concat(record.cells) ~= "" then records[#records + 1] = record end
  end
  if kind == "csv" then
    for cells, line in source:rows(source.head:match 'Method"?([,;\t])') do
      if header and cells[1] then add { header = header, cells = cells, line = line } end
      header = header or cells
    end
  else
    for row in source:match({ rules = RULES, unmatched = "ignore", line = "line" }):rows() do
      add { header = split(row.header), cells = split(row.text), line = row.line, class = row.class }
    end
  end
  if #records == 0 then source:fail(nil, "found no summary table of BenchmarkDotNet") end
  return records
end

---The CSV lists every setting of the job, where the other forms show those that differ.
---@param records table[]
---@return table<string, boolean> # by column
local function constant_settings(records)
  local constant, first, is_setting = {}, records[1], false
  for index, name in ipairs(first.header) do
    is_setting = is_setting or name == "Job" and first.header[index + 1] == "AnalyzeLaunchVariance"
    constant[name] = is_setting
    for _, record in ipairs(records) do
      constant[name] = constant[name] and record.cells[index] == first.cells[index]
    end
    is_setting = is_setting and name ~= "WarmupCount"
  end
  return constant
end

---A comma is the decimal mark if in some time it cannot be a separator of thousands.
---@param records table[]
---@return "."|","
local function decimal_mark(records)
  for _, record in ipairs(records) do
    for index, cell in ipairs(record.cells) do
      local name, whole, digits = record.header[index]:match "^%a*", cell:match "^([%d.]+),(%d+)"
      local is_time = STATISTICS[name] or name == "Error"
      if is_time and whole and (#digits ~= 3 or not whole:find "^[1-9]%d?%d?$") then return "," end
    end
  end
  return "."
end

---@param source moonstat.Source
---@param kind "csv"|"text"
---@return table<string, moonstat.Frame> # `benchmarks` and `measurements`
function summary.read(source, kind)
  local records, results, rows, columns, column_units = records_of(source, kind), {}, {}, {}, {}
  local constant, decimal = constant_settings(records), decimal_mark(records)
  -- Only the name of an exported file tells the methods of one class from those of another.
  local stem = "/" .. (summary.stem(source.path) or "")
  local exported = stem:match "/(%u[%w_.]*%.%u[%w_]*)$" or stem:match "/results/(%u[%w_]*)$"
  for _, record in ipairs(records) do
    local row, parameters, is_result = {}, {}, false
    ---@type table<any, any>, table<any, any>
    local time, allocated = { "time", unit = "s" }, { "allocated", unit = "B" }
    for index, title in ipairs(record.header) do
      local name, cell = title:gsub(" %[.*%]$", ""), record.cells[index]
      local statistic = STATISTICS[name] or name:find "^P%d+$" and name:lower()
      is_result = is_result or name == "Mean"
      if not columns[name] then
        columns[name], columns[#columns + 1] = true, name
      end
      local value, unit = units.parse(cell == "-" and "0" or cell, decimal)
      unit = unit or title:match "%[(.*)%]$" or cell == "-" and name == "Allocated" and "B" or nil
      unit = UNITS[unit] or unit
      local base = value and unit and units.base(unit)
      if is_result and value and base then
        value, column_units[name] = units.convert(value, unit), base
      end
      if not MISSING[cell] then row[name] = is_result and value or cell end
      if not is_result then
        local is_random = name == "Job" and cell:find "^Job%-%u+$"
        if not (NAMES[name] or constant[name] or is_random) then parameters[name] = row[name] end
      elseif statistic and base == "s" then
        time[statistic] = value
      elseif name == "Allocated" and base == "B" then
        allocated.samples = value
      elseif (statistic or name == "Allocated") and row[name] and cell ~= "-" then
        source:warn(record.line, ("cannot read '%s' as %s"):format(cell, name))
      end
    end
    rows[#rows + 1] = row
    results[#rows] = {
      benchmark = summary.name(row.Namespace, row.Type or exported or record.class, row.Method),
      parameters = parameters,
      metrics = { time, allocated },
      error = not row.Mean and summary.FAILURE or nil,
    }
  end
  local benchmarks = moonstat.frame(rows, { columns = { table.unpack(columns) } })
  return {
    benchmarks = benchmarks:with_meta { units = column_units },
    measurements = (source:measurements(results, { instance = true })),
  }
end

return summary
