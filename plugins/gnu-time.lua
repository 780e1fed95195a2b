-- The reports of GNU time: the default format, -v and -p, among any other output. A report may
-- start in the middle of a line, since the program need not have ended its last.
local moonstat = require "moonstat"

local col = moonstat.col

-- stylua: ignore
local COLUMNS = {
  "command", "elapsed", "user", "system", "cpu", "max_rss", "major_faults", "minor_faults",
  "voluntary_switches", "involuntary_switches", "swaps", "inputs", "outputs", "exit_status",
  "signal", "run", "error",
}
local UNITS = { elapsed = "s", user = "s", system = "s", cpu = "%", max_rss = "KiB" }
-- Faults vary with the page cache, and Linux leaves `swaps` at zero.
-- stylua: ignore
local METRICS = {
  { "time", samples = "elapsed" }, { "user" }, { "system" }, { "cpu" }, { "max_rss" },
  { "major_faults", better = "none" }, { "minor_faults", better = "none" },
  { "voluntary_switches" }, { "involuntary_switches" }, { "inputs" }, { "outputs" },
}

-- A time has two decimals, so one that is truncated fits no rule.
local TIME, COUNT = "(%d+[.,]%d%d+)%s*$", "(%S+)%s*$"
-- stylua: ignore
local VERBOSE = {
  { "user", "User time %(seconds%): " .. TIME },
  { "system", "System time %(seconds%): " .. TIME },
  { "cpu", "Percent of CPU this job got: (%d*)%??%%" },
  { "elapsed", "Elapsed %(wall clock%) time .*: (%d+:%d%d[.,:]%d%d)%s*$" },
  { "elapsed", "Elapsed %(wall clock%) time .*: (%d.*s)%s*$" }, -- BusyBox's 1m 2.50s
  { "max_rss", "Maximum resident set size %(kbytes%): " .. COUNT },
  { "major_faults", "Major %(requiring I/O%) page faults: " .. COUNT },
  { "minor_faults", "Minor %(reclaiming a frame%) page faults: " .. COUNT },
  { "voluntary_switches", "Voluntary context switches: " .. COUNT },
  { "involuntary_switches", "Involuntary context switches: " .. COUNT },
  { "swaps", "Swaps: " .. COUNT },
  { "inputs", "File system inputs: " .. COUNT },
  { "outputs", "File system outputs: " .. COUNT },
}
---The first line of each form.
-- stylua: ignore
local OPENINGS = {
  { "verbose", 'Command being timed: "(.*)', { "command" } },
  { "default", "(%d+[.,]%d+)user (%S+)system (%S+)elapsed (%d*)%??%%CPU .- (%d+)maxresident%)k",
    { "user", "system", "elapsed", "cpu", "max_rss" } },
  { "portable", "real +(%d+[.,]%d+)%s*$", { "elapsed" } },
}
local STRAY = "this line is not part of a complete report"
-- stylua: ignore
local RULES = {
  { pattern = "^%s*Exit status: (%d+)", within = "figures", fields = { "status" }, extends = true, enter = false },
  { pattern = "^%s*(%d+)inputs%+(%d+)outputs %((%d+)major%+(%d+)minor%)pagefaults (%d+)swaps", within = "default",
    fields = { "inputs", "outputs", "major_faults", "minor_faults", "swaps" }, extends = true, enter = false },
  { pattern = "^user +(%S+)%s*$", within = "portable", fields = { "user" }, extends = true },
  { pattern = "^sys +" .. TIME, within = "portable", fields = { "system" }, extends = true, enter = false },
  { pattern = "Command exited with non%-zero status (%d+)%s*$", fields = { "exit_status" }, count = "run", enter = "failed" },
  { pattern = "Command %l+ed by signal (%d+)%s*$", fields = { "signal" }, count = "run", enter = "failed" },
  { pattern = "^%s*Elapsed %(wall clock%)", within = false, warn = STRAY },
  { pattern = "^%s*User time %(sec", within = false, warn = STRAY },
  { pattern = "%duser %d", warn = STRAY },
  { pattern = "%dinputs%+%d", warn = STRAY },
  { pattern = "^", within = { "default", "portable" }, enter = false },
}
-- stylua: ignore start
for _, opening in ipairs(OPENINGS) do
  local form, pattern, fields = table.unpack(opening)
  table.insert(RULES, 7, { pattern = pattern, fields = fields, set = { form = form }, enter = form, count = "run" })
  table.insert(RULES, 7, { pattern = pattern, fields = fields, set = { form = form }, enter = form, within = "failed", extends = true })
