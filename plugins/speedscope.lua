-- speedscope's JSON, which py-spy, rbspy, dotnet-trace and pyinstrument write.

local SHAPE = {
  shared = { frames = { { name = "text" } } },
  profiles = {
    {
      unit = "text",
      samples = { { "number" } },
      weights = { "number" },
      events = { { type = "text", at = "number", frame = "number" } },
    },
  },
}
local PER_SECOND = { nanoseconds = 1e9, microseconds = 1e6, milliseconds = 1e3, seconds = 1 }

---@param source moonstat.Source
---@param profile table
---@param name_of fun(index: number?): string
---@param add fun(names: string[], weight: number)
local function read_samples(source, profile, name_of, add)
  if #profile.samples ~= #(profile.weights or {}) then
    source:fail(nil, "a profile has not as many 'weights' as 'samples'")
  end
  for index, sample in ipairs(profile.samples) do
    local names = {}
    for depth, frame in ipairs(sample) do
      names[depth] = name_of(frame)
    end
    add(names, profile.weights[index])
  end
end

---The time between two events belongs to the stack that is open.
---@param source moonstat.Source
---@param profile table
---@param name_of fun(index: number?): string
---@param add fun(names: string[], weight: number)
local function read_events(source, profile, name_of, add)
  local open, before = {}, -math.huge
  for index, event in ipairs(profile.events or {}) do
    if not event.at or event.at < before then
      source:fail(nil, ("event %d has no 'at', or goes back in time"):format(index))
    end
    if open[1] and event.at > before then
      add(table.move(open, 1, #open, 1, {}), event.at - before)
    end
    before = event.at
    if event.type == "O" then
      open[#open + 1] = name_of(event.frame)
    elseif table.remove(open) ~= name_of(event.frame) then
      source:fail(nil, ("event %d closes a frame that is not the innermost"):format(index))
    end
  end
  if open[1] then source:warn(nil, "frames that are never closed end at the last event") end
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local document, names = source:check_shape(source:document(), SHAPE), {}
  for index, frame in ipairs((document.shared or {}).frames or {}) do
    names[index - 1] = (frame.name or "") ~= "" and frame.name or "(anonymous)"
  end
  local function name_of(index)
    return names[index] or source:fail(nil, ("there is no frame %s"):format(index))
  end
  local metrics, by_name, all, has_samples = {}, {}, {}, true
  for _, profile in ipairs(document.profiles or {}) do
    local unit = profile.unit or "none"
    local seconds, first = PER_SECOND[unit], (profile.weights or {})[1]
    local name = seconds and "time" or unit == "none" and "weight" or unit
    if not by_name[name] then
      by_name[name] = { metric = name, unit = seconds and "s" or unit }
      metrics[#metrics + 1] = by_name[name]
    end
    local read_profile = profile.samples and read_samples or read_events
    read_profile(source, profile, name_of, function(stack, weight)
      -- Unequal weights may be those of merged samples, whose number is then unknown.
      has_samples = has_samples and weight == first
      all[#all + 1] = { stack = stack, count = seconds and weight / seconds or weight }
      table.insert(by_name[name], all[#all])
    end)
  end
  for _, sample in ipairs(all) do
    sample.samples = has_samples and 1 or nil
  end
  local tables = source:stacks(metrics) --[[@as table]]
  tables.main = function() return source:read_as "json" end
  return tables
end

---@type moonstat.Plugin
return {
  name = "speedscope",
  description = "speedscope's JSON, from py-spy, rbspy or dotnet-trace",
  keywords = { "speedscope", '"shared"', '"startValue"' },
  detect = function(head)
    if not head:find "^%s*{" then return false end
    return head:find '"%$schema"%s*:%s*"[^"]*speedscope'
      or head:find '"shared"%s*:%s*{%s*"frames"%s*:%s*%['
      or head:find '"profiles"%s*:%s*%[' and head:find '"startValue"'
  end,
  read = read,
}
