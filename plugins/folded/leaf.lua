---@param bracketed string
---@return string
local function mask(bracketed) return (bracketed:gsub(";", ",")) end

---The last name of a folded stack. A `;` inside brackets is part of a name.
---@param stack string
---@return string
return function(stack)
  local start = stack:match "^.*;()" or 1
  if stack:find("[%])]", start) then
    local tail = math.max(start - 1024, 1)
    local masked = stack:sub(tail):gsub("%b[]", mask):gsub("%b()", mask)
    start = tail - 1 + (masked:match "^.*;()" or 1)
  end
  return stack:sub(start)
end
