-- One pass over a file: what is wanted from it, its runs, and the lines that are not counters.
local moonstat = require "moonstat"

local col = moonstat.col

---A record is a line of any variant: the cells of `counters`, and `metric`, `metric_value`,
---`group`.
---@class perf.Pass
---@field source moonstat.Source
---@field columns string[]? The cells to decode; nil for all.
---@field with_metrics boolean Whether records with no event are wanted.
---@field separator string?
---@field large boolean Whether there may be more than the head.
---@field unterminated_line integer? The last line of a small file, if it has no line end.
---@field marked boolean? Whether the file says where its runs start.
---@field runs table[]? The titles and footers of the text format.
---@field package wants_run boolean
---@field package skipped_count integer
---@field package first_skipped integer?
local Pass = {}
Pass.__index = Pass

---By source, what its measurements need to know besides the counters.
---@type table<moonstat.Source, { runs: table[], marked: boolean? }>
Pass.run_info = setmetatable({}, { __mode = "k" })

-- A full head is shorter than 64 KiB by its carriage returns.
local LARGE_HEAD = 60000

-- What perf says besides its counts.
local REMARKS = {
  "^%s*$",
  "^Some events weren't counted",
  "^%s+echo %d > /proc/sys/kernel/nmi_watchdog",
  "^%s+perf stat %.%.%.",
  "^The events in group usually have to be",
  "^Events %a+abled",
}

---@param source moonstat.Source
---@param columns string[]?
---@param with_metrics boolean
---@param separator string?
---@return perf.Pass
function Pass.new(source, columns, with_metrics, separator)
  local pass =
    { source = source, with_metrics = with_metrics, separator = separator, skipped_count = 0 }
  local head = source.head
  pass.wants_run, pass.large = not columns, #head >= LARGE_HEAD
  if not pass.large and head:find("%S", -1) then
    pass.unterminated_line = select(2, head:gsub("\n", "")) + 1
  end
  if columns then
    -- These decide whether a record is valid, and which table it belongs to.
    pass.columns = { "event", "value", "interval", table.unpack(columns) }
    for _, name in ipairs(columns) do
      pass.wants_run = pass.wants_run or name == "run"
    end
  end
  return setmetatable(pass, Pass)
end

---Counts a line that is not perf's.
---@param line string
---@param number integer
function Pass:skip_line(line, number)
  for _, pattern in ipairs(REMARKS) do
    if line:find(pattern) then return end
  end
  self.skipped_count, self.first_skipped = self.skipped_count + 1, self.first_skipped or number
end

---Warns of a line that is perf's but cannot be trusted.
---@param number integer
---@return table[] # a nameless group, so the metrics below are not assigned to the counter above
function Pass:warn_malformed(number)
  self.source:warn(number, "skipped: a truncated or malformed line of perf output")
  return { { group = "" } }
end

---Reports the skipped lines.
function Pass:finish()
  if self.skipped_count == 0 then return end
  local lines = self.skipped_count == 1 and "1 line that is"
    or self.skipped_count .. " lines that are"
  self.source:note(("skipped %s not from perf"):format(lines), self.first_skipped)
end

---A callback for the C readers, which keeps count of the runs and has `parse` do the rest.
---@param parse fun(line: string, number: integer): table[]? the line's records
---@return moonstat.Mend
function Pass:line_handler(parse)
  return function(line, number, context)
    if line:find "^# started on " then
      context.run, self.marked = (context.run or 0) + 1, true
      -- Totals are distinguished from intervals run by run, so a second run makes the column
      -- necessary.
      if self.columns and number > 1 and not self.wants_run then
        self.columns[#self.columns + 1], self.wants_run = "run", true
      end
      return false
    end
    local kept = {}
    for _, record in ipairs(parse(line, number) or kept) do
      if not self.with_metrics then
        record.metric, record.metric_value = nil, nil
      end
      if record.event or self.with_metrics then kept[#kept + 1] = record end
    end
    return kept
  end
end

---Numbers the runs from 1, though the first may have no heading.
---@param records moonstat.Frame
---@return moonstat.Frame
function Pass:number_runs(records)
  if not self.wants_run then return records end
  if not records:has "run" then return records:derive { run = 1 } end
  if records:column("run")[1] then return records end
  return records:derive { run = (col "run" | 0) + 1 }
end

return Pass
