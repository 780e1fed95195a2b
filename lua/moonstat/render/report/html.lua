-- The markup that all parts of a report share. All text goes through `escape`, so none of it can
-- become markup.
local list = require "moonstat.util.list"
local script = require "moonstat.render.report.script"
local style = require "moonstat.render.report.style"
local text = require "moonstat.util.text"

local html = {}

local ENTITIES =
  { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param value string
---@return string
function html.escape(value) return (text.printable(value):gsub("[&<>\"']", ENTITIES)) end

---@param tag string
---@param content string plain text
---@param class string?
---@return string
function html.element(tag, content, class)
  return ("<%s%s>%s</%s>"):format(
    tag,
    class and (' class="%s"'):format(class) or "",
    html.escape(content),
    tag
  )
end

---@param items string[]
---@return string # empty if there are none
function html.list(items)
  local elements = list.map(items, function(item) return html.element("li", item) end)
  return items[1] and "<ul>" .. table.concat(elements) .. "</ul>" or ""
end

---@param notes string[]? on what a table or a chart leaves out, as they are printed
---@return string
function html.notes(notes)
  local function paragraph(note)
    return html.element("p", note:gsub("^%l", string.upper) .. ".", "faint")
  end
  return table.concat(list.map(notes or {}, paragraph))
end

local FILTERED = '<div class="filtered'

---Puts a part under the page's filter.
---@param kind "table"|"forest"|"samples"|"chart"
---@param content string HTML; but for a chart, it has an element of class `items` to choose from
---@return string
function html.filtered(kind, content) return ('%s %s">%s</div>'):format(FILTERED, kind, content) end

local FILTER = '<p id="filter" class="tools" hidden><input type="search" aria-label="Filter tables and charts"'
  .. ' placeholder="Filter tables and charts"><output></output></p>\n'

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
<p id="tooltip" role="status" hidden></p>
<script>
%s</script>
</body>
</html>
]]

---The filter stands before the first part that it acts on.
---@param title string
---@param parts string[] HTML
---@param extra { style: string, script: string }? what some of the parts need
---@return string
function html.page(title, parts, extra)
  return PAGE:format(
    html.element("title", title),
    style .. (extra and extra.style or ""),
    html.element("h1", title),
    table.concat(parts, "\n"):gsub(FILTERED, FILTER .. "%0", 1),
    script .. (extra and extra.script or "")
  )
end

return html
