-- The Trace Event JSON of Chrome, which Node, PyTorch, Clang and many others write too.
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

-- stylua: ignore
local FIELDS = {
  { "name", type = "text" }, { "category", from = "cat", type = "text" }, { "ph", type = "text" },
  { "ts", type = "number" }, { "dur", type = "number" }, { "tdur", type = "number" },
  { "pid", type = "key" }, { "tid", type = "key" }, { "id", type = "text" },
  { "scope", type = "text" }, { "id2.local", type = "text" }, { "id2.global", type = "text" },
}
-- stylua: ignore
local NAMING_FIELDS = {
  { "ph", type = "text" }, { "name", type = "text" }, { "args.name", type = "text" },
  { "pid", type = "key" }, { "tid", type = "key" },
}
local COLUMNS = { "name", "category", "pid", "tid", "async", "start_ns", "duration_ns" }

---@param source moonstat.Source
---@param options moonstat.JsonOptions
---@return moonstat.Frame # with every field, even one that no event has
local function read_events(source, options)
  options.path = source.head:find "^%s*{" and "traceEvents" or nil
  local events, absent = source:json(options), {}
  for _, field in ipairs(options.fields or {}) do
    absent[field[1]] = not events:has(field[1]) and "nil" or nil
  end
  return events:derive(absent)
end

---Unix timestamps use all of a double's precision, so the fraction is scaled separately.
---@param events moonstat.Frame
---@param name string of a column in microseconds
---@return moonstat.Expression
local function nanoseconds(events, name)
  local times = events:column(name)
  if times.type ~= "real" then return col(name) * 1000 end
  local is_small = #events:select(name):where(col(name):ge(1e11)) == 0
  if is_small then return (col(name) * 1000 + 0.5):floor() end
  local whole = col(name):floor()
  return whole * 1000 + ((col(name) - whole) * 1000 + 0.5):floor()
end

---@param source moonstat.Source
---@param events moonstat.Frame
---@param message string about the first event, with %s for its name
---@return boolean # whether there is any
local function warn_of(source, events, message)
  local first = events[1]
  if not first then return false end
  local name = first.name and "'" .. first.name .. "'" or "an event"
  local others = #events > 1 and ("; likewise %d more"):format(#events - 1) or ""
  source:warn(first.line, message:format(name) .. others)
  return true
end

---@param source moonstat.Source
---@param events moonstat.Frame of the phase X
---@return moonstat.Frame
local function complete(source, events)
  local message = "%s has no 'dur', so its CPU time 'tdur' is used"
  if warn_of(source, events:where "not dur and tdur", message) then
    events = events:derive { dur = "dur or tdur" }
  end
  -- It covers the whole recording, and every change would be attributed to it.
  local is_recording = col("category"):eq "Trace" & col("name"):find "^PyTorch Profiler"
  if #events:where(is_recording) > 0 then
    source:note "ignored the span that PyTorch's profiler puts around the whole recording"
    events = events:where(~is_recording)
  end
  -- A duration of -1 marks an event that had not finished.
  return events:derive { duration_ns = col("dur"):ge(0) & nanoseconds(events, "dur") | literal() }
end

