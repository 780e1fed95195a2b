-- The samples of `perf record`: the text of `perf script`, or perf.data by way of that command.
local moonstat = require "moonstat"

local MAGIC = "^PERFILE2"
local STACK = { "stack", type = "text" }

-- What follows an address. Code without a symbol is named after its object.
local SYMBOLS = {
  "%[unknown%] %(.-([^/]+)%) *$",
  "(.*)%+0x%x+ %(.*%) *$",
  "(.-) %([/%[].*%) *$",
  "(.*) %(.*%) *$",
  "(.*)%+0x%x+ *$",
  "(.*%S)",
}

---A sample's first line is `command thread [cpu] time: period event:`, and then perhaps its only
---frame or the arguments of a tracepoint.
---@param rules moonstat.Rule[]
---@param ending string
---@param frame moonstat.Field?
local function add_sample_rules(rules, ending, frame)
  for _, time in ipairs { "(%d+%.%d+): +", "(%.?)" } do
    for _, cpu in ipairs { "", "%[%d+%] +" } do
      local start = "^ *([^%s#].-) +(%-?%d[%d/-]*) +" .. cpu .. time
      rules[#rules + 1] = {
        pattern = start .. "(%d*) *%f[%S](%d*%a%S-):" .. ending,
        fields = {
          { "command", type = "text" },
          { "thread", type = "key" },
          { "time", type = "number" },
          { "period", type = "integer" },
          { "metric", type = "text" },
          frame,
        },
        enter = "sample",
      }
    end
  end
end

---@return moonstat.Rule[]
local function make_rules()
  local function frame(pattern, set)
    return { pattern = pattern, fields = { STACK }, prepend = ";", within = "sample", set = set }
  end
  local rules = {
    frame "^\t *[^ ]+ ([^+;]+)%+0x", -- most lines, so it is first and never backtracks
    { pattern = "^%s*$", enter = false },
    { pattern = "^#" },
    { pattern = "^[^\t].-: PERF_RECORD_", enter = false }, -- from --show-task-events
    frame("^%s+%x+ (L[^%s;]+;::[^+]*[^+%s])%S* %(/.*%) *$", { is_java = true }),
  }
  add_sample_rules(rules, " *$")
  for index = 1, 4 do
    add_sample_rules(rules, " +%x+ " .. SYMBOLS[index], STACK)
  end
  add_sample_rules(rules, " ")
  for _, symbol in ipairs(SYMBOLS) do
    rules[#rules + 1] = frame("^%s+%x+ " .. symbol)
  end
  rules[#rules + 1] = { pattern = "^  %S+[:%[]%x+%]?", within = "sample" } -- from -F +srcline
  return rules
end

---A Java map writes `La/B;::outer->La/C;::inlined` for one address.
---@param stack string
---@return string
local function split_java(stack) return (stack:gsub(";::", "::"):gsub("%->L", ";L")) end

---@param source moonstat.Source
---@return moonstat.Frame
local function read_samples(source)
  if source.head:find(MAGIC) then
    source =
      source:convert({ "perf", "script", "--input=" .. source.path }, "linux-perf, or linux-tools")
  end
  local samples = source:match { rules = make_rules() }
  if #samples:where "is_java" > 0 then
    samples = samples:derive { stack = moonstat.col("stack"):map(split_java) }
  end
  if #samples:where "stack == nil" > 0 then
    samples = samples:derive { stack = "stack or '[no stack]'" }
  end
  return samples
    :derive({ is_clock = "metric:find '^cpu%-clock' or metric:find '^task%-clock'" })
    :derive({
      count = "is_clock and period / 1e9 or period or 1",
      unit = "not period and 'samples' or is_clock and 's' or ''",
      samples = "1",
    })
    :select("command", "thread", "time", "metric", "stack", "count", "unit", "samples")
end

---Whether a frame follows the name of an event, on its line or on the next.
---@param head string
---@return any
local function detect(head)
  for position in head:gmatch "[%w/]: ()" do
    local at = position --[[@as integer]]
    local has_frame = head:find("^ *%x+ [^\n]* %([/%[][^\n]*%) *\n", at)
      or head:find("^[^\n]*\n%s+%x+ [^\n]* %([/%[i][^\n]*%) *\n", at)
      or head:find("^[^\n]*\n\t *%x+ [^\n]*%+0x%x+ *\n", at)
    local before = has_frame and head:sub(math.max(at - 200, 1), at - 1)
    if before and before:find " %d[%d/.]*[%]:]? +%d* *%w%S*: $" then return true end
  end
  return head:find(MAGIC)
end

---@type moonstat.Plugin
return {
  name = "perf-script",
  description = "The samples of perf record: perf.data, or the text of perf script",
  keywords = { "PERFILE2", ")\n", "+0x" },
  detect = detect,
  read = function(source) return { stacks = read_samples(source) } end,
  measurements = {
    map = function(samples)
      return samples
        :derive({ benchmark = moonstat.col("stack"):map(moonstat.profile.leaf) })
        :group_by("benchmark", "metric", "unit")
        :summarize({ { "count", "sum", as = "value" } })
        :derive { better = moonstat.literal "lower" }
    end,
  },
}
