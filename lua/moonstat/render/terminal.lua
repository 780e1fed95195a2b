-- What standard output can show.
local core = require "moonstat.core"

---@return integer width `COLUMNS`, or else the terminal's, or else 80
---@return boolean colour
---@return boolean is_terminal
return function()
  local own = core.terminal_width(1)
  local plain = (os.getenv "NO_COLOR" or "") ~= "" or os.getenv "TERM" == "dumb"
  local width = math.tointeger(tonumber(os.getenv "COLUMNS" or "")) or own or 0
  return width > 0 and width or 80, own ~= nil and not plain, own ~= nil
end
