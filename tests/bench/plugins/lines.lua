-- A user's plugin that loops over the lines in Lua.
local moonstat = require "moonstat"

return {
  name = "own-lines",
  read = function(source)
    local rows = {}
    for line in source:lines() do
      local name, ms = line:match "^(%S+) took ([%d.]+) ms$"
      if name then rows[#rows + 1] = { benchmark = name, value = tonumber(ms), unit = "ms" } end
    end
    return moonstat.frame(rows)
  end,
}
