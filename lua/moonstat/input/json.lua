-- `source:json`, `source:jsonl` and `source:document`.
local cjson = require "cjson"
local column_types = require "moonstat.input.column_types"
local core = require "moonstat.core"
local documents = require "moonstat.input.documents"
local errors = require "moonstat.util.errors"
local fields = require "moonstat.input.fields"
local list = require "moonstat.util.list"
local reader = require "moonstat.input.reader"

local json = {}

---@class moonstat.JsonOptions: moonstat.ReaderOptions
---@field path string? The keys down to the array, joined by dots; or the first array of objects.
---@field sequence boolean? The records are objects one after the other, not the items of an array.
---@field flatten boolean? The document is one record, and arrays are flattened too: `0.start`.

local OPTIONS =
  list.merge(reader.OPTIONS, { path = "string", sequence = "boolean", flatten = "boolean" })

---The scan plan for the core.
---@param source moonstat.Source
---@param method "json"|"jsonl"
---@param options moonstat.JsonOptions?
---@return table
function json.plan(source, method, options)
  options = errors.check_options(options, method == "json" and OPTIONS or reader.OPTIONS)
  local kind = method == "jsonl" and "lines"
    or options.flatten and "document"
    or options.sequence and "sequence"
    or "array"
  local candidates = options.columns or column_types.special_names(source)
  local planned, takes_all = fields.plan(source, options, candidates)
  local missing = list.union(options.missing, source.settings.missing)
  local others = takes_all and { missing = missing, kept = true } or nil
  local plan = { kind = kind, fields = planned, others = others, skip = options.skip }
  plan.path, plan.marks_nan = options.path, source.settings.has_samples
  return plan
end

---@param source moonstat.Source
---@param options moonstat.ReaderOptions?
---@return moonstat.Frame
function json.lines(source, options)
  options = errors.check_options(options, reader.OPTIONS)
  return fields.in_order(
    reader.run(source, json.plan(source, "jsonl", options), options),
    options.fields
  )
end

---@param value any
---@param null any
---@return any
local function normalize(value, null)
  if type(value) == "number" then
    return math.abs(value) <= 2 ^ 53 and math.tointeger(value) or value
  end
  if type(value) ~= "table" then return value end
  for key, item in pairs(value) do
    if item ~= null then
      value[key] = normalize(item, null)
    elseif type(key) == "number" then
      value[key] = false
    else
      value[key] = nil
    end
  end
  return value
end

---Leaves what follows the first document for the engine, which reads any further ones in turn.
---@param source moonstat.Source
---@param text string
---@param first_line integer the line on which the text starts
local function leave_rest(source, text, first_line)
  if text:find "%S" then source.following = { text = text, line = first_line } end
end

---@param source moonstat.Source
---@return integer # how many lines of other output come before the JSON
local function lines_above(source)
  local lines = source.lines_above or documents.start(source.head) or 0
  if lines > 0 then
    source:note("skipped what comes before the JSON", source:file_line(lines + 1))
  end
  return lines
end

---@param source moonstat.Source
---@param text string
---@param line_offset integer added to the lines of the text, to give those of the source
---@return any
local function decode(source, text, line_offset)
  local length, message, line = core.check_json(text)
  if not length then
    local closed = message == "the JSON is truncated" and documents.close(text)
    local place = source:file_line(line + line_offset)
    if not closed then source:fail(place, message) end
    ---@cast closed string
    source:warn(place, message .. "; the complete records before it are kept")
    text, length = closed, #closed
  end
  ---@cast length integer
  if text:find("%S", length + 1) then
    leave_rest(
      source,
      text:sub(length + 1),
      line_offset + 1 + documents.count_newlines(text:sub(1, length))
    )
  end
  local decoded, value = pcall(cjson.decode, text:sub(1, length))
  if not decoded then
    errors.raise_if_out_of_memory(value)
    source:fail(nil, "invalid JSON: " .. value)
  end
  return value ~= cjson.null and normalize(value, cjson.null) or nil
end

---@param source moonstat.Source
---@return any
function json.document(source)
  local text, skipped, start = source:text(), lines_above(source), 1
  for _ = 1, skipped do
    start = text:find("\n", start, true) + 1
  end
  return decode(source, text:sub(start), skipped)
end

local MARKER = "records\1"

---Empties the array that holds the marker, and gives the keys that lead to it.
---@param value any
---@return string?
local function take_marker(value)
  if type(value) ~= "table" then return nil end
  for key, item in pairs(value) do
    if type(item) == "table" and item[1] == MARKER then
      item[1] = nil
      return key
    end
    local path = type(key) == "string" and take_marker(item)
    if path then return key .. "." .. path end
  end
end

---Warns of an array that never ends, unless its last record or the stream has reported that.
---@param source moonstat.Source
---@param scan moonstat.Scan
---@param options moonstat.JsonOptions
local function warn_of_open_array(source, scan, options)
  local reject = not options.mend and scan.rejects[#scan.rejects]
  if scan.damage or reject and reject.reason == "the record is truncated" then return end
  local line = source:file_line(math.max(scan.last_line, 1))
  source:warn(line, "the JSON is truncated: the array is never closed")
end

---The document without its records, and the path at which they were.
---@param source moonstat.Source
---@param scan moonstat.Scan
---@return table?, string?
local function rest_of(source, scan)
  if scan.before:find "^%s*%[$" then
    leave_rest(source, scan.after:sub(2), scan.last_line + 1)
    return nil
  end
  local marker = scan.before:sub(-1) == "[" and '"records\\u0001"' or ""
  local text = scan.before .. marker .. scan.after
  local offset = scan.last_line - documents.count_newlines(scan.before)
  local valid, message, line = core.check_json(text)
  if valid then
    local rest = decode(source, text, offset)
    return rest, take_marker(rest)
  end
  source:warn(source:file_line(line + offset), message .. "; the records before it are kept")
end

---@param source moonstat.Source
---@param options moonstat.JsonOptions?
---@return moonstat.Frame, table?
function json.records(source, options)
  options = errors.check_options(options, OPTIONS)
  options = list.merge(options, { skip = options.skip or lines_above(source) })
  local frame, scan = reader.run(source, json.plan(source, "json", options), options)
  frame = fields.in_order(frame, options.fields)
  if options.sequence or options.flatten then
    leave_rest(source, scan.after, scan.last_line + 1)
    return frame
  end
  if scan.before:sub(-1) ~= "[" then
    if options.path then source:fail(nil, ("there is no array at '%s'"):format(options.path)) end
    local is_sequence = scan.after:find "^%s*{"
    if is_sequence then return json.records(source, list.merge(options, { sequence = true })) end
  end
  if not scan.finished then
    warn_of_open_array(source, scan, options)
    return frame
  end
  local rest, path = rest_of(source, scan)
  return frame:with_meta { path = path }, rest
end

return json
