-- Measuring, shortening and wrapping labels. No font is consulted, so that a chart is laid out
-- alike on every machine.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local typeset = {}

---The size of ordinary text, and the height of its lines, in pixels.
typeset.SIZE, typeset.LINE = 11, 14

---In pixels, or "cells" to measure in the cells of a terminal.
---@alias moonstat.TextSize number|"cells"

-- In ems, no less than in DejaVu Sans or in Helvetica.
-- stylua: ignore
local WIDTH_CLASSES = {
  [0.30] = "'ijlI", [0.35] = " ,./:;\\|f·", [0.42] = "!()-[]rt", [0.53] = '"*`Jsz',
  [0.60] = "?_ckvxy", [0.64] = "$0123456789FLTabdeghnopqu{}µ", [0.73] = "ABCEKPRSUVXYZ",
  [0.80] = "&DGHNOQ", [0.87] = "#+<=>M^w~−×", [1.02] = "%@Wm…",
}
local UNKNOWN_WIDTH = 1.1

---@type table<string, number>
local WIDTHS = {}
for width, characters in pairs(WIDTH_CLASSES) do
  for character in characters:gmatch(utf8.charpattern) do
    WIDTHS[character] = width
  end
end

-- Unicode's noncharacters, which XML or cairo refuses.
local NONCHARACTERS =
  { "\xEF\xBF[\xBE\xBF]", "\xEF\xB7[\x90-\xAF]", "[\xF0-\xF4][\x8F\x9F\xAF\xBF]\xBF[\xBE\xBF]" }

---Makes a user's text fit to be drawn: valid UTF-8, with control characters spelled out.
---@param value string
---@return string
function typeset.clean(value)
  if not value:find "[^ -~]" then return value end
  value = text.printable(value)
  for _, pattern in ipairs(NONCHARACTERS) do
    value = value:gsub(pattern, "\u{FFFD}")
  end
  return value
end

---@param label string clean
---@param size moonstat.TextSize?
---@return number pixels
function typeset.width(label, size)
  if type(size) == "string" then return text.width(label) end
  local ems = 0.0
  for character in label:gmatch(utf8.charpattern) do
    ems = ems + (WIDTHS[character] or UNKNOWN_WIDTH)
  end
  return ems * (size or typeset.SIZE)
end

---@param labels string[] clean
---@return number pixels
function typeset.widest(labels)
  local widest = 0.0
  for _, label in ipairs(labels) do
    widest = math.max(widest, typeset.width(label))
  end
  return widest
end

---The longest start of a label that fits the room.
---@param label string
---@param room number
---@param size moonstat.TextSize?
---@return string
local function head_of(label, room, size)
  for position, character in label:gmatch("()(" .. utf8.charpattern .. ")") do
    room = room - typeset.width(character, size)
    if room < 0 then return label:sub(1, position - 1) end
  end
  return label
end

---The longest end of a label that fits the room.
---@param label string
---@param room number
---@param size moonstat.TextSize?
---@return string
local function tail_of(label, room, size)
  local first = #label + 1
  while first > 1 do
    local before = utf8.offset(label, -1, first)
    room = room - typeset.width(label:sub(before, first - 1), size)
    if room < 0 then break end
    first = before
  end
  return label:sub(first)
end

---Cuts a label in the middle, because long names tend to differ at either end.
---@param label string clean
---@param room number
---@param size moonstat.TextSize?
---@return string
function typeset.shorten(label, room, size)
  if head_of(label, room + 1e-6, size) == label then return label end
  room = room - typeset.width("…", size)
  local head = head_of(label, room * 0.55, size)
  return head .. "…" .. tail_of(label, room - typeset.width(head, size), size)
end

---@param labels string[]
---@return integer # where the first character starts that not all of them share
local function first_difference(labels)
  local first, shared = labels[1], #labels[1]
  for _, label in ipairs(labels) do
    local same = 0
    while same < shared and label:byte(same + 1) == first:byte(same + 1) do
      same = same + 1
    end
    shared = same
  end
  return utf8.offset(first, 0, shared + 1)
end

---Shortens a label to its start and to what surrounds each of some positions.
---@param label string
---@param positions integer[]
---@param room number
---@param size moonstat.TextSize?
---@return string
local function shorten_around(label, positions, room, size)
  local shown = head_of(label, room * 0.25, size)
  local reached, share = #shown, room * 0.75 / #positions
  table.sort(positions)
  for _, position in ipairs(positions) do
    local skipped = label:sub(reached + 1, position - 1)
    local lead = tail_of(skipped, share * 0.4, size)
    lead = lead == skipped and lead or "…" .. lead
    local first = math.max(position, reached + 1)
    local piece = head_of(label:sub(first), share - typeset.width(lead .. "…", size), size)
    shown, reached = shown .. lead .. piece, first + #piece - 1
  end
  return reached < #label and shown .. "…" or shown
end

---@param labels string[]
---@return integer[][] # the places of each label that occurs more than once
local function clashes(labels)
  local groups, group_of = {}, {}
  for place, label in ipairs(labels) do
    if not group_of[label] then
      group_of[label] = {}
      groups[#groups + 1] = group_of[label]
    end
    table.insert(group_of[label], place)
  end
  return list.filter(groups, function(group) return #group > 1 end)
end

---Shortens names and keeps them distinct: by showing where they differ, or else by numbering them.
---@param names string[] raw
---@param room number
---@param size moonstat.TextSize?
---@return string[]
function typeset.distinct(names, room, size)
  local full = list.map(names, typeset.clean)
  local labels = list.map(full, function(name) return typeset.shorten(name, room, size) end)
  local positions = list.map(names, function() return {} end)
  for _ = 1, 3 do
    for _, group in ipairs(clashes(labels)) do
      local position = first_difference(list.map(group, function(place) return full[place] end))
      for _, place in ipairs(group) do
        if labels[place] ~= full[place] then
          positions[place] = list.union(positions[place], { position })
          local label = shorten_around(full[place], positions[place], room, size)
          if typeset.width(label, size) <= room then labels[place] = label end
        end
      end
    end
  end
  for _, group in ipairs(clashes(labels)) do
    for _, place in ipairs(group) do
      local number = (" [%d]"):format(place)
      labels[place] = typeset.shorten(full[place], room - typeset.width(number, size), size)
        .. number
    end
  end
  return labels
end

---Breaks a label at spaces. What does not fit in three lines is shortened.
---@param label string clean
---@param room number
---@param size moonstat.TextSize?
---@return string[] lines, boolean is_whole
function typeset.wrap(label, room, size)
  local lines = {}
  while #lines < 2 do
    local head = head_of(label, room, size)
    local line = head ~= label and label:sub(1, #head + 1):match "^(.*%S) "
    if not line then break end
    lines[#lines + 1], label = line, label:sub(#line + 1):match "^ *(.*)"
  end
  local last = typeset.shorten(label, room, size)
  lines[#lines + 1] = label ~= "" and last or nil
  return lines, last == label
end

return typeset