end
for _, line in ipairs(VERBOSE) do
  table.insert(RULES, 1, { pattern = "^%s*" .. line[2], within = { "verbose", "figures" }, fields = { line[1] }, extends = true, enter = "figures" })
end
-- stylua: ignore end

local TRUNCATED = "form == 'verbose' and not status"
local GLUED = "user > (elapsed + 1) * (cpu + 1) / 100 and form == 'default'"
-- stylua: ignore
local FAULTS = {
  { TRUNCATED .. " or form == 'portable' and user and not system", "this report is truncated" },
  { "form == 'portable' and not user", STRAY },
  { "status and not elapsed", "this report has no elapsed time" },
  { "form == 'default' and not (elapsed and system)", "a time is not a number" },
  { "form == 'default' and not inputs", "this report lacks its second line" },
  { GLUED, "the user time has run together with the program's output" },
}

---@param source moonstat.Source
---@return moonstat.Frame # with each cell as the report has it
local function read_reports(source)
  local rules, rest, fields = { table.unpack(RULES) }, {}, { { "command", type = "text" } }
  for index, line in ipairs(VERBOSE) do
    fields[index + 1] = { line[1], type = UNITS[line[1]] == "s" and "text" or "integer" }
  end
  local function continue_command(captures, number) rest[#rest + 1] = { number, captures[1] } end
  rules[#rules + 1] = { pattern = "^(.*)", within = "verbose", call = continue_command }
  local reports =
    source:match { rules = rules, fields = fields, unmatched = "ignore", line = "line" }
  local starts, row, tails = reports:column "line", 1, {}
  for _, line in ipairs(rest) do
    while row < #reports and starts[row + 1] < line[1] do
      row = row + 1
    end
    tails[starts[row]] = (tails[starts[row]] or "") .. "\n" .. line[2]
  end
  local tail = col("line"):map(function(start) return tails[start] or "" end)
  return reports:derive { command = (col "command" .. tail):gsub('"%s*$', "") }
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local function seconds(text) return (moonstat.units.parse((text:gsub(",", ".")))) end
  local reports = read_reports(source):derive {
    elapsed = col("elapsed"):map(seconds),
    user = col("user"):map(seconds),
    system = col("system"):map(seconds),
    exit_status = "exit_status or status",
  }
  for _, fault in ipairs(FAULTS) do
    for report in reports:where(fault[1]):rows() do
      source:warn(report.line, fault[2])
    end
  end
  local cells = {
    user = ("not (%s) and user or nil"):format(GLUED),
    error = "signal and 'killed by signal ' .. signal or exit_status > 0 and 'exit status ' .. exit_status or nil",
  }
  for index = 6, #VERBOSE do -- the last count of a truncated report may have lost digits
    local name, following = VERBOSE[index][1], (VERBOSE[index + 1] or { "status" })[1]
    cells[name] = ("(%s or not (%s)) and %s or nil"):format(following, TRUNCATED, name)
  end
  reports = reports:where("not (form == 'portable') or user or signal or exit_status"):derive(cells)
  if #reports == 0 then source:fail(nil, "found no report of GNU time") end
  return { runs = reports:select(COLUMNS):with_meta { units = UNITS } }
end

return {
  name = "gnu-time",
  description = "Reports of GNU time: the default format, -v and -p",
  priority = 40, -- where time ran another harness, that one's results are what is wanted
  keywords = { "Command being timed", "maxresident)k", "\nsys " },
  detect = function(head)
    return head:find 'Command being timed: "' and head:find "\n%s*User time %(seconds%): "
      or head:find "elapsed [%d?]+%%CPU %([^\n]*maxresident%)k *\n"
      or head:find "real +[%d.,]+ *\nuser +[%d.,]+ *\nsys +[%d.,]+"
  end,
  read = read,
  measurements = {
    map = function(runs, source)
      return (source:measurements(runs, { benchmark = "command", metrics = METRICS }))
    end,
  },
}
