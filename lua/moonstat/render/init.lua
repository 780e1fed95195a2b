-- Writing a frame in one of the output formats. A writer is loaded when it is first used.
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local forms = require "moonstat.render.forms"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local terminal = require "moonstat.render.terminal"

local output = {}

---@class moonstat.WriteOptions
---@field to moonstat.Form? Overrides the path's extension.
---@field raw_text boolean? In CSV, leaves text as it is even if a spreadsheet would run it.
---@field digits integer? Makes a table for a paper, with this many significant digits.
---@field booktabs boolean? In LaTeX, draws the rules of the booktabs package.

local OPTIONS = { to = "string", raw_text = "boolean", digits = "number", booktabs = "boolean" }

---What a result is in a paper, if that is not its own columns.
---@type moonstat.Attachment<fun(frame: moonstat.Frame): moonstat.Frame?>
output.for_paper = frames.attachment()

local PREVIEW_ROWS, TERMINAL_ROWS = 100, 1000

---@param frame moonstat.Frame
---@param form "table"|"markdown"|"latex"|string
---@param options moonstat.WriteOptions
---@param layout moonstat.Layout
---@return string
local function text_of(frame, form, options, layout)
  local formatting, digits = require "moonstat.render.formatting", math.floor(options.digits or 0)
  local is_rounded = digits > 0 and #frame:names() > 0
  local view = not is_rounded and form ~= "latex" and frame.meta.view
  local passages = view and view(frame, form)
  if passages then return require("moonstat.render.passages")[form](passages, layout) end
  local function rounded(shown)
    local columns = require "moonstat.render.rounded"(shown, digits)
    return form == "latex" and columns or list.map(columns, formatting.monospaced)
  end
  local for_paper = is_rounded and output.for_paper.of(frame)
  frame = for_paper and for_paper(frame) or frame
  if form == "table" then
    return require "moonstat.render.table"(frame, layout, is_rounded and rounded or nil)
  end
  local columns = (is_rounded and rounded or formatting.exact)(frame)
  if form == "latex" then return require "moonstat.render.latex"(columns, options) end
  return require("moonstat.render.markdown").table(columns, is_rounded)
end

---How to lay a table out on standard output.
---@return moonstat.Layout
local function terminal_layout()
  local width, colour, is_terminal = terminal()
  return is_terminal and { width = width, colour = colour, max_rows = TERMINAL_ROWS } or {}
end

---SQL ignores the case of names, so a column that differs from an earlier one only in that is
---numbered.
---@param names string[]
---@return string[]
local function sql_names(names)
  local taken, first = list.set(list.map(names, string.lower)), {}
  return list.map(names, function(name)
    first[name:lower()] = first[name:lower()] or name
    if first[name:lower()] == name then return name end
    local number = 2
    while taken[name:lower() .. "_" .. number] do
      number = number + 1
    end
    taken[name:lower() .. "_" .. number] = true
    local message = "SQLite does not tell '%s' from '%s', so the column is written as '%s_%d'"
    diagnostics.note(message:format(name, first[name:lower()], name, number))
    return name .. "_" .. number
  end)
end

---@param sink moonstat.Sink
---@param frame moonstat.Frame
---@param form string
---@param options moonstat.WriteOptions
---@param layout moonstat.Layout
---@return true?, string
local function emit(sink, frame, form, options, layout)
  forms.check(form, options)
  if form == "table" or form == "markdown" or form == "latex" then
    return sink:write(text_of(frame, form, options, layout))
  end
  if form == "html" then
    return sink:write(require("moonstat.render.report").of_frame(frame):html())
  end
  if form == "trace" or form == "folded" or form == "pprof" then
    return require("moonstat.render.profile")[form](sink, frame)
  end
  local names = frame:names()
  local columns = frames.columns(frame, names)
  if form == "db" then return sink:database(sql_names(names), columns, #frame, "results") end
  local raw = options.raw_text and (form == "csv" or form == "tsv")
  return sink:records(names, columns, #frame, raw and "raw " .. form or form)
end

---@param frame moonstat.Frame
---@param form string
---@param options moonstat.WriteOptions
---@param layout moonstat.Layout
---@return string
local function format(frame, form, options, layout)
  local sink <close> = assert(core.output())
  local written, message = emit(sink, frame, form, options, layout)
  if not written then errors.misuse(message) end
  return sink:text()
end

---What `print(frame)` shows.
---@param frame moonstat.Frame
---@return string
local function preview(frame)
  local layout = { width = terminal_layout().width, max_rows = PREVIEW_ROWS }
  return (format(frame, "table", {}, layout):gsub("\n$", ""))
end

---@class moonstat.Frame
local Frame = {}

---The frame as text.
---@param form moonstat.Form? "table" by default
---@param options moonstat.WriteOptions?
---@return string
function Frame:format(form, options)
  options = errors.check_options(options, OPTIONS)
  return format(self, forms.for_path(nil, form or options.to), options, {})
end

---Writes the frame atomically, in the format that the path's extension implies.
---@param path string "-" is standard output
---@param options moonstat.WriteOptions?
function Frame:write(path, options)
  errors.expect(path, "string", "the path")
  options = errors.check_options(options, OPTIONS)
  local form = forms.for_path(path, options.to)
  local layout = path == "-" and terminal_layout() or {}
  local function fill(sink) return emit(sink, self, form, options, layout) end
  destination.write(path, fill, form == "table")
end

frames.add_methods(Frame)
frames.add_methods { __tostring = preview }

return output
