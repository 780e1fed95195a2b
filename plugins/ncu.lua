-- Nsight Compute: the details, summary and raw pages of `ncu --csv`.

---@param head string
---@return boolean
local function detect(head)
  if head:find "^==PROF== " or head:find "^==ERROR== " then return true end
  local start = head:find("Process Name", 1, true)
  return start ~= nil and require("moonstat.plugins.ncu.page").has_header(head)
end

return {
  name = "ncu",
  description = "NVIDIA Nsight Compute CSV: details, summary and raw pages",
  priority = 50,
  keywords = { "==PROF== ", "==ERROR== ", "Process Name" },
  detect = detect,
  read = function(source)
    local page = require("moonstat.plugins.ncu.page").read(source)
    return {
      main = "metrics",
      metrics = page.metrics,
      rules = page.rules,
      measurements = function() return require "moonstat.plugins.ncu.measurements"(source, page) end,
    }
  end,
}
