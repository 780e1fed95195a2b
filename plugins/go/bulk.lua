-- Reads Go's text with the C reader. A result that only repeats the name and the units of an
-- earlier one, with nothing but results between them, cannot change the scanner's state. So the
-- scanner gets the other lines, and the repeats are handled as whole columns.
local moonstat = require "moonstat"

local col = moonstat.col

-- A line with more pairs than the pattern has room for goes to the scanner.
local MIN_PAIRS, MAX_PAIRS = 4, 60

---@class go.Words
---@field rows moonstat.Frame the lines that look like results, word by word
---@field values string[] the columns of the pairs' first words
---@field units string[] and of their second
---@field texts string[] the other lines; `others above` counts those before a row
---@field numbers integer[]

---@param head string
---@return integer
local function room_for_pairs(head)
  local most = MIN_PAIRS
  for rest in head:gmatch "\nBenchmark%S*[ \t]+%d+([^\n]*)" do
    most = math.max(most, select(2, rest:gsub("%S+", "")) // 2 + 1)
  end
  return math.min(most, MAX_PAIRS)
end

---@param source moonstat.Source
---@return go.Words
local function read_words(source)
  local count, texts, numbers = room_for_pairs(source.head), {}, {}
  local fields = { { "full name", type = "text" }, { "run for", type = "number" } }
  for index = 1, count do
    fields[#fields + 1] = { "value " .. index, type = "text" }
    fields[#fields + 1] = { "unit " .. index, type = "text" }
  end
  local rows = source:match {
    pattern = "^(Benchmark%f[^%l]%S*)%s+(%d+)%s+(%S+)%s+(%S+)"
      .. ("%s*(%S*)"):rep(2 * count - 2)
      .. "%s*$",
    fields = fields,
    line = "at line",
    mend = function(line, number, context)
      texts[#texts + 1], numbers[#numbers + 1] = line, number
      context["others above"] = #texts
      return false
    end,
  }
  if #texts == 0 then rows = rows:derive { ["others above"] = 0 } end
  local values, units = {}, {}
  for index = 1, count do
    if rows:column("value " .. index).type == "empty" then break end
    values[index], units[index] = "value " .. index, "unit " .. index
  end
  rows = rows:group_by():number "row number"
  return { rows = rows, values = values, units = units, texts = texts, numbers = numbers }
end

---@param layout table a row
---@param units string[]
---@return moonstat.Expression? # holds for the rows with these units, if they cannot be units
local function layout_problem(layout, units)
  local seen = {}
  for _, name in ipairs(units) do
    local unit = layout[name]
    if not unit then return nil end
    if tonumber(unit) then return col(name):eq(unit) end
    if seen[unit] then return col(name):eq(unit) & col(seen[unit]):eq(unit) end
    seen[unit] = name
  end
end

---The numbers of the rows that the scanner will reject, or that have a NaN.
---@param words go.Words
---@param read_value fun(word: string): number?
---@return table<integer, true>
local function invalid_rows(words, read_value)
  local rows, problems, numbers = words.rows, {}, {}
  for index, name in ipairs(words.values) do
    local unreadable = {}
    for _, word in pairs(rows:select(name):distinct():column(name):values()) do
      local value = read_value(word)
      if not value or value ~= value then unreadable[#unreadable + 1] = word end
    end
    if #unreadable > 0 then problems[#problems + 1] = col(name):is_in(unreadable) end
    problems[#problems + 1] = col(name):is_present() & col(words.units[index]):is_missing()
  end
  for layout in rows:select(words.units):distinct():rows() do
    problems[#problems + 1] = layout_problem(layout, words.units)
  end
  for _, problem in ipairs(problems) do
    for _, number in ipairs(rows:where(problem):column("row number"):values()) do
      numbers[number] = true
    end
  end
  return numbers
end

---Adds `stretch`, which changes at each row that the scanner must see for itself, and after it:
---the invalid rows, and the last two valid ones, which show whether the file was truncated.
---@param rows moonstat.Frame
---@param invalid table<integer, true>
---@return moonstat.Frame
local function mark_stretches(rows, invalid)
  local tail, is_valid, starts = #rows + 1, 0, {}
  while tail > 1 and is_valid < 2 do
    tail = tail - 1
    is_valid = is_valid + (invalid[tail] and 0 or 1)
  end
  local number = col "row number"
  local in_tail = number:ge(tail) & number
  if not next(invalid) then return rows:derive { stretch = in_tail } end
  for start in pairs(invalid) do
    starts[#starts + 1] = { ["row number"] = start, start = start }
    if not invalid[start + 1] then
      starts[#starts + 1] = { ["row number"] = start + 1, start = start + 1 }
    end
  end
  return rows
    :join(moonstat.frame(starts), "row number", { kind = "left" })
    :derive({ stretch = in_tail | col "start" })
    :fill_down "stretch"
end

---The blanks between the words make no difference to the scanner.
---@param row table
---@param words go.Words
---@return string
local function line_of(row, words)
  local parts = { row["full name"], "0" }
  for index, name in ipairs(words.values) do
    parts[#parts + 1] = row[name]
    parts[#parts + 1] = row[words.units[index]]
  end
  return table.concat(parts, " ")
end

---Gives the scanner the first row of each kind and the other lines, in the order of the file.
---@param scanner go.Scanner
---@param words go.Words
---@param firsts moonstat.Frame
---@return table<integer, integer> case_ids by the number of the row
local function scan_firsts(scanner, words, firsts)
  local results, cases, taken = scanner.results, {}, 0
  local function take(line, number, row_number)
    local count = #results
    scanner:take(line, number)
    if #results == count then return nil end
    results[count + 1]["row number"] = row_number
    return results[count + 1]
  end
  local function take_others(count, row_number)
    for index = taken + 1, count do
      take(words.texts[index], words.numbers[index], row_number)
    end
    taken = count
  end
  for row in firsts:rows() do
    local number = row["row number"]
    take_others(row["others above"] or 0, number)
    local result = take(line_of(row, words), row["at line"], number)
    if result then
      result["run for"], cases[number] = row["run for"], result["case id"]
    end
  end
  take_others(#words.texts, #words.rows + 1)
  return cases
end

---Turns rows that have the same units into results, with a column for each unit.
---@param rows moonstat.Frame
---@param words go.Words
---@param case_ids table<integer, integer>
---@param read_value fun(word: string): number?
---@return moonstat.Frame # without the rows that the scanner has seen
local function repeats_in(rows, words, case_ids, read_value)
  local cells = { ["case id"] = col("first row"):map(function(first) return case_ids[first] end) }
  local layout, kept = rows[1], { "row number", "case id", "at line", "run for" }
  for index, name in ipairs(words.units) do
    local unit = layout[name]
    if unit then
      cells[unit], kept[#kept + 1] = col(words.values[index]):map(read_value), unit
    end
  end
  rows = rows:derive { ["is repeat"] = col("row number"):ne(col "first row") }
  return rows:derive(cells):select(kept, "is repeat"):where(col "is repeat"):select(kept)
end

---@param source moonstat.Source
---@param scanner go.Scanner
---@param read_value fun(word: string): number?
---@return moonstat.Frame[] repeats the results that the scanner has not seen
return function(source, scanner, read_value)
  local words = read_words(source)
  if #words.rows == 0 then
    scan_firsts(scanner, words, words.rows)
    return {}
  end
  local rows = mark_stretches(words.rows, invalid_rows(words, read_value))
    :group_by("others above", "stretch", "full name", words.units)
    :annotate { { "row number", "first", as = "first row" } }
  local firsts = rows:where(col("row number"):eq(col "first row"))
  local case_ids = scan_firsts(scanner, words, firsts)
  if #firsts == #rows then return {} end
  if #firsts:distinct(words.units) == 1 then
    return { repeats_in(rows, words, case_ids, read_value) }
  end
  local parts = {}
  for alike in rows:where(col("row number"):ne(col "first row")):group_by(words.units):frames() do
    parts[#parts + 1] = repeats_in(alike, words, case_ids, read_value)
  end
  return parts
end
