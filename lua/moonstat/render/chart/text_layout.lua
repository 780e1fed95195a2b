-- Measuring, shortening and wrapping labels. No font is consulted, so that a chart is laid out
-- alike on every machine.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local text_layout = {}

---The size of ordinary text, and the height of its lines, in pixels.
text_layout.SIZE, text_layout.LINE = 11, 14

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
function text_layout.clean(value)
  if not value:find "[^ -~]" then return value end
  value = text.printable(value)
  for _, pattern in ipairs(NONCHARACTERS) do
    value = value:gsub(pattern, "\u{FFFD}")
  end
  return value
end

---@param label string clean
---@param size number? of the font
---@return number pixels
function text_layout.width(label, size)
  local ems = 0.0
  for character in label:gmatch(utf8.charpattern) do
    ems = ems + (WIDTHS[character] or UNKNOWN_WIDTH)
  end
  return ems * (size or text_layout.SIZE)
end

---@param labels string[] clean
---@return number pixels
function text_layout.widest(labels)
  local widest = 0.0
  for _, label in ipairs(labels) do
    widest = math.max(widest, text_layout.width(label))
  end
  return widest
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
---@param measure moonstat.Measure
---@return string
local function shorten_around(label, positions, room, measure)
  local shown = text.prefix(label, room * 0.25, measure)
  local reached, share = #shown, room * 0.75 / #positions
  table.sort(positions)
  for _, position in ipairs(positions) do
    local skipped = label:sub(reached + 1, position - 1)
    local lead = text.suffix(skipped, share * 0.4, measure)
    lead = lead == skipped and lead or "…" .. lead
    local first = math.max(position, reached + 1)
    local piece = text.prefix(label:sub(first), share - measure(lead .. "…"), measure)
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
---@param measure moonstat.Measure? pixels of ordinary text by default
---@return string[]
function text_layout.distinct(names, room, measure)
  measure = measure or text_layout.width
  local full = list.map(names, text_layout.clean)
  local labels = list.map(full, function(name) return text.truncate(name, room, measure) end)
  local positions = list.map(names, function() return {} end)
  for _ = 1, 3 do
    for _, group in ipairs(clashes(labels)) do
      local position = first_difference(list.map(group, function(place) return full[place] end))
      for _, place in ipairs(group) do
        if labels[place] ~= full[place] then
          positions[place] = list.union(positions[place], { position })
          local label = shorten_around(full[place], positions[place], room, measure)
          if measure(label) <= room then labels[place] = label end
        end
      end
    end
  end
  for _, group in ipairs(clashes(labels)) do
    for _, place in ipairs(group) do
      local number = (" [%d]"):format(place)
      labels[place] = text.truncate(full[place], room - measure(number), measure) .. number
    end
  end
  return labels
end

---Breaks a label at spaces. What does not fit in three lines is shortened.
---@param label string clean
---@param room number
---@param measure moonstat.Measure? pixels of ordinary text by default
---@return string[] lines, boolean is_whole
function text_layout.wrap(label, room, measure)
  measure = measure or text_layout.width
  local lines = {}
  while #lines < 2 do
    local head = text.prefix(label, room, measure)
    local line = head ~= label and label:sub(1, #head + 1):match "^(.*%S) "
    if not line then break end
    lines[#lines + 1], label = line, label:sub(#line + 1):match "^ *(.*)"
  end
  local last = text.truncate(label, room, measure)
  if label ~= "" then lines[#lines + 1] = last end
  return lines, last == label
end

return text_layout
