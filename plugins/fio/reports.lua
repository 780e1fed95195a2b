-- Finding the final reports among the messages and the interim reports that fio prints.
local lpeg = require "lpeg"

local P, S = lpeg.P, lpeg.S
local STRING = '"' * ("\\" * P(1) + (1 - S '"\n')) ^ 0 * '"'
local OBJECT = P { "{" * ((1 - S '{}"') ^ 1 + STRING + lpeg.V(1)) ^ 0 * "}" }
local MESSAGES = { fio = true, note = true, warning = true, error = true }

local NUMBERS = { ["*"] = "number" }
-- stylua: ignore
local LATENCY = {
  N = "number", min = "number", max = "number", mean = "number", stddev = "number",
  percentile = NUMBERS, bins = NUMBERS,
}
-- stylua: ignore
local TOTALS = {
  total_ios = "number", io_bytes = "number", iops = "number", bw = "number", bw_bytes = "number",
  slat = LATENCY, slat_us = LATENCY, slat_ns = LATENCY, clat = LATENCY, clat_us = LATENCY,
  clat_ns = LATENCY, lat = LATENCY, lat_us = LATENCY, lat_ns = LATENCY,
}
-- stylua: ignore
local JOB = {
  jobname = "cell", hostname = "cell", read = TOTALS, write = TOTALS, trim = TOTALS, mixed = TOTALS,
  sync = TOTALS,
}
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

---@param report table
---@return string names of its jobs
---@return number milliseconds for which fio had been running, at least
local function outline(report)
  local names, age = {}, 0
  for index, job in ipairs(report.jobs) do
    names[index] = tostring(job.jobname)
    age = math.max(age, ((tonumber(job.elapsed) or 0) - 1) * 1000)
    for _, part in pairs(job) do
      age = math.max(age, type(part) == "table" and math.type(part.runtime) and part.runtime or 0)
    end
  end
  return table.concat(names, "\0"), age
end

---Whether a report includes the one before it, as with --status-interval. It does not if its run
---began after the other was written, as when runs are appended to one file.
---@param report table
---@param earlier table
---@return boolean
local function continues(report, earlier)
  local names, age = outline(report)
  if names ~= outline(earlier) then return false end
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
      local is_update = #reports > 0 and continues(report, reports[#reports])
      reports[#reports + (is_update and 0 or 1)] = report
    else
      source:warn(line, "skipped: a document without jobs")
    end
    line = line + select(2, json:gsub("\n", ""))
    position = finish
  end
  if #reports == 0 then source:fail(nil, "there is no report with jobs") end
  return reports
end
