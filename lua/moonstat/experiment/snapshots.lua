-- Hashing what a job's points depend on, before their runs and after them.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local files = require "moonstat.experiment.files"
local list = require "moonstat.util.list"
local measure = require "moonstat.experiment.measure"
local text = require "moonstat.util.text"

local snapshots = {}

---Hashes a point's files. Its own setup may make them, so that gets its chance first.
---@param context moonstat.RunContext
---@param point moonstat.Point
---@param source fun(point: moonstat.Point): table<string, string>
function snapshots.take(context, point, source)
  if context.is_temporary then
    point.files, point.source = {}, {}
    return
  end
  local builds = point.setup[1] and files.may_be_built(point) and not core.stop_signal()
  local failure = builds and measure.steps("setup", point, context.scratch)
  local hashed, absent = pcall(function() return files.snapshot(point, source(point)) end)
  if builds then measure.steps("teardown", point, context.scratch) end
  if not hashed then errors.rethrow(absent) end
  if absent and not failure and list.set(context.points)[point] then
    errors.input(absent, nil, ("no such input of config '%s'"):format(point.config.name))
  end
end

---Hashes the source again after the runs, unless it is the points' own steps that shape it.
---@param context moonstat.RunContext
function snapshots.check_source(context)
  local shaped = list.filter(
    context.all,
    function(point) return point.setup[1] or point.revision end
  )
  if shaped[1] or context.is_temporary then return end
  local source, changed = files.source_hasher(context.own), nil
  for _, point in ipairs(context.points) do
    local now = source(point)
    if next(now) or next(point.source) then
      changed = files.update_source(point, now) or changed
      context.store:update_files(point)
    end
  end
  if changed then
    local message = "'%s' changed while the runs were made, so they will not be reused"
    diagnostics.print(text.printable(message:format(changed)))
  end
end

return snapshots
