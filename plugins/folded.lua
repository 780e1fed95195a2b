-- Folded stacks, the input of flame graphs: `main;parse;read 42`.
local moonstat = require "moonstat"

local NO_STACK = "[no stack]"

---The whole lines of the head that are neither blank nor comments, 200 at most.
---@param head string
---@return string[]
local function first_lines(head)
  local lines = {}
  for line in (#head < 60000 and head .. "\n" or head:match "^.*\n" or ""):gmatch "([^\n]*)\n" do
    if line:find "^%s*[^#%s]" then lines[#lines + 1] = line end
    if #lines == 200 then break end
  end
  return lines
end

---@param head string
---@param path string
---@return any
local function detect(head, path)
  local name = path:gsub("%.gz$", ""):gsub("%.zst$", "")
  if name:find "%.folded$" or name:find "%.collapsed$" then return true end
  local lines, fitting, nested = first_lines(head), 0, false
  for index, line in ipairs(lines) do
    local stack = line:match "^(.*[^;,:=%s])%s+%d[%d.]*%s*$"
    local fits = stack or line:find "^%s*%d+%s*$"
    if index == 1 and not fits then return false end
    fitting, nested = fitting + (fits and 1 or 0), nested or stack and stack:find "%S;%S"
  end
  return nested and fitting >= 0.75 * #lines
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read_stacks(source)
  local lines, doubled = first_lines(source.head), 0
  for _, line in ipairs(lines) do
    doubled = doubled + (line:find "%S %d+ %d+%s*$" and 1 or 0)
  end
  if doubled > 1 and doubled == #lines then
    source:warn(1, "the lines end in two counts, as in a diff; the first is read as part of a name")
  end
  return source:match {
    pattern = "^%s*([^#%s].-)%s+(%d[%d.eE+-]*)%s*$",
    fields = { { "stack", type = "text" }, { "count", type = "number" } },
    mend = function(line)
      if not line:find "^%s*[^#%s]" then return false end
      local count = tonumber(line:match "^%s*(%d[%d.]*)%s*$" or "")
      return count and { stack = NO_STACK, count = count }
    end,
  }
end

---@type moonstat.Plugin
return {
  name = "folded",
  description = "Folded stacks, as perf, py-spy and async-profiler give for flame graphs",
  priority = 40,
  keywords = { ";", ".folded", ".collapsed" },
  detect = detect,
  read = function(source) return { stacks = read_stacks(source) } end,
  measurements = {
    map = function(stacks)
      return stacks
        :derive({ benchmark = moonstat.col("stack"):map(moonstat.profile.leaf) })
        :group_by("benchmark")
        :summarize({ { "count", "sum", as = "value" } })
        :derive { metric = moonstat.literal "samples", better = moonstat.literal "lower" }
    end,
  },
}
