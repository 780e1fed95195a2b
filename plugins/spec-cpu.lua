-- The CSV result files of SPEC CPU2006 and CPU2017.
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

local TUNES = { "base", "peak" }
local NO_VALUE = { [""] = true, ["--"] = true, ["Not Run"] = true }
local FAILURES = { CE = "compile error", RE = "run error", VE = "validation error" }

---The column for each header, without its `Est.` and its tune.
local COLUMNS = {
  ["Ref Time"] = "reference",
  ["# Copies"] = "copies",
  ["# Threads"] = "threads",
  ["Run Time"] = "time",
  Ratio = "ratio",
  Rate = "ratio",
  Selected = "selected",
  Status = "status",
}

---How many benchmarks make up a score, by its name. A file lists only those that were asked for.
local SUITE_SIZES = {
  ["^SPECint.*2006"] = 12,
  ["^SPECfp.*2006"] = 17,
  ["^SPEC%a+2017_int"] = 10,
  ["^SPECspeed2017_fp"] = 10,
  ["^SPECrate2017_fp"] = 13,
}

---What has been read of a file.
---@class moonstat.SpecReport
---@field source moonstat.Source
---@field decimal_comma boolean
---@field valid boolean?
---@field estimated boolean?
---@field workload string?
---@field setting string? the first column of a tune: reference, copies or threads
---@field layout table<string, table<string, integer>>? by tune and column, the field's position
---@field section "full"|"selected"|"scores"
---@field full table[]
---@field selected table[]
---@field scores table<string, table> by tune

---A spreadsheet may have saved the file with another separator.
---@param head string
---@return string?
local function separator_of(head) return head:match '^%s*"?valid"?([,;\t]) *"?[01]"?[,;\t ]*[\r\n]' end

---@param report moonstat.SpecReport
---@param text string
---@return number?
local function to_number(report, text)
  if report.decimal_comma then text = text:gsub(",", ".") end
  return text:find "^[%d.]+[eE]?[-+]?%d*$" and tonumber(text) or nil
end

---@param report moonstat.SpecReport
---@param fields string[]
---@param line integer
local function read_header(report, fields, line)
  local layout = { base = {}, peak = {}, shared = {} }
  for position, header in ipairs(fields) do
    local tune, rest = header:gsub("^Est%. ", ""):match "^(%a+) (.*)$"
    local positions, name = layout[(tune or ""):lower()], COLUMNS[rest]
    if positions and name then positions[name] = position end
    if header == "Description" then layout.shared.description = position end
    report.estimated = report.estimated or header:find "^Est%. " ~= nil
  end
  local base = layout.base
  if not (base.time and base.status and base.selected) then
    report.source:fail(line, "the header lacks Base Run Time, Base Selected or Base Status")
  end
  report.layout = layout
  report.setting = base.copies and "copies" or base.threads and "threads" or "reference"
end

---The cells that a line has for one tune.
---@param report moonstat.SpecReport
---@param fields string[]
---@param tune string
---@return table? result nil if the tune is left blank, or is malformed
---@return string? problem
local function read_result(report, fields, tune)
  local result = {}
  for name, position in pairs(report.layout[tune]) do
    local text = fields[position] or ""
    if not NO_VALUE[text] then
      result[name] = name == "status" and text:match "^%u+$" or to_number(report, text)
      if not result[name] then return nil, ("has '%s' for its %s"):format(text, name) end
    end
  end
  if not result.status and not result.time then return nil end
  if type(result.status) ~= "string" then return nil, "has no status" end
  if result.status ~= "S" then
    result.time, result.ratio = nil, nil -- how long it took to fail is not a run time
  elseif (result.time or 0) == 0 then
    return nil, "is a success with no run time"
  end
  result.benchmark, result.tune, result.selected = fields[1], tune, result.selected == 1
  return result
end

---@param report moonstat.SpecReport
---@param fields string[]
---@param line integer
local function read_results(report, fields, line)
  if #fields < report.layout.base.status then
    return report.source:warn(line, "skipped: the line is truncated")
  end
  local description = fields[report.layout.shared.description] or ""
  local workload, iteration = description:match "%f[%a](%a+)%)? iteration #(%d+)"
  report.workload = report.workload or workload
  for _, tune in ipairs(TUNES) do
    local result, problem = read_result(report, fields, tune)
    if problem then
      report.source:warn(line, ("skipped: the %s run of %s %s"):format(tune, fields[1], problem))
    elseif result then
      result.iteration = tonumber(iteration or description:match(tune .. " #(%d+)"))
      table.insert(report[report.section], result)
    end
  end
end

---@param report moonstat.SpecReport
---@param fields string[]
---@param line integer
local function read_score(report, fields, line)
  local name, text = fields[1], fields[2] or ""
  local tune, published = name:find "base" and "base" or "peak", to_number(report, text)
  if not published and not NO_VALUE[text] then
    report.source:warn(line, ("skipped: '%s' is not a score"):format(text))
  end
  report.scores[tune] = report.scores[tune] or { name = name, tune = tune, published = published }
  report.section = "scores"
end

