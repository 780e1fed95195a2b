-- The keys of configs and experiments, with their types.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local keys = {}

keys.SHARED = {
  command = "table|function",
  env = "table|function",
  folder = "string|function",
  stdin = "string|function",
  inputs = "string|table|function",
  cpus = "integer|string|table|function",
  collectors = "table",
  repetitions = "integer",
  warmup = "integer",
  timeout = "number|string",
  retries = "integer",
}
local STEP_KEYS = { name = "string", setup = "table|function", teardown = "table|function" }
keys.CONFIG = list.merge(keys.SHARED, STEP_KEYS)
keys.EXPERIMENT = list.merge(keys.CONFIG, {
  build = "string|table|function",
  step_timeout = "number|string",
  configs = "table",
  params = "table",
  exclude = "function",
  seed = "integer",
  baseline = "string|table",
  metrics = "table",
  fail_above = "string|number",
  report = "function",
  slurm = "table",
})

-- What other tools call our keys.
-- stylua: ignore
keys.SYNONYMS = {
  cmd = "command", args = "command", shell = "command", environment = "env", cwd = "folder",
  dir = "folder", directory = "folder", runs = "repetitions", affinity = "cpus",
  prepare = "setup", cleanup = "teardown", collect = "collectors", reps = "repetitions",
  repeats = "repetitions", workdir = "folder", time_limit = "timeout", retry = "retries",
}

---Raises if a field of the user's own, which nothing has used, looks like a typo.
---@param config moonstat.Config
---@param used table<string, true>
function keys.check_own_fields(config, used)
  for _, key in ipairs(list.sorted_keys(config)) do
    local meant = keys.SYNONYMS[key]
    for _, known in ipairs(list.union(list.sorted_keys(keys.EXPERIMENT), { "environment" })) do
      local is_typo = errors.edit_distance(key:lower(), known) <= (#known > 6 and 2 or 1)
      meant = meant or is_typo and known ~= "build" and (keys.SYNONYMS[known] or known)
    end
    if meant and not keys.CONFIG[key] and not used[key] then
      local advice = keys.CONFIG[meant] and "did you mean '%s'?" or "'%s' belongs to the experiment"
      errors.misuse(
        ("unknown key '%s' in config '%s'; " .. advice):format(key, config.name, meant),
        "a field of your own needs another name, unless the command uses it"
      )
    end
  end
end

return keys
