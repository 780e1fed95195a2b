-- Finds GNU time's reports among a program's output. A report may start in the middle of a line,
-- since the program need not have ended its last.

local VERBOSE_FIELDS = {
  ["User time (seconds)"] = "user",
  ["System time (seconds)"] = "system",
  ["Percent of CPU this job got"] = "cpu",
  ["Elapsed (wall clock) time (h:mm:ss or m:ss)"] = "elapsed",
  ["Maximum resident set size (kbytes)"] = "max_rss",
  ["Major (requiring I/O) page faults"] = "major_faults",
  ["Minor (reclaiming a frame) page faults"] = "minor_faults",
  ["Voluntary context switches"] = "voluntary_switches",
  ["Involuntary context switches"] = "involuntary_switches",
  ["Swaps"] = "swaps",
  ["File system inputs"] = "inputs",
  ["File system outputs"] = "outputs",
  ["Exit status"] = "exit_status",
}
local DEFAULT_TIMES = "(%d+[.,]%d+)user (%S+)system (%S+)elapsed (%S+)CPU .- (%d+)maxresident%)k"
local DEFAULT_COUNTS =
  "^%s*(%d+)inputs%+(%d+)outputs %((%d+)major%+(%d+)minor%)pagefaults (%d+)swaps"

---@param text string?
---@return number?
local function number(text) return text and tonumber((text:gsub(",", "."):gsub("%%$", ""))) end

---@param text string `m:ss.cc`, `h:mm:ss`, or BusyBox's `1m 2.50s`
---@return number?
local function seconds(text)
  local clock = text:gsub("[hm] +", ":"):gsub("s$", "")
  local hours, minutes, whole = clock:match "^(%d+):(%d+):(%d%d?)$"
  if hours then return (tonumber(hours) * 60 + tonumber(minutes)) * 60 + tonumber(whole) end
  local fraction
  minutes, whole, fraction = clock:match "^(%d+):(%d%d?)[.,](%d+)$"
  -- Joined as text, so that the result is the double nearest to what was printed.
  return minutes and tonumber(tonumber(minutes) * 60 + tonumber(whole) .. "." .. fraction)
end

---Each parser takes the lines and a position. If a report starts there, it returns the report, the
---position of its last line, and what is wrong with it, if anything.
---@alias moonstat.TimeForm fun(lines: string[], first: integer): table?, integer?, string?

---@param lines string[]
---@param first integer
---@return string command which may span lines
---@return integer last
local function command_at(lines, first)
  local last = first
  for index = first + 1, #lines do
    if lines[index]:find "Command being timed: " then break end
    if lines[index]:find "^%s*User time %(seconds%)" then
      last = index - 1
      break
    end
  end
  local text = table.concat(lines, "\n", first, last)
  return text:match 'Command being timed: "(.*)"' or text:match 'timed: "(.*)', last
end

---@type moonstat.TimeForm
local function verbose(lines, first)
  if not lines[first]:find('Command being timed: "', 1, true) then return nil end
  local command, last = command_at(lines, first)
  local report = { command = command } ---@type table<string, any>
  local problem
  for index = last + 1, #lines do
    local label, text = lines[index]:match "^%s*(%u.*): (.+)$"
    local name = VERBOSE_FIELDS[label]
    if report[name] or lines[index]:find "Command %a+ [tbw]" then break end
    if name then
      last, report[name] = index, (name == "elapsed" and seconds or number)(text)
      if not report[name] and text ~= "?%" then problem = ("'%s' is not a number"):format(label) end
    end
    if name == "exit_status" then
      return report,
        last,
        problem or not report.elapsed and "this report has no elapsed time" or nil
    end
  end
  return report, last, "this report is truncated"
end

---@type moonstat.TimeForm
local function default(lines, first)
  if not lines[first]:find "%duser %d" then return nil end
  local user, system, elapsed, cpu, max_rss = lines[first]:match(DEFAULT_TIMES)
  if not user then return nil end
  local report = { user = number(user), system = number(system), elapsed = seconds(elapsed) }
  report.cpu, report.max_rss = number(cpu), number(max_rss)
  local inputs, outputs, major, minor, swaps = (lines[first + 1] or ""):match(DEFAULT_COUNTS)
  report.inputs, report.outputs, report.swaps = number(inputs), number(outputs), number(swaps)
  report.major_faults, report.minor_faults = number(major), number(minor)
  local last = inputs and first + 1 or first
  if not (report.elapsed and report.system) then return report, last, "a time is not a number" end
  if report.cpu and report.user > (report.elapsed + 1) * (report.cpu + 1) / 100 then
    report.user = nil
    return report, last, "the user time has run together with the program's output"
  end
  return report, last, not inputs and "this report lacks its second line" or nil
end

---@type moonstat.TimeForm
local function portable(lines, first)
  local elapsed = number(lines[first]:match "real +(%d+[.,]%d+)$")
  local user = elapsed and number((lines[first + 1] or ""):match "^user +(%S+)$")
  if not user then return nil end
  local system = number((lines[first + 2] or ""):match "^sys +(%S+)$")
  local report = { elapsed = elapsed, user = user, system = system }
  return report, first + (system and 2 or 1), not system and "this report is truncated" or nil
end

---@param line string
---@return { exit_status: integer?, signal: integer? }?
local function termination(line)
  local status = line:match "Command exited with non%-zero status (%d+)$"
  local signal = line:match "Command terminated by signal (%d+)$"
    or line:match "Command stopped by signal (%d+)$"
  return (status or signal) and { exit_status = number(status), signal = number(signal) }
end

---@param line string
---@return boolean # whether it is recognisably time's, though no report has taken it
local function is_fragment(line)
  if line:find "%duser %d" or line:find "%dinputs%+%d" or line:find "^real +%d+%.%d+$" then
    return true
  end
  return line:find "^%s*Elapsed %(wall clock%)" ~= nil or line:find "^%s*User time %(sec" ~= nil
end

---@param source moonstat.Source
---@return string[] # without a last line whose number may be truncated
local function lines_of(source)
  local lines = {}
  for line in (source:text() .. "\n"):gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line:match "^.*%S" or ""
  end
  local last = lines[#lines]
  if last:find "^%s*%u.*: " and not last:find "Exit status" or last:find "^sys +%d*%.?%d?$" then
    lines[#lines] = nil
  end
  return lines
end

---@param lines string[]
---@param index integer
---@return table? report, integer? last, string? fault
local function report_at(lines, index)
  for _, form in ipairs { verbose, default, portable } do
    local report, last, problem = form(lines, index)
    if report then return report, last, problem end
  end
end

---@param source moonstat.Source
---@return table[]
return function(source)
  local lines, reports, index = lines_of(source), {}, 1
  local failed ---@type table? a failure whose report is still to come
  while lines[index] do
    local report, last, problem = report_at(lines, index)
    local ended = not report and termination(lines[index])
    if report and failed then
      report.exit_status, report.signal = failed.exit_status or report.exit_status, failed.signal
      reports[#reports], failed = report, nil
    elseif report or ended then
      reports[#reports + 1], failed = report or ended, ended or nil
    elseif is_fragment(lines[index]) then
      problem = "this line is not part of a complete report"
    end
    if problem then source:warn(index, problem) end
    index = (last or index) + 1
  end
  if #reports == 0 then source:fail(nil, "found no report of GNU time") end
  return reports
end
