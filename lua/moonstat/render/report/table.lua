-- A frame as a table in a page.
local core = require "moonstat.core"
local format_columns = require "moonstat.render.cells"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local sort_keys = require "moonstat.render.report.sort_keys"
local text = require "moonstat.util.text"

local MAX_ROWS = 20000

---In a table of changes, the style keeps the `name` columns and the `outcome` within the window.
---@param columns moonstat.FormattedColumn[]
---@return string[] # by column, perhaps empty
---@return boolean is_of_changes
local function classes_of(columns)
  local is_of_changes = not (columns[1] or {}).numeric
    and #list.filter(columns, function(column) return column.name == "change" end) > 0
  local classes, is_name = {}, is_of_changes
  for index, column in ipairs(columns) do
    local is_outcome = is_of_changes and (column.name == "change" or column.name == "verdict")
    is_name = is_name and not (column.numeric or is_outcome)
    classes[index] = table.concat(
      list.union(
        { column.numeric and "number" or nil },
        { is_outcome and "outcome" or is_name and "name" or nil }
      ),
      " "
    )
  end
  return classes, is_of_changes
end

---@param class string
---@param key number|string|nil
---@return string
local function attributes(class, key)
  if type(key) == "number" then key = core.format_number(key):gsub("inf", "Infinity") end
  return (class ~= "" and (' class="%s"'):format(html.escape(class)) or "")
    .. (key and (' data-key="%s"'):format(html.escape(key)) or "")
end

---@param frame moonstat.Frame
---@param keys moonstat.Frame? numbers to sort by, for those of its columns whose text will not do
---@return string
return function(frame, keys)
  local shown = frame:head(MAX_ROWS)
  local columns, key_of = format_columns(shown), {}
  local classes, is_of_changes = classes_of(columns)
  local parts = { '<div class="scroll"><table' .. attributes(is_of_changes and "changes" or "") }
  parts[2] = "><thead><tr>"
  for index, column in ipairs(columns) do
    key_of[index] = sort_keys(keys and keys:has(column.name) and keys or shown, column.name)
    parts[#parts + 1] = ('<th scope="col"%s><button type="button">%s</button></th>'):format(
      attributes(classes[index]),
      html.escape(column.cells[0])
    )
  end
  parts[#parts + 1] = '</tr></thead><tbody class="items">\n'
  for row = 1, #shown do
    local cells = {}
    for index, column in ipairs(columns) do
      local cell, class = column.cells[row], classes[index]
      class = column.emphasis[cell] and column.emphasis[cell] .. " " .. class or class
      cells[index] = ("<td%s>%s</td>"):format(
        attributes(class, key_of[index](row)),
        html.escape(cell)
      )
    end
    parts[#parts + 1] = "<tr>" .. table.concat(cells) .. "</tr>\n"
  end
  parts[#parts + 1] = "</tbody></table></div>"
  if #shown < #frame then
    local message = "Only the first %s of %s are shown; write CSV for them all"
    parts[#parts + 1] = html.notes {
      message:format(text.group_digits(tostring(#shown)), text.count(#frame, "row")),
    }
  end
  return table.concat(parts)
end
