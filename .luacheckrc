std = "lua54"
-- stylua wraps the code; it leaves comments alone.
max_line_length = false
max_comment_line_length = 100
self = false
files["tests"] = { std = "+busted" }
-- A definition file has only signatures.
files["lua/moonstat/**/core.lua"] = { unused_args = false }
