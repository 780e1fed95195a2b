-- JSON Lines that no tool's plugin claims.

local SAMPLE_LINES = 50

---Whether a line starts a value that continues below, as in a pretty-printed document.
---@param line string
---@return boolean
local function opens_document(line)
  return line:find "^%s*[%[{]%s*$" ~= nil or line:find "^[%[{].*[%[{,]%s*$" ~= nil
end

---@param head string
---@param path string
---@return boolean
local function detect(head, path)
  local objects, others, broken = 0, 0, 0
  for line in head:gmatch "[^\n]+" do
    if line:find '^{%s*"' and line:find "}%s*$" then
      objects = objects + 1
    elseif objects == 0 and opens_document(line) then
      return false
    elseif line:find "%S" and not line:find "^#" then
      others = others + 1
      broken = broken + (line:find "^{" and 1 or 0)
    end
    if objects + others == SAMPLE_LINES then break end
  end
  if path:find "%.jsonl" or path:find "%.ndjson" then
    return objects > 0 or head:find "^%s*{" ~= nil
  end
  -- Without such a name, one object on one line is a document.
  return objects >= others and objects + broken > 1
end

---@type moonstat.Mend
local function skip_comment(line)
  if line:find "^%s*#" then return false end
end

---@type moonstat.Plugin
return {
  name = "jsonl",
  description = "JSON Lines: an object on each line",
  priority = 30,
  keywords = { "{" },
  detect = detect,
  read = function(source, request)
    return source:jsonl { columns = request.columns, mend = skip_comment }
  end,
}
