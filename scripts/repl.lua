local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Explore files in Lua, line by line.\n\n"
    .. "The files are loaded as `data` and `measurements`, and the library is `moonstat`.\n"
    .. "help() explains the rest. Piped lines run with no prompts.",
  files = "optional",
  { "--table NAME", "Load this table as `data`, instead of the main one" },
  examples = {
    "moonstat repl perf.txt",
    "moonstat repl results/ --where 'threads > 2'",
    [[echo 'data:sort "-value":head(3)' | moonstat repl perf.txt]],
  },
}
if options.output or options.to then
  moonstat.fail(
    "the REPL has no single result to write",
    'write a frame with data:write "FILE.csv"'
  )
end

if not require("moonstat.repl").run(options) then os.exit(2, true) end
