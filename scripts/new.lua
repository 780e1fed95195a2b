local lfs = require "lfs"
local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Create NAME.lua from a working template: a script, a plugin or an experiment.",
  files = "script|plugin|experiment NAME",
  common = false,
  examples = {
    "moonstat new script analyse",
    "moonstat new plugin mytool",
    "moonstat new experiment compress",
  },
}

local TEMPLATES = {}

TEMPLATES.script = [[
local moonstat = require "moonstat"

-- This gives the script --help, --where, --to, -o and the other common flags.
local options = moonstat.options {
  description = "The noisiest series in some results.",
  { "--head N", "How many series to show", type = "count", default = 10 },
}

local samples = moonstat.measurements(options.files, options)
local series = moonstat.summary(samples, { stats = { "n", "median", "cv" } })
moonstat.output(series:sort("-cv"):head(options.head), options)
]]

TEMPLATES.plugin = [[
-- Reads lines such as these:
--
--   @NAME@ v1
--   parse took 12.5 ms
local moonstat = require "moonstat"

local NAME = "@NAME@"

return {
  name = NAME,
  description = "Timing lines printed by " .. NAME,

  -- `head` is the first 64 KiB of the file.
  detect = function(head) return head:sub(1, #NAME + 2) == NAME .. " v" end,

  read = function(source)
    local rows = {}
    for line, number in source:lines() do
      local benchmark, digits, unit = line:match "^(.-) took (%S+) (%S+)$"
      local value = digits and tonumber(digits)
      if value then
        rows[#rows + 1] = { benchmark = benchmark, metric = "time", value = value, unit = unit }
      elseif number > 1 and line ~= "" then
        source:warn(number, "not a timing line")
      end
    end
    return moonstat.frame(rows)
  end,
}
]]

TEMPLATES.experiment = [[
local moonstat = require "moonstat"

-- A placeholder is replaced by a parameter or by a field of the config.
local numeric = moonstat.config {
  name = "numeric",
  command = { shell = "seq {lines} | sort {order}" }, -- or a list: { "program", "--size={lines}" }
  order = "--numeric-sort",
}

return moonstat.experiment {
  name = "@NAME@",
  configs = { numeric, numeric:with { name = "general", order = "--general-numeric-sort" } },
  params = { lines = { 5000, 20000 } },
  repetitions = 10,
  warmup = 1,
  timeout = 60,
  baseline = "numeric",
  -- fail_above = "5%",
  -- inputs = { "data.txt" },
  -- collectors = { moonstat.collect.perf(), moonstat.collect.output() },
}
]]

local USES = {
  experiment = "moonstat run %s",
  script = "moonstat %s FILE...",
  plugin = "moonstat summary FILE... --plugin %s",
}

local kind, target = table.unpack(options.files)
if not TEMPLATES[kind] or #options.files ~= 2 then
  moonstat.fail(
    "expected 'script NAME', 'plugin NAME' or 'experiment NAME'",
    "'moonstat new --help' has examples"
  )
end
local path = target:gsub("%.lua$", "") .. ".lua"
local name = path:match "([^/]*)%.lua$"
if not name:find "^[%w_][%w_.+-]*$" then
  moonstat.fail(("'%s' is not a valid name"):format(name), "use letters, digits, '_', '-' and '.'")
end
if lfs.symlinkattributes(path) then
  moonstat.fail(path .. " already exists and was not overwritten")
end

local file, message = io.open(path, "w")
if file then
  file, message = file:write((TEMPLATES[kind]:gsub("@NAME@", name)))
end
if file then message = select(2, file:close()) end
if message then moonstat.fail("cannot write " .. message) end
print(("Wrote %s. Try: %s"):format(path, USES[kind]:format(path)))
