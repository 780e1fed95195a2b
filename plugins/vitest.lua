-- `vitest bench`, as JSON or on the console, and the table of tinybench, which it is built on.
local moonstat = require "moonstat"

-- stylua: ignore
local COLUMNS = {
  "group", "name", "hz", "min", "max", "mean", "median", "sd", "p75", "p99", "p995", "p999", "rme", "sampleCount",
}
local TIMES = { "min", "max", "mean", "median", "sd", "p75", "p99", "p995", "p999" }
local BENCHMARK = { name = "text", hz = "number", mean = "number", samples = { "number" } }
local SHAPE = {
  files = { { groups = { { fullName = "text", benchmarks = { BENCHMARK } } } } },
  testResults = { ["*"] = { BENCHMARK } }, -- before version 1.6
}

local MARK = "[\128-\255]%S* " -- ✓, ❯ or ·, which PowerShell saves in another code page
local ROW = "^%s*(.-)" .. (" +([%d,.]+)"):rep(8) .. " +%S-([%d.]+)%% +(%d+)%f[%s%z]"
local FIELDS = { { "name", type = "text" } }
for _, name in ipairs {
  "hz",
  "min",
  "max",
  "mean",
  "p75",
  "p99",
  "p995",
  "p999",
  "rme",
  "sampleCount",
} do
  FIELDS[#FIELDS + 1] = { name, type = "quantity" }
end
local GROUP = { { "group", type = "text" } }
-- stylua: ignore
local RULES = {
  { pattern = "%(baseline%)%s*$" }, -- of --compare
  { pattern = "^%s*name +hz +min +max +mean", enter = "table" },
  { pattern = ROW, within = "table", fields = FIELDS },
  { pattern = "^%s*·.* %d+%.%d", within = "table", warn = "the row is incomplete" },
  { pattern = "^%s*BENCH +Summary", enter = "summary" },
  { pattern = "^%s*✓ (.+)", context = GROUP },
  { pattern = "^%s*❯ (.+)", context = GROUP },
  { pattern = "^ ? ?" .. MARK .. "(%S+%.%a+ .+)", context = GROUP },
  { pattern = "^ +NaNx faster than (.*%S)", within = "summary", fields = { "name" } },
  { pattern = "^  %S.- %- (.*%S)", within = "summary", context = GROUP },
}
-- stylua: ignore
local TINYBENCH_RULES = {
  { pattern = "^%s*│.-│(%s*Task [Nn]ame.*)│%s*$", header = true, separator = "│", enter = "table" },
  { pattern = "^%s*│.-│(.*)│%s*$", cells = true, separator = "│", within = "table" },
  { pattern = "^%s*│", within = "table", warn = "the row is incomplete" },
  { pattern = "^%s*└", enter = false },
}
-- stylua: ignore
local TINYBENCH_COLUMNS = {
  ["Average Time (ns)"] = "mean", ["Latency average (ns)"] = "mean", ["Latency avg (ns)"] = "mean",
  ["Latency median (ns)"] = "median", ["Latency med (ns)"] = "median", Samples = "sampleCount",
  ["ops/sec"] = "hz", ["Throughput average (ops/s)"] = "hz", ["Throughput avg (ops/s)"] = "hz",
}

---@param source moonstat.Source
---@return table[]
local function json_rows(source)
  local document, rows, groups = source:check_shape(source:document(), SHAPE), {}, {}
  for name, benchmarks in pairs(document.testResults or {}) do
    groups[#groups + 1] = { fullName = name, benchmarks = benchmarks }
  end
  table.sort(groups, function(left, right) return left.fullName < right.fullName end)
  for _, file in ipairs(document.files or {}) do
    table.move(file.groups or {}, 1, #(file.groups or {}), #groups + 1, groups)
  end
  for _, group in ipairs(groups) do
    for _, row in ipairs(group.benchmarks or {}) do
      row.group, rows[#rows + 1] = group.fullName, row
    end
  end
  return rows
end

---@param source moonstat.Source
---@return table[]
local function console_rows(source)
  local rows, seen = {}, {}
  for row in source:match({ rules = RULES, unmatched = "ignore" }):rows() do
    row.group = row.group and row.group:gsub(" [%d.]+m?s%s*$", ""):gsub(" %(%d+%)$", "")
    row.name = (row.name or ""):gsub("^" .. MARK, "")
    -- A time has four decimals, so a short one is better known from its rate, and 0 is unknown.
    for _, name in ipairs(TIMES) do
      row[name] = row[name] ~= 0 and row[name] or nil
    end
    if (row.hz or 0) > 1000 then row.mean = 1000 / row.hz end
    -- A table may be drawn again, and the summary repeats a failure.
    local key = ("%s\0%s\0%s"):format(row.group, row.name, row.mean)
    if not seen[key] then
      seen[key], rows[#rows + 1] = true, row
    end
  end
  return rows
end

---@param source moonstat.Source
---@return table[]
local function tinybench_rows(source)
  local rows = {}
  for cells in source:match({ rules = TINYBENCH_RULES, unmatched = "ignore" }):rows() do
    ---@type table<any, any>
    local row =
      { name = tostring(cells["Task name"] or cells["Task Name"]):gsub("^'(.*)'$", "%1") .. "" }
    for title, name in pairs(TINYBENCH_COLUMNS) do
      local value = moonstat.units.parse(tostring(cells[title]):match "^'?(%d[%d,.e+-]*)" or "")
      row[name] = value and title:find "%(ns%)" and moonstat.units.convert(value, "ns", "ms")
        or value
        or row[name]
    end
    rows[#rows + 1] = row
  end
  return rows
end

---@param head string
---@return (fun(source: moonstat.Source): table[])?
local function parser_of(head)
  if head:find '^%s*{%s*"' then
    local is_report = head:find '"filepath"%s*:' and head:find '"groups"%s*:'
      or head:find '"testResults"%s*:%s*{'
    return is_report and head:find '"rme"%s*:' and json_rows or nil
  end
  if head:find "name +hz +min +max +mean +p75 +p99 +p995 +p999 +rme +samples *\n" then
    return console_rows
  end
  local header = head:match "│ *Task [Nn]ame[^\n]*"
  for title, name in pairs(header and TINYBENCH_COLUMNS or {}) do
    if name == "mean" and header:find(title, 1, true) then return tinybench_rows end
  end
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local results, units = {}, { hz = "ops/s", rme = "%" }
  local parse = parser_of(source.head) or console_rows
  for index, row in ipairs(parse(source)) do
    local count = tonumber(row.sampleCount)
    -- stylua: ignore
    local time = {
      "time", unit = "ms", samples = row.samples, count = count, mean = row.mean, stdev = row.sd,
      median = row.median, min = row.min, max = row.max, p75 = row.p75, p99 = row.p99,
      ["p99.5"] = row.p995, ["p99.9"] = row.p999,
    }
    results[index] = {
      benchmark = (row.group and row.group .. " > " or "") .. (row.name or "default"),
      metrics = { time, { "throughput", unit = "ops/s", mean = row.hz, count = count } },
      error = not row.mean and "the benchmark has no result" or nil,
      row = row,
    }
  end
  if #results == 0 then source:fail(nil, "found no result of vitest or tinybench") end
  for _, name in ipairs(TIMES) do
    units[name] = "ms"
  end
  local measurements, rows = source:measurements(results, { instance = true, columns = COLUMNS })
  return {
    main = parse == json_rows and function() return source:read_as "json" end or "benchmarks",
    benchmarks = assert(rows):with_meta { units = units },
    measurements = measurements,
  }
end

return {
  name = "vitest",
  description = "vitest bench's JSON and console output, and tinybench's table",
  keywords = { '"rme"', " p995 ", "Task Name", "Task name" },
  detect = parser_of,
  read = read,
}
