-- The methods of a source that parse it into a frame or a document. Each parser is loaded on
-- first use, so that a small job starts quickly.
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local process = require "moonstat.util.process"
local sources = require "moonstat.input.source"
local tables = require "moonstat.input.tables"

---@class moonstat.Source
local Source = sources.methods

---A regular table, through the C reader. Whatever is not given is detected from the head.
---@param options moonstat.CsvOptions?
---@return moonstat.Frame
function Source:csv(options) return require "moonstat.input.csv"(self, options) end

---The records of an array in a JSON document, or of objects in a row, through the C reader.
---@param options moonstat.JsonOptions?
---@return moonstat.Frame records
---@return table? rest the document around the array, decoded, with the array left empty
function Source:json(options) return require("moonstat.input.json").records(self, options) end

---JSON Lines, through the C reader.
---@param options moonstat.ReaderOptions?
---@return moonstat.Frame
function Source:jsonl(options) return require("moonstat.input.json").lines(self, options) end

---Lines, read by rules or by one Lua pattern, with a column for each capture, through the C reader.
---@param options moonstat.MatchOptions
---@return moonstat.Frame
function Source:match(options) return require "moonstat.input.match"(self, options) end

---The result of a query on a SQLite file, which is opened read-only. Statements before the last
---may make temporary tables. Each `?` in the last takes one of the values.
---@param query string
---@param values moonstat.Value[]?
---@return moonstat.Frame
function Source:sql(query, values) return require "moonstat.input.sql"(self, query, values) end

---A small JSON document as Lua tables, through lua-cjson. Keys that are null are left out, nulls
---in arrays are `false`, whole numbers are integers, and integers past 2^53 lose digits.
---@return any
function Source:document() return require("moonstat.input.json").document(self) end

---A source over what a program prints, for a binary format that only its own tool can read.
---@param command string[] the program and its arguments, among them `source.path`
---@param package string what to install, if the program is missing
---@return moonstat.Source
function Source:convert(command, package)
  errors.expect(command, "table", "the command")
  if not process.find_program { command = command } then
    self:fail(nil, ("reading this file needs '%s'"):format(command[1]), "install " .. package)
  end
  local output, failure = process.capture(command)
  if not output then self:fail(nil, ("'%s' cannot read it: %s"):format(command[1], failure)) end
  return self:part(output --[[@as string]])
end

---The tables of a profile: `stacks`, in which equal stacks are added up, and its measurements.
---@param metrics table[] the preferred first. Each has `metric` and `unit`, and lists its samples:
---a `stack` of names from the root, its weight as `count`, and perhaps `samples` or `calls`
---@return moonstat.Tables
function Source:stacks(metrics) return require "moonstat.input.stacks"(metrics) end

---One table of this source, as the plugin of another format reads it.
---@param format string as for `--from`
---@param name string? the main table by default
---@return moonstat.Frame
function Source:read_as(format, name)
  local plugin = formats.named(format)
  if not plugin.read then errors.misuse(("format '%s' reads only whole files"):format(format)) end
  local request = { table = name }
  local mapping = name == "measurements" and plugin.measurements
  if name == "measurements" then
    request = { measurements = true, table = (mapping or {}).table }
  end
  local result = formats.call(plugin, self, plugin.read, self, request)
  local frame = tables.pick({ source = self, plugin = plugin, inputs = {} }, result, request)
  if not mapping or frame.meta.table == "measurements" then return frame end
  return formats.call(plugin, self, mapping.map, frame, self)
end

---Fails unless a value from a JSON document has a shape, and says where it differs.
---@param value any
---@param shape string|table "number", "finite", "text", "cell"; `{ shape }` (list); shapes by key
---@param owner string? such as "result 2", if the value is not the whole document
---@return any value
function Source:check_shape(value, shape, owner)
  return require "moonstat.input.shape"(self, value, shape, owner)
end

---Makes measurements of a tool's results: names the series, and stacks the metrics.
---@param results moonstat.Frame|moonstat.Result[]
---@param layout moonstat.ResultLayout?
---@return moonstat.Frame measurements
---@return moonstat.Frame? table of a list of results: the `row` and the parameters of each
function Source:measurements(results, layout)
  return require "moonstat.input.builder"(self, results, layout)
end

---What `read_many` gets; see moonstat.input.many.
---@return moonstat.Sources
function sources.many(...) return require("moonstat.input.many").new(...) end

return sources
