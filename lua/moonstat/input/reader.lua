-- Running a C reader, and dealing with the lines that it hands back: rejects, and those for Lua.
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local crashes = require "moonstat.input.crashes"
local documents = require "moonstat.input.documents"
local errors = require "moonstat.util.errors"
local fields = require "moonstat.input.fields"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local passes = require "moonstat.input.passes"
local sources = require "moonstat.input.source"
local truncation = require "moonstat.input.truncation"

local reader = {}

---@class moonstat.ReaderOptions
---@field fields (string|moonstat.Field)[]? What to read. Without it, everything is.
---@field others boolean? Reads what no field names, too.
---@field columns string[]? Reads only these columns; pass `request.columns` on.
---@field missing string[]? Strings that mean a missing value, in every column.
---@field skip integer? Lines to skip first.
---@field line string? The name for a column of line numbers.
---@field mend moonstat.Mend? Called for each rejected record.

---Gives a corrected line, a row, a list of rows, `false` for a line that is no data, or nil to skip
---it with a warning. What it stores in `context` becomes columns of all the rows that follow.
---@alias moonstat.Mend fun(line: string, number: integer, context: table): string|table|false|nil

reader.OPTIONS = {
  fields = "table",
  others = "boolean",
  columns = "table",
  missing = "table",
  skip = "integer",
  line = "string",
  mend = "function",
}

---For tests, which shrink the blocks to put a block boundary at every byte.
---@type integer?
reader.block_size = nil

