-- Tab completion.
local cursor = require "moonstat.cli.repl.complete.cursor"
local display = require "moonstat.cli.repl.display"
local inspect = require "moonstat.cli.repl.complete.inspect"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"
local reference = require "moonstat.cli.repl.reference"
local text = require "moonstat.util.text"
local workspace = require "moonstat.cli.repl.workspace"

local MAX_LISTED = 100
local COMMANDS = { ".exit", ".help", ".load ", ".save " }
local KEYWORDS = text.split "else,elseif,false,function,local,repeat,return,then,true,until,while"
local TAKES_PATH = list.set(text.split "read,measurements,compare,files,write,register,dofile,open")
local PERCENTILES = { "p90", "p95", "p99" }
local STATISTICS = list.union(reducers.NAMES, PERCENTILES)

---By the name of a parameter or a key, where its type is just a string.
local CHOICES = {
  stat = list.union({ "max", "mean", "median", "min" }, PERCENTILES),
  stats = STATISTICS,
  statistic = STATISTICS,
  statistics = STATISTICS,
}

---How names that are no identifiers are written instead.
---@class moonstat.Quoting
---@field is_plain fun(name: string): any
---@field spell fun(name: string): string up to the name's end
---@field closing string
---@field erased integer of the characters before the name

---@class moonstat.Candidates
---@field names string[]
---@field prefix string what has been typed of the name
---@field quoting moonstat.Quoting?
---@field closing string? follows a whole name

---@param name string
---@return any
local function is_identifier(name) return name:find "^[%a_][%w_]*$" and load("local " .. name) end

---@type moonstat.Quoting
local AS_INDEX = {
  is_plain = is_identifier,
  spell = function(name) return '["' .. display.escaped(name, '"') end,
  closing = '"]',
  erased = 1,
}

-- `until` is a keyword as well as an option.
local AS_KEY = list.merge(AS_INDEX, { erased = 0 })

---@param quote string around the expression
---@return moonstat.Quoting
local function in_expression(quote)
  local inner = quote == '"' and "'" or '"'
  return {
    is_plain = function(name) return is_identifier((name:gsub("[\x80-\xFF]", "_"))) end,
    spell = function(name)
      return "col " .. inner .. display.escaped(name:gsub("[\\" .. inner .. "]", "\\%0"), quote)
    end,
    closing = inner,
    erased = 0,
  }
end

