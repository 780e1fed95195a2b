-- What `read_many` gets: thousands of small files, for one C reader to take at once.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local fields = require "moonstat.input.fields"
local frames = require "moonstat.frame"
local json = require "moonstat.input.json"
local list = require "moonstat.util.list"
local sources = require "moonstat.input.source"
local text = require "moonstat.util.text"

local many = {}

---`#sources` is the number of files, and `sources[i]` opens one.
---@class moonstat.Sources
---@field paths string[] The files, in order.
---@field arguments string[] For each file, the argument that it came from.
---@nodoc
---@field collective moonstat.Source
---@field package inputs moonstat.Input[]
---@field package open fun(input: moonstat.Input): moonstat.Source
---@field package cache table<moonstat.Input, moonstat.Source>
---@field package direct boolean the core may open the files itself
---@field [integer] moonstat.Source
---@operator len: integer
local Sources = {}

local metatable = { __name = "moonstat.sources" }

function metatable.__len(self) return #self.inputs end

function metatable.__index(self, key)
  if math.type(key) ~= "integer" then return Sources[key] end
  local input = self.inputs[key]
  if input and not self.cache[input] then self.cache[input] = self.open(input) end
  return input and self.cache[input]
end

---@param shared table
---@param inputs moonstat.Input[]
---@return moonstat.Sources
local function new_sources(shared, inputs)
  local names = list.map(inputs, function(input) return input.name end)
  local arguments = list.map(inputs, function(input) return input.argument end)
  return setmetatable(
    list.merge(shared, { inputs = inputs, paths = names, arguments = arguments }),
    metatable
  )
end

---@param inputs moonstat.Input[]
---@param settings moonstat.SourceSettings
---@param open fun(input: moonstat.Input): moonstat.Source
---@param direct boolean
---@return moonstat.Sources
function many.new(inputs, settings, open, direct)
  local others = #inputs > 1 and " and " .. text.count(#inputs - 1, "more file") or ""
  local collective = sources.without_text(inputs[1].name .. others, settings)
  direct = direct and inputs[1].regular
  return new_sources({ collective = collective, open = open, direct = direct, cache = {} }, inputs)
end

---A file's source if it was opened by itself, and so has warnings of its own.
---@param input moonstat.Input
---@return moonstat.Source?
---@nodoc
function Sources:opened(input) return self.cache[input] end

---Those of the files whose paths pass a test.
---@param test fun(path: string): any
---@return moonstat.Sources
function Sources:only(test)
  errors.expect(test, "function", "the test")
  return new_sources(self, list.filter(self.inputs, function(input) return test(input.name) end))
end

---The core reads the valid files on all cores. Any other is read by itself, which reports what is
---wrong with it, and its rows are then put in their place.
---@param self moonstat.Sources
---@param method "json"|"jsonl"
---@param options moonstat.JsonOptions?
---@return moonstat.Frame
local function read_all(self, method, options)
  local plan = json.plan(self.collective, method, options)
  local direct = self.direct and not (options and (options.line or options.skip))
  local files = direct and list.map(self.inputs, function(input) return input.path end) or {}
  local scan, counts = core.scan_many(files, plan)
  if not scan then
    self.collective:fail(nil, counts --[[@as string]])
  end
  ---@cast scan moonstat.Scan
  local parts, runs, late_runs = { frames.from_entries(scan.columns, scan.length) }, {}, {}
  for index = 1, #self do
    if counts[index] then
      list.extend(runs, { index, counts[index] })
    elseif not sources.is_blank(self[index]) then
      parts[#parts + 1] = self[index][method](self[index], options)
      list.extend(late_runs, { index, #parts[#parts] })
    end
  end
  list.extend(runs, late_runs)
  local frame, numbers =
    fields.in_order(frames.concat(parts), options and options.fields), core.runs(runs, 0)
  if frame:has "file" then frame = frame:rename { file = "param.file" } end
  local names = list.union({ "file" }, frame:names())
  frame =
    frames.with(frame, { file = core.take(columns.of(self.paths, #self), numbers) }):select(names)
  return #parts > 1 and frames.take(frame, core.sort({ core.row_numbers(numbers) }, #frame, {}))
    or frame
end

---As `source:json`, over all the files, with a first column `file`.
---@param options moonstat.JsonOptions?
---@return moonstat.Frame
function Sources:json(options) return read_all(self, "json", options) end

---As `source:jsonl`, over all the files, with a first column `file`.
---@param options moonstat.ReaderOptions?
---@return moonstat.Frame
function Sources:jsonl(options)
  return read_all(self, "jsonl", options --[[@as moonstat.JsonOptions]])
end

return many
