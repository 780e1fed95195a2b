-- NVBench: the JSON of `--json` and `--jsonbin`, in the layout of 2021 and the later one.

-- The benchmarks may lie beyond the head, so any of these keys will do.
local MARKS = { '"nvbench"%s*:%s*{%s*"', '"type_config_index"%s*:', '"sm_default_clock_rate"%s*:' }

---@param head string
---@return boolean
local function detect(head)
  if not head:find "^%s*{" then return false end
  if not (head:find('"devices"', 1, true) or head:find('"states"', 1, true)) then return false end
  for _, mark in ipairs(MARKS) do
    if head:find(mark) then return true end
  end
  return head:find('"nv/cold/', 1, true) ~= nil
end

return {
  name = "nvbench",
  description = "NVBench JSON, with raw samples from its --jsonbin files",
  priority = 50,
  keywords = { '"devices"', '"states"' },
  detect = detect,
  read = function(source)
    local states = require "moonstat.plugins.nvbench.states"
    local run = states.read(source)
    return {
      main = "states",
      states = function() return states.frame(run) end,
      devices = function() return require("moonstat").frame(run.devices) end,
      measurements = function() return require "moonstat.plugins.nvbench.measurements"(source, run) end,
    }
  end,
}
