-- Where the cursor is in unfinished code, and what the library's annotations expect there.
local list = require "moonstat.util.list"
local reference = require "moonstat.cli.repl.reference"

local cursor = {}

-- The classes with fields that are never typed out as a table.
local OBJECTS = list.set { "Column", "Expression", "Frame", "Options" }

---A bracket that is still open.
---@class moonstat.Bracket
---@field character string
---@field position integer
---@field index integer of the item that is being typed
---@field item integer where that item starts

---@param code string
---@return moonstat.Bracket[] brackets the outermost first
---@return integer? quote where a string that is still open starts
function cursor.locate(code)
  local brackets, quote, skip_to = {}, nil, 0
  for position, character in code:gmatch "()([%p\n])" do
    ---@cast position +integer, -string
    local last = brackets[#brackets]
    if position > skip_to and quote then
      if character == "\\" then skip_to = position + 1 end
      if character == code:sub(quote, quote) or character == "\n" then quote = nil end
    elseif position > skip_to then
      if code:find("^%-%-", position) then
        skip_to = code:find("\n", position) or #code
      elseif character:find "[\"']" then
        quote = position
      elseif character:find "[({[]" then
        table.insert(
          brackets,
          { character = character, position = position, index = 1, item = position + 1 }
        )
      elseif character:find "[]})]" then
        table.remove(brackets)
      elseif character == "," and last then
        last.index, last.item = last.index + 1, position + 1
      end
    end
  end
  return brackets, quote
end

---The library's functions that the name at the end of some code may stand for.
---@param code string
---@return moonstat.FunctionEntry[]
function cursor.callees(code)
  local separator, path = code:match "(:?)([%a_][%w_.]*)%s*$"
  local entries = path and reference.named(path) or {}
  if path and not entries[1] then entries = reference.named(path:match "[^.]*$") end
  return list.filter(
    entries,
    function(entry) return (separator == ":") == (entry.name:find ":" ~= nil) end
  )
end

---The keys of a table of this type.
---@param kind string
---@return moonstat.Typed[]
function cursor.keys_of(kind)
  local keys = {}
  for class in kind:gmatch "moonstat%.(%a+)" do
    if not OBJECTS[class] then list.extend(keys, reference.all_fields(class)) end
  end
  for name, own in (kind:match "^{(.*)}" or ""):gmatch "([%w_]+): ([^,]*)" do
    table.insert(keys, { name = name, type = own, comment = "" })
  end
  return keys
end

---What an item of a table is, given what the table is. The items of a list are like the list.
---@param whole moonstat.Typed
---@param key string such as "title" or "[2]"
---@param is_nested boolean it is a table in a list
---@return moonstat.Typed
local function item_of(whole, key, is_nested)
  if whole.type:find "%a%[%]" and not is_nested then return whole end
  local function is_it(field) return field.name == key end
  return list.filter(cursor.keys_of(whole.type), is_it)[1] or whole
end

---What the innermost call takes at the end of some code: a parameter, or a field within one.
---@param code string up to a string or a table that is being typed
---@return moonstat.Typed[] # one for each function that it may be
function cursor.expected(code)
  local brackets = cursor.locate(code)
  local first, callees, index = #brackets + 1, cursor.callees(code), 1
  while not callees[1] and first > 1 do
    first = first - 1
    local bracket = brackets[first]
    callees = cursor.callees(code:sub(1, bracket.position - 1))
    if bracket.character ~= "{" then
      first, index = first + 1, bracket.index
      break
    end
  end
  local expected = {}
  for _, entry in ipairs(callees) do
    local typed = entry.parameters[index]
    for depth = first, typed and #brackets or 0 do
      local bracket = brackets[depth]
      local key = code:match("^%s*([%w_]+)%s*=", bracket.item) or ("[%d]"):format(bracket.index)
      typed = item_of(typed, key, depth > first)
    end
    expected[#expected + 1] = typed
  end
  return expected
end

return cursor
