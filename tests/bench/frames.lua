-- What a user's own script does with a trace.
local moonstat = require "moonstat"

local DURATION = "Duration (ns)"

local options = moonstat.options { { "--task NAME", "What to do" } }

local function read(...) return moonstat.read(options.files, { columns = { ... } }) end

local TASKS = {}

function TASKS.read() return moonstat.read(options.files):tail(1) end

function TASKS.sort() return read("Name", DURATION, "RangeId"):sort("Name", "-" .. DURATION):tail(1) end

function TASKS.join()
  local ranges = read("Name", "RangeId", "ParentId")
  return ranges
    :join(ranges:rename { ParentId = "Grandparent", RangeId = "ParentId" }, "ParentId")
    :tail(1)
end

function TASKS.pivot()
  return read("RangeId", "Lvl", DURATION)
    :pivot({ rows = "RangeId", columns = "Lvl", value = DURATION })
    :tail(1)
end

function TASKS.expression()
  return read("Name", "Lvl", DURATION)
    :where("Lvl > 1")
    :derive({ ms = moonstat.col(DURATION) / 1e6 })
    :group_by("Name")
    :summarize("ms", { "n", "mean", "p99" })
end

function TASKS.filter()
  local function filter(line) return not line:find("warmup", 1, true) and line or nil end
  return moonstat.read(options.files, { columns = { "Name" }, filter = filter }):tail(1)
end

moonstat.output(TASKS[options.task](), options)
