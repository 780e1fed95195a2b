-- Finding the final reports among the messages and the interim reports that fio prints.
local lpeg = require "lpeg"

local P, S = lpeg.P, lpeg.S
local STRING = '"' * ("\\" * P(1) + (1 - S '"\n')) ^ 0 * '"'
local OBJECT = P { "{" * ((1 - S '{}"') ^ 1 + STRING + lpeg.V(1)) ^ 0 * "}" }
local MESSAGES = { fio = true, note = true, warning = true, error = true }

local NUMBERS = { ["*"] = "number" }
local LATENCY = { percentile = NUMBERS, bins = NUMBERS, ["*"] = "number" }
local TOTALS, JOB = {}, { jobname = "cell", hostname = "cell", job_start = "number" }
for name in ("total_ios io_bytes io_kbytes iops bw bw_bytes runtime"):gmatch "%S+" do
  TOTALS[name] = "number"
end
for _, name in ipairs { "slat", "clat", "lat" } do
  TOTALS[name], TOTALS[name .. "_us"], TOTALS[name .. "_ns"] = LATENCY, LATENCY, LATENCY
end
JOB.read, JOB.write, JOB.trim, JOB.mixed, JOB.sync = TOTALS, TOTALS, TOTALS, TOTALS, TOTALS
local REPORT = { timestamp = "number", timestamp_ms = "number", jobs = { JOB }, disk_util = { {} } }

---Forwards fio's messages. They may appear in the middle of a report.
---@param source moonstat.Source
---@return string # the text, in which a line end comes before every line
local function without_messages(source)
  local lines = { "" }
  for line, number in source:lines() do
    local is_message = MESSAGES[(line:match "^(%a+): " or ""):lower()]
    if is_message then source:note(line, number) end
    lines[#lines + 1] = is_message and "" or line
  end
  return table.concat(lines, "\n")
end

---Whether a report includes an earlier one, as with --status-interval. It does not if a job started
---at another time, or if its run began after the other was written.
---@param report table
---@param earlier table
---@return boolean
local function continues(report, earlier)
  if #report.jobs ~= #earlier.jobs then return false end
  local age = 0 -- milliseconds for which fio had been running, at least
  for index, job in ipairs(report.jobs) do
    local start, other = job.job_start or 0, earlier.jobs[index].job_start or 0
    if job.jobname ~= earlier.jobs[index].jobname then return false end
    if start > 0 and other > 0 and start ~= other then return false end
    age = math.max(age, ((tonumber(job.elapsed) or 0) - 1) * 1000)
    for _, part in pairs(job) do
      age = math.max(age, type(part) == "table" and math.type(part.runtime) and part.runtime or 0)
    end
  end
  local function written(one) return one.timestamp_ms or (one.timestamp or 0) * 1000 end
  return age == 0 or math.abs(written(report) - written(earlier)) < age
end

---@param source moonstat.Source
---@return table[] # the last report of each run, with its jobs under `jobs`
return function(source)
  local text, reports = without_messages(source), {}
  local position, line = 1, 0
  while true do
    local start = text:match('\n[ \t]*(){%s*"', position)
    if not start then break end
    line = line + select(2, text:sub(position, start):gsub("\n", ""))
    local finish = OBJECT:match(text, start)
    if not finish then
      if #reports == 0 then source:fail(line, "the report is truncated or corrupt") end
      source:warn(line, "this report is truncated or corrupt; those before it are used")
      break
    end
    local json = text:sub(start, finish - 1)
    local report = source:part(json, line):document()
    report.jobs = report.jobs or report.client_stats
    if type(report.jobs) == "table" then
      source:check_shape(report, REPORT)
      -- The reports of runs side by side alternate, and only `job_start` tells them apart.
      local place = #reports + 1
      for index = (report.jobs[1] or {}).job_start and 1 or math.max(#reports, 1), #reports do
        if continues(report, reports[index]) then place = index end
      end
      reports[place] = report
    else
      source:warn(line, "skipped: a document without jobs")
    end
    line = line + select(2, json:gsub("\n", ""))
    position = finish
  end
  if #reports == 0 then source:fail(nil, "there is no report with jobs") end
  return reports
end
