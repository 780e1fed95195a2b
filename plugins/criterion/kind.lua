-- Detects which kind of Criterion file a file is.
local lfs = require "lfs"
local signature = require "moonstat.plugins.libtest.signature"

---Reports are claimed too, or another format would claim them and split a folder's files into two
---batches.
---@param head string
---@param path string
---@return boolean
local function is_report(head, path)
  if path:find "tukey%.json$" then return head:find "^%s*%[[%s%d.,eE+-]+%]%s*$" ~= nil end
  if not (path:find "%.svg$" or path:find "%.html$") then return false end
  local folder = path:match "^(.*/)report/" or path:match "^(report/)" and "./"
  return folder ~= nil
    and (folder:find "criterion/" or lfs.attributes(folder .. "new/estimates.json")) ~= nil
end

---@param head string
---@param path string
---@return "sample"|"estimates"|"benchmark"|"raw"|"report"|"log"|nil
return function(head, path)
  local key = head:match '^%s*{%s*"([%w_]+)"'
  if key then
    local function has(name) return head:find('"' .. name .. '"', 1, true) end
    if key == "sampling_mode" and has "iters" then return "sample" end
    if (key == "iters" or key == "times") and has "iters" and has "times" then return "sample" end
    if key:lower() == "mean" and has "point_estimate" then return "estimates" end
    if #head < 4096 and has "group_id" and has "function_id" and has "value_str" then
      return "benchmark"
    end
  end
  if head:find '^"?group"?,"?function"?,"?value"?,[^\n]*iteration_count' then return "raw" end
  -- Before 0.3, sample.json was a bare pair of arrays.
  if path:find "sample%.json$" and head:find "^%[%[[%d.,]+%],%[[%d.,]+%]%]%s*$" then
    return "sample"
  end
  if is_report(head, path) then return "report" end
  return signature.is_criterion(head) and "log" or nil
end
