-- What pytest-benchmark writes with --benchmark-json, --benchmark-save and --benchmark-autosave.

---@param head string
---@return boolean
local function detect(head)
  local function has(key) return head:find('"' .. key .. '"%s*:') ~= nil end
  if not head:find "^%s*{" or not has "benchmarks" then return false end
  return has "fullname" and (has "stats" or has "machine_info")
    or has "machine_info" and has "commit_info"
end

return {
  name = "pytest-benchmark",
  description = "pytest-benchmark's JSON reports and saved runs",
  keywords = { '"benchmarks"' },
  detect = detect,
  read = function(source) return require "moonstat.plugins.pytest-benchmark.read"(source) end,
}
