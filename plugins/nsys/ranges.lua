-- The NVTX reports of a SQLite export.
local moonstat = require "moonstat"
local schema = require "moonstat.plugins.nsys.schema"

local ranges = {}

local col = moonstat.col

-- A push without a pop in a loop nests without end, and writing out each stack would exhaust
-- memory.
local MAX_STACK_DEPTH = 1000

ranges.PUSH_POP, ranges.START_END = "eventType IN (59, 70)", "eventType IN (60, 71)"
local ANY_RANGE = "eventType IN (59, 60, 70, 71)"

-- Event type 75 names a domain within a process.
local RANGES = [[
  WITH domains AS (
    SELECT globalTid >> 24 AS process, domainId, coalesce(value, text) AS domain, min(start)
    FROM events LEFT JOIN strings ON id = textId WHERE eventType = 75 GROUP BY 1, 2
  ), ranges AS (
    SELECT events.position AS RangeId, start, globalTid AS thread,
      coalesce(end, (SELECT max(coalesce(end, start)) FROM events WHERE $clock)) AS finish,
      coalesce(domain, '') || ':' || coalesce(value, text, '') AS Name,
      iif(eventType IN (59, 70), 'PushPop', 'StartEnd') AS Style,
      (globalTid >> 24) & 0xFFFFFF AS PID, globalTid & 0xFFFFFF AS TID
    FROM events LEFT JOIN strings ON id = textId
    LEFT JOIN domains ON process = globalTid >> 24 AND domains.domainId = events.domainId
    WHERE $kept
  )
]]

---The start of a query, which defines `ranges`.
---@param kept string the condition for an event to be one
---@param clock string the events whose latest time ends an unclosed range; it differs by report
---@return string
local function with_ranges(kept, clock)
  return (RANGES:gsub("%$(%a+)", { kept = kept, clock = clock }))
end

local LINKS = [[
  DROP TABLE IF EXISTS temp.links;
  CREATE TEMP TABLE links AS SELECT json_extract(value, '$.RangeId') AS id,
    json_extract(value, '$.ParentId') AS parent FROM json_each(?)
]]

local ANCESTRY = [[
  CREATE INDEX temp.links_by_parent ON links (parent, id);
  WITH RECURSIVE tree (RangeId, Lvl, RangeStack) AS (
    SELECT id, 0, ':' || id FROM links WHERE parent IS NULL UNION ALL
    SELECT id, Lvl + 1, iif(Lvl < ?, RangeStack || ':' || id, NULL)
    FROM tree JOIN links ON parent = RangeId
  )
  SELECT * FROM tree
]]

---Adds `Lvl` and, if wanted, `RangeStack`. SQLite walks the tree, which it is handed as JSON.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param with_stack boolean
---@return moonstat.Frame
local function add_ancestry(source, frame, with_stack)
  source:sql(LINKS, { frame:select("RangeId", "ParentId"):format "json" })
  local ancestry = source:sql(ANCESTRY, { with_stack and MAX_STACK_DEPTH or 0 })
  if with_stack and #ancestry:where(col("Lvl"):gt(MAX_STACK_DEPTH)) > 0 then
    source:note(("ranges below level %d have no RangeStack or NameTree"):format(MAX_STACK_DEPTH))
  end
  return frame:join(with_stack and ancestry or ancestry:drop "RangeStack", "RangeId")
end

---Adds what the reports tell of a range's place among those of its thread.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param with_stack boolean
---@return moonstat.Frame
local function add_family(source, frame, with_stack)
  frame = frame:nest {
    start = "start",
    finish = "finish",
    within = "thread",
    id = "RangeId",
    as = "ParentId",
  }
  local children = frame
    :group_by("ParentId")
    :summarize({ { "duration", "n", as = "NumChild" }, { "duration", "sum", as = "inside" } })
    :rename { ParentId = "RangeId" }
  return add_ancestry(source, frame, with_stack)
    :join(children, "RangeId", { kind = "left" })
    :derive { NumChild = col "NumChild" | 0, inside = col "inside" | 0 }
