-- Writing a file atomically.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"

---@param path string "-" is standard output
---@param fill fun(sink: moonstat.Sink): true?, string
return function(path, fill)
  local function check(done, message)
    local name = path == "-" and "standard output" or path
    return done or errors.input(name, nil, "cannot write: " .. message)
  end
  io.stdout:flush()
  local sink <close> = check(core.output(path))
  check(fill(sink))
  check(sink:commit())
end
