-- `moonstat.report`: headings, text, tables and charts on one page, with where they came from.
local destination = require "moonstat.util.destination"
local draw_samples = require "moonstat.render.report.samples"
local draw_table = require "moonstat.render.report.table"
local errors = require "moonstat.util.errors"
local figure = require "moonstat.render.report.figure"
local flame_assets = require "moonstat.render.report.flame_assets"
local frames = require "moonstat.frame"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local overviews = require "moonstat.render.report.overviews"
local program = require "moonstat.util.program"

local report = {}

---What a report shows in place of a frame's plain table.
---@class moonstat.ReportSection
---@field title string of a page that holds nothing else
---@field fits fun(frame: moonstat.Frame): boolean false once a script has reshaped the frame
---@field add fun(page: moonstat.Report, frame: moonstat.Frame)

---@type moonstat.Attachment<moonstat.ReportSection>
report.section = frames.attachment()

---@type moonstat.ReportSection
report.PLAIN = {
  title = "Results",
  fits = frames.is,
  add = function(page, frame) report.add_table(page, frame) end,
}

---@param frame moonstat.Frame
---@return moonstat.ReportSection
local function section_of(frame)
  local section = report.section.of(frame)
  return section and section.fits(frame) and section or report.PLAIN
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

---@param page moonstat.Report
---@param ... string HTML
---@return moonstat.Report
function report.add(page, ...)
  list.extend(page.parts, { ... })
  return page
end

---@param page moonstat.Report
---@param frame moonstat.Frame
---@param keys moonstat.Frame? numbers to sort by
function report.add_table(page, frame, keys)
  report.add(page, html.filtered("table", draw_table(frame, keys)))
end

---Starts a section.
---@param heading string
---@return moonstat.Report
function Report:heading(heading)
  errors.expect(heading, "string", "the heading")
  return report.add(self, html.element("h2", heading))
end

---Adds plain text, in which an empty line starts a paragraph.
---@param content string
---@return moonstat.Report
function Report:text(content)
  errors.expect(content, "string", "the text")
  for paragraph in (content .. "\n\n"):gmatch "(%S.-)%s*\n%s*\n" do
    report.add(self, html.element("p", (paragraph:gsub("%s*\n%s*", " "))))
  end
  return self
end

---Joins the benchmark and the parameters that vary, as a comparison and a chart name a series.
---@param frame moonstat.Frame
---@return moonstat.Frame
local function with_series_names(frame)
  local own = list.filter(frame.meta.parameters or {}, function(name) return frame:has(name) end)
  local parameters, names = naming.varying_parameters(frame, own), {}
  if not (frame:has "benchmark" and parameters[1]) then return frame end
  for row, number in frame:select("benchmark", parameters):rows() do
    names[number] = { benchmark = naming.label(row, parameters) }
  end
  local benchmark = frames.from_rows(names):column "benchmark"
  return frames.with(frame, { benchmark = benchmark }):drop(parameters)
end

---Adds a table that can be sorted and filtered. A comparison gets a whole section of verdicts.
---@param frame moonstat.Frame
---@return moonstat.Report
function Report:table(frame)
  frames.expect(frame, "the table")
  table.insert(self.shown, frame)
  local section = section_of(frame)
  section.add(self, section == report.PLAIN and with_series_names(frame) or frame)
  return self
end

---@param page moonstat.Report
---@param model moonstat.ChartModel
---@param is_alone boolean?
---@return moonstat.Report
local function add_chart(page, model, is_alone)
  if model.kind == "flame" then page.extra = flame_assets end
  return report.add(page, figure.html(model, is_alone))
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

---@class moonstat.SamplesOptions
---@field by string? The column whose values are drawn side by side.
---@field comparison moonstat.Frame? Of those sides: its verdicts are shown, the worst first.

---Adds the samples of each series, on a scale of its own, and then a chart for each metric.
---@param measurements moonstat.Frame
---@param options moonstat.SamplesOptions?
---@return moonstat.Report
function Report:samples(measurements, options)
  frames.expect(measurements, "the measurements")
  options = errors.check_options(options, { by = "string", comparison = "table" })
  if options.comparison then frames.expect(options.comparison, "the comparison") end
  frames.columns(measurements, { "value", options.by })
  table.insert(self.shown, measurements)
  measurements = frames.padded(measurements, frames.MEASUREMENT_COLUMNS)
  return report.add(self, draw_samples(measurements, options), overviews(measurements, options.by))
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
    if #frame == 0 then return end
    -- The filter passes over these, so that it cannot hide a warning.
    local appendix = '<div class="appendix">' .. draw_table(frame) .. "</div>"
    list.extend(parts, { html.element("h2", heading), appendix })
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
  local page = report.new(section.title)
  page.shown = { frame }
  section.add(page, frame)
  return page
end

---What `chart:write "X.html"` gives. The chart's title becomes the page's.
---@param model moonstat.ChartModel
---@return moonstat.Report
function report.of_chart(model) return add_chart(report.new(figure.title(model)), model, true) end

return report
