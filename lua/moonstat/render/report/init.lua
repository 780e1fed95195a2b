-- `moonstat.report`: headings, text, tables and charts on one page, with where they came from.
local destination = require "moonstat.util.destination"
local draw_svg = require "moonstat.render.chart.svg"
local errors = require "moonstat.util.errors"
local flame = require "moonstat.render.report.flame"
local flame_assets = require "moonstat.render.report.flame_assets"
local frames = require "moonstat.frame"
local html = require "moonstat.render.report.html"
local lay_out = require "moonstat.render.chart.layout"
local list = require "moonstat.util.list"
local program = require "moonstat.util.program"

local report = {}

---What a report shows in place of a frame's plain table.
---@class moonstat.ReportSection
---@field title string of a page that holds nothing else
---@field fits fun(frame: moonstat.Frame): boolean false once a script has reshaped the frame
---@field parts fun(frame: moonstat.Frame, page: moonstat.Report): string[] HTML
---@field method fun(frame: moonstat.Frame): string[] sentences

---@type moonstat.Attachment<moonstat.ReportSection>
report.section = frames.attachment()

---@param frame moonstat.Frame
---@return moonstat.ReportSection?
local function section_of(frame)
  local section = report.section.of(frame)
  return section and section.fits(frame) and section or nil
end

---Each method that adds to the page returns the report. The page ends with the warnings and the
---inputs of the frames in it, and the method of its comparisons.
---@class moonstat.Report
---@nodoc
---@field title string
---@field parts string[] HTML
---@field shown moonstat.Frame[]
---@field sentences string[] on the method
---@field extra { style: string, script: string }? what a flame graph needs
local Report = {}

local metatable = { __index = Report, __name = "moonstat.report" }

---@param title string
---@return moonstat.Report
function report.new(title)
  errors.expect(title, "string", "the title")
  return setmetatable({ title = title, parts = {}, shown = {}, sentences = {} }, metatable)
end

---Starts a section.
---@param heading string
---@return moonstat.Report
function Report:heading(heading)
  errors.expect(heading, "string", "the heading")
  table.insert(self.parts, html.element("h2", heading))
  return self
end

---Adds plain text, in which an empty line starts a paragraph.
---@param content string
---@return moonstat.Report
function Report:text(content)
  errors.expect(content, "string", "the text")
  for paragraph in (content .. "\n\n"):gmatch "(%S.-)%s*\n%s*\n" do
    table.insert(self.parts, html.element("p", (paragraph:gsub("%s*\n%s*", " "))))
  end
  return self
end

---Adds a table that can be sorted and filtered. A comparison gets a whole section of verdicts.
---@param frame moonstat.Frame
---@return moonstat.Report
function Report:table(frame)
  frames.expect(frame, "the table")
  table.insert(self.shown, frame)
  local section = section_of(frame)
  if section then
    list.extend(self.parts, section.parts(frame, self))
    list.extend(self.sentences, section.method(frame))
  else
    table.insert(self.parts, html.table(frame))
  end
  return self
end

---@param page moonstat.Report
---@param model moonstat.ChartModel
---@return moonstat.Report
local function add_chart(page, model)
  local svg = draw_svg(lay_out(model))
  if model.kind == "flame" then
    ---@cast model moonstat.FlameModel
    page.extra = flame_assets
    table.insert(page.parts, flame.figure(model, svg))
  else
    table.insert(page.parts, html.figure(svg))
  end
  return page
end

---Adds a chart, with a tooltip on each mark. A flame graph zooms and searches.
---@param chart moonstat.Chart
---@return moonstat.Report
function Report:chart(chart)
  if (getmetatable(chart) or {}).__name ~= "moonstat.chart" then
    errors.misuse(("the chart should come from moonstat.chart, but is a %s"):format(type(chart)))
  end
  return add_chart(self, chart.model)
end

---Adds a sentence to the section on the method.
---@param sentence string
---@return moonstat.Report
function Report:method(sentence)
  errors.expect(sentence, "string", "the sentence")
  table.insert(self.sentences, sentence)
  return self
end

---@param shown moonstat.Frame[]
---@param entries_of fun(frame: moonstat.Frame): table[]?
---@param names string[]
---@return moonstat.Frame
local function collect(shown, entries_of, names)
  local entries = {}
  for _, frame in ipairs(shown) do
    list.extend(entries, entries_of(frame))
  end
  return frames.from_rows(entries, { columns = names }):distinct()
end

---The page.
---@return string
function Report:html()
  local parts = {}
  list.extend(parts, self.parts)
  local function add(heading, frame)
    if #frame > 0 then list.extend(parts, { html.element("h2", heading), html.table(frame) }) end
  end
  local note_columns = { "file", "line", "message" }
  add("Warnings", collect(self.shown, function(frame) return frame.warnings end, note_columns))
  add(
    "Notes on the input",
    collect(self.shown, function(frame) return frame.notes end, note_columns)
  )
  local inputs = collect(
    self.shown,
    function(frame) return frame.meta.inputs end,
    { "argument", "file", "format" }
  )
  add("Inputs", #inputs:where "argument ~= file" > 0 and inputs or inputs:drop "argument")
  if #self.sentences > 0 then
    list.extend(parts, { html.element("h2", "Method"), html.list(list.union(self.sentences)) })
  end
  table.insert(parts, html.element("p", "Made by moonstat " .. program.VERSION .. ".", "faint"))
  return html.page(self.title, parts, self.extra)
end

---Writes the page atomically.
---@param path string "-" is standard output
function Report:write(path)
  errors.expect(path, "string", "the path")
  destination.write(path, self:html())
end

---What `-o X.html` gives for one result.
---@param frame moonstat.Frame
---@return moonstat.Report
function report.of_frame(frame)
  local section = section_of(frame)
  return report.new(section and section.title or "Results"):table(frame)
end

---What `chart:write "X.html"` gives. The chart's title becomes the page's.
---@param model moonstat.ChartModel
---@return moonstat.Report
function report.of_chart(model)
  local untitled = list.merge(model)
  untitled.title = nil
  local title = model.title or model.kind == "flame" and "Flame graph" or "Chart"
  return add_chart(report.new(title), untitled)
end

return report
