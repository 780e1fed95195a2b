-- Giving each range the time that its work took on the GPU.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reports = require "moonstat.analysis.nvtx.reports"
local text = require "moonstat.util.text"

local projection = {}

local col = expression.column

local KEYS = { "file", "pid", "tid", "id" }
local IS_PUSH_POP = col("style"):is_missing() | col("style"):eq "PushPop"

---@param input moonstat.Input
---@param options moonstat.ReadOptions
---@return moonstat.Frame # the rows that have a range id
local function read_rows(input, options)
  local rows = reports.read(input, reports.PROJECTION, options)
  return rows:where("id ~= nil"):derive { projection = "file" }
end

---The projection that an export or a log holds beside its trace.
---@param input moonstat.Input
---@param trace moonstat.Frame
---@param options moonstat.ReadOptions
---@return moonstat.Frame?
function projection.embedded(input, trace, options)
  if #trace == 0 or not list.set(trace.meta.tables)[reports.PROJECTION.table] then return nil end
  if not input.regular then
    local note = { file = input.name, message = "a pipe is read once, so GPU times are left out" }
    diagnostics.report({}, { note }, options)
    return nil
  end
  -- Much NVTX is recorded with no GPU work, which needs no note.
  local rows = read_rows(input, list.merge(options, { quiet = true }))
  diagnostics.report(rows.warnings, {}, options)
  return rows:where(IS_PUSH_POP)
end

---Projections from files of their own, each row labelled with the trace that has its process.
---Where several traces have it, as happens in containers, the files are paired in order.
---@param arguments string|string[]
---@param ranges moonstat.Frame
---@param options moonstat.ReadOptions
---@return moonstat.Frame[]
function projection.read(arguments, ranges, options)
  local inputs, traces =
    reports.find(arguments, reports.PROJECTION.file_names), reports.traces.of(ranges)
  local threads, parts = ranges:select("file", "pid", "tid"):distinct(), {}
  for index, input in ipairs(inputs) do
    local rows = read_rows(input, options):drop "file"
    local owners = threads
      :join(rows:select("pid", "tid"):distinct(), { "pid", "tid" })
      :group_by("pid", "tid")
      :annotate("file", { "n" })
    local shared = owners:where("n > 1")[1]
    if shared and #inputs ~= #traces then
      local message = ("process %s is in several traces"):format(shared.pid)
      errors.input(input.name, nil, message, "give a projection for each trace, in the same order")
    end
    owners = owners:where(function(row) return row.n == 1 or row.file == traces[index] end)
    parts[index] = rows:join(
      owners:derive({ is_paired = "n > 1" }):drop "n",
      { "pid", "tid" },
      { kind = "left" }
    )
  end
  return parts
end

---Describes the first of some rows in each file, and counts the others.
---@param rows moonstat.Frame
---@param template string where `%s` stands for the row
---@return moonstat.Warning[]
local function warnings_for(rows, template)
  local warnings = {}
  for part, keys in rows:group_by("projection"):frames() do
    local row = part[1]
    local name = text.names { row.gpu_name or "" }
    local first = ("the projection of %s (pid %s, tid %s, id %s)"):format(
      name,
      row.pid,
      row.tid,
      row.id
    )
    local others = #part > 1 and "; likewise " .. text.count(#part - 1, "more row") or ""
    warnings[#warnings + 1] = { file = keys.projection, message = template:format(first) .. others }
  end
  return warnings
end

-- Ids are row numbers, which any two recordings share, so may match by chance. Names show that,
-- unless nsys has truncated them; between runs of one program, only the starts do.
local function is_untruncated(name) return not name:find("…", 1, true) end
local HAS_OTHER_NAME = col("name"):ne(col "gpu_name")
  & col("name"):map(is_untruncated)
  & col("gpu_name"):map(is_untruncated)
local HAS_OTHER_START = col "is_paired"
  & expression.node("abs", col "start_ns" - col "original_start_ns"):gt(1e6)

---Adds `gpu_ns`, which is missing for a range that has no projection.
---@param ranges moonstat.Frame
---@param parts moonstat.Frame[]
---@param options moonstat.ReadOptions
---@return moonstat.Frame
function projection.attach(ranges, parts, options)
  local all = frames.padded(frames.concat(parts), { "is_paired" })
  if #all == 0 then return frames.padded(ranges, { "gpu_ns" }) end
  local known = ranges:select(KEYS, "name", "start_ns"):distinct(KEYS)
  local rows = all:where(IS_PUSH_POP):join(known, KEYS, { kind = "left" })
  local matched = rows:where("name ~= nil"):group_by(KEYS):number "occurrence"

  local warnings = list.union(
    warnings_for(rows:where "name == nil", "skipped: %s matches no range"),
    warnings_for(matched:where "occurrence > 1", "skipped: %s is a duplicate"),
    warnings_for(
      matched:where(HAS_OTHER_NAME | HAS_OTHER_START),
      "%s seems to be from another recording"
    )
  )
  local notes =
    warnings_for(all:where(~IS_PUSH_POP), "%s is left out, as it is not a push/pop range")
  diagnostics.report(warnings, notes, options)

  local times = matched:where("occurrence == 1"):select(KEYS, "gpu_ns")
  local joined = ranges:join(times, KEYS, { kind = "left" })
  joined.warnings = list.union(joined.warnings, warnings)
  return joined
end

return projection
