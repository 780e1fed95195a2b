-- From events to ranges: complete events as they are, and the others in pairs.
local moonstat = require "moonstat"

local col = moonstat.col

local FIELDS = {
  { "name", type = "text" },
  { "category", from = "cat", type = "text" },
  { "ph", type = "text" },
  { "ts", type = "number" },
  { "dur", type = "number" },
  { "tdur", type = "number" },
  { "pid", type = "key" },
  { "tid", type = "key" },
  { "id", type = "text" },
  { "scope", type = "text" },
  { "local_id", from = "id2.local", type = "text" },
  { "global_id", from = "id2.global", type = "text" },
}
-- stylua: ignore
local KINDS = {
  X = "complete", B = "paired", E = "paired", b = "async", e = "async", S = "async", F = "async",
}
local COLUMNS = { "name", "category", "pid", "tid", "async", "start_ns", "duration_ns", "line" }
-- Up to here a double has enough precision for nanoseconds.
local SMALL_MICROSECONDS = 1e11

---Unix timestamps use all of a double's precision, so the fraction is scaled separately.
---@param events moonstat.Frame
---@param name string of a column in microseconds
---@return moonstat.Expression
local function nanoseconds(events, name)
  local column = events:column(name)
  if column.type ~= "real" then return col(name) * 1000 end
  local reach = math.max(moonstat.stats.max(column) or 0, -(moonstat.stats.min(column) or 0))
  if reach < SMALL_MICROSECONDS then return (col(name) * 1000 + 0.5):floor() end
  local whole = col(name):floor()
  return whole * 1000 + ((col(name) - whole) * 1000 + 0.5):floor()
end

---@param source moonstat.Source
---@param events moonstat.Frame
---@param message string about the first event, with %s for its name
local function warn_of(source, events, message)
  if #events == 0 then return end
  local first = events[1]
  local others = #events > 1 and ("; likewise %d more"):format(#events - 1) or ""
  source:warn(
    first.line,
    message:format(first.name and "'" .. first.name .. "'" or "an event") .. others
  )
end

---@param source moonstat.Source
---@param events moonstat.Frame
---@return moonstat.Frame
local function complete(source, events)
  local own = events:where "dur == nil and tdur ~= nil"
  warn_of(source, own, "%s has no 'dur', so its CPU time 'tdur' is used")
  if #own > 0 then events = events:derive { dur = "dur or tdur" } end
  events = events:derive { duration_ns = nanoseconds(events, "dur") }
  if #events:where "dur < 0" == 0 then return events end
  -- A duration of -1 marks an event that had not finished.
  return moonstat.concat { events:where "not (dur < 0)", events:where("dur < 0"):drop "duration_ns" }
end

---@param source moonstat.Source
---@param events moonstat.Frame
---@param within string[]
---@return moonstat.Frame # the begin events, with a duration where they have an end
local function paired(source, events, within)
  events = events:sort("start_ns"):derive {
    opens = col("ph"):is_in { "B", "b", "S" },
    label = col("name"):map(function(name) return name ~= "" and name or nil end),
  }
  events = events:pair { opens = "opens", within = within, name = "label", id = "start_ns" }
  warn_of(source, events:where "not opens and not partner", "skipped: %s ends, but never began")
  return events:where("opens"):derive { duration_ns = "partner - start_ns" }
end

---@param source moonstat.Source
---@param events moonstat.Frame
---@return moonstat.Frame
local function asynchronous(source, events)
  if #events == 0 then return events end
  local id = col "id" | col "local_id" | col "global_id" | ""
  local scope = moonstat.literal("%s:"):format(col "scope") | ""
  events = events:derive {
    async = moonstat.literal("%s %s%s"):format(col "category" | "async", scope, id),
    process = col("global_id"):is_missing() & (col("pid"):tostring() | "") | "(all)",
  }
  return paired(source, events, { "process", "async" })
end

---An unclosed range ends with its enclosing range, or else with the trace.
---@param ranges moonstat.Frame
---@param events moonstat.Frame
---@return moonstat.Frame
local function close_open(ranges, events)
  local times = events:select("ph", "start_ns"):where "ph ~= 'M'"
  local ends = ranges:derive { start_ns = "start_ns + duration_ns" }
  local last = times:concat(ends):summarize("start_ns", { "max" })[1].max
  return ranges
    :derive({
      from = "duration_ns and start_ns or start_ns - 1",
      to = "start_ns + (duration_ns or 1)",
      finish = "start_ns + duration_ns",
    })
    :nest({ start = "from", finish = "to", within = { "pid", "tid", "async" }, id = "finish" })
    :derive { duration_ns = col "duration_ns" | (col "parent" | last) - col "start_ns" }
end

---By how much rounding can make a range outlast its parent.
---@param events moonstat.Frame
---@return integer # in ns
local function resolution(events)
  if events:column("ts").type ~= "real" and events:column("dur").type ~= "real" then return 1000 end
  local latest = moonstat.stats.max(events:column "start_ns") or 0
  return math.max(1, math.ceil(latest * 2 ^ -52))
end

---@param source moonstat.Source
---@param read fun(options: table): moonstat.Frame
---@return moonstat.Frame
return function(source, read)
  local events = read { fields = FIELDS, line = "line" }
  warn_of(source, events:where "ph == nil and (name or ts)", "skipped: %s has no phase 'ph'")
  events = events:derive {
    start_ns = nanoseconds(events, "ts"),
    kind = col("ph"):map(function(phase) return KINDS[phase] end),
  }
  local untimed = events:where "kind and not ts"
  warn_of(source, untimed, "skipped: %s has no time 'ts'")
  if #untimed > 0 then events = events:where "ts" end
  local function of_kind(kind, ...)
    local common = { "kind", "name", "category", "pid", "tid", "start_ns", "line" }
    return events:select(common, ...):where(col("kind"):eq(kind)):drop "kind"
  end
  local spans = complete(source, of_kind("complete", "dur", "tdur"))
  -- It covers the whole recording, and every change would be attributed to it.
  local is_recording = col("category"):eq "Trace" & col("name"):find "^PyTorch Profiler"
  if #spans:where(is_recording) > 0 then
    source:note "ignored the span that PyTorch's profiler puts around the whole recording"
    spans = spans:where(~is_recording)
  end
  local ranges = moonstat.concat {
    moonstat.frame({}, { columns = COLUMNS }),
    paired(source, of_kind("paired", "ph"), { "pid", "tid" }),
    spans,
    asynchronous(source, of_kind("async", "ph", "id", "local_id", "global_id", "scope")),
  }
  ranges = ranges:select(COLUMNS):sort "line"
  local open = ranges:where "duration_ns == nil"
  warn_of(source, open, "%s never ends, so it lasts as long as its caller or the trace")
  if #open > 0 then ranges = close_open(ranges, events) end
  if #ranges == 0 then source:note "no event has a duration; the table 'events' has the others" end
  return ranges:derive({ name = "name or ''" }):select(COLUMNS):drop("line"):with_meta {
    units = { start_ns = "ns", duration_ns = "ns" },
    resolution_ns = resolution(events),
  }
end
