-- The reporters that write text: CSV, and the console, where times are rounded.
local text_reports = {}

---@param ... string
---@return table[] # fields that stay as they are written
local function words(...)
  local fields = { ... } ---@type any[]
  for index, name in ipairs(fields) do
    fields[index] = { name, type = "text" }
  end
  return fields
end

local NAME, TIME = "^(%S.-)%s+", "([%d.e+naif-]+)"
-- stylua: ignore
local RULES = {
  { pattern = "^Benchmark%s+Time%s+CPU%s+Iterations(.*)", context = words "(header)" },
  { pattern = NAME .. TIME .. " ([num]?s)%s+" .. TIME .. " [num]?s%s+(%d+)%f[%s\0](.*)",
    fields = words("name", "real_time", "time_unit", "cpu_time", "iterations", "(rest)") },
  { pattern = NAME .. "ERROR OCCURRED: '(.-)'?%s*$", fields = words("name", "error_message"),
    set = { error_occurred = true } },
  { pattern = NAME .. "SKIPPED: '(.-)'?%s*$", fields = words("name", "skip_message"),
    set = { skipped = true } },
  { pattern = "^(%S.-_BigO)%s+(%S+) (%S+)%s+(%S+) ",
    fields = words("name", "real_coefficient", "big_o", "cpu_coefficient") },
  { pattern = NAME .. TIME .. " %%%s+" .. TIME .. " %%%s*(%d*)",
    fields = words("name", "real_time", "cpu_time", "iterations"), set = { aggregate_unit = "percentage" } },
  { pattern = "^Running (%S+)$", context = words "executable" },
  -- The clock rate differs from run to run, so only the count of CPUs tells machines apart.
  { pattern = "^Run on %((%d+) X ", context = words "host_cpus" },
  { pattern = "%d [num]?s%s+%d", warn = "an incomplete result" },
  { pattern = "%s%s[%d.]+ [num]?s?%s*$", warn = "an incomplete result" },
}
local NUMBERS = { "real_time", "cpu_time", "iterations", "real_coefficient", "cpu_coefficient" }

-- stylua: ignore
local POWERS = {
  [""] = 0, k = 1, K = 1, M = 2, G = 3, T = 4, P = 5, E = 6, Z = 7, Y = 8,
  m = -1, u = -2, n = -3, p = -4, f = -5, a = -6, z = -7, y = -8,
}

local NOT_FINITE = { nan = 0 / 0, ["-nan"] = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }
local BINARY_RATE = 1 -- a key of a row that is no column
local TEXT = { name = true, time_unit = true, label = true, error_message = true }

---@param text string
---@return number?
local function to_number(text) return tonumber(text) or NOT_FINITE[(text:gsub("%(ind%)$", ""))] end

---Reads `3.69G/s`, `13.7Gi/s` or `1.2ns`.
---@param text string
---@param is_binary boolean? whether `G` too means 2^30, as in older versions
---@return number?
local function counter_value(text, is_binary)
  text = text:gsub("/?s$", "")
  local plain = to_number(text)
  if plain then return plain end
  local digits, prefix, binary_mark = text:match "^(.*%d)(%a)(i?)$"
  local power, number = POWERS[prefix], tonumber(digits or "")
  if not power or not number then return nil end
  if power > 0 and (is_binary or binary_mark == "i") then return number * 1024.0 ^ power end
  return tonumber(digits .. "e" .. 3 * power) or number * 1000.0 ^ power
end

---Old versions write `G` for 2^30 bytes, and later ones `Gi`, so a rate waits for the whole report.
---@param row table
---@param name string
---@param word string
local function set_counter(row, name, word)
  local is_taken = row[name] ~= nil or TEXT[name] or name == "executable" or name == "host_cpus"
  row[is_taken and "counter." .. name or name] = counter_value(word)
  if name == "bytes_per_second" then row[BINARY_RATE] = counter_value(word, true) end
end

---In old versions, the two rates had no names.
---@param row table
---@param text string
---@return string rest
local function take_old_rates(row, text)
  for name, unit in pairs { bytes_per_second = "B/s", items_per_second = " items/s" } do
    local before, amount, after = text:match("^(.-)%s([%d.]+[kMGT]?)" .. unit .. "(.*)")
    if amount then
      row[name], text = counter_value(amount, true), before .. after
    end
  end
  return text
