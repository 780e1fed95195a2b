-- One task of a job array: it makes one run on its node, and leaves the result in a file.
local canonical = require "moonstat.experiment.canonical"
local cjson = require "cjson"
local core = require "moonstat.core"
local declare = require "moonstat.experiment"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local formats = require "moonstat.input.formats"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local measure = require "moonstat.experiment.measure"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"

local SIGNAL_DELAY = 0.25 -- seconds

---@param path string the experiment's file
---@param wanted table the point as it was submitted
---@return moonstat.Point?
local function find_point(path, wanted)
  for _, point in ipairs(points.of(declare.load(path))) do
    local same = point.config.name == wanted.config and point.parameters == wanted.parameters
    if same and core.digest(point.definition) == wanted.definition then
      point.files = wanted.files
      return point
    end
  end
end

---@param folder string the array's
---@param index string
return function(folder, index)
  local plan = cjson.decode(process.excerpt(folder .. "/plan.json", math.maxinteger))
  for _, path in ipairs(plan.plugins) do
    formats.register(path)
  end
  local task = plan.tasks[math.tointeger(index) + 1]
  local point = find_point(plan.experiment, plan.points[("%d"):format(task.point)])
  if not point then
    return errors.input(plan.experiment, nil, "the definition is no longer the one submitted")
  end
  local scratch, attempts = folder .. "/" .. index, {}
  local function tick() end

  local _ <close> = core.watch_signals()
  local warm_up_failure = measure.warm_up(point, scratch, tick)
  local repetition = math.tointeger(task.repetition) --[[@as integer]]
  measure.run(
    point,
    repetition,
    scratch,
    tick,
    function(attempt) table.insert(attempts, attempt) end
  )
  folders.remove(scratch)
  -- Slurm signals the program too, and that may arrive first. However the program then exits, a
  -- run that was cut short has neither failed nor succeeded.
  core.sleep(SIGNAL_DELAY)
  if core.stop_signal() then errors.input(nil, nil, "cancelled, or past Slurm's time limit") end
  folders.write(
    ("%s/%s.json"):format(folder, index),
    canonical {
      task = ("%s_%s"):format(os.getenv "SLURM_ARRAY_JOB_ID", index),
      machine = list.merge(machine.info(), plan.source),
      attempts = attempts,
      warm_up_failure = warm_up_failure,
    }
  )
end
