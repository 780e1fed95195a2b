-- Tables in Markdown. Text from a file never becomes markup, a link or a mention.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local markdown = {}

markdown.ENTITIES = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" }

-- GitHub and GitLab find these in the rendered text, where no backslash or entity is left to stop
-- them, but not across a comment: mentions, issues, e-mail addresses and URLs.
-- stylua: ignore
local LIVE = {
  "^(@)(%w)", "(%W@)(%w)", "([#!])(%d)", "(%f[%w][Gg][Hh]%-)(%d)", "(@)([%w_-]+%.%w)", "(%a:)(//)",
  "(%f[%w][Ww][Ww][Ww])(%.)",
}

---@param value string
---@return string
function markdown.escape(value)
  if not value:find "[^%d.]" then return value end
  value = text.printable(value):gsub("[\\`*%[%]|~$]", "\\%0"):gsub("[<>&]", markdown.ENTITIES)
  for _, pattern in ipairs(LIVE) do
    value = value:gsub(pattern, "%1<!-- -->%2")
  end
  -- Underscores inside a word start no emphasis, and names are full of them.
  return (
    value:gsub("()(_+)()", function(first, run, after)
      local inside = first > 1 and value:find("^%w", first - 1) and value:find("^%w", after)
      return inside and run or ("\\_"):rep(#run)
    end)
  )
end

---@param column moonstat.FormattedColumn
---@param is_padded boolean?
---@return string[] # the header, the rule and the cells
local function lines_of(column, is_padded)
  local lines, width = { markdown.escape(column.cells[0]), "" }, 4
  for row, cell in ipairs(column.cells) do
    local escaped = column.intervals and cell or markdown.escape(cell)
    lines[row + 2] = column.emphasis[cell] and "**" .. escaped .. "**" or escaped
  end
  lines[2] = column.numeric and "---:" or "---"
  if not is_padded then return lines end
  for _, line in ipairs(lines) do
    width = math.max(width, text.width(line))
  end
  for index, line in ipairs(lines) do
    local padding = (index == 2 and "-" or " "):rep(width - text.width(line))
    lines[index] = column.numeric and padding .. line or line .. padding
  end
  return lines
end

---@param columns moonstat.FormattedColumn[]
---@param is_padded boolean? so that the source is aligned too
---@return string
function markdown.table(columns, is_padded)
  local all, rows = list.map(columns, function(column) return lines_of(column, is_padded) end), {}
  for row in ipairs(all[1] or {}) do
    local cells = list.map(all, function(lines) return lines[row] end)
    rows[row] = "| " .. table.concat(cells, " | ") .. " |\n"
  end
  return table.concat(rows)
end

return markdown
