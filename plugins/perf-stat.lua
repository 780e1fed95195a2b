-- The output of `perf stat`. Each variant is read into the same records, from which the tables
-- come.

---@param name string
---@return any
local function part(name) return (require("moonstat.plugins.perf-stat." .. name)) end

---@type moonstat.Plugin
return {
  name = "perf-stat",
  description = "Counters from perf stat, as text, -x or --json",
  -- Titles, then what rows have: a full share of the time, an empty field, or a unit.
  -- stylua: ignore
  keywords = {
    "Performance counter", "# started", '"counter-value"', '" : "', "GHz", "insn", "CPUs", "tma_",
    "retiring", "100.00", "100,00", "<not ", "  ", ",,", ";;", "||", "::", "\t\t", ", ,", "; ;",
    "msec", "Joules", "MiB", ",ns,", ";ns;",
  },
  detect = function(head) return part "detect"(head) ~= nil end,

  read = function(source, request)
    local form, separator = part "detect"(source.head)
    if form == "metric_only" then return { metrics = part(form).read(source) } end
    return part "tables"(source, request, form or "text", separator)
  end,

  measurements = {
    -- stylua: ignore
    columns = {
      "run", "interval", "cpu", "core", "die", "socket", "node", "cache", "cluster", "thread",
      "event", "value", "unit", "cgroup", "variance", "running",
    },
    map = function(frame, source) return part "measurements"(frame, source) end,
  },
}