---Processes a line that is not blank. The flag sections, whose lines also start with the names of
---benchmarks, come after the scores.
---@param report moonstat.SpecReport
---@param fields string[]
---@param line integer
local function read_line(report, fields, line)
  local first = fields[1]
  if first == "valid" and (fields[2] == "0" or fields[2] == "1") then
    if report.layout then
      report.source:fail(line, "a second result starts here", "give each as a file of its own")
    end
    report.valid = fields[2] == "1"
  elseif first:find "^SPEC[%a_]+20%d%d[%a_]*$" and not first:find "energy" then
    read_score(report, fields, line)
  elseif report.section == "scores" then
    return
  elseif first == "Run number:" or first == "HARDWARE" then
    report.section = "scores"
  elseif first == "Selected Results Table" then
    report.section = "selected"
  elseif first == "Benchmark" then
    -- Even without its title, a second table is not more iterations.
    if report.full[1] then report.section = "selected" end
    read_header(report, fields, line)
  elseif report.layout and first:find "^%d+%.%S+$" then
    read_results(report, fields, line)
  elseif report.layout or first:find "^%d+%." then
    report.source:warn(line, "skipped: not a row of a table of results")
  end
end

---@param source moonstat.Source
---@return moonstat.SpecReport
local function read_report(source)
  local separator = separator_of(source.head) or ","
  local report = { source = source, section = "full", full = {}, selected = {}, scores = {} }
  report.decimal_comma = separator ~= ","
  local last_line
  for fields, line in source:rows(separator) do
    for position, field in ipairs(fields) do
      fields[position] = field:match "%f[^%s\0].*%S" or ""
    end
    if table.concat(fields) ~= "" then read_line(report, fields, line) end
    last_line = line
  end
  if not report.layout then
    source:fail(nil, "no table of SPEC CPU results", "runspec and runcpu write one with '-o csv'")
  end
  if not next(report.scores) then source:warn(last_line, "the file ends with no scores") end
  return report
end

---One result for each benchmark and tune. Early files have no table of them, and only mark them.
---@param report moonstat.SpecReport
---@return table[]
local function selected_results(report)
  local results, places = {}, {}
  local function offer(result, replaces)
    local key = result.benchmark .. " " .. result.tune
    places[key] = places[key] or #results + 1
    if replaces or not results[places[key]] then results[places[key]] = result end
  end
  for _, result in ipairs(report.full) do
    if result.selected or not result.time then
      offer(result, result.selected)
    else
      offer { benchmark = result.benchmark, tune = result.tune }
    end
  end
  for _, result in ipairs(report.selected) do
    offer(result, true)
  end
  return results
end

---Adds to a score the geometric mean of the selected ratios, if the whole suite has them.
---@param score table
---@param selected table[]
local function recompute(score, selected)
  local ratios, listed = {}, 0
  for _, result in ipairs(selected) do
    -- specrand only checks the random numbers.
    if result.tune == score.tune and not result.benchmark:find "specrand" then
      ratios[#ratios + 1], listed = result.ratio, listed + 1
    end
  end
  score.rated, score.benchmarks = #ratios, listed
  for pattern, size in pairs(SUITE_SIZES) do
    if score.name:find(pattern) then score.benchmarks = math.max(size, listed) end
  end
  if #ratios == score.benchmarks then score.recomputed = moonstat.stats.geomean(ratios) end
end

---@param source moonstat.Source
---@return table
local function read(source)
  local report = read_report(source)
  local selected, scores = selected_results(report), {}
  for _, tune in ipairs(TUNES) do
    scores[#scores + 1] = report.scores[tune]
    if report.scores[tune] then recompute(report.scores[tune], selected) end
  end
  local function frame(rows, ...)
    return moonstat.frame(rows, { columns = { ... } }):with_meta {
      valid = report.valid,
      estimated = report.estimated,
      workload = report.workload,
      scores = report.scores,
      units = { time = "s", reference = "s" },
    }
  end
  local function results(rows)
    local setting = report.setting
    return frame(
      rows,
      "benchmark",
      "tune",
      setting,
      "iteration",
      "time",
      "ratio",
      "status",
      "selected"
    )
  end
  return {
    main = "selected",
    selected = results(selected):drop "selected",
    full = results(report.full[1] and report.full or report.selected),
    scores = frame(scores, "name", "tune", "published", "recomputed", "rated", "benchmarks"),
  }
end

---@param status string
---@return string?
local function failure(status)
  if status == "S" then return nil end
  return FAILURES[status] and ("%s (%s)"):format(FAILURES[status], status) or "status " .. status
end

---@param full moonstat.Frame
---@return moonstat.Frame
local function measurements(full)
  local parameters =
    { "tune", full:has "copies" and "copies" or full:has "threads" and "threads" or nil }
  return full
    :where("status ~= 'NR'")
    :derive({ metric = literal "time", unit = literal "s", error = col("status"):map(failure) })
    :rename({ time = "value" })
    :select("benchmark", parameters, "metric", "value", "unit", "error")
    :with_meta { parameters = parameters }
end

return {
  name = "spec-cpu",
  description = "CSV results of SPEC CPU2006 and CPU2017",
  priority = 50,
  keywords = { "Base Run Time" },
  detect = function(head)
    return head:find("Base Run Time", 1, true) ~= nil and separator_of(head) ~= nil
  end,
  read = read,
  measurements = { table = "full", map = measurements },
}
