-- Runs the specs under busted in this interpreter: plain `busted` would use Lua 5.1.
local build = os.getenv "MOONSTAT_BUILD" or "build"
package.cpath = build .. "/?.so;" .. package.cpath
package.path = "tests/support/?.lua;tests/?.lua;" .. package.path

-- Loaded once here, so that busted does not reload the library for each file.
require "moonstat"

if #arg == 0 then table.insert(arg, "tests") end
table.insert(arg, 1, "--output=tests/support/totals.lua")
table.insert(arg, 1, "--no-auto-insulate")
require "busted.runner" { standalone = false }
