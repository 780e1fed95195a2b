-- The benchmarks of Catch2 2 and 3, from the console and XML reporters. Names repeat, so each is
-- prefixed with its test case and sections.
local moonstat = require "moonstat"

local COLUMNS = { "benchmark", "samples", "iterations", "mean", "stdev", "error" }
local ENTITIES = { lt = "<", gt = ">", amp = "&", quot = '"', apos = "'" }
local TIME, OTHER = "([%d.e+-]+ [mun]?[sm])", " +[%d.e+-]+ %a+"
local SPACE = { "space", type = "text" }
local COUNTS = "^(.-)%s+(%d+) +(%d+) +"
-- stylua: ignore
local CONSOLE = {
  { pattern = "^(.*) is a Catch2? v%S+ host application", context = { "executable" }, count = "run", enter = false },
  { pattern = "^%s*benchmark name +samples +iterations +(%a+)", context = { "third" }, fields = {}, enter = "header" },
  { pattern = "^%s*%-%-%-%-%-%-%-%-%-%-+%s*$", within = "header", enter = "table" },
  { pattern = "^%s*%-%-%-%-%-%-%-%-%-%-+%s*$", fields = {}, set = { kind = "rule" }, enter = "title" },
  { pattern = "^%s*%.%.%.%.%.%.%.%.%.%.+%s*$", fields = {}, set = { kind = "dots" }, enter = false },
  { pattern = "^(%s*)(%S.-)%s*$", within = "title", fields = { SPACE, "text" }, set = { kind = "title" } },
  { pattern = "^%s+" .. TIME .. OTHER .. OTHER .. "%s*$", within = "table", fields = { "time" }, set = { kind = "figures" } },
  { pattern = COUNTS .. TIME .. "(%s*)$", within = "table", fields = { "text", "samples", "iterations", "time", "space" }, set = { kind = "benchmark" } },
  { pattern = "^(.-)%s*Benchmark failed %((.-)%)?(%s*)$", within = "table", fields = { "text", "error", "space" }, set = { kind = "benchmark" } },
  { pattern = "^%s*(.-)(%s*)$", within = "table", fields = { "text", "space" }, set = { kind = "name" } },
}
-- stylua: ignore
local XML = {
  { pattern = '<Catch%w* name="(.-)"', context = { "executable" }, count = "run" },
  { pattern = '<TestCase name="(.-)"', fields = { "text" }, set = { kind = "case" } },
  { pattern = '<Section name="(.-)"', fields = { "text" }, set = { kind = "section" } },
  { pattern = "</Section>", fields = {}, set = { kind = "end" } },
  { pattern = '<BenchmarkResults name="(.-)" samples="(%d+)".- iterations="(%d+)"', fields = { "text", "samples", "iterations" } },
  { pattern = '<BenchmarkResults name="(.-)"', fields = { "text" } },
  { pattern = '<mean value="(.-)"', fields = { "mean" }, extends = true },
  { pattern = '<standardDeviation value="(.-)"', fields = { "stdev" }, extends = true },
  { pattern = '<failed message="(.-)"', fields = { "error" }, extends = true },
}

---@param source moonstat.Source
---@param rules table[]
---@return fun(): table?
local function rows_of(source, rules)
  local fields = {}
  for index, name in ipairs { "text", "error", "executable", rules == CONSOLE and "time" or nil } do
    fields[index] = { name, type = "text" }
  end
  return source:match({ rules = rules, fields = fields, unmatched = "ignore", line = "line" }):rows()
end

---@param text string
---@return number?
local function seconds(text)
  local value, unit = text:match "(%S+) (%S+)"
  local number = tonumber(value)
  return number and moonstat.units.convert(number, unit == "m" and "min" or unit)
end

---@param source moonstat.Source
---@return table[]
local function console_rows(source)
  local rows, case, before, block, wrapped, padded = {}, "", "", "", "", ""
  for row in rows_of(source, CONSOLE) do
    local last = rows[#rows]
    if row.kind == "rule" then
      before, block = block, ""
    elseif row.kind == "title" then
      block = block .. (block == "" and "" or row.space and "/" or " ") .. row.text
    elseif row.kind == "dots" then
      case = before .. "/"
    elseif row.kind == "benchmark" then
      -- A wrapped name is padded, unlike a test's own output, if the file kept its padding.
      local name = (row.space and padded or wrapped) .. (row.text or ""):match "^%s*(.*)"
      row.benchmark, rows[#rows + 1] = case .. name, row
      row.mean = row.third == "mean" and row.time and seconds(row.time) or nil
    elseif row.kind == "figures" and last and not last.stdev then
      last[last.mean and "stdev" or "mean"] = seconds(row.time)
    elseif row.kind == "figures" then
      source:warn(row.line, "these figures belong to no benchmark")
    end
    local piece = row.kind == "name" and row.text and row.text .. " "
    wrapped, padded =
      piece and wrapped .. piece or "", piece and row.space and padded .. piece or ""
  end
  return rows
end

---@param source moonstat.Source
---@return table[]
local function xml_rows(source)
  local rows, path = {}, {}
  for row in rows_of(source, XML) do
    if row.kind == "case" then path = {} end
    if row.kind ~= "end" then path[#path + 1] = (row.text or ""):gsub("&(%l+);", ENTITIES) end
    if not row.kind then
      row.benchmark, rows[#rows + 1] = table.concat(path, "/"), row
      local mean, stdev = tonumber(row.mean), tonumber(row.stdev) or 0
      row.mean = mean and moonstat.units.convert(mean, "ns")
      -- Without analysis, the deviation is written as 0.
      row.stdev = stdev > 0 and moonstat.units.convert(stdev, "ns") or nil
    end
    if not row.kind or row.kind == "end" then path[#path] = nil end
  end
  return rows
end

return {
  name = "catch2",
  description = "Catch2's benchmarks, from the console or XML reporter",
  keywords = { "benchmark name ", "<BenchmarkResults " },
  detect = function(head)
    return head:find "%f[^\n\0] *benchmark name +samples +iterations +%a[%a%s]*%-%-%-"
      or head:find '\n%s*<BenchmarkResults name="'
  end,
  read = function(source)
    local rows = (source.head:find "<BenchmarkResults " and xml_rows or console_rows)(source)
    local results, seen = {}, {}
    for index, row in ipairs(rows) do
      local key = ("%s %s"):format(row.run, row.benchmark)
      seen[key], row.error = (seen[key] or 0) + 1, row.error or not row.mean and "no result" or nil
      local time = { "time", unit = "s", mean = row.mean, stdev = row.stdev, count = row.samples }
      results[index] = {
        benchmark = row.benchmark,
        executable = row.executable,
        run = row.run,
        error = row.error,
        occurrence = seen[key],
        metrics = { time },
        row = row,
      }
    end
    local layout = { context = { "executable" }, instance = "occurrence", columns = COLUMNS }
    local measurements, own = source:measurements(results, layout)
    own = own:with_meta { units = { mean = "s", stdev = "s" } }
    return { main = "benchmarks", benchmarks = own, measurements = measurements }
  end,
}
