-- `moonstat.bisect`: from a good commit and a bad one to the commit that made the difference.
local Builds = require "moonstat.experiment.builds"
local Prober = require "moonstat.experiment.bisect.prober"
local bench = require "moonstat.experiment.bench"
local canonical = require "moonstat.experiment.canonical"
local core = require "moonstat.core"
local declare = require "moonstat.experiment"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local git = require "moonstat.util.git"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local profiling = require "moonstat.experiment.profiling"
local report = require "moonstat.experiment.bisect.report"
local revisions = require "moonstat.experiment.revisions"
local search = require "moonstat.experiment.bisect.search"
local text = require "moonstat.util.text"
local with_profile = require "moonstat.experiment.profile_view"

---It also takes `build`, `metrics`, `where`, `stat`, `duet`, `instructions`, `only`, `variables`,
---`lower`, `higher` and `seed` as `moonstat.run` does; and for a command, `warmup`, `prepare`,
---`timeout`, `step_timeout`, `ignore_failure`, `data` and `from` as `moonstat.bench` does.
---@class moonstat.BisectOptions
---@field max_runs integer? To reproduce it, 100 by default; the search may take six times that.
---@field profile boolean? Profiles the commit that is found, and its parent.
---@field store string? Keeps the runs. By default they are kept only until it has finished.
---@field [string] any

---@class moonstat.BisectResult
---@field outcome "found"|"range"|"not reproduced"|nil
---@field commits moonstat.Frame? A row for each commit that may be the first bad one.
---@field signal integer? The signal that stopped it; there is then no outcome.

-- stylua: ignore
local RUN_OPTIONS = {
  build = "string|table|function", metrics = "table", where = "string", stat = "string",
  duet = "boolean", instructions = "boolean", only = "table", variables = "table", lower = "table",
  higher = "table", seed = "integer", max_runs = "integer", store = "string",
}
-- stylua: ignore
local COMMAND_OPTIONS = {
  warmup = "integer", prepare = "string", timeout = "number|string", step_timeout = "number|string",
  ignore_failure = "boolean", from = "string", data = "string|table",
}
local FIRST_ROUNDS, SEARCH_FACTOR = 10, 6

---@param subject string
---@param options moonstat.BisectOptions
---@return moonstat.Experiment
---@return string? path
local function experiment_of(subject, options)
  if not subject:find "^%S+%.lua$" then
    return (
      bench.experiment(subject, options --[[@as table]])
    )
  end
  for _, key in ipairs(list.sorted_keys(COMMAND_OPTIONS)) do
    if options[key] then errors.misuse(("'%s' is for a command, not an experiment"):format(key)) end
  end
  return declare.load(subject, options.variables), subject
end

---The series that changed most: of those that got worse, if any did.
---@param comparison moonstat.Frame
---@return table? row
local function largest_change(comparison)
  local sized = comparison:derive { ["(size)"] = "ratio and abs(log(ratio)) or math.huge" }
  sized = sized:sort "-(size)"
  return sized:where("verdict == 'worse'")[1]
    or sized:where("verdict == 'better' or verdict == 'changed'")[1]
end

---Adds rounds of the two ends until a series has changed, or none can.
---@param prober moonstat.Prober
---@param max_runs integer
---@return moonstat.Frame? comparison
---@return any row of the series to follow; with no comparison, why an end cannot be measured
local function reproduce(prober, max_runs)
  local rounds = math.min(FIRST_ROUNDS, max_runs)
  while true do
    local measurements, reason = prober:measure(0, #prober.commits - 1, rounds)
    if not measurements then return nil, reason end
    local comparison = prober:compare(measurements, 0)
    local row = largest_change(comparison)
    if row or rounds == max_runs or #comparison:where "verdict == 'inconclusive' and p" == 0 then
      return comparison, row
    end
    rounds = math.min(max_runs, rounds + rounds // 3)
  end
end

---@param prober moonstat.Prober
---@param max_runs integer
---@param profiles boolean?
---@return moonstat.BisectResult|string # or why it cannot start
local function bisect(prober, max_runs, profiles)
  local commits = prober.commits
  local count = #commits - 1
  diagnostics.print(("measuring both ends of %s"):format(text.count(count, "commit")))
  local ends, row = reproduce(prober, max_runs)
  if not ends then return row end
  if not row then return { outcome = "not reproduced", commits = report.not_reproduced(ends) } end
  prober:follow(ends, row)
  local message = "reproduced: %s is %s; bisecting that"
  diagnostics.print(
    text.printable(message:format(prober.name, percentage.signed(report.change(row))))
  )
  local function probe(earlier, later, rounds) return prober:changes(earlier, later, rounds) end
  local reproduced = assert(probe(0, count, row.base_n))
  local found = search(count, reproduced, probe, SEARCH_FACTOR * max_runs)
  -- The rounds that confirmed it may be too few to show its size as well as that of the whole.
  local rounds = found.changes and math.max(#found.changes, row.base_n)
  prober.options.profile = profiles
  local across = rounds and prober:measure(found.earlier, found.later, rounds)
  local own = across and prober:compare(across, found.earlier)
  return {
    outcome = own and found.later - found.earlier == 1 and "found" or "range",
    commits = with_profile(report.commits(prober, found, row, own and own[1]), prober.diff),
  }
end

---@param good string
---@param bad string
---@param subject string
---@param options moonstat.BisectOptions?
---@return moonstat.BisectResult
return function(good, bad, subject, options)
  errors.expect(good, "string", "the good revision")
  errors.expect(bad, "string", "the bad revision")
  errors.expect(subject, "string", "the command")
  options =
    errors.check_options(options, list.merge(RUN_OPTIONS, COMMAND_OPTIONS, { profile = "boolean" }))
  if options.profile then profiling.choose() end
  local max_runs = options.max_runs or 100
  if max_runs < FIRST_ROUNDS then errors.misuse "a change needs at least 10 rounds to reproduce" end
  local repository = git.repository()
  local commits = revisions.between(repository, good, bad)
  if #commits < 2 then errors.misuse "the good and the bad revision are the same commit" end
  local experiment, path = experiment_of(subject, options)
  experiment.fail_above = nil
  local run_options = {}
  for key in pairs(RUN_OPTIONS) do
    run_options[key] = options[key]
  end
  -- The same request finds the same store, and so resumes.
  local request =
    { repository.root, repository.prefix, commits[1].hash, commits[#commits].hash, subject }
  run_options.store = options.store
    or ("%s/bisections/%s.db"):format(Builds.cache(), core.digest(canonical(request)))
  if not options.store then folders.make_parents(run_options.store) end

  local prober = Prober.new(repository, commits, experiment, run_options, path)
  local done, result = xpcall(bisect, errors.message_handler, prober, max_runs, options.profile)
  if prober.signal then
    diagnostics.print "stopped; the same command goes on from here"
    return { signal = prober.signal }
  end
  if not options.store and done then os.remove(run_options.store) end
  if not done or type(result) == "string" then errors.rethrow(result) end
  return result --[[@as moonstat.BisectResult]]
end
