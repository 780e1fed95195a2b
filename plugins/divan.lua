-- Divan's tree of benchmarks. The rows without a name under one hold its counters and allocations.
local moonstat = require "moonstat"

local COLUMNS = { "benchmark", "fastest", "slowest", "median", "mean", "samples", "iters" }
local UNITS = { fastest = "s", slowest = "s", median = "s", mean = "s" }
local PREFIXES = { [""] = 1, K = 1e3, M = 1e6, G = 1e9, T = 1e12, P = 1e15 }
local CELL = "│%s*(.-)%s*"
-- stylua: ignore
local RULES = {
  { pattern = "(%S*)%s+fastest%s+│ slowest%s+│ median", context = { "executable" }, enter = "table" },
  { pattern = "^(.*)" .. CELL:rep(5) .. "$", within = "table", fields = { "lead", "slowest", "median", "mean", "samples", "iters" } },
  { pattern = "^[%s│]*├─ ", within = "table", warn = "this benchmark has no result" },
  { pattern = "^[%s│]*╰─ ", within = "table", warn = "this benchmark has no result" },
}
-- One `cargo bench` runs every target, whatever its harness.
local OTHER_HARNESSES = {
  { pattern = "time: +%[[%d.]+ ", fields = {} },
  { pattern = "bench: +[%d,.]+ %S+/iter", fields = {} },
}
local FIELDS = {}
for index, name in ipairs { "executable", "lead", "slowest", "median", "mean" } do
  FIELDS[index] = { name, type = "text" }
end

---@param text any such as `1.5 ms` or `2 Mitem/s`
---@return number? value, string? unit a base unit
local function quantity(text)
  local digits, unit = tostring(text):match "^%s*([%d.]+) ?(%S*)%s*$"
  local value = tonumber(digits)
  if not value or unit == "" then return value end
  local scale = PREFIXES[unit:match "^(%u?)item/s$" or unit:match "^(%u?)char/s$"]
  if scale then return value * scale, "/s" end
  unit = unit == "m" and "min" or unit:gsub("^KB", "kB")
  return moonstat.units.convert(value, unit), moonstat.units.base(unit)
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  ---@type table, any, any, string?
  local results, node, result, label = {}, nil, nil, nil
  for row in
    source:match({ rules = RULES, fields = FIELDS, unmatched = "ignore", line = "line" }):rows()
  do
    local branch, rest = (row.lead or ""):match "^(.-)─ (.-)%s*$"
    local first = (row.lead or ""):gsub("│", " ")
    if branch then
      local depth = #branch:gsub("[\128-\191]", "")
      while node and node.depth >= depth do
        node = node.parent
      end
      local name
      name, first = rest:match "^(.-)%s+([%d.]+ %S+)$"
      name = row.median and name or rest
      local threads = name:match "^t=(%d+)$"
      local path = node and (threads and node.path or node.path .. "/" .. name) or name
      node, label = { depth = depth, parent = node, path = path }, nil
      result = { benchmark = path, executable = row.executable, parameters = { threads = threads } }
    end
    local fastest, unit = quantity(first)
    local slowest, median, mean = quantity(row.slowest), quantity(row.median), quantity(row.mean)
    if branch and unit == "s" and tonumber(row.iters) then
      local time =
        { "time", unit = unit, min = fastest, max = slowest, median = median, mean = mean }
      row.benchmark, row.fastest, row.slowest, row.median, row.mean =
        node.path, fastest, slowest, median, mean
      time.count, result.metrics, result.row = tonumber(row.samples), { time }, row
      results[#results + 1] = result
    elseif row.median and (row.samples or not (result and result.metrics and median)) then
      source:warn(row.line, "expected a name, four times and two counts")
    elseif row.median then
      local metric = { unit = unit, median = median, mean = mean, count = result.metrics[1].count }
      if label then -- the fastest and slowest samples need not allocate the least and the most
        metric[1], metric.better = label .. (unit and ".bytes" or ".count"), "lower"
      else
        metric[1] = result.metrics[2] and "throughput." .. #result.metrics or "throughput"
        metric.min, metric.max, metric.better = slowest, fastest, "higher"
      end
      table.insert(result.metrics, metric)
    elseif not branch then
      label = first:gsub("max ", "max_"):match "([%l_]+):" or label
    end
  end
  local layout = { context = { "executable" }, instance = true, columns = COLUMNS }
  local measurements, own = source:measurements(results, layout)
  ---@cast own -nil
  if #source:match { rules = OTHER_HARNESSES, unmatched = "ignore", line = "line" } > 0 then
    measurements = measurements:concat(source:read_as("libtest", "measurements"))
  end
  return {
    main = "benchmarks",
    benchmarks = own:with_meta { units = UNITS },
    measurements = measurements,
  }
end

return {
  name = "divan",
  description = "The console output of Divan, a benchmark harness for Rust",
  priority = 55, -- Cargo's log around it would go to `libtest`
  keywords = { "│ slowest" },
  detect = function(head)
    return head:find "fastest +│ slowest +│ median +│ mean +│ samples +│ iters%s*\n"
  end,
  read = read,
}
