-- Writing a frame in one of the output formats. A writer is loaded when it is first used.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local store = require "moonstat.render.store"
local terminal = require "moonstat.render.terminal"

local output = {}

-- luacheck: push no max comment line length

---@alias moonstat.Form "table"|"csv"|"tsv"|"json"|"jsonl"|"markdown"|"latex"|"html"|"db"|"trace"|"folded"|"pprof"

-- luacheck: pop

---@class moonstat.WriteOptions
---@field to moonstat.Form? Overrides the path's extension.
---@field raw_text boolean? In CSV, leaves text as it is even if a spreadsheet would run it.

local OPTIONS = { to = "string", raw_text = "boolean" }

-- stylua: ignore
output.FORMS = {
  "table", "csv", "tsv", "json", "jsonl", "markdown", "latex", "html", "db", "trace", "folded",
  "pprof",
}

---@type table<string, moonstat.Form>
-- stylua: ignore
local BY_EXTENSION = {
  txt = "table", csv = "csv", tsv = "tsv", json = "json", jsonl = "jsonl", ndjson = "jsonl",
  md = "markdown", tex = "latex", html = "html", htm = "html",
  db = "db", sqlite = "db", sqlite3 = "db", ["trace.json"] = "trace", folded = "folded",
  pprof = "pprof", ["pb.gz"] = "pprof",
}

local PREVIEW_ROWS, TERMINAL_ROWS = 100, 1000

---@param path string
---@return moonstat.Form?
function output.form_of_extension(path)
  path = path:lower()
  return BY_EXTENSION[path:match "%.(%w+%.%w+)$"] or BY_EXTENSION[path:match "%.(%w+)$"]
end

---The format to write a path in; raises if it cannot be inferred.
---@param path string?
---@param form string?
---@return string
function output.form_for(path, form)
  if form then
    if not list.set(output.FORMS)[form] then
      errors.misuse(errors.unknown("output format", form, output.FORMS))
    end
    return form
  end
  if not path or path == "-" then return "table" end
  local extension = path:match "%.(%w+)$"
  if not extension and path:find "^/dev/" then return "table" end
  local named = output.form_of_extension(path)
  if not named then
    local extensions = table.concat(list.sorted_keys(BY_EXTENSION), ", .")
    errors.input(
      path,
      nil,
      "cannot infer the output format from the extension",
      "use --to, or one of ." .. extensions
    )
  end
  return named --[[@as string]]
end

---How to lay a table out on standard output.
---@return moonstat.Layout
local function terminal_layout()
  local width, colour, is_terminal = terminal()
  return is_terminal and { width = width, colour = colour, max_rows = TERMINAL_ROWS } or {}
end

---@param sink moonstat.Sink
---@param frame moonstat.Frame
---@param form string
---@param options moonstat.WriteOptions
---@param layout moonstat.Layout
---@return true?, string
local function emit(sink, frame, form, options, layout)
  local passages = (form == "table" or form == "markdown")
    and frame.meta.view
    and frame.meta.view(frame, form)
  if passages then
    return sink:write(require("moonstat.render.passages")[form](passages, layout))
  end
  if form == "table" then return sink:write(require "moonstat.render.table"(frame, layout)) end
  if form == "html" then
    return sink:write(require("moonstat.render.report").of_frame(frame):html())
  end
  if form == "markdown" or form == "latex" then
    return sink:write(require("moonstat.render.markup")[form](frame))
  end
  if form == "trace" or form == "folded" or form == "pprof" then
    return require("moonstat.render.profile")[form](sink, frame)
  end
  local names = frame:names()
  local columns = frames.columns(frame, names)
  if form == "db" then return sink:database(names, columns, #frame, "results") end
  local raw = options.raw_text and (form == "csv" or form == "tsv")
  return sink:records(names, columns, #frame, raw and "raw " .. form or form)
end

---@param frame moonstat.Frame
---@param form string?
---@param options moonstat.WriteOptions?
---@return string
function output.format(frame, form, options)
  options = errors.check_options(options, OPTIONS)
  local sink <close> = assert(core.output())
  local written, message = emit(sink, frame, output.form_for(nil, form or options.to), options, {})
  if not written then errors.misuse(message) end
  return sink:text()
end

---@param frame moonstat.Frame
---@param path string
---@param options moonstat.WriteOptions?
function output.write(frame, path, options)
  errors.expect(path, "string", "the path")
  options = errors.check_options(options, OPTIONS)
  local form = output.form_for(path, options.to)
  local layout = path == "-" and terminal_layout() or {}
  store(path, function(sink) return emit(sink, frame, form, options, layout) end)
end

---What `print(frame)` shows.
---@param frame moonstat.Frame
---@return string
function output.preview(frame)
  local layout = { width = terminal_layout().width, max_rows = PREVIEW_ROWS }
  local sink <close> = assert(core.output())
  assert(emit(sink, frame, "table", {}, layout))
  return (sink:text():gsub("\n$", ""))
end

---@class moonstat.Frame
local Frame = {}

---The frame as text.
---@param form moonstat.Form? "table" by default
---@param options moonstat.WriteOptions?
---@return string
function Frame:format(form, options) return output.format(self, form, options) end

---Writes the frame atomically, in the format that the path's extension implies.
---@param path string "-" is standard output
---@param options moonstat.WriteOptions?
function Frame:write(path, options) output.write(self, path, options) end

frames.add_methods(Frame)
frames.add_methods { __tostring = output.preview }

return output
