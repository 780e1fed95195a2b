std = "lua54"
max_line_length = 100
max_string_line_length = false
self = false
files["tests"] = { std = "+busted" }
-- A definition file has only signatures.
files["lua/moonstat/core.lua"] = { unused_args = false }
