-- The REPL over the public library. Scripts that `.save` wrote require this module by name.
local moonstat = require "moonstat"
local repl = require "moonstat.cli.repl"

return repl(moonstat)
