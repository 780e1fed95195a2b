-- Saying which method was meant, where a script calls one that does not exist.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local methods = {}

-- What pandas, dplyr, Polars and SQL call things, after what they are called here.
local FOREIGN = {
  where = "filter query subset dropna",
  summarize = "describe agg aggregate summarise summary count mean median sum min max std corr",
  derive = "assign mutate with_columns apply transform map",
  group_by = "groupby",
  sort = "sort_values sort_by order_by arrange",
  head = "limit slice_head first",
  nlargest = "top top_k slice_max idxmax argmax",
  nsmallest = "slice_min idxmin argmin",
  distinct = "unique drop_duplicates",
  join = "merge left_join inner_join",
  concat = "append bind_rows union",
  pivot = "pivot_table pivot_wider unstack",
  unpivot = "melt pivot_longer",
  fill_down = "ffill",
  rows = "iterrows itertuples",
  write = "to_csv to_json save",
  format = "to_latex to_markdown to_string",
  shift = "lag lead diff",
}

---@type table<string, string>
methods.SYNONYMS = {}
for own, names in pairs(FOREIGN) do
  for name in names:gmatch "%S+" do
    methods.SYNONYMS[name] = own
  end
end

local FORMULAS = {
  round = "round(x, 2)",
  shift = "shift(x, 1)",
  cumsum = "cumsum(x)",
  rank = "rank(x)",
  rolling = "rolling(x, 5, 'mean')",
  split = "split(x, '/', 2)",
}

---@param class table
---@param name string
---@return string message, string hint
local function explain(class, name)
  local known = list.filter(list.sorted_keys(class), function(key) return not key:find "^_" end)
  local message, hint = errors.unknown("method", name, known)
  local meant = methods.SYNONYMS[name] or name
  if rawget(class, meant) then
    message = ("unknown method '%s'; did you mean '%s'?"):format(name, meant)
  elseif FORMULAS[meant] and rawget(class, "derive") then
    message = ("unknown method '%s'; did you mean derive { y = %q }?"):format(name, FORMULAS[meant])
  end
  return message, hint
end

---Makes the call of an unknown method an error that suggests a known one. Lua cannot tell such a
---call from a look at a field, which must give nil, so only another library's name gives a function
---that raises. For any other name, `errors.with_suggestion` rewords Lua's own error.
---@param class table the methods
function methods.suggest_for(class)
  local function explain_own(name) return explain(class, name) end
  setmetatable(class, {
    __index = function(_, name)
      if methods.SYNONYMS[name] or FORMULAS[name] then
        return function() errors.misuse(explain(class, name)) end
      end
      if type(name) == "string" then errors.note_absent(name, explain_own) end
    end,
  })
end

return methods