---@param names string[]
---@param prefix string
---@return string[]
local function with_prefix(names, prefix)
  return list.filter(names, function(name) return name:sub(1, #prefix) == prefix end)
end

---@param typed string
---@return string[] names, string prefix
local function paths_for(typed)
  local folder, prefix = typed:match "^(.-)([^/]*)$"
  local names = {}
  local opened, iterate, state = pcall(lfs.dir, folder == "" and "." or folder)
  if not opened then return names, prefix end
  for name in iterate, state do
    local is_hidden = name:find "^%." and (prefix == "" or name == "." or name == "..")
    if not is_hidden and name:sub(1, #prefix) == prefix then
      names[#names + 1] = name
        .. (lfs.attributes(folder .. name, "mode") == "directory" and "/" or "")
    end
  end
  return names, prefix
end

---The strings that may stand somewhere, if they are few.
---@param expected moonstat.Typed
---@return string[]
local function choices_of(expected)
  if expected.comment:find "^The statistic%f[%A]" then return STATISTICS end
  local alias, choices = reference.type(expected.type:match "^moonstat%.(%a+)" or "?"), {}
  for choice in (alias and alias.description or expected.type):gmatch '%f["]"([%w_]+)"[|`?]' do
    choices[#choices + 1] = choice
  end
  return not choices[1] and CHOICES[expected.name] or choices
end

---Inside a string: a choice, a column, which may follow a sign or part of an expression, or a path.
---@param scope moonstat.Scope
---@param code string before the string
---@param quote string
---@param typed string
---@return moonstat.Candidates
local function in_string(scope, code, quote, typed)
  local function escaped(names)
    return list.map(names, function(name) return display.escaped(name, quote) end)
  end
  local is_formula = false
  for _, expected in ipairs(cursor.expected(code)) do
    local choices = choices_of(expected)
    if choices[1] then return { names = choices, prefix = typed } end
    is_formula = is_formula or expected.type:find "moonstat.Formula" ~= nil
  end
  if not TAKES_PATH[code:match "([%w_]+)[%s({]*$" or ""] then
    local columns = inspect.columns_near(scope, code)
    local _, inner = cursor.locate(is_formula and typed or "")
    local quoting = is_formula and not inner and in_expression(quote) or nil
    local closing = inner and typed:sub(inner, inner)
    columns = quoting and columns or escaped(columns)
    for skipped = 0, #typed do
      local prefix = typed:sub(skipped + 1)
      local starts_word = not typed:sub(skipped, skipped):find "[%w_\x80-\xFF]"
      local is_folder = prefix == "" and typed:find "/$"
      if starts_word and not is_folder and with_prefix(columns, prefix)[1] then
        return { names = columns, prefix = prefix, quoting = quoting, closing = closing }
      end
    end
  end
  local names, prefix = paths_for(typed)
  return { names = escaped(names), prefix = prefix }
end

---The keys that may come next, if the code ends where an item of a table starts.
---@param code string
---@param bracket moonstat.Bracket? the innermost
---@return string[]
local function option_keys(code, bracket)
  local names = {}
  if not bracket or bracket.character ~= "{" or code:find("%S", bracket.item) then return names end
  for _, expected in ipairs(cursor.expected(code:sub(1, bracket.position - 1))) do
    for _, key in ipairs(cursor.keys_of(expected.type)) do
      names[#names + 1] = key.name:match "^[%w_]+$"
    end
  end
  return names
end

---@param scope moonstat.Scope
---@param code string
---@return moonstat.Candidates
local function candidates(scope, code)
  local path = code:match "^%s*%.save!?%s+(.*)" or code:match "^%s*%.load%s+(.*)"
  if path then
    local names, prefix = paths_for(path)
    return { names = list.map(names, text.printable), prefix = prefix }
  end
  if code:find "^%.%a*$" then return { names = COMMANDS, prefix = code } end
  local brackets, quote = cursor.locate(code)
  if quote then
    return in_string(scope, code:sub(1, quote - 1), code:sub(quote, quote), code:sub(quote + 1))
  end
  local before, prefix = code:match "^(.-)([%w_]*)$"
  local owner, separator = before:match "^(.*[^.%s])%s*([.:])$"
  if owner then
    local names = inspect.members_after(scope, owner, separator == ":")
    if separator == "." then return { names = names, prefix = prefix, quoting = AS_INDEX } end
    return { names = list.filter(names, is_identifier), prefix = prefix }
  end
  local keys = with_prefix(option_keys(before, brackets[#brackets]), prefix)
  if keys[1] then return { names = keys, prefix = prefix, closing = " = ", quoting = AS_KEY } end
  local globals = list.filter(inspect.keys_of(_G, false), is_identifier)
  globals[#globals + 1] = workspace.measurements and "measurements"
  return { names = list.union(list.sorted_keys(scope.locals), globals, KEYWORDS), prefix = prefix }
end

---The common prefix of two names, in whole characters.
---@param left string
---@param right string
---@return string
local function common_prefix(left, right)
  local common = ""
  for character in left:gmatch(utf8.charpattern) do
    if right:sub(#common + 1, #common + #character) ~= character then break end
    common = common .. character
  end
  return common
end

---@param scope moonstat.Scope
---@param code string the statement up to the cursor
---@return { insertion: string?, erased: integer?, listing: string? }
return function(scope, code)
  if not code:match("[^\n]*$"):find "%S" then return { insertion = "  " } end
  local found = candidates(scope, code)
  local prefix, quoting, closing = found.prefix, found.quoting, found.closing or ""
  local names = list.union(with_prefix(found.names, prefix))
  if not names[1] then return {} end
  table.sort(names)
  local common, is_whole = common_prefix(names[1], names[#names]), #names == 1
  if quoting and common ~= "" and not list.filter(names, quoting.is_plain)[1] then
    local insertion = quoting.spell(common) .. (is_whole and quoting.closing .. closing or "")
    return { insertion = insertion, erased = utf8.len(prefix) + quoting.erased }
  end
  local insertion = common:sub(#prefix + 1) .. (is_whole and closing or "")
  if insertion ~= "" then return { insertion = insertion } end
  if is_whole then return {} end
  local listed = list.map(table.move(names, 1, MAX_LISTED, 1, {}), text.printable)
  local more = #names > MAX_LISTED and "\n… " .. text.count(#names - MAX_LISTED, "more name")
  return { listing = display.grid(listed) .. (more or "") }
end
