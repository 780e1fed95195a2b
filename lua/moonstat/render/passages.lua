-- A result that is more than one table, such as a comparison, as plain text or as Markdown.
local format_table = require "moonstat.render.table"
local formatting = require "moonstat.render.formatting"
local list = require "moonstat.util.list"
local markdown = require "moonstat.render.markdown"
local text = require "moonstat.util.text"

local passages = {}

---One of these keys is set. A frame's `meta.view` gives a list of passages.
---@class moonstat.Passage
---@field heading string?
---@field text string?
---@field items string[]?
---@field frame moonstat.Frame?
---@field verbatim string? Printable lines that keep their layout.
---@field fold string? In Markdown, hides what follows, up to the next fold, under this title.

-- GitHub refuses a comment of more than 65,536 characters.
local MAX_COMMENT = 65000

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
    local follows_table = passage.items and (all[index - 1] or {}).frame
    if (starts_section or follows_table) and index > 1 then parts[#parts + 1] = "\n" end
    parts[#parts + 1] = passage.verbatim and passage.verbatim .. "\n"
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

---@param passage moonstat.Passage
---@return string
local function markdown_of(passage)
  local escape = markdown.escape
  local function item_of(item) return "- " .. escape(item) .. "\n" end
  if passage.frame then return markdown.table(formatting.exact(passage.frame)) end
  if passage.items then return table.concat(list.map(passage.items, item_of)) end
  if passage.heading then return "**" .. escape(passage.heading) .. "**\n" end
  if passage.verbatim then
    return "<pre>\n" .. passage.verbatim:gsub("[<>&]", markdown.ENTITIES) .. "\n</pre>\n"
  end
  if passage.text then return escape(passage.text) .. "\n" end
  return "<details><summary>" .. escape(passage.fold or "") .. "</summary>\n"
end

---Passages that have a fold are a pull-request comment, and are cut to fit in one.
---@param all moonstat.Passage[]
---@return string
function passages.markdown(all)
  local parts, is_folded = {}, false
  for _, passage in ipairs(all) do
    parts[#parts + 1] = passage.fold and is_folded and "</details>\n" or nil
    parts[#parts + 1], is_folded = markdown_of(passage), is_folded or passage.fold ~= nil
  end
  local page = table.concat(parts, "\n")
  if not is_folded then return page end
  if #page > MAX_COMMENT then
    local kept = page:sub(1, MAX_COMMENT):match "^.*\n" or ""
    local _, left_out = page:sub(#kept):gsub("\n|", "")
    page = ("%s\n%s do not fit in a comment; `--to csv` or `--to html` gives every row.\n"):format(
      kept,
      text.count(left_out, "more line")
    )
  end
  return page .. "\n</details>\n"
end

return passages
