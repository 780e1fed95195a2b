-- pprof's profile.proto, which Go and many other profilers write.
local wire = require "moonstat.plugins.pprof.wire"

-- The numbers of the fields that are read, by message.
-- stylua: ignore
local PROFILE = {
  sample_type = 1, sample = 2, mapping = 3, location = 4, ["function"] = 5, string = 6,
  default_sample_type = 14,
}
local VALUE_TYPE, SAMPLE = { type = 1, unit = 2 }, { location = 1, value = 2 }
local LOCATION, LINE = { mapping = 2, line = 4 }, { ["function"] = 1 }
local ID, FUNCTION, MAPPING = 1, { name = 2, system_name = 3 }, { file = 5 }

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local function checked(value)
    return value or source:fail(nil, "the pprof profile is truncated or damaged")
  end
  local function decode(bytes) return checked(type(bytes) == "string" and wire.message(bytes)) end
  local function scalar(fields, number) return fields[number] and fields[number][1] or 0 end
  local profile = decode(source:bytes())
  local function text_of(fields, number)
    local text =
      checked(profile[PROFILE.string])[checked(math.tointeger(scalar(fields, number))) + 1]
    return checked(type(text) == "string" and text)
  end
  local function names_by_id(number, name_of)
    local names = {}
    for _, bytes in ipairs(profile[number] or {}) do
      local fields = decode(bytes)
      names[scalar(fields, ID)] = name_of(fields)
    end
    return names
  end

  local objects = names_by_id(PROFILE.mapping, function(mapping)
    local file = text_of(mapping, MAPPING.file):match "[^/]+$"
    return file and "[" .. file .. "]"
  end)
  local functions = names_by_id(PROFILE["function"], function(fields)
    local name = text_of(fields, FUNCTION.name)
    return name ~= "" and name or text_of(fields, FUNCTION.system_name)
  end)
  -- The lines of a location are its inlined functions, the innermost first.
  local locations = names_by_id(PROFILE.location, function(location)
    local lines, names = location[LOCATION.line] or {}, {}
    local unknown = objects[scalar(location, LOCATION.mapping)] or "<unknown>"
    for index = #lines, 1, -1 do
      local id = scalar(decode(lines[index]), LINE["function"])
      local name = id ~= 0 and checked(functions[id]) or ""
      names[#names + 1] = name ~= "" and name or unknown
    end
    return names[1] and names or { unknown }
  end)

  local metrics, preferred, sample_counts = {}, nil, nil
  for index, bytes in ipairs(checked(profile[PROFILE.sample_type])) do
    local fields = decode(bytes)
    local metric, unit = text_of(fields, VALUE_TYPE.type), text_of(fields, VALUE_TYPE.unit)
    if metric:find "^samples?$" and unit == "count" then
      sample_counts, unit = index, "samples"
    end
    if metric == text_of(profile, PROFILE.default_sample_type) then preferred = index end
    metrics[index] = { metric = metric, unit = unit }
  end
  for _, bytes in ipairs(profile[PROFILE.sample] or {}) do
    local sample, names = decode(bytes), {}
    local ids = checked(wire.integers(sample[SAMPLE.location]))
    local values = checked(wire.integers(sample[SAMPLE.value]))
    checked(#values == #metrics)
    for index = #ids, 1, -1 do
      local inlined = locations[ids[index]] or checked()
      table.move(inlined, 1, #inlined, #names + 1, names)
    end
    for index, value in ipairs(values) do
      if value ~= 0 then
        table.insert(
          metrics[index],
          { stack = names, count = value, samples = values[sample_counts] }
        )
      end
    end
  end
  table.insert(metrics, 1, table.remove(metrics, preferred))
  return source:stacks(metrics)
end

---@type moonstat.Plugin
return {
  name = "pprof",
  description = "pprof profiles of CPU time, memory and more, as Go writes them",
  keywords = { "\16", ".pb", ".pprof" },
  detect = function(head, path)
    -- There is no signature, but a sample type comes early: two small indexes of strings.
    local start = head:sub(1, 128)
    return start:find "\n\4\8[\1-\31]\16[\1-\31]" and not start:find "^%u%u%u"
      or (path:find "%.pb%.gz$" or path:find "%.pprof$") and head:find "[\0-\8]"
  end,
  read = read,
}
