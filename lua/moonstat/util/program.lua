-- The running program.
local program = {}

program.VERSION = "0.1.0"

---The command being run, such as "moonstat compare"; nil in a plain Lua interpreter.
---@type string?
program.command = nil

return program
