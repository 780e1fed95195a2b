-- Groups Criterion's files into results, one for each benchmark and baseline.
local cjson = require "cjson"
local kind_of = require "moonstat.plugins.criterion.kind"
local lfs = require "lfs"

local folder = {}

-- stylua: ignore
local DESCRIPTION = {
  full_id = "text", group_id = "text", function_id = "text", value_str = "text", title = "cell",
  directory_name = "cell",
}

---The files that one run of one benchmark left.
---@class moonstat.CriterionResult
---@field stem string what their paths begin with
---@field home string the benchmark's folder
---@field baseline string the name of the folder in it
---@field argument string? the command-line argument that matched them
---@field files table<string, moonstat.Source> by kind
---@field any moonstat.Source
---@field ambiguous boolean? another baseline of this benchmark is read too

---@param path string
---@return string
local function stem_of(path)
  for _, name in ipairs { "sample%.json", "estimates%.json", "benchmark%.json", "raw%.csv" } do
    local stem = path:match("^(.*)" .. name .. "[.%w]*$")
    if stem then return stem end
  end
  return path
end

---@param source moonstat.Source
---@param argument string?
---@return moonstat.CriterionResult
local function new_result(source, argument)
  local stem = stem_of(source.path)
  local whole = stem:find "^/" and stem or lfs.currentdir() .. "/" .. stem:gsub("^%./", "")
  local home, baseline = whole:match "^(.*)/([^/]+)/$"
  return {
    stem = stem,
    home = home or whole,
    baseline = baseline or "",
    argument = argument,
    files = {},
    any = source,
  }
end

---Excludes the baselines next to `new`, and the relative changes.
---@param results moonstat.CriterionResult[]
---@return moonstat.CriterionResult[]
local function current(results)
  local function place(result) return (result.argument or "") .. "\0" .. result.home end
  local has_new, kept, first = {}, {}, {}
  for _, result in ipairs(results) do
    if result.baseline == "new" then has_new[place(result)] = true end
  end
  for _, result in ipairs(results) do
    local is_change = result.baseline == "change" and not result.files.sample
    if is_change and #results == 1 then
      result.any:fail(nil, "these are relative changes, not times", "read the folder 'new'")
    elseif not is_change and (result.baseline == "new" or not has_new[place(result)]) then
      kept[#kept + 1] = result
      local other = first[place(result)]
      if other then
        other.ambiguous, result.ambiguous = true, true
      end
      first[place(result)] = result
    end
  end
  return kept
end

---The sides of a comparison come in one batch, and each has its own baselines to resolve.
---@param sources any
---@param index integer
---@return string?
local function argument_of(sources, index) return sources.arguments and sources.arguments[index] end

---@param sources moonstat.Source[]|moonstat.Sources
---@return moonstat.CriterionResult[] results
---@return moonstat.Source[] logs
function folder.sort(sources)
  local results, by_key, logs = {}, {}, {}
  for index = 1, #sources do
    local source = sources[index]
    local kind = kind_of(source.head, source.path) or "log"
    if kind == "log" then
      logs[#logs + 1] = source
    elseif kind ~= "report" then
      local argument = argument_of(sources, index)
      local key = stem_of(source.path)
      if not by_key[key] or by_key[key].files[kind] then -- a repeated file is a new side
        by_key[key] = new_result(source, argument)
        results[#results + 1] = by_key[key]
      end
      by_key[key].files[kind] = source
    end
  end
  return current(results), logs
end

---The content of benchmark.json, whether or not it is among the files that were given.
---@param result moonstat.CriterionResult
---@return table
function folder.description(result)
  local source = result.files.benchmark
  if source then return source:check_shape(source:document(), DESCRIPTION) end
  local path = result.stem .. "benchmark.json"
  local file <close> = io.open(path)
  if not file then return {} end
  local decoded, description = pcall(cjson.decode, file:read "a")
  if not decoded and description == "not enough memory" then error(description, 0) end
  if not decoded or type(description) ~= "table" then
    result.any:warn(nil, path .. " is corrupt, so the benchmark's name is a guess")
    return {}
  end
  for key, value in pairs(description) do
    if value == cjson.null then description[key] = nil end
  end
  return result.any:check_shape(description, DESCRIPTION, path)
end

---The benchmark's name as inferred from the folders.
---@param result moonstat.CriterionResult
---@return string?
function folder.name(result)
  if result.baseline == "" then return nil end
  local is_standard = result.baseline == "new" or result.baseline == "base"
  return result.home:match "^.*/criterion/(.+)" or is_standard and result.home:match "[^/]+$" or nil
end

return folder
