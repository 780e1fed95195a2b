-- One task of a job array: it makes one round on its node, and leaves the result in a file.
local canonical = require "moonstat.experiment.canonical"
local cjson = require "cjson"
local core = require "moonstat.core"
local declare = require "moonstat.experiment"
local destination = require "moonstat.util.destination"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local formats = require "moonstat.input.formats"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local measure = require "moonstat.experiment.measure"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"

local SIGNAL_DELAY = 0.25 -- seconds

---@param experiment moonstat.Experiment
---@param wanted table the point as it was submitted
---@return moonstat.Point?
local function find_point(experiment, wanted)
  for _, point in ipairs(points.of(experiment)) do
    local same = point.config.name == wanted.config and point.parameters == wanted.parameters
    if same and core.digest(point.definition) == wanted.definition then
      point.files, point.method = wanted.files, wanted.method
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
  local task, runs, outcomes = plan.tasks[math.tointeger(index) + 1], {}, {}
  local experiment = declare.load(plan.experiment, plan.variables)
  for number, run in ipairs(task.runs or { task }) do
    local point = find_point(experiment, plan.points[("%d"):format(run.point)])
      or errors.input(plan.experiment, nil, "the definition is no longer the one submitted")
    runs[number] = { point = point, repetition = math.tointeger(run.repetition), number = number }
  end
  local scratch = folder .. "/" .. index
  local function tick() end

  local _ <close> = core.watch_signals()
  for number, run in ipairs(runs) do
    outcomes[number] = { warm_up_failure = measure.warm_up(run.point, scratch, tick) }
  end
  local function keep(run, attempts) outcomes[run.number].attempts = attempts end
  measure.round(runs, scratch, tick, keep)
  folders.remove(scratch)
  -- Slurm signals the program too, and that may arrive first. However the program then exits, a
  -- run that was cut short has neither failed nor succeeded.
  core.sleep(SIGNAL_DELAY)
  if core.stop_signal() then errors.input(nil, nil, "cancelled, or past Slurm's time limit") end
  destination.write(
    ("%s/%s.json"):format(folder, index),
    canonical {
      task = ("%s_%s"):format(os.getenv "SLURM_ARRAY_JOB_ID", index),
      machine = list.merge(machine.info(), plan.source),
      runs = outcomes,
    }
  )
end
