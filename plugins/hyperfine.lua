-- What hyperfine writes with --export-json and --export-csv.

---@param head string
---@return boolean
local function is_json(head)
  if not (head:find "^%s*{" and head:find '"results"%s*:%s*%[') then return false end
  for _, key in ipairs { "command", "mean", "user", "system" } do
    if not head:find('"' .. key .. '"%s*:') then return false end
  end
  return true
end

---@param head string
---@return boolean
local function is_csv(head)
  local header = head:match("^%s*([^\n]*)"):sub(1, 80):gsub('"', ""):gsub("[;\t]", ",")
  return header:find "^command,mean,stddev,[median,]*user,system,min,max" ~= nil
end

return {
  name = "hyperfine",
  description = "hyperfine's JSON and CSV exports",
  keywords = { '"results"', "stddev" },
  detect = function(head) return is_json(head) or is_csv(head) end,
  read = function(source) return require "moonstat.plugins.hyperfine.read"(source) end,
}