---@param source moonstat.Source
---@param events moonstat.Frame that begin or end something
---@param within string[]
---@return moonstat.Frame # the begin events, with a duration where they have an end
local function paired(source, events, within)
  local pairing = { opens = "opens", within = within, name = "label", id = "start_ns" }
  events = events:sort("start_ns"):derive {
    opens = col("ph"):is_in { "B", "b", "S" },
    label = col("name"):map(function(name) return name ~= "" and name or nil end),
  }
  events = events:pair(pairing):derive { duration_ns = "partner - start_ns" }
  warn_of(source, events:where "not opens and not partner", "skipped: %s ends, but never began")
  if #events:where "duration_ns == 0" > 0 then
    pairing.id, pairing.as = nil, "end_event"
    events = events:group_by():number("begin_event"):pair(pairing)
    events = events:derive { end_event = col "end_event" | #events + 1 }
  end
  local order = events:has "end_event" and { "begin_event", "end_event" } or {}
  local kept = { "name", "category", "pid", "tid", "start_ns", "duration_ns", "line", "opens" }
  events = events:select(kept, events:has "async" and { "async" } or {}, order)
  return events:where("opens"):drop "opens"
end

---An unclosed range ends with its enclosing range, or else with the trace.
---@param ranges moonstat.Frame
---@param events moonstat.Frame
---@return moonstat.Frame
local function close_open(ranges, events)
  ranges = ranges:derive {
    from = "duration_ns and start_ns or start_ns - 1",
    to = "start_ns + (duration_ns or 1)",
    finish = "start_ns + duration_ns",
  }
  local times = events:select("ph", "start_ns"):where("ph ~= 'M'"):rename { start_ns = "finish" }
  local last = moonstat.stats.max(times:concat(ranges):column "finish")
  return ranges
    :nest({ start = "from", finish = "to", within = { "pid", "tid", "async" }, id = "finish" })
    :derive { duration_ns = col "duration_ns" | (col "parent" | last) - col "start_ns" }
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read_ranges(source)
  local events = read_events(source, { fields = FIELDS, line = "line" })
  events = events:derive { start_ns = nanoseconds(events, "ts"), async = "nil" }
  warn_of(source, events:where "not ph and (name or ts)", "skipped: %s has no phase 'ph'")
  local function of_phases(phases, ...)
    local found = events:select("ph", "name", "category", "pid", "tid", "start_ns", "line", ...)
    found = found:where(col("ph"):is_in(phases))
    local is_untimed = warn_of(source, found:where "not start_ns", "skipped: %s has no time 'ts'")
    return is_untimed and found:where "start_ns" or found
  end
  local id = col "id" | col "id2.local" | col "id2.global" | ""
  local scope = literal("%s:"):format(col "scope") | ""
  local async = of_phases({ "b", "e", "S", "F" }, "id", "id2.local", "id2.global", "scope"):derive {
    async = literal("%s %s%s"):format(col "category" | "async", scope, id),
    process = col "id2.local" & col("pid"):tostring(),
  }
  local ranges = moonstat.concat {
    paired(source, of_phases { "B", "E" }, { "pid", "tid" }),
    complete(source, of_phases({ "X" }, "dur", "tdur")):drop("ph", "dur", "tdur"),
    paired(source, async, { "process", "async" }),
  }
  local order = ranges:has "end_event" and { "begin_event", "end_event" } or {}
  ranges = ranges:select(COLUMNS, order, "line"):sort "line"
  local message = "%s never ends, so it lasts as long as its caller or the trace"
  if warn_of(source, ranges:where "not duration_ns", message) then
    ranges = close_open(ranges, events)
  end
  if #ranges == 0 then source:note "no event has a duration; the table 'events' has the others" end
  local is_whole = events:column("ts").type ~= "real" and events:column("dur").type ~= "real"
  local inexact = events:select("start_ns"):where(col("start_ns"):ge(1 << 52))
  local latest = moonstat.stats.max(inexact:column "start_ns") or 0
  return ranges:derive({ name = "name or ''" }):select(COLUMNS, order):with_meta {
    units = { start_ns = "ns", duration_ns = "ns" },
    -- By this much rounding can make a range outlast its parent.
    resolution_ns = is_whole and 1000 or math.max(1, math.ceil(latest * 2 ^ -52)),
  }
end

---@param source moonstat.Source
---@return moonstat.Frame # the names that metadata events give to threads and processes
local function read_threads(source)
  local events = read_events(source, { fields = NAMING_FIELDS })
  local function names(kind, keys)
    local named = events:where(("ph == 'M' and name == '%s_name'"):format(kind))
    return named:group_by(keys):summarize { { "args.name", "last", as = kind } }
  end
  return names("thread", { "pid", "tid" }):join(names("process", "pid"), "pid", { kind = "full" })
end

---@type moonstat.Plugin
return {
  name = "chrome-trace",
  description = "Chrome's Trace Event JSON, as Node, PyTorch and Clang write it",
  keywords = { '"traceEvents"', '"ph"' },
  detect = function(head)
    if head:find "^%s*{" then return head:find '"traceEvents"%s*:%s*%[' end
    return head:find "^%s*%[%s*{"
      and head:find '"ph"%s*:%s*"[BEXbenSFiICM]"'
      and (head:find '"ts"%s*:' or head:find '"pid"%s*:')
  end,
  read = function(source, request)
    return {
      main = "ranges",
      ranges = function() return read_ranges(source) end,
      events = function() return read_events(source, { columns = request.columns }) end,
      threads = function() return read_threads(source) end,
    }
  end,
  measurements = {
    map = function(ranges)
      return ranges
        :select("name", "duration_ns")
        :rename({ name = "benchmark", duration_ns = "value" })
        :derive { metric = literal "time", unit = literal "ns" }
    end,
  },
}