end

---Counters are printed in the order of their names, which may hold spaces. The label follows.
---@param row table
---@param text string
---@return string rest
local function take_named_counters(row, text)
  local previous = ""
  while true do
    local name, word, rest = text:match "^%s+%f[%S]([^=]+)=(%S+)(.*)"
    if not (name and counter_value(word)) or name <= previous then return text end
    set_counter(row, name, word)
    previous, text = name, rest
  end
end

---With --benchmark_counters_tabular, the header names the counters.
---@param row table
---@param text string
---@param header string
---@return string? rest
local function take_tabular_counters(row, text, header)
  local found = {}
  for name in header:gsub("UserCounters%.%.%.", ""):gmatch "%S+" do
    local word, rest = text:match "^%s+(%S+)(.*)"
    if not (word and counter_value(word)) then return nil end
    found[#found + 1], text = { name, word }, rest
  end
  for _, counter in ipairs(found) do
    set_counter(row, table.unpack(counter))
  end
  return text
end

---@param source moonstat.Source
---@return table[]
function text_reports.console(source)
  local rows, has_binary_marks = {}, {}
  for row in source:match({ rules = RULES, unmatched = "ignore", line = "(line)" }):rows() do
    local header, rest, line = row["(header)"] or "", row["(rest)"] or "", row["(line)"]
    row["(header)"], row["(rest)"], row["(line)"] = nil, nil, nil
    for _, name in ipairs(NUMBERS) do
      row[name] = row[name]
        and (to_number(row[name]) or source:warn(line, name .. " is not a number"))
    end
    if row.aggregate_unit then
      row.real_time, row.cpu_time =
        row.real_time and row.real_time / 100, row.cpu_time and row.cpu_time / 100
    elseif row.time_unit then
      if rest:find "%d[KkMGT]i/s" then has_binary_marks[row.executable or ""] = true end
      local others = take_tabular_counters(row, rest, header)
      if not others then
        source:warn(line, "the counters do not match the header, and are skipped")
      end
      row.label = take_old_rates(row, take_named_counters(row, others or "")):match "%S.*%f[%s\0]"
    end
    rows[#rows + 1] = row
  end
  for _, row in ipairs(rows) do
    local rate = not has_binary_marks[row.executable or ""] and row[BINARY_RATE]
    row.bytes_per_second, row[BINARY_RATE] = rate or row.bytes_per_second, nil
  end
  if #rows == 0 then source:warn(nil, "no line is a result of Google Benchmark") end
  return rows
end

---@param header string[]
---@param cells string[]
---@return table? row, string? fault
local function parse_cells(header, cells)
  local row, seen = {}, { executable = true }
  for index, cell in ipairs(cells) do
    local name = seen[header[index]] and "counter." .. header[index] or header[index]
    if cell ~= "" and not name then return nil, "more cells than the header has" end
    if cell ~= "" then
      row[name] = TEXT[name] and cell or to_number(cell)
      if name == "error_occurred" then row[name] = cell:lower() == "true" end
      if row[name] == nil then return nil, ("%s is '%s', not a number"):format(name, cell) end
    end
    seen[name or ""] = true
  end
  if not row.name then return nil, "no name" end
  -- The row of a failed run ends before the counters.
  if #cells < #header and row.error_occurred == nil then
    return nil, "fewer cells than the header has"
  end
  if row.error_occurred == false and row.error_message then
    row.skipped, row.skip_message, row.error_message = true, row.error_message, nil
  end
  return row
end

---The description of the machine may appear above the header, and joined files have several.
---@param source moonstat.Source
---@return table[]
function text_reports.csv(source)
  local rows, header, executable = {}, nil, nil
  for cells, number in source:rows() do
    local first = cells[1] or ""
    if first == "name" and cells[2] == "iterations" then
      header = cells
    elseif header and #cells > 1 and not first:find "^Load Average: " then
      local row, problem = parse_cells(header, cells)
      rows[#rows + 1] = row or source:warn(number, "skipped: " .. problem)
      if row then row.executable = executable end
    else
      executable = first:match "^Running (%S+)$" or executable
    end
  end
  return rows
end

return text_reports
