-- Performance dumps of a Snitch cluster: one for each hart or DMA engine, or join.py's merged file.
local moonstat = require "moonstat"
local col = moonstat.col

---These say when a region ran, not how well.
local POSITIONS = { tstart = true, tend = true, start = true, ["end"] = true, end_fpss = true }

---@param path string
---@param kind "hart"|"dma"
---@return string? # the hexadecimal id in the file's own name
local function id_digits(path, kind)
  local name = path:match "^.*/(.*)" or path
  return name:match(kind .. "_(%x+)%f[%W]")
end

---@param kind "hart"|"dma"
---@return moonstat.Expression # missing where the name has no id, or one too long for an integer
local function id_of_file(kind)
  return col("file"):map(function(path)
    local digits = id_digits(path, kind)
    return digits and #digits:match "^0*(.*)" < 16 and tonumber(digits, 16) or nil
  end)
end

---@param head string
---@return boolean
local function is_merged(head)
  return (head:find '^%s*{%s*"hart_%d+"%s*:%s*%[' or head:find '^%s*{%s*"dma_%d+"%s*:%s*{') ~= nil
end

---@param head string
---@return boolean
local function is_dma(head)
  return (head:find '^%s*{%s*"transfers"%s*:' or head:find '^%s*{%s*"aggregate_bw"%s*:') ~= nil
end

---What a file holds. Its name nearly always shows it, which avoids opening it.
---@param sources moonstat.Sources
---@param index integer
---@return "hart"|"dma"|"merged"
local function kind_of(sources, index)
  local path = sources.paths[index]
  if id_digits(path, "dma") then return "dma" end
  if id_digits(path, "hart") then return "hart" end
  local head = sources[index].head
  return is_merged(head) and "merged" or is_dma(head) and "dma" or "hart"
end

