-- A result that is more than one table, such as a comparison, as plain text or as Markdown.
local format_table = require "moonstat.render.table"
local list = require "moonstat.util.list"
local markup = require "moonstat.render.markup"
local text = require "moonstat.util.text"

local passages = {}

---One of these keys is set. A frame's `meta.view` gives a list of passages.
---@class moonstat.Passage
---@field heading string?
---@field text string?
---@field items string[]?
---@field frame moonstat.Frame?

---@param line string
---@param width integer?
---@param indent string for the lines after the first
---@return string
local function wrapped(line, width, indent)
  local lines = {}
  for word in line:gmatch "%S+" do
    local longer = lines[1] and lines[#lines] .. " " .. word
    if longer and text.width(longer) <= (width or math.huge) then
      lines[#lines] = longer
    else
      lines[#lines + 1] = lines[1] and indent .. word or word
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param all moonstat.Passage[]
---@param layout moonstat.Layout
---@return string
function passages.table(all, layout)
  local parts = {}
  for index, passage in ipairs(all) do
    local starts_section = passage.heading or passage.text
    if starts_section and index > 1 then parts[#parts + 1] = "\n" end
    if passage.frame then parts[#parts + 1] = format_table(passage.frame, layout) end
    if starts_section then
      local line = wrapped(text.printable(starts_section), layout.width, "")
      parts[#parts + 1] = passage.heading
          and layout.colour
          and "\27[1;4m" .. line:sub(1, -2) .. "\27[0m\n"
        or line
    end
    for _, item in ipairs(passage.items or {}) do
      parts[#parts + 1] = wrapped("- " .. text.printable(item), layout.width, "  ")
    end
  end
  return table.concat(parts)
end

---@param all moonstat.Passage[]
---@return string
function passages.markdown(all)
  local function item_of(item) return "- " .. markup.escape_markdown(item) .. "\n" end
  return table.concat(
    list.map(all, function(passage)
      if passage.frame then return markup.markdown(passage.frame) end
      if passage.items then return table.concat(list.map(passage.items, item_of)) end
      if passage.heading then return "**" .. markup.escape_markdown(passage.heading) .. "**\n" end
      return markup.escape_markdown(passage.text) .. "\n"
    end),
    "\n"
  )
end

return passages
