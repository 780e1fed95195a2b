-- The pieces of a report as HTML. All text goes through `escape`, so none of it can become markup.
local assets = require "moonstat.render.report.assets"
local core = require "moonstat.core"
local format_columns = require "moonstat.render.cells"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local html = {}

local MAX_ROWS, MIN_ROWS_TO_FILTER = 20000, 8
local ENTITIES =
  { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param value string
---@return string
local function escape(value) return (text.printable(value):gsub("[&<>\"']", ENTITIES)) end

---@param tag string
---@param content string plain text
---@param class string?
---@return string
function html.element(tag, content, class)
  return ("<%s%s>%s</%s>"):format(
    tag,
    class and (' class="%s"'):format(class) or "",
    escape(content),
    tag
  )
end

---@param items string[]
---@return string
function html.list(items)
  return "<ul>"
    .. table.concat(list.map(items, function(item) return html.element("li", item) end))
    .. "</ul>"
end

---@param column moonstat.FormattedColumn
---@param row integer
---@param keys moonstat.Column what the column sorts by, if that is numbers
---@return string
local function cell_of(column, row, keys)
  local cell, key = column.cells[row], keys[row]
  local class = column.emphasis[cell] or column.numeric and "number"
  local sort_key = type(key) == "number" and core.format_number(key):gsub("inf", "Infinity")
  return ("<td%s%s>%s</td>"):format(
    class and (' class="%s"'):format(escape(class)) or "",
    sort_key and (' data-key="%s"'):format(sort_key) or "",
    escape(cell)
  )
end

---A table that can be sorted and filtered.
---@param frame moonstat.Frame
---@param keys moonstat.Frame? numbers to sort by, for those of its columns that are text
---@return string
function html.table(frame, keys)
  local shown = frame:head(MAX_ROWS)
  local columns, parts, key_columns = format_columns(shown), { '<div class="table">' }, {}
  if #shown >= MIN_ROWS_TO_FILTER then
    parts[#parts + 1] = '<p class="tools"><input type="search" placeholder="Filter rows" aria-label="Filter rows">'
      .. ("<output>%s</output></p>"):format(text.count(#shown, "row"))
  end
  parts[#parts + 1] = '<div class="scroll"><table><thead><tr>'
  for index, column in ipairs(columns) do
    key_columns[index] = (keys and keys:has(column.name) and keys or shown):column(column.name)
    local class = column.numeric and ' class="number"' or ""
    parts[#parts + 1] = ('<th scope="col"%s><button type="button">%s</button></th>'):format(
      class,
      escape(column.cells[0])
    )
  end
  parts[#parts + 1] = "</tr></thead><tbody>\n"
  for row = 1, #shown do
    parts[#parts + 1] = "<tr>"
    for index, column in ipairs(columns) do
      parts[#parts + 1] = cell_of(column, row, key_columns[index])
    end
    parts[#parts + 1] = "</tr>\n"
  end
  parts[#parts + 1] = "</tbody></table></div></div>"
  if #shown < #frame then
    local message = "Only the first %s of %s are shown; write CSV for them all."
    parts[#parts + 1] = html.element(
      "p",
      message:format(text.group_digits(tostring(#shown)), text.count(#frame, "row")),
      "faint"
    )
  end
  return table.concat(parts)
end

---@param svg string a whole document
---@return string
function html.figure(svg) return "<figure>" .. svg:match "<svg.*" .. "</figure>" end

-- The policy makes the browser block every request, whatever the page contains.
local PAGE = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
%s
<style>
%s</style>
</head>
<body>
<main>
%s
%s
</main>
<script>
%s</script>
</body>
</html>
]]

---@param title string
---@param parts string[] HTML
---@param extra { style: string, script: string }? what some of the parts need
---@return string
function html.page(title, parts, extra)
  return PAGE:format(
    html.element("title", title),
    assets.style .. (extra and extra.style or ""),
    html.element("h1", title),
    table.concat(parts, "\n"),
    assets.script .. (extra and extra.script or "")
  )
end

return html
