-- The lines of a chart in the terminal, and the parts that all kinds share.
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

---Characters by column; nil is a space.
---@alias moonstat.TerminalCells table<integer, string>

---@class moonstat.TerminalRow
---@field label string? printable, on the left
---@field annotation string? printable, on the right
---@field draw fun(cells: moonstat.TerminalCells, width: integer, scale: moonstat.AxisScale)?

---@class moonstat.TerminalPage
---@nodoc
---@field lines string[]
---@field width integer
---@field colour boolean?
local Page = {}

local COLOURS = { "34", "33", "32", "35", "36", "31" }
local MIN_WIDTH = 24

---@type moonstat.TickSpacing
local X_TICKS = { preferred = 9, label_size = function(label) return text.width(label) + 2 end }

---An empty extent. Cells are too few to spend on margins, so its axis ends at the data.
---@param axis moonstat.Axis
---@return moonstat.Extent
function Page.extent(axis) return scales.extent(axis, { tight = true }) end

---@param axis moonstat.Axis
---@param value number
---@return string # printable
function Page.format(axis, value) return text.printable(scales.format(axis, value)) end

---@param layout moonstat.Layout
---@return moonstat.TerminalPage
function Page.new(layout)
  local page =
    { lines = {}, width = math.max(layout.width or 80, MIN_WIDTH), colour = layout.colour }
  return setmetatable(page, { __index = Page })
end

---@param value string
---@param style string|integer|nil an ANSI SGR code, or the index of a series
---@return string
function Page:styled(value, style)
  if not (self.colour and style) then return value end
  local code = type(style) == "number" and COLOURS[(style - 1) % #COLOURS + 1] or style
  return ("\27[%sm%s\27[0m"):format(code, value)
end

---@param line string
function Page:add(line) table.insert(self.lines, line:match "^.*%S" or "") end

---Adds a line of the user's text.
---@param message string
---@param style string?
function Page:add_text(message, style)
  if message ~= "" then
    self:add(self:styled(text.truncate(text.printable(message), self.width), style))
  end
end

---Truncates names to a width, keeping different names distinct.
---@param names string[]
---@param width integer
---@return table<string, string> # by name
local function truncate_distinct(names, width)
  local unique, labels = list.union(names), {}
  for index, label in ipairs(text_layout.truncate_distinct(unique, width, text.width)) do
    labels[unique[index]] = text.truncate(label, math.max(width, 1))
  end
  return labels
end

---@param rows moonstat.TerminalRow[]
---@param key string
---@param max_width integer
---@return integer
local function widest(rows, key, max_width)
  local width = 0
  for _, row in ipairs(rows) do
    width = math.max(width, row.draw and text.width(row[key] or "") or 0)
  end
  return math.min(width, max_width)
end

---@param scale moonstat.AxisScale
---@return string
function Page.axis_title(scale)
  return text.printable(scale.title) .. (scale.log and ", log scale" or "")
end

---Adds the x axis. Labels that would overlap are skipped.
---@param indent integer
---@param width integer
---@param scale moonstat.AxisScale
function Page:x_axis(indent, width, scale)
  local marks, labels, used = {}, "", -2
  for _, tick in ipairs(scale.ticks) do
    local cell, size = scale:cell(tick.value, width), text.width(tick.label)
    local start = math.max(0, math.min(indent + cell - (size + 1) // 2, self.width - size))
    if start >= used + 2 and size <= self.width then
      labels = labels .. (" "):rep(start - math.max(used, 0)) .. tick.label
      marks[cell], used = "┬", start + size
    end
  end
  for cell = 1, width do
    marks[cell] = marks[cell] or "─"
  end
  self:add((" "):rep(indent - 1) .. "└" .. table.concat(marks))
  self:add(labels)
  local name = text.truncate(Page.axis_title(scale), self.width - indent)
  if name ~= "" then
    self:add((" "):rep(indent + math.max(width - text.width(name), 0) // 2) .. name)
  end
end

---Adds rows of a label, a drawing and an annotation. A row with no `draw` is a heading.
---@param rows moonstat.TerminalRow[]
---@param extent moonstat.Extent? of the x axis, if there is one
---@param snap (fun(width: integer): integer)? narrows the drawing to a width that suits it
---@return integer indent, integer width, moonstat.AxisScale scale the arguments of `x_axis`
function Page:rows(rows, extent, snap)
  local annotation_width = widest(rows, "annotation", self.width // 2)
  local available = self.width - 2 - (annotation_width > 0 and annotation_width + 1 or 0)
  local labels = widest(rows, "label", available // 2)
  local width = snap and snap(available - labels) or available - labels
  local scale = extent and extent:scale(width - 1, X_TICKS) --[[@as moonstat.AxisScale]]
  local row_labels, headings = {}, {}
  for _, row in ipairs(rows) do
    table.insert(row.draw and row_labels or headings, row.label or "")
  end
  local truncated_labels, truncated_headings =
    truncate_distinct(row_labels, labels), truncate_distinct(headings, self.width)
  for _, row in ipairs(rows) do
    if row.draw then
      local cells, characters = {}, {}
      row.draw(cells, width, scale)
      for cell = 1, width do
        characters[cell] = cells[cell] or " "
      end
      local annotation = row.annotation and " " .. text.truncate(row.annotation, annotation_width)
        or ""
      local label = truncated_labels[row.label or ""]
      self:add(
        label
          .. (" "):rep(labels - text.width(label))
          .. " │"
          .. table.concat(characters)
          .. annotation
      )
    else
      self:add_text(truncated_headings[row.label])
    end
  end
  return labels + 2, width, scale
end

---Adds a legend, on as many lines as it needs.
---@param entries { mark: string, name: string, style: string|integer|nil }[]
function Page:legend(entries)
  local line, used = "", 0
  local names =
    truncate_distinct(list.map(entries, function(entry) return entry.name end), self.width - 3)
  for _, entry in ipairs(entries) do
    local name = names[entry.name]
    local size = text.width(entry.mark) + 1 + text.width(name)
    if used > 0 and used + size > self.width then
      self:add(line)
      line, used = "", 0
    end
    line, used =
      line .. self:styled(entry.mark, entry.style) .. " " .. name .. "   ", used + size + 3
  end
  if used > 0 then self:add(line) end
end

---@param cells moonstat.TerminalCells
---@param first integer
---@param last integer
---@param character string
function Page.fill(cells, first, last, character)
  for cell = first, last do
    cells[cell] = character
  end
end

return Page
