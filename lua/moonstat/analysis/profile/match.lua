-- Gives a function one name in all profiles, where a compiler or a runtime numbered it differently.
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local inputs = require "moonstat.analysis.profile.inputs"
local list = require "moonstat.util.list"

local col = expression.column

-- Patterns and their replacements. The first group changes whenever the program starts.
local ADDRESSES = {
  { "%f[%w]0x%x+", "0x" },
  { "(%$%$Lambda[$%d]*)[/.]%w*%d%w*", "%1" },
}
local RUN_NUMBERS = {
  { "(%$%$Lambda)%$%d+", "%1" },
  { "(%$Proxy)%d+", "%1" },
  { "(Generated%a+Accessor)%d+", "%1" },
  { "(CGLIB%$%$)%x+", "%1" },
}
local BUILD_NUMBERS = {
  { "::h" .. ("%x"):rep(16), "" }, -- Rust
  { "17h" .. ("%x"):rep(16) .. "E", "E" },
  { "(%w)%[" .. ("%x"):rep(12) .. "%x*%]", "%1" },
  { "({closure#)%d+", "%1" },
  { "({lambda%b()#)%d+", "%1" }, -- C++
  { "(%$_)%d+", "%1" },
  { "(lambda%$[%w_]+%$)%d+", "%1" }, -- Java
  { "(%.func)%d[%d.]*", "%1" }, -- Go
  { "(%.%l+wrap)%d+", "%1" },
}
for suffix in ("llvm __uniq lto_priv isra constprop part specialized"):gmatch "%S+" do
  table.insert(BUILD_NUMBERS, { "%." .. suffix .. "%.%d+", "" })
end
table.insert(BUILD_NUMBERS, { " %[clone %]", "" })
table.insert(BUILD_NUMBERS, { "(%.cold)%.%d+", "%1" })

---@param rules string[][]
---@return fun(name: string): string
local function stripper(rules)
  return function(name)
    if not name:find "%d" then return name end
    for _, rule in ipairs(rules) do
      name = name:gsub(rule[1], rule[2])
    end
    return name
  end
end

local without_addresses = stripper(ADDRESSES)
local without_run_numbers = stripper(list.union(ADDRESSES, RUN_NUMBERS))
local without_numbers = stripper(list.union(ADDRESSES, RUN_NUMBERS, BUILD_NUMBERS))

---@class (private) moonstat.UnmatchedName
---@field name string
---@field places table<string, true> the runs or the sides that have it
---@field callers table<string, true>
---@field callees table<string, true>

---@param paths moonstat.Frame with `place`
---@param strip fun(name: string): string
---@return moonstat.UnmatchedName[] # those that some place lacks, and that resemble another
local function find_unmatched(paths, strip)
  local seen = paths:select("name", "place"):distinct()
  local names = seen
    :group_by("name")
    :summarize({ { "place", "n", as = "places" } })
    :where(col("places"):lt(#seen:select("place"):distinct()))
    :derive({ key = col("name"):map(strip) })
    :group_by("key")
    :annotate("places", { "n" })
    :where "n > 1"
  if #names == 0 then return {} end
  local unmatched, by_name = {}, {}
  for index, name in ipairs(names:column("name"):values()) do
    by_name[name] = { name = name, places = {}, callers = {}, callees = {} }
    unmatched[index] = by_name[name]
  end
  local callers = core.take(paths:column "name", core.outline_parents(paths:column "depth"))
  local calls = frames.with(paths:select("name", "place"), { caller = callers }):distinct()
  for call in calls:rows() do
    local callee, caller = by_name[call.name], by_name[call.caller]
    if callee then
      callee.places[call.place], callee.callers[without_numbers(call.caller or "")] = true, true
    end
    if caller then caller.callees[without_numbers(call.name)] = true end
  end
  return unmatched
end

---Two names in one place are two functions, so their group is left for another key to separate.
---@param group moonstat.UnmatchedName[]
---@param renamed table<string, string> gets the last name for each of the others
local function merge_if_unambiguous(group, renamed)
  local places, last = {}, group[#group]
  for _, one in ipairs(group) do
    for place in pairs(one.places) do
      if places[place] then return end
      places[place] = true
    end
  end
  for index = 1, #group - 1 do
    renamed[group[index].name] = last.name
  end
  last.places = places
end

---@param paths moonstat.Frame with `place`
---@param strip fun(name: string): string
---@return moonstat.Frame
local function match_names(paths, strip)
  local function joined(set) return "\0" .. table.concat(list.sorted_keys(set), "\1") end
  local unmatched, renamed = find_unmatched(paths, strip), {}
  if #unmatched == 0 then return paths end
  for _, key_of in ipairs {
    function(one) return strip(one.name) .. joined(one.callers) .. joined(one.callees) end,
    function(one) return without_addresses(one.name) end,
    function(one) return strip(one.name) .. joined(one.callers) end,
    function(one) return strip(one.name) end,
  } do
    local groups = {}
    for _, one in ipairs(unmatched) do
      local key = key_of(one)
      groups[key] = groups[key] or {}
      table.insert(groups[key], one)
    end
    for _, group in pairs(groups) do
      merge_if_unambiguous(group, renamed)
    end
    unmatched = list.filter(unmatched, function(one) return not renamed[one.name] end)
  end
  local function final(name) return renamed[name] and final(renamed[name]) or name end
  return paths:derive { name = col("name"):map(final) }
end

---@param side moonstat.Frame
---@param other moonstat.Frame
---@return string? # the side's one root that the other lacks, if it has no time of its own
---@return moonstat.Frame? # the names that it calls
local function program_of(side, other)
  local others = other:where("depth == 0"):column("name"):values()
  local top = side:where "depth <= 1"
  local roots = top:where(col("depth"):eq(0) & ~col("name"):is_in(others))
  if #roots:select("name"):distinct() ~= 1 or #roots:where "self ~= 0" > 0 then return nil end
  local callers = core.take(top:column "name", core.outline_parents(top:column "depth"))
  local calls = frames.with(top, { caller = callers }):where(col("caller"):eq(roots[1].name))
  return roots[1].name, calls:select("name"):distinct()
end

---@param base moonstat.Frame
---@param new moonstat.Frame
---@return moonstat.Frame base, moonstat.Frame new with the new side's name for each function
return function(base, new)
  if #base == 0 or #new == 0 then return base, new end
  local both = base
    :select("name", "depth", "file")
    :derive({ side = "'base'" })
    :concat(new:select("name", "depth", "file"):derive { side = "'new'" })
  if #inputs.runs.of(base) + #inputs.runs.of(new) > 2 then
    both = match_names(both:derive { place = "side .. file" }, without_run_numbers)
  end
  both = match_names(both:derive { place = "side" }, without_numbers)
  base = frames.with(base, { name = both:where("side == 'base'"):column "name" })
  new = frames.with(new, { name = both:where("side == 'new'"):column "name" })

  local old_program, old_callees = program_of(base, new)
  local program, callees = program_of(new, base)
  if old_callees and callees and #old_callees:join(callees, "name") > 0 then
    local is_program = col("depth"):eq(0) & col("name"):eq(old_program)
    base = base:derive { name = is_program & expression.literal(program) | col "name" }
  end
  return base, new
end
