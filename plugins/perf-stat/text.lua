-- The text format. Between a title and a footer, each row is
-- [time] [id [cpus]] value [unit] event [cgroup] [# metric label] [( +- variance% )] [(running%)]
local Reading = require "moonstat.plugins.perf-stat.reading"
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local col, has_cells = moonstat.col, Reading.has_cells

local TITLE = "Performance counter stats for "
local TIMED_ROW = "%." .. names.NANOSECONDS .. " [^s]" -- and not a footer's `seconds`
local TIMED = { "^ *" .. Reading.STAMP .. " +", "second", "nanosecond", needs = TIMED_ROW }
local AFTER_OUTPUT = { " " .. Reading.STAMP .. " +", "second", "nanosecond", needs = TIMED_ROW }
local IDS = {
  { "" },
  { "(CPU%d+) +", "id", needs = "CPU%d" },
  { "([SN]%d[%w-]* +%d*) +", "id", needs = "[SN]%d" },
  { "(%S.-%-%d+) +", "id", needs = "%-%d+ +[%d<]" },
}
local NAME = { "([ <][^#%%]*)%f[#(%[%z]", "name" } -- with `<not counted>`, if there is no value
local NO_COUNTER = { "%f[%S]([^#%%]*)%f[#(%[]", "id" }
local METRIC = { "#? *(%-?[%d.,]*)([^(%[]*)(.*)", "metric_value", "metric", "percentages" }

-- Numbers that always have a fraction.
local DECIMAL_MARKS = {
  "%d([.,])%d+ msec ",
  "%d([.,])%d+ seconds time",
  " # +%d+([.,])%d",
  "%d([.,])%d%d%% ?%)",
  " %d+([.,])%d%d %a",
}

---@param head string
---@return string mark
---@return table count the piece of a rule
local function count_format(head)
  local start, mark = head:find(TITLE, 1, true) or 1, nil
  head = head:sub(start > 1 and head:find "^# +time " and 1 or start):sub(1, 8192)
  for _, pattern in ipairs(DECIMAL_MARKS) do
    mark = mark or head:match(pattern)
  end
  mark = mark or head:find " %d+%.%d%d%d[. ]" and "," or "."
  -- Only old versions give more than two decimals. Elsewhere, `2.909` is from another locale.
  local is_old = head:find "[.,]%d%d%d+ msec " or head:find "[.,]%d%d%d%d+ +%l+%-clock"
  local digits = "%d'\x80-\xFF" .. (mark == "." and "," or ".")
  local whole = head:find " %d+ %d%d%d[ ,.]" and "[ " .. digits .. "]*" or "[" .. digits .. "]*"
  local fraction = "%" .. mark .. (is_old and "?%d*" or "?%d?%d?")
  return mark, { "%f[%d<](" .. whole .. fraction .. ")", { "value", type = "quantity" } }
end

---@param text string from the value to the cgroup
---@return table?
local function parse_name(text)
  local words, cells = {}, {}
  text = text:gsub("^<not %a+>", "")
  for word in text:gmatch "%S+" do
    local suffix = words[1] and (word:find "^%[.+%]$" or word == "(msec)")
    words[#words + (suffix and 0 or 1)] = suffix and words[#words] .. " " .. word or word
  end
  -- A unit follows its value after one space, where an event is further off.
  local adjoins = #words == 2 and text:find "^ %S" and not names.is_event(words[1])
  if #words == 3 or names.UNITS[words[1]] or adjoins and not words[2]:find "^/" then
    cells.unit = table.remove(words, 1)
  end
  cells.event, cells.cgroup = words[1], words[2]
  if not cells.event or #words > 2 or not cells.event:find "%a" then return nil end
  if text:find "^ seconds" or text:find "^ +%d+[ .,]" or text:find "<" then return nil end
  if text:find "[(%[] *[%d+]" or text:find "%( *$" then return nil end
  if cells.event:find " %(msec%)$" then cells.unit = "msec" end
  return cells
end

---@param text string
---@return table?
local function parse_percentages(text)
  local variance, rest = text:match "%( *%+%- *(%S+)%% *%)(.*)"
  local running = (rest or text):match "[(%[] *([%d.,]+)%%[)%]]%s*$"
  if not running and (rest or text):find "[(%[] *%f[%d+%z]" then return nil end
  return { variance = names.number(variance), running = names.number(running) }
end

---@param reading perf.Reading
---@param titles table gets the titles of several lines, of which `open` is the unfinished one
---@return moonstat.Rule[], string mark
local function rules_for(reading, titles)
  local head = reading.source.head
  local mark, count = count_format(head)
  -- Away from a title, the measured program may print similar lines.
  local in_run, in_footer = { "counters", "intervals" }, { "counters", "intervals", "footer" }
  if not head:find(TITLE, 1, true) then
    in_run, in_footer = nil, nil
  end
  local rules = {}
  local function add(new, within, enter)
    if new then
      rules[#rules + 1], new.within, new.enter = new, within, enter
    end
  end
  local function add_counters(time, within, enter)
    for _, id in ipairs(IDS) do
      add(reading:rule(time, id, count, NAME, METRIC), within, enter)
    end
  end
  local function continue_title(captures, number, context)
    titles.open = titles.open or number
    context.long_title = (titles.open == number and "" or context.long_title .. "\n") .. captures[1]
  end
  local function end_title(...)
    continue_title(...)
    titles.open = nil
  end
  local seconds = { "^ *(%d+%" .. mark .. "%d+) ", { "seconds", type = "number" } }
  local footer = { "[-+%d., ]*seconds ([%a ]*%a)%f[^%a]", "footer" }

  add_counters(TIMED, nil, "intervals")
  add({ pattern = "^# +time ", clear = { "title" } }, nil, "intervals")
  add({ pattern = "^# started on ", clear = { "title" }, count = "heading" }, nil, false)
  add({ pattern = "^(.*'[ (%d%a)]*):%s*$", call = end_title }, "command", "counters")
  add({ pattern = "^(.*)", call = continue_title }, "command")
  add_counters({ "^ *" }, in_run)
  add(reading:rule(seconds, footer), in_footer, "footer")
  add(reading:rule(seconds, { "%([+-][%d.,]+%) #*%s*$", needs = "# Table" }), in_footer)
  add { pattern = "^ +# [TF][ %a]+:" }
  -- After intervals, a title heads their totals.
  for _, within in ipairs { "intervals", false } do
    local heading = not within and "heading" or nil
    local whole =
      { pattern = TITLE .. "(.*'[ (%d%a)]*):%s*$", context = { "title" }, count = heading }
    local first = { pattern = TITLE .. "('.*)", set = { title = "\n" }, count = heading }
    first.call = continue_title
    add(whole, within or nil, "counters")
    add(first, within or nil, "command")
  end
  add(reading:rule(TIMED, NO_COUNTER, METRIC))
  add_counters(AFTER_OUTPUT, nil, "intervals")
  add(reading:rule({ "^ *%f[^ %z]" }, NO_COUNTER, METRIC), in_run)
  add(reading:other_lines { "^%s*%d", "^%s.*%s#%s", "^[CSN]P?U?%d", "^ .* %l+%-%l" }, "counters")
  add(reading:other_lines { "^  +%d+[.,]%d%d%d%d%d+[ %a]*$", "^ +%d[%d.,]* msec " })
  return rules, mark
end

---@param records moonstat.Frame
---@return moonstat.Expression? # picks the counters with no title that are not perf's
local function foreign_counters(records)
  local doubtful = ~(col "interval" | col "title") & col "event"
  if has_cells(records, "interval") and #records:select("interval"):where "not interval" == 0 then
    return nil
  end
  if has_cells(records, "interval") or has_cells(records, "title") then
    local timed = records:select("interval", "event"):where("interval and event"):distinct "event"
    return doubtful & ~col("event"):is_in(timed:column("event"):values())
  end
  local function is_aligned(name) return name:find "^  " or names.UNITS[name:match "%S+"] end
  return doubtful & ~(col("event"):map(names.is_event) | col("name"):map(is_aligned))
end

---How a file writes its numbers, if it is one plain run: no intervals, ids or percentages.
---@param head string
---@return string?
local function layout_of_one_run(head)
  local _, title_end = head:find("\n " .. TITLE .. "'", 1, true)
  if not title_end or not head:find("^[^\n]*':\n", title_end) then return nil end
  if head:find(TITLE, 1, true) < title_end - #TITLE or head:find(TITLE, title_end, true) then
    return nil
  end
  for _, sign in ipairs { "%)", "%]", " id '", "# Table", '"counter-value"' } do
    if head:find(sign, 1, true) then return nil end
  end
  for _, piece in ipairs { TIMED, table.unpack(IDS, 2) } do
    if head:find(piece.needs) then return nil end
  end
  if not head:find(" seconds time elapsed\n", 1, true) or head:byte(-1) ~= 10 then return nil end
  return select(2, count_format(head))[1]
end

---@param reading perf.Reading
---@return moonstat.Frame
local function read(reading)
  local titles, columns = {}, { "title", "long_title", "percentages", "seconds", "footer" }
  local rules, mark = rules_for(reading, titles)
  local records =
    reading:match(rules, mark, columns, { name = parse_name, percentages = parse_percentages })
  if titles.open then
    reading.source:warn(titles.open, "skipped: a title with no end, and the rest")
  end
  if has_cells(records, "long_title") then
    records = records:derive { title = col("title"):eq "\n" & col "long_title" | col "title" }
  end
  local skipped, last = foreign_counters(records), records[#records] or {}
  -- The file may end in the middle of an event's name.
  if last.event and last.line == reading.unterminated and not names.is_event(last.event) then
    local is_cut = not last.name:find " $" and #records:where(col("event"):eq(last.event)) == 1
    skipped = is_cut and col("line"):eq(last.line) | (skipped or moonstat.literal(false)) or skipped
  end
  records = reading:valid(records, skipped, col "interval" | col "title")
  -- A counter's percentages are on the last line of its metrics.
  for _, name in ipairs { "running", "variance" } do
    if records:has(name) then
      records =
        Reading.with_leads(records):sort("-line"):group_by("lead"):fill_down(name):sort "line"
    end
  end
  if not reading:wants "running" then return records end
  return records:derive { running = records:has "running" and col "running" | 100 or 100 }
end

return { read = read, layout_of_one_run = layout_of_one_run }