---Splits off the columns whose names are a prefix and a rest, giving a frame for each prefix.
---@param frame moonstat.Frame
---@param pattern string captures the two
---@param kept string[] columns that every part keeps
---@return table<string, moonstat.Frame> parts
---@return string[] prefixes in the order of appearance
local function split_columns(frame, pattern, kept)
  local names, rests, prefixes, parts = {}, {}, {}, {}
  for _, name in ipairs(frame:names()) do
    local prefix, rest = name:match(pattern)
    if prefix and not names[prefix] then
      names[prefix], rests[prefix], prefixes[#prefixes + 1] = {}, {}, prefix
    end
    if prefix then
      table.insert(names[prefix], name)
      rests[prefix][name] = rest
    end
  end
  for _, prefix in ipairs(prefixes) do
    parts[prefix] = frame:select(kept, names[prefix]):rename(rests[prefix])
  end
  return parts, prefixes
end

---The dumps of one kind in a merged file, each as if it had been read from a file of its own.
---@param source moonstat.Source
---@param kind "hart"|"dma"
---@return moonstat.Frame
local function unmerge(source, kind)
  local parts = split_columns(source:json { flatten = true }, "^" .. kind .. "_(%d+)%.(.+)$", {})
  local dumps = {}
  for id in source:text():gmatch('"' .. kind .. '_(%d+)"%s*:') do -- an empty dump has no columns
    local dump = parts[id] or moonstat.frame { {} }
    local labels = { file = moonstat.literal(source.path), hart = moonstat.literal(tonumber(id)) }
    dumps[#dumps + 1] = dump:derive(labels):select("file", "hart", dump:names())
  end
  return moonstat.concat(dumps)
end

---@param sources moonstat.Sources
---@param files moonstat.Column the file of each document
local function warn_of_joined(sources, files)
  local joined = {}
  for row = 2, #files do
    joined[files[row]] = files[row] == files[row - 1]
  end
  for index, path in ipairs(sources.paths) do
    if joined[path] then sources[index]:warn(nil, "skipped: a second dump in the same file") end
  end
end

---A row for each dump of one kind, empty ones included: `file`, `hart`, then its flattened keys.
---@param sources moonstat.Sources
---@param kind "hart"|"dma"
---@return moonstat.Frame
local function read_dumps(sources, kind)
  local wanted, files, parts = {}, {}, {}
  for index, path in ipairs(sources.paths) do
    local own = kind_of(sources, index)
    if own == kind then
      wanted[path], files[#files + 1] = true, { file = path }
    elseif own == "merged" then
      parts[#parts + 1] = unmerge(sources[index], kind)
    end
  end
  local dumps = moonstat.frame(files, { columns = { "file" } }):derive { hart = id_of_file(kind) }
  if #files > 0 then
    local cells = sources:only(function(path) return wanted[path] end):json { flatten = true }
    local firsts = cells:distinct "file"
    if #firsts < #cells then warn_of_joined(sources, cells:column "file") end
    dumps = dumps:join(firsts, "file", { kind = "left" })
  end
  return #parts > 0 and dumps:concat(table.unpack(parts)) or dumps
end

---Rejects the first file that has a key which does not belong in a dump.
---@param sources moonstat.Sources
---@param dumps moonstat.Frame
---@param name string
---@param message string
local function reject_file(sources, dumps, name, message)
  local culprit = dumps:where(col(name):is_present())[1]
  if culprit then
    for index, path in ipairs(sources.paths) do
      if path == culprit.file then sources[index]:fail(nil, message) end
    end
  end
end

---Times are compared and subtracted, so they must be numbers.
---@param sources moonstat.Sources
---@param dumps moonstat.Frame
local function check_times(sources, dumps)
  for _, name in ipairs(dumps:names()) do
    local kind = (name:find "%.tstart$" or name:find "%.tend$") and dumps:column(name).type
    if kind == "text" or kind == "boolean" then
      local words = dumps:where(function(row) return not tonumber(row[name] or 0) end)
      local culprits = #words > 0 and words or dumps
      reject_file(sources, culprits, name, ("'%s' should be a number"):format(name))
    end
  end
end

---A row for each hart, with a column `<region>_<metric>` for each of its numbers.
---@param sources moonstat.Sources
---@return moonstat.Frame
local function read_harts(sources)
  local dumps, new_names = read_dumps(sources, "hart"), {}
  for place, name in ipairs(dumps:names()) do
    local region, metric = name:match "^(%d+)%.(.+)$"
    if region then
      new_names[name] = region .. "_" .. metric
    elseif place > 2 then
      reject_file(sources, dumps, name, "not a hart dump, which is a JSON array of regions")
    end
  end
  check_times(sources, dumps)
  return dumps:rename(new_names)
end

---Turns numbered sets of columns into rows, leaving out those that a dump does not have.
---@param dumps moonstat.Frame
---@param pattern string captures the number and the key
---@param name string the column for the number
---@return moonstat.Frame
local function stack(dumps, pattern, name)
  dumps = dumps:group_by():number "(dump)"
  local parts, numbers = split_columns(dumps, pattern, { "(dump)", "file", "hart" })
  local stacked = { moonstat.frame({}, { columns = { "(dump)", "file", "hart", name } }) }
  for _, number in ipairs(numbers) do
    local part, recorded = parts[number], nil
    for _, key in ipairs(part:drop("(dump)", "file", "hart"):names()) do
      recorded = recorded and recorded | col(key):is_present() or col(key):is_present()
    end
    stacked[#stacked + 1] =
      part:where(recorded):derive { [name] = moonstat.literal(tonumber(number)) }
  end
  return moonstat.concat(stacked):sort("(dump)", name):drop "(dump)"
end

---A row for each transfer, beside its engine's `aggregate_bw`. An idle engine keeps one row.
---@param sources moonstat.Sources
---@return moonstat.Frame
local function read_transfers(sources)
  local dumps = read_dumps(sources, "dma")
  for place, name in ipairs(dumps:names()) do
    if place > 2 and name:find "^%d+%." then
      reject_file(sources, dumps, name, "not a DMA dump, which is a JSON object with 'transfers'")
    end
  end
  local keys = { "file", "hart" }
  local engines = dumps:select(keys, dumps:has "aggregate_bw" and "aggregate_bw" or {})
  local transfers = stack(dumps, "^transfers%.(%d+)%.(.+)$", "transfer")
  return engines:distinct(keys):join(transfers, keys, { kind = "left" })
end

---@param metric string
---@return string?
local function unit_of(metric)
  if metric == "time" then return "ns" end
  return (metric == "cycles" or metric:find "latency$") and "cycles" or nil
end

---@param metric string
---@return string?
local function direction_of(metric)
  if metric:find "occupancy$" or metric:find "ipc$" or metric:find "yield$" then return "higher" end
  return not metric:find "_rel_" and "lower" or nil
end

---@param regions moonstat.Frame
---@return moonstat.Frame
local function measure(regions)
  if regions:has "tstart" and regions:has "tend" then
    -- A simulator that keeps no time writes 0 for both.
    regions = regions:derive { time = "tend > 0 and tend - tstart or nil" }
  end
  local keys, metrics = { "file", "hart", "region" }, {}
  for _, name in ipairs(regions:drop(keys):names()) do
    local kind = regions:column(name).type
    if not POSITIONS[name] and kind ~= "text" and kind ~= "boolean" then
      table.insert(metrics, name)
    end
  end
  return regions
    :select(keys, metrics)
    :unpivot(metrics)
    :where(col("value"):is_present())
    :derive({ unit = col("metric"):map(unit_of), better = col("metric"):map(direction_of) })
    :with_meta { parameters = { "hart", "region" } }
end

---@param head string
---@param path string
---@return any
local function detect(head, path)
  local first_region = head:match "^%s*%[%s*({[^}]*)"
  if first_region then
    return first_region:find '"snitch_issues"%s*:'
      or id_digits(path, "hart") and first_region:find '"t?start"%s*:'
  end
  if head:find "^%s*%[%s*%]%s*$" then return id_digits(path, "hart") end
  return is_merged(head)
    or is_dma(head) and (id_digits(path, "dma") or head:find('"aggregate_bw"', 1, true))
end

---@type moonstat.Plugin
return {
  name = "snitch",
  description = "Snitch cluster performance dumps, of harts and DMA engines",
  keywords = { "hart", "dma", "snitch_issues", "aggregate_bw" },
  detect = detect,
  read_many = function(sources)
    return {
      main = "regions",
      regions = function() return stack(read_harts(sources), "^(%d+)_(.+)$", "region") end,
      harts = function() return read_harts(sources) end,
      dma = function() return read_transfers(sources) end,
    }
  end,
  measurements = { map = measure },
}
