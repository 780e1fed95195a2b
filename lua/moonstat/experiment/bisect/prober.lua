-- Measuring two commits of a range together. The store keeps every round, so asking again, as a
-- resumed bisection does, makes no runs.
local capture = require "moonstat.experiment.capture"
local col = require("moonstat.frame.expression").column
local compare = require "moonstat.analysis.compare"
local designs = require "moonstat.analysis.design"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local placeholders = require "moonstat.experiment.placeholders"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"
local reducers = require "moonstat.frame.reducers"
local results = require "moonstat.experiment.results"
local run = require "moonstat.experiment.run"
local text = require "moonstat.util.text"

---Commits are numbered from 0, the good one.
---@class moonstat.Prober
---@field repository moonstat.Repository
---@field commits moonstat.Revision[]
---@field experiment moonstat.Experiment
---@field options moonstat.RunOptions
---@field path string?
---@field series moonstat.Frame? one row: the series that is followed
---@field name string its name
---@field formula string a round's change, which is positive if it is like that of the two ends
---@field signal integer?
---@field diff moonstat.ProfileDiff? of the last pair, if its options asked for one
---@field announced table<integer, true>
local Prober = {}
Prober.__index = Prober

---@param repository moonstat.Repository
---@param commits moonstat.Revision[]
---@param experiment moonstat.Experiment
---@param options moonstat.RunOptions
---@param path string?
---@return moonstat.Prober
function Prober.new(repository, commits, experiment, options, path)
  local self = { repository = repository, commits = commits, experiment = experiment, path = path }
  self.options, self.announced = options, { [#commits - 1] = true }
  return setmetatable(self, Prober) --[[@as moonstat.Prober]]
end

---@param number integer
---@return string
function Prober:describe(number)
  local commit = self.commits[number + 1]
  return text.printable(("%s (%s)"):format(commit.name, text.truncate(commit.subject, 60)))
end

---@param earlier integer
---@param later integer
---@param rounds integer
---@return moonstat.Frame? measurements of at least that many rounds
---@return string? # why there are none
function Prober:measure(earlier, later, rounds)
  local hashes = { self.commits[earlier + 1].hash, self.commits[later + 1].hash }
  local is_printed = not (self.path or self.options.duet or self.options.instructions)
  local result = run.experiment(
    self.experiment,
    list.merge(self.options, { revisions = hashes, runs = rounds }),
    {
      path = self.path,
      quiet = true,
      is_probe = true,
      choose_primary = is_printed and capture.choose_primary or nil,
    }
  ) --[[@as table]]
  self.signal, self.diff = result.signal, result.diff
  if self.signal then errors.rethrow "stopped" end
  if result.unbuilt then
    local unbuilt = result.unbuilt[1]
    local log = self.series and "" or table.concat(process.indented_lines(unbuilt.log))
    local which = self:describe(unbuilt.revision.hash == hashes[1] and earlier or later)
    return nil, ("%s does not build: %s%s"):format(which, unbuilt.reason, log)
  end
  local all = result.measurements
  local failure = all:where(col("error"):is_present())[1]
  local failed_at = failure and failure[designs.column(all, "revision")]
  all = results.judged(self, all)
  local valued = (self.series and all:join(self.series, self.series:names()) or all):where(
    col "value"
  )
  if result.failed == 0 and #valued:distinct(designs.column(all, "revision")) == 2 then
    return valued
  end
  local which = self:describe(failed_at == self.commits[earlier + 1].name and earlier or later)
  local reason = failure and "fails: " .. text.printable(failure.error) or "gives no such result"
  return nil, which .. " " .. reason
end

---@param measurements moonstat.Frame
---@param earlier integer
---@return moonstat.Frame
function Prober:compare(measurements, earlier)
  return compare(measurements, nil, {
    by = designs.column(measurements, "revision"),
    baseline = self.commits[earlier + 1].name,
    stat = self.options.stat,
    correct = "holm",
    quiet = true,
  }, { sequential = true, chosen_metrics = self.options.metrics ~= nil })
end

---Measures only one series from now on.
---@param comparison moonstat.Frame of the two ends
---@param row table
function Prober:follow(comparison, row)
  local keys = list.union({ "benchmark" }, comparison.meta.parameters, { "metric", "unit" })
  local label = naming.label(row, naming.varying_parameters(comparison))
  self.name = label == "default" and row.metric or row.metric .. " of " .. label
  self.series = comparison
    :where(function(other)
      return not list.filter(keys, function(key) return other[key] ~= row[key] end)[1]
    end)
    :select(keys)
  local sign = (
    row.ratio and row.base > 0 and row.ratio < 1 or row.base <= 0 and row.new < row.base
  )
      and "-"
    or ""
  self.formula = sign
    .. (row.shift and "log(max(new, 1e-300) / max(base, 1e-300))" or "(new - base + 0.0)")
  if not points.of(self.experiment)[2] then return end
  self.options.only = { row.config }
  for name in pairs(self.experiment.params or {}) do
    local value = row["param." .. name] == nil and row[name] or row["param." .. name]
    list.extend(
      self.options.only,
      value ~= nil and { name .. "=" .. placeholders.format(value, name) } or nil
    )
  end
end

---A `moonstat.Probe`.
---@param earlier integer
---@param later integer
---@param rounds integer
---@return number[]?
function Prober:changes(earlier, later, rounds)
  if not self.announced[later] then diagnostics.print("measuring " .. self:describe(later)) end
  self.announced[later] = true
  local all, reason = self:measure(earlier, later, rounds)
  -- A run that failed by chance is made again.
  if not all then
    all, reason = self:measure(earlier, later, rounds)
  end
  if not all then
    diagnostics.print("skipped: " .. reason)
    return nil
  end
  local revision = assert(designs.column(all, "revision"))
  local round = assert(designs.column(all, "round"))
  local stat = reducers.location(self.options.stat)
  -- A tool's aggregate stands in only where there are no samples.
  for _, wanted in ipairs {
    col("statistic"):is_missing(),
    col("statistic"):eq(stat),
    col("statistic"):eq "mean",
  } do
    if #all:where(wanted) > 0 then
      all = all:where(wanted)
      break
    end
  end
  local function side(number, name)
    local own = all:where(col(revision):eq(self.commits[number + 1].name))
    return own:group_by(round):summarize { { "value", stat, as = name } }
  end
  local both = side(earlier, "base"):join(side(later, "new"), round):sort(round):head(rounds)
  local changes = both:derive({ change = self.formula }):column("change"):values()
  return #both == rounds and changes or nil
end

return Prober
