-- The `time` of bash, ksh, zsh, tcsh and BusyBox, among any other output. `time -p` is `gnu-time`.
local moonstat = require "moonstat"

local col = moonstat.col

local COLUMNS = { "command", "elapsed", "user", "system", "cpu", "label", "run" }
local UNITS = { elapsed = "s", user = "s", system = "s", cpu = "%" }
local METRICS = { { "time", samples = "elapsed" }, { "user" }, { "system" }, { "cpu" } }

local MINUTES, SECONDS, CLOCK = "%s+(%d[%dh ]*m ?[%d.,]+s)%s*$", "(%d+[.,]%d+)", "(%d[%d:.,]*)"
local ZSH = SECONDS .. "s user " .. SECONDS .. "s system (%d+)%% cpu " .. CLOCK .. " total"
local TCSH = SECONDS .. "u " .. SECONDS .. "s (%d+:[%d:.,]+) ([%d.]+)%%"
-- stylua: ignore
local RULES = {
  { pattern = "real" .. MINUTES, fields = { "elapsed" }, count = "run", enter = "report" },
  { pattern = "^%s*user" .. MINUTES, within = "report", fields = { "user" }, extends = true },
  { pattern = "^%s*sys" .. MINUTES, within = "report", fields = { "system" }, extends = true, enter = false },
  { pattern = "^%s*(.-)%s*" .. ZSH, fields = { "command", "user", "system", "cpu", "elapsed" }, count = "run" },
  { pattern = TCSH, fields = { "user", "system", "elapsed", "cpu" }, count = "run" },
  { pattern = "^%s*real%s+%d", warn = "this is not a time in the shell's format" },
  { pattern = "%ds user %d", warn = "this report is truncated" },
  { pattern = "[$#%%>] time%s+(%S.-)%s*$", context = { "typed" }, clear = { "label" } },
  { pattern = "^%s*(%S.-)%s*$", context = { "label" }, enter = false },
}
local FIELDS = {}
for index, name in ipairs { "command", "typed", "label", "elapsed", "user", "system" } do
  FIELDS[index] = { name, type = "text" }
end

---@param text string
---@return number?
local function seconds(text) return (moonstat.units.parse((text:gsub(",", "."):gsub(" ", "")))) end

---Only zsh names the command. Otherwise a prompt may, or a line echoed before each run.
---@param source moonstat.Source
---@param runs moonstat.Frame
---@return moonstat.Frame
local function named(source, runs)
  local unnamed, counts, distinct, repeated = runs:where "not command", {}, 0, 0
  for row in unnamed:rows() do
    local count = (counts[row.label or ""] or 0) + 1
    counts[row.label or ""] = count
    distinct, repeated = distinct + (count == 1 and 1 or 0), repeated + (count == 2 and 1 or 0)
  end
  if distinct < 2 then return runs end
  if repeated < distinct or counts[""] then
    source:note "the reports are taken as runs of one command; --by label separates them by the line before each"
    return runs
  end
  source:note "each report is named by the line before it"
  return runs:derive { command = "command or label" }
end

return {
  name = "shell-time",
  description = "Reports of the shells' time: bash, ksh, zsh and tcsh",
  priority = 39, -- where time ran another harness, that one's results are what is wanted
  keywords = { "real\t", "real ", "% cpu", "pf+" },
  detect = function(head)
    if head:find '^%s*[{%[]%s*[{"]' then return false end -- JSON may quote a log
    return head:find "real%s+%d[%dh ]*m ?[%d.,]+s%s*\n%s*user%s+%d"
      or head:find "%ds user [%d.,]+s system %d+%% cpu [%d:.,]+ total"
      or head:find "%du [%d.,]+s %d+:[%d:.,]+ [%d.]+%%%s+%d+%+%d+k"
  end,
  read = function(source)
    local runs =
      source:match { rules = RULES, fields = FIELDS, unmatched = "ignore", line = "line" }
    for report in runs:where("not system"):rows() do
      source:warn(report.line, "this report is truncated")
    end
    runs = runs:derive {
      command = "command or typed",
      elapsed = col("elapsed"):map(seconds),
      user = col("user"):map(seconds),
      system = col("system"):map(seconds),
    }
    return { runs = named(source, runs):select(COLUMNS):with_meta { units = UNITS } }
  end,
  measurements = {
    map = function(runs, source)
      local layout = { benchmark = "command", metrics = METRICS, annotations = { "label" } }
      return (source:measurements(runs, layout))
    end,
  },
}
