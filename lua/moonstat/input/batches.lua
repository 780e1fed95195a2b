-- Taking the inputs of a read through the pipeline, alone or together, with their rows in order.
local alike = require "moonstat.input.alike"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local passes = require "moonstat.input.passes"
local pipeline = require "moonstat.input.pipeline"
local sources = require "moonstat.input.readers"
local text = require "moonstat.util.text"

local batches = {}

local MAX_WAITING_FILES, MAX_WAITING_BYTES, MAX_TRIES = 1024, 4 << 20, 4
local READ_AHEAD = 256

---The rows of a batch.
---@class moonstat.Part
---@field frame moonstat.Frame
---@field inputs moonstat.Input[]
---@field positions moonstat.Column? of each row's input, if other parts may come in between
---@field notes moonstat.Warning[]? those that hold for each of its files

---@param input moonstat.Input
---@param log moonstat.Log|{ warnings: moonstat.Warning[], notes: moonstat.Warning[] }
local function keep_log(input, log)
  if log.warnings[1] then input.warnings = list.union(input.warnings, log.warnings) end
  if log.notes[1] then input.notes = list.union(input.notes, log.notes) end
end

---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param parsed moonstat.Tables
---@return moonstat.Part
local function part_of(query, batch, parsed)
  local frame = pipeline.convert(query, batch, parsed)
  for _, input in ipairs(batch.many and batch.inputs or {}) do
    local source = batch.many:opened(input)
    if source then keep_log(input, source.log) end
  end
  keep_log(batch.inputs[#batch.inputs], batch.source.log)
  return { frame = frame, inputs = batch.inputs }
end

---Gives files to `read_many`, or a lone one to `read`.
---@param query moonstat.Query
---@param inputs moonstat.Input[]
---@param source moonstat.Source? the one input, if it is open already
---@return moonstat.Part
local function read_together(query, inputs, source)
  local function open(input) return source or pipeline.open(query, input) end
  local batch = { plugin = inputs[1].plugin, inputs = inputs }
  if #inputs == 1 and batch.plugin.read then
    batch.source = open(inputs[1])
  else
    batch.many = sources.many(inputs, query.settings, open, not query.options.filter)
    batch.source, batch.has_paths = batch.many.collective, true
  end
  return part_of(query, batch, pipeline.parse(query, batch))
end

---@param log moonstat.Log
---@return boolean # whether it has no warning, and nothing about a line
local function is_clean(log)
  return not log.warnings[1] and not list.filter(log.notes, function(note) return note.line end)[1]
end

---The files that are like the model, unless there is something to say of a particular one.
---@param query moonstat.Query
---@param model moonstat.WaitingBatch
---@param others moonstat.WaitingBatch[]
---@return moonstat.Part?
local function read_alike(query, model, others)
  local batch, parsed = alike.join(model, others, query:request(model.plugin))
  local frame = batch and pipeline.convert(query, batch, parsed)
  if not (batch and frame and is_clean(batch.source.log)) then return nil end
  if not model.call.method and batch.source.log.notes[1] then return nil end -- of which file?
  -- Rows that a mapping has left without their file get the model's.
  if model.plugin.measurements and #frame > 0 and frame:column("file")[1] == model.source.path then
    return nil
  end
  local positions = pipeline.by_input(batch, frame, function(input) return input.position end)
  return {
    frame = frame,
    inputs = batch.inputs,
    positions = positions,
    notes = batch.source.log.notes,
  }
end

---Reads the first file alone, then those like it at once, and so on with what is left.
---@param query moonstat.Query
---@param waiting moonstat.WaitingBatch[]
---@param parts moonstat.Part[] to add to
local function read_waiting(query, waiting, parts)
  local done = {}
  for index, model in ipairs(waiting) do
    local shared_notes = done[model.inputs[1]]
    if shared_notes then
      for _, note in ipairs(shared_notes) do
        model.source:note(note.message)
      end
      keep_log(model.inputs[1], model.source.log)
    else
      parts[#parts + 1] =
        part_of(query, model, alike.parse(model, model.source, query:request(model.plugin)))
      local others = {}
      local is_model = model.tries < MAX_TRIES and is_clean(model.source.log)
      for later = index + 1, is_model and #waiting or 0 do
        local other = waiting[later]
        if not done[other.inputs[1]] and other.tries < MAX_TRIES and alike.fits(model, other) then
          others[#others + 1], other.tries = other, other.tries + 1
        end
      end
      local ok, part = pcall(function() return others[1] and read_alike(query, model, others) end)
      if not ok and not errors.is_input_error(part) then errors.rethrow(part) end
      if ok and part then
        parts[#parts + 1] = part
        for _, input in ipairs(part.inputs) do
          done[input] = part.notes
        end
      end
    end
  end
end

---The texts of the small files among the next inputs, read on all cores.
---@param query moonstat.Query
---@param inputs moonstat.Input[]
---@param first integer
---@return table<string, string> # by path
local function read_ahead(query, inputs, first)
  local options, wanted = query.options, {}
  if #inputs == 1 or options.filter or options.from and formats.named(options.from).read_many then
    return {}
  end
  for index = first, math.min(first + READ_AHEAD - 1, #inputs) do
    wanted[#wanted + 1] = inputs[index].regular and inputs[index].path or nil
  end
  return core.small_texts(wanted)
end

---Opens a file and finds its plugin.
---@param query moonstat.Query
---@param input moonstat.Input
---@param bytes string?
---@return moonstat.Source? # unless there is nothing to read, or `read_many` needs none
local function identify(query, input, bytes)
  local options, source = query.options, nil
  input.plugin = input.plugin or options.from and formats.named(options.from)
  if not (input.plugin and input.plugin.read_many and input.regular and not options.filter) then
    source = pipeline.open(query, input, bytes)
    input.is_blank = sources.is_blank(source)
    if input.is_blank then
      input.plugin = nil
    elseif not input.plugin then
      source = pipeline.detect(input, source)
    end
    if not input.plugin then
      return keep_log(
        input,
        { warnings = source.log.warnings, notes = input.is_blank and source.log.notes or {} }
      )
    end
  end
  if options.file_params and not input.parameters then
    local message = ("the end of the path does not match '%s'"):format(options.file_params)
    local hint = "every file must match; use a quoted glob to select those that do"
    errors.input(input.name, nil, message, hint)
  end
  return source
end

---@param query moonstat.Query
---@param inputs moonstat.Input[]
---@return moonstat.Part[]
function batches.read(query, inputs)
  local progress <close> = diagnostics.progress()
  query.settings.progress = progress.update
  local before = core.mark_nan(query.settings.has_samples)
  local _ <close> = setmetatable({}, { __close = function() core.mark_nan(before) end })
  local parts, for_many, waiting, bytes, names = {}, {}, {}, 0, {}
  local function flush()
    if for_many[1] then parts[#parts + 1] = read_together(query, for_many) end
    read_waiting(query, waiting, parts)
    for_many, waiting, bytes, names = {}, {}, 0, {}
  end
  local texts, doubtful, has_results = {}, {}, {}
  for index, input in ipairs(inputs) do
    if index % READ_AHEAD == 1 then texts = read_ahead(query, inputs, index) end
    local source, plugin = identify(query, input, texts[input.path]), input.plugin
    if input.in_folder and formats.is_last_resort(plugin) then
      doubtful[#doubtful + 1], plugin = input, nil
    end
    has_results[input.argument] = has_results[input.argument] or plugin
    local can_batch = plugin and input.regular and not query.options.filter
    local interrupts = plugin and for_many[1] and (for_many[1].plugin ~= plugin or not can_batch)
    -- A batch tells its files apart by name.
    if interrupts or names[input.name] then flush() end
    names[input.name] = true
    local key = plugin and source and source.is_small and query:join_key(plugin, source)
    if plugin and can_batch and plugin.read_many then
      for_many[#for_many + 1] = input
    elseif plugin and source and key then
      local batch = { plugin = plugin, inputs = { input }, source = source, tries = 0, key = key }
      batch.call = pipeline.parse(query, batch, true)
      if alike.is_call(batch.call) then
        waiting[#waiting + 1], bytes = batch, bytes + #source.head
        if #waiting == MAX_WAITING_FILES or bytes > MAX_WAITING_BYTES then flush() end
      else
        parts[#parts + 1] = part_of(query, batch, batch.call)
      end
    elseif plugin then
      parts[#parts + 1] = read_together(query, { input }, source)
    end
    if progress.update and #inputs > 1 then
      progress.update(text.count(#inputs, "file"), index, #inputs)
    end
  end
  flush()
  -- Beside results of another format, a README or a log is no result, whatever figures it has.
  for _, input in ipairs(doubtful) do
    local source = pipeline.open(query, input)
    if has_results[input.argument] then
      passes.find_crashes(source)
      input.plugin = nil
      keep_log(input, { warnings = source.log.warnings, notes = {} })
    else
      parts[#parts + 1] = read_together(query, { input }, source)
    end
  end
  return parts
end

---Where a column is text in one file and numbers in another, reads that one again as text, so that
---`1.10` does not become `1.1`, nor `none` missing.
---@param query moonstat.Query
---@param parts moonstat.Part[]
---@return moonstat.Part[]
local function reconcile_types(query, parts)
  local textual, standard = {}, list.set(frames.MEASUREMENT_COLUMNS)
  for _, part in ipairs(parts) do
    for _, name in ipairs(part.frame:names()) do
      textual[name] = textual[name] or part.frame:column(name).type == "text"
    end
  end
  local settings, reconciled = query.settings, {}
  for _, part in ipairs(parts) do
    local conflicting = list.filter(part.frame:names(), function(name)
      local kind = part.frame:column(name).type
      return textual[name] and kind ~= "text" and not (kind == "empty" and standard[name])
    end)
    if conflicting[1] and part.inputs[1].regular then
      query.settings =
        list.merge(settings, { text = list.merge(settings.text, list.set(conflicting)) })
      -- Copies take the warnings of this second pass.
      list.extend(reconciled, batches.read(query, list.map(part.inputs, list.merge)))
    else
      reconciled[#reconciled + 1] = part
    end
  end
  query.settings = settings
  return reconciled
end

---The rows of all the parts, in the order of the inputs.
---@param query moonstat.Query
---@param parts moonstat.Part[]
---@return moonstat.Frame
function batches.stack(query, parts)
  parts = reconcile_types(query, parts)
  table.sort(
    parts,
    function(left, right) return left.inputs[1].position < right.inputs[1].position end
  )
  local frame = frames.concat(list.map(parts, function(part) return part.frame end))
  if not list.filter(parts, function(part) return part.positions end)[1] then return frame end
  local positions = list.map(
    parts,
    function(part)
      return part.positions
        or core.row_numbers(core.runs({ part.inputs[1].position, #part.frame }, 0))
    end
  )
  return frames.take(frame, core.sort({ core.concat(positions) }, #frame, {}))
end

return batches