---Parses a corrected line as the file's own lines were, and gives its rows.
---@param source moonstat.Source
---@param plan table
---@param line string
---@return table[]?
local function parse_again(source, plan, line)
  local alone = list.merge(plan, { skip = 0 })
  if plan.kind == "array" then
    alone.kind, alone.path = "sequence", nil
  end
  local scan, message = core.scan(core.source_from_text(line), alone)
  if not scan then errors.raise_if_out_of_memory(message) end
  if not scan or scan.reject_count > 0 then return nil end
  local rows = {}
  for row in column_types.of_scan(source, scan, { decimal_comma = plan.decimal_comma }):rows() do
    rows[#rows + 1] = row
  end
  return rows
end

---The values that a context has had, each with the number of rows before it.
---@alias moonstat.ContextHistory table<string, { start: integer, value: any }[]>

---@param history moonstat.ContextHistory
---@param context table
---@param start integer
local function record_changes(history, context, start)
  for name in pairs(context) do
    history[name] = history[name] or { { start = 0 } }
  end
  for name, changes in pairs(history) do
    if changes[#changes].value ~= context[name] then
      changes[#changes + 1] = { start = start, value = context[name] }
    end
  end
end

---@param frame moonstat.Frame
---@param history moonstat.ContextHistory
---@param wanted table<string, true>?
---@return moonstat.Frame
local function add_context(frame, history, wanted)
  local cells = {}
  for name, changes in pairs(history) do
    local runs = {}
    for index, change in ipairs(changes) do
      local finish = changes[index + 1] and changes[index + 1].start or #frame
      runs[2 * index - 1], runs[2 * index] = index, finish - change.start
    end
    if not wanted or wanted[name] then
      cells[name] = core.take(columns.of(changes, #changes, name, "value"), core.runs(runs, 0))
    end
  end
  return frames.with(frame, cells)
end

---Warns of a rejected record, unless it is a program's output above or below JSON Lines.
---@param source moonstat.Source
---@param scan moonstat.Scan
---@param plan table
---@param reject { line: integer, row: integer, text: string, reason: string }
local function report_reject(source, scan, plan, reject)
  -- The core keeps the text only for a plugin with `mend`.
  local is_outside = plan.kind == "lines" and scan.length > 0 and reject.row % scan.length == 0
  if is_outside and reject.text:find "%S" and not documents.is_fragment(reject.text) then
    source:note(
      ("skipped what %s the JSON"):format(reject.row == 0 and "comes before" or "follows")
    )
  else
    source:warn(source:file_line(reject.line), "skipped: " .. reject.reason)
  end
end

---Reports each rejected record, unless the plugin's `mend` gives rows to put in its place.
---@param source moonstat.Source
---@param scan moonstat.Scan
---@param plan table
---@param mend moonstat.Mend?
---@param history moonstat.ContextHistory to add to
---@return table[] added
---@return moonstat.Rows? order of all the rows, if the added ones are put after the scan's
local function visit_rejects(source, scan, plan, mend, history)
  local added, order, taken, context = {}, {}, 0, {}
  for _, reject in ipairs(scan.rejects) do
    local number = source:file_line(reject.line) --[[@as integer]]
    local rows
    if mend then
      rows = mend((reject.text:gsub("\r+$", "")), number, context)
      errors.expect(rows, "string|table|boolean|nil", "what mend returns")
      record_changes(history, context, reject.row + #added)
    end
    if type(rows) == "string" then rows = parse_again(source, plan, rows) end
    if rows == nil then report_reject(source, scan, plan, reject) end
    if type(rows) == "table" and next(rows) then
      rows = rows[1] and rows or { rows }
      list.extend(order, { taken + 1, reject.row - taken, scan.length + #added + 1, #rows })
      taken = reject.row
      for _, row in ipairs(rows) do
        added[#added + 1] = plan.line and list.merge(row, { [plan.line] = number }) or row
      end
    end
  end
  if scan.reject_count > #scan.rejects then
    sources.warn_more(source, scan.reject_count - #scan.rejects)
  end
  list.extend(order, { taken + 1, scan.length - taken })
  return added, added[1] and core.runs(order, 1)
end

---Passes the lines that the core has listed to their rule's `call`, or checks them for a crash.
---@param source moonstat.Source
---@param scan moonstat.Scan
---@param plan table
---@return moonstat.ContextHistory
local function visit_listed(source, scan, plan)
  local context, history, origins, file, last_row = {}, {}, source.origins, 0, 0
  for index, listed in ipairs(scan.suspects) do
    local number = source:file_line(listed.line)
    if not listed.rule then
      crashes.check_line(source, listed.text, number, listed.is_row)
    elseif origins and not origins.by_file then
      origins.particular[listed.source] = true
    else
      plan.rules[listed.rule].call(listed.text, number, context)
      local following = scan.suspects[index + 1] or {}
      if following.row ~= listed.row then record_changes(history, context, listed.row) end
      if origins and following.source ~= listed.source then -- context ends with its file
        while file < listed.source do
          file, last_row = file + 1, last_row + origins.counts[file + 1]
        end
        record_changes(history, context, listed.row)
        context = {}
        record_changes(history, context, last_row)
      end
    end
  end
  return history
end

---@param source moonstat.Source
---@param plan table what core.scan takes, except what `options` gives
---@param options moonstat.ReaderOptions
---@return moonstat.Frame, moonstat.Scan
function reader.run(source, plan, options)
  passes.expect_text(source)
  local progress = source.settings.progress
  local wanted = options.columns and list.set(options.columns)
  local function is_wanted(name) return not wanted or wanted[name] end
  plan.line = is_wanted(options.line) and options.line or nil
  plan.keeps_rejects, plan.block_size = options.mend ~= nil, reader.block_size
  plan.progress = progress and function(done, total) progress(source.path, done, total) end
  plan.watched, plan.marks_nan = crashes.words, source.settings.has_samples
  local scan, message, line = core.scan(source.origins or passes.origin(source), plan)
  if not scan then
    if line then passes.find_crashes(source) end
    source:fail(source:file_line(line), message)
  end
  ---@cast scan moonstat.Scan
  source.log.last_scan = { source = source, plan = plan }
  local history = visit_listed(source, scan, plan)
  crashes.check_text(source, scan.after, scan.last_line + 1)
  local frame = column_types.of_scan(source, scan, plan)
  if plan.line then
    local original = source.original_line
    local lines = original and columns.apply(original, { scan.lines }, scan.length) or scan.lines
    frame = frames.with(frame, { [plan.line] = lines })
  end
  local added, order = visit_rejects(source, scan, plan, options.mend, history)
  if order then
    local mended = frames.from_rows(added)
    frame = frames.take(frame:concat(mended:select(list.filter(mended:names(), is_wanted))), order)
    local declared = list.map(plan.fields, function(field) return field.name end)
    if options.fields then frame = fields.in_order(frame, declared) end
  end
  if next(history) then frame = add_context(frame, history, wanted) end
  passes.report_damage(source, scan.last_line + 1, scan.damage)
  if plan.kind == "csv" or plan.kind == "match" then
    local cells = plan.separator
      and { separator = plan.separator, decimal = plan.decimal_comma and "," or nil }
    truncation.watch(source, scan.last_line, scan.unterminated, cells)
  end
  return frame, scan
end

return reader
