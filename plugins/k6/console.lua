-- The summary that k6 prints, before and after version 1.
local moonstat = require "moonstat"

local console = {}

---@param text string such as `avg=1ms p(95)=2ms`, `25% 1 out of 4`, `8 2/s` or `2 min=1 max=2`
---@return table<string, number>? values
---@return string? unit
local function parse_figures(text)
  local passes, word, other = text:match "^[%d.]+%% +%D*(%d+) +(%D+)(%d+)%s*$"
  if passes then
    local fails = tonumber(other) - (word:find "out of" and tonumber(passes) or 0)
    return { passes = tonumber(passes), fails = fails }
  end
  local values, unit = {}, nil
  text = text:gsub("^%d.- ([%d.]+ ?%a*)/s%s*$", "rate=%1"):gsub("^%d", "value=%0")
  for key, figure in text:gsub(" +(%S+=)", "\n%1"):gmatch "([^\n=]+)=([^\n]*)" do
    local value, own = moonstat.units.parse(figure:match "^(.-)%s*$")
    local base = own and moonstat.units.base(own)
    if not value or base and base ~= "s" and base ~= "B" then return nil end
    values[key], unit = own and moonstat.units.convert(value, own, base) or value, base or unit
  end
  return values, unit
end

local FIGURES = "%.%.+: +([%dapmc][%w().]*[ %%=].*)"
-- stylua: ignore
local RULES = {
  { pattern = "█ TOTAL RESULTS", clear = { "scenario", "group" } },
  { pattern = "%f[%S]execution: ", clear = { "scenario", "group", "script" } },
  { pattern = "%f[%S]script: (%S+)%s*$", context = { "script" } },
  { pattern = "█ SCENARIO: (.*%S)", context = { { "scenario", type = "text" } }, clear = { "group" } },
  { pattern = " GROUP: (.*%S)", context = { { "group", type = "text" } } },
  { pattern = "{ (.*) }" .. FIGURES, fields = { "tags", "figures" } },
  { pattern = "([%a_][%w_]*)" .. FIGURES, context = { "name" }, fields = { "figures" } },
}

---@param source moonstat.Source
---@return moonstat.Frame # a row for each line of a summary
function console.read(source)
  local lines = source:match { rules = RULES, unmatched = "ignore", line = "line" }
  local keys = { "script", "scenario", "group", "name", "tags" }
  return lines:where("name"):group_by(keys):number "run"
end

---@param source moonstat.Source
---@param lines moonstat.Frame
---@return moonstat.K6Metric[]
function console.metrics(source, lines)
  local metrics, has_scripts = {}, #lines:distinct "script" > 1
  for line in lines:where("name ~= 'checks_total' and name ~= 'checks_failed'"):rows() do
    local values, unit = parse_figures(line.figures)
    local scope = { has_scripts and line.script or nil }
    scope[#scope + 1] = line.scenario and "scenario:" .. line.scenario
    scope[#scope + 1] = line.group and "group:::" .. line.group
    scope[#scope + 1] = line.tags
    if not values then source:warn(line.line, "the figures of this metric cannot be read") end
    metrics[#metrics + 1] = values
      and {
        name = line.name == "checks_succeeded" and "checks" or line.name,
        scope = scope[1] and table.concat(scope, ","),
        unit = unit,
        run = line.run,
        values = values,
      }
  end
  return metrics
end

return console
