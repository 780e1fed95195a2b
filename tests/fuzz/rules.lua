-- `source:match`, with any rules that a plugin may give it. Up to the first blank line, each line
-- of the input is a rule: signs, a tab, and the pattern. A letter of FIELDS is a field, or in upper
-- case context. 0 to 2 enter a section, and 7 to 9 limit the rule to one. SIGNS has the rest.
local harness = require "harness"
local list = require "moonstat.util.list"
local moonstat = require "moonstat"

local FIELDS = {
  a = { "a" },
  d = { "d", type = "quantity", unit = "u" },
  i = { "i", type = "integer" },
  k = { "k", type = "key" },
  n = { "n", type = "number", missing = { "-" } },
  q = { "q", type = "quantity" },
  r = { "r", required = true },
  s = { "s" },
  t = { "t", type = "text" },
  u = { "u" },
}

local SIGNS = {
  ["+"] = { extends = true },
  ["<"] = { prepend = ";" },
  ["*"] = { each = { pattern = "(%S+) ?(%a*)", fields = { FIELDS.d, FIELDS.a } } },
  ["="] = { header = true },
  ["|"] = { cells = true },
  [","] = { separator = "," },
  ["!"] = { warn = "it is odd" },
  ["#"] = { count = "c" },
  ["%"] = { count = "a" },
  ["~"] = { clear = { "t", "c", "q" } },
  ["$"] = { set = { s = "x", n = 1.5 } },
  ["?"] = { crash = true },
  ["@"] = { call = function(captures, _, context) context.e = captures[1] end },
}

local SECTIONS = { [0] = false, "first", "second" }

local function rule_of(signs, pattern)
  local rule = { pattern = pattern }
  for sign in signs:gmatch "." do
    local field, digit = FIELDS[sign:lower()], tonumber(sign)
    if field then
      local key = FIELDS[sign] and "fields" or "context"
      rule[key] = rule[key] or {}
      table.insert(rule[key], field)
    elseif digit then
      rule[digit < 7 and "enter" or "within"] = SECTIONS[digit % 7]
    else
      rule = list.merge(rule, SIGNS[sign])
    end
  end
  return rule
end

local options
moonstat.register { name = "rules", read = function(source) return source:match(options) end }

local MISUSE = "^tests/fuzz/"

return harness.target("rules", function(input)
  local head, lines = input:match "^(.-\n)\n(.*)"
  if not head then return end
  options = { rules = {}, line = "line", unmatched = #head % 2 == 0 and "ignore" or nil }
  for signs, pattern in head:gmatch "([^\t\n]*)\t([^\n]*)" do
    table.insert(options.rules, rule_of(signs, pattern))
  end
  local path = harness.file("input", lines)
  local function read(threads)
    return harness.attempt(moonstat.read, path, { from = "rules", threads = threads }, MISUSE)
  end
  harness.read_in_blocks(read)
end)
