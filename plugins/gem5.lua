-- The stats.txt of the gem5 simulator.
return {
  name = "gem5",
  description = "gem5's stats.txt",
  keywords = { "Begin Simulation Statistics", "Number of seconds simulated" },
  detect = function(head)
    return head:find("---------- Begin Simulation Statistics", 1, true)
      or head:find "^%s*sim_?[sS]econds +[%d.]+ +# Number of seconds simulated"
  end,
  read = function(source) return require "moonstat.plugins.gem5.stats"(source) end,
  measurements = {
    map = function(stats) return require "moonstat.plugins.gem5.measurements"(stats) end,
  },
}