end

---@param source moonstat.Source
---@param style string
---@return moonstat.Frame
local function trace(source, style)
  local query = "SELECT *, finish - start AS duration FROM ranges ORDER BY start, finish, RangeId"
  return source:sql(with_ranges(style, style) .. query):derive {
    ["Start (ns)"] = col "start",
    ["End (ns)"] = col "finish",
    ["Duration (ns)"] = col "duration",
  }
end

---@param level integer
---@return string?
local function indentation(level) return level <= MAX_STACK_DEPTH and ("--"):rep(level) or nil end

---@type nsys.Maker
function ranges.push_pop(source, wants)
  local frame = trace(source, ranges.PUSH_POP)
  if #frame == 0 then return frame end
  frame = add_family(source, frame, wants "RangeStack"):derive {
    ["DurChild (ns)"] = col "inside",
    ["DurNonChild (ns)"] = col "duration" - col "inside",
  }
  if not wants "NameTree" then return frame end
  return frame:derive { NameTree = col("Lvl"):map(indentation) .. col "Name" }
end

---@type nsys.Maker
function ranges.start_end(source) return trace(source, ranges.START_END) end

---@param source moonstat.Source
---@return moonstat.Frame # `Range`, `Style` and `amount`, the duration
function ranges.durations(source)
  local query = 'SELECT Name AS "Range", Style, finish - start AS amount FROM ranges'
  return source:sql(with_ranges(ANY_RANGE, "1") .. query)
end

-- The API calls that gave the GPU work, with the span of that work, in the order to search them in.
local LAUNCHES = [[
  CREATE TEMP TABLE IF NOT EXISTS work AS
    SELECT globalPid >> 24 AS process, correlationId, min(start) AS earliest, max(end) AS latest
    FROM (
      SELECT globalPid, correlationId, start, end FROM kernels UNION ALL
      SELECT globalPid, correlationId, start, end FROM copies UNION ALL
      SELECT globalPid, correlationId, start, end FROM fills
    ) GROUP BY 1, 2;
  CREATE INDEX IF NOT EXISTS temp.work_by_call ON work (process, correlationId);
  CREATE TEMP TABLE IF NOT EXISTS launches AS
    SELECT globalTid AS caller, start AS called, end AS returned, work.correlationId, earliest, latest
    FROM calls CROSS JOIN work
    ON process = globalTid >> 24 AND work.correlationId = calls.correlationId;
  CREATE INDEX IF NOT EXISTS temp.launches_by_time
    ON launches (caller, called, returned, correlationId, earliest, latest);
]]

-- CROSS JOIN keeps SQLite to this order of loops, in which a range visits only its own launches.
local PROJECTION = [[
  SELECT ranges.*, finish - start AS duration, count(DISTINCT correlationId) AS NumGPUOps,
    min(earliest) AS "Projected Start (ns)",
    max(latest) - min(earliest) AS "Projected Duration (ns)"
  FROM ranges CROSS JOIN launches
  ON caller = thread AND called BETWEEN start AND finish AND returned <= finish
  GROUP BY RangeId ORDER BY RangeId
]]

---Whatever encloses a range with GPU work has that work too, so no parent is left out.
---@type nsys.Maker
function ranges.projection(source, wants)
  local on_one_thread = ANY_RANGE .. " AND coalesce(endGlobalTid, globalTid) = globalTid"
  if not schema.has(source, "events WHERE " .. on_one_thread) then return moonstat.frame {} end
  if schema.has(source, "graphs") then
    source:note "CUDA graphs were traced as single units, so their time is not in the GPU projection"
  end
  local frame = source:sql(LAUNCHES .. with_ranges(on_one_thread, ANY_RANGE) .. PROJECTION)
  if #frame == 0 then return frame end
  return add_family(source, frame, wants "RangeStack")
    :rename({ start = "Orig Start (ns)", duration = "Orig Duration (ns)" })
    :sort("Projected Start (ns)", "-Projected Duration (ns)")
end

return ranges
