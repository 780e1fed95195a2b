-- The Trace Event JSON of Chrome, which Node, PyTorch, Clang and many others write too.
local moonstat = require "moonstat"

---@param head string
---@return any
local function detect(head)
  if head:find "^%s*{" then return head:find '"traceEvents"%s*:%s*%[' end
  return head:find "^%s*%[%s*{"
    and head:find '"ph"%s*:%s*"[BEXbenSFiICM]"'
    and (head:find '"ts"%s*:' or head:find '"pid"%s*:')
end

local NAMING_FIELDS = {
  { "ph", type = "text" },
  { "name", type = "text" },
  { "pid", type = "key" },
  { "tid", type = "key" },
  { "args.name", type = "text" },
}

---@param events moonstat.Frame
---@return moonstat.Frame # the names that metadata events give to threads and processes
local function threads(events)
  local function names(kind, keys)
    local named = events:where(("ph == 'M' and name == '%s_name'"):format(kind))
    return named:group_by(keys):summarize { { "args.name", "last", as = kind } }
  end
  return names("thread", { "pid", "tid" }):join(names("process", "pid"), "pid", { kind = "full" })
end

---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables
local function read(source, request)
  local function events(options)
    options.path = source.head:find "^%s*{" and "traceEvents" or nil
    local records, absent = source:json(options), {}
    for _, field in ipairs(options.fields or {}) do
      absent[field[1]] = not records:has(field[1]) and "nil" or nil
    end
    return records:derive(absent)
  end
  return {
    main = "ranges",
    ranges = function() return require "moonstat.plugins.chrome-trace.ranges"(source, events) end,
    events = function() return events { columns = request.columns } end,
    threads = function() return threads(events { fields = NAMING_FIELDS }) end,
  }
end

---@type moonstat.Plugin
return {
  name = "chrome-trace",
  description = "Chrome's Trace Event JSON, as Node, PyTorch and Clang write it",
  keywords = { '"traceEvents"', '"ph"' },
  detect = detect,
  read = read,
  measurements = {
    map = function(ranges)
      return ranges
        :select("name", "duration_ns")
        :rename({ name = "benchmark", duration_ns = "value" })
        :derive { metric = moonstat.literal "time", unit = moonstat.literal "ns" }
    end,
  },
}
