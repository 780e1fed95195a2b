-- Text metrics, truncation and wrapping for labels. The metrics are built in, not read from a font,
-- so that a chart has the same layout on every machine.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local text_layout = {}

---In pixels, for ordinary text.
text_layout.FONT_SIZE, text_layout.LINE_HEIGHT = 11, 14

-- Character widths in ems: upper bounds for both DejaVu Sans and Helvetica.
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

-- Unicode's noncharacters, which XML or cairo rejects.
local NONCHARACTERS =
  { "\xEF\xBF[\xBE\xBF]", "\xEF\xB7[\x90-\xAF]", "[\xF0-\xF4][\x8F\x9F\xAF\xBF]\xBF[\xBE\xBF]" }

---Makes a user's text safe to draw: valid UTF-8, with control characters escaped.
---@param value string
---@return string
function text_layout.sanitize(value)
  if not value:find "[^ -~]" then return value end
  value = text.printable(value)
  for _, pattern in ipairs(NONCHARACTERS) do
    value = value:gsub(pattern, "\u{FFFD}")
  end
  return value
end

---@param label string sanitized
---@param size number? of the font
---@return number pixels
function text_layout.width(label, size)
  local ems = 0.0
  for character in label:gmatch(utf8.charpattern) do
    ems = ems + (WIDTHS[character] or UNKNOWN_WIDTH)
  end
  return ems * (size or text_layout.FONT_SIZE)
end

---@param labels string[] sanitized
---@return number pixels
function text_layout.max_width(labels)
  local widest = 0.0
  for _, label in ipairs(labels) do
    widest = math.max(widest, text_layout.width(label))
  end
  return widest
end

---@param labels string[]
---@return integer # the byte position of the first character in which they differ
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

---Truncates a label to its start and the text around each of the byte positions.
---@param label string
---@param positions integer[]
---@param max_width number
---@param measure moonstat.Measure
---@return string
local function truncate_around(label, positions, max_width, measure)
  local shown = text.prefix(label, max_width * 0.25, measure)
  local consumed, width_each = #shown, max_width * 0.75 / #positions
  table.sort(positions)
  for _, position in ipairs(positions) do
    local skipped = label:sub(consumed + 1, position - 1)
    local before = text.suffix(skipped, width_each * 0.4, measure)
    before = before == skipped and before or "…" .. before
    local first = math.max(position, consumed + 1)
    local piece = text.prefix(label:sub(first), width_each - measure(before .. "…"), measure)
    shown, consumed = shown .. before .. piece, first + #piece - 1
  end
  return consumed < #label and shown .. "…" or shown
end

---@param labels string[]
---@return integer[][] # for each duplicate label, its indices
local function duplicates(labels)
  local groups, group_of = {}, {}
  for index, label in ipairs(labels) do
    if not group_of[label] then
      group_of[label] = {}
      groups[#groups + 1] = group_of[label]
    end
    table.insert(group_of[label], index)
  end
  return list.filter(groups, function(group) return #group > 1 end)
end

---Truncates names but keeps them distinct, by showing where they differ or else by numbering them.
---@param names string[] raw
---@param max_width number
---@param measure moonstat.Measure? pixels of ordinary text by default
---@return string[]
function text_layout.truncate_distinct(names, max_width, measure)
  measure = measure or text_layout.width
  local full = list.map(names, text_layout.sanitize)
  local labels = list.map(full, function(name) return text.truncate(name, max_width, measure) end)
  local positions = list.map(names, function() return {} end)
  for _ = 1, 3 do
    for _, group in ipairs(duplicates(labels)) do
      local position = first_difference(list.map(group, function(index) return full[index] end))
      for _, index in ipairs(group) do
        if labels[index] ~= full[index] then
          positions[index] = list.union(positions[index], { position })
          local label = truncate_around(full[index], positions[index], max_width, measure)
          if measure(label) <= max_width then labels[index] = label end
        end
      end
    end
  end
  for _, group in ipairs(duplicates(labels)) do
    for _, index in ipairs(group) do
      local number = (" [%d]"):format(index)
      labels[index] = text.truncate(full[index], max_width - measure(number), measure) .. number
    end
  end
  return labels
end

---Wraps a label at spaces. What does not fit in three lines is truncated.
---@param label string sanitized
---@param max_width number
---@param measure moonstat.Measure? pixels of ordinary text by default
---@return string[] lines, boolean fits whether nothing was truncated
function text_layout.wrap(label, max_width, measure)
  measure = measure or text_layout.width
  local lines = {}
  while #lines < 2 do
    local prefix = text.prefix(label, max_width, measure)
    local line = prefix ~= label and label:sub(1, #prefix + 1):match "^(.*%S) "
    if not line then break end
    lines[#lines + 1], label = line, label:sub(#line + 1):match "^ *(.*)"
  end
  local last = text.truncate(label, max_width, measure)
  if label ~= "" then lines[#lines + 1] = last end
  return lines, last == label
end

return text_layout
