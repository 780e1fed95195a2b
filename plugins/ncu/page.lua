-- Finds the table among ncu's messages, and normalises each page to a row per launch and metric.
local moonstat = require "moonstat"

local col = moonstat.col

local page = {}

---@class ncu.Page
---@field metrics moonstat.Frame
---@field rules moonstat.Frame
---@field lost { kernel: string, reason: string }[] Kernels that could not be profiled.

local SUMMARY_VALUES = { "Minimum", "Maximum", "Average" }
local WHOLE_NUMBERS = { "ID", "Process ID", "Invocations" }
local RULE_COLUMNS =
  { "Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type", "Estimated Speedup" }

---@param line string
---@return string? separator if the line is the header
local function header_separator(line)
  if not line:find("Kernel Name", 1, true) or line:find "^%s*[{%[]" then return nil end
  local is_page = line:find("Metric Name", 1, true) or line:find "%w__%w"
  if not is_page or not line:find("Process Name", 1, true) then return nil end
  return line:match 'Kernel Name"?([,;\t])' or line:match '([,;\t])"?Kernel Name"?$'
end

---@param head string
---@return boolean
function page.has_header(head)
  for line in head:gmatch "[^\n]+" do
    if header_separator(line) then return true end
  end
  return false
end

---Reports an `==ERROR==` line, and keeps the kernel that it names.
---@param source moonstat.Source
---@param lost table[]
---@param line string
---@param number integer
local function check_error(source, lost, line, number)
  local reason = line:match "==ERROR== (.*)"
  if not reason then return end
  source:warn(number, "ncu reported an error: " .. reason)
  local kernel = reason:match '^Failed to profile.-"(.*)"'
  if kernel then lost[#lost + 1] = { kernel = kernel, reason = "ncu failed to profile it" } end
end

---@param source moonstat.Source
---@param lost table[]
---@return string line, integer number, string separator
local function find_header(source, lost)
  local ncu_error, place
  for line, number in source:lines() do
    local separator = header_separator(line)
    if separator then return line, number, separator end
    check_error(source, lost, line, number)
    local message = line:match "^==ERROR== (.*)" or line:match "^==WARNING== (No kernels.*)"
    if message and not ncu_error then
      ncu_error, place = message, number
    end
  end
  local hint = not ncu_error and "run ncu with --csv" or nil
  ---@diagnostic disable-next-line: return-type-mismatch, missing-return-value
  return source:fail(place, "there is no table" .. (ncu_error and ": " .. ncu_error or ""), hint)
end

---Skips ncu's messages below the header, and the program's output in an appended run.
---@param source moonstat.Source
---@param lost table[]
---@return moonstat.Mend
local function line_handler(source, lost)
  local running = false
  return function(line, number)
    check_error(source, lost, line, number)
    if line:find "^==PROF== Connected" then running = true end
    if line:find "^==PROF== Disconnected" then running = false end
    if line:find "^==%u+== " or (running and not line:find '^"') then return false end
    return nil
  end
end

---The rows under the header, all as text, with their `line`.
---@param source moonstat.Source
---@param lost table[]
---@return moonstat.Frame
local function read_cells(source, lost)
  local header, number, separator = find_header(source, lost)
  local fields, least_width = {}, nil
  for names in source:part(header, number):rows(separator) do
    for index, name in ipairs(names) do
      if name ~= "" then fields[#fields + 1] = { name, from = index, type = "text" } end
      -- Metric rows stop short of the rule columns.
      if name == RULE_COLUMNS[1] then least_width = index - 1 end
    end
  end
  local cells = source:csv {
    skip = number - 1,
    header = true,
    separator = separator,
    decimal = ".",
    fields = fields,
    least_width = least_width,
    line = "line",
    mend = line_handler(source, lost),
  }
  local headers = cells:where(col("Process Name"):is_in { "Process Name" })
  if #headers > 0 then
    source:fail(headers[1].line, "a table with other columns starts here", "split the file")
  end
  return cells
end

---The raw page has a column for each metric, and their units in a row that names no kernel.
---@param source moonstat.Source
---@param cells moonstat.Frame
---@return moonstat.Frame
local function unpivot(source, cells)
  local launch_names, metric_names = {}, {}
  for _, name in ipairs(cells:names()) do
    local is_metric = name ~= "line" and (#metric_names > 0 or name:find "%w__%w")
    table.insert(is_metric and metric_names or launch_names, name)
  end
  local rows, units = {}, nil
  for launch in cells:rows() do
    if not launch["Kernel Name"] then
      units = launch
    elseif not units then
      source:fail(launch.line, "the row of units is missing below the header")
    else
      for _, metric in ipairs(metric_names) do
        local row = {
          ["Metric Name"] = metric,
          ["Metric Unit"] = units[metric],
          ["Metric Value"] = launch[metric],
        }
        for _, name in ipairs(launch_names) do
          row[name] = launch[name]
        end
        rows[#rows + 1] = row
      end
    end
  end
  table.move(
    { "Metric Name", "Metric Unit", "Metric Value" },
    1,
    3,
    #launch_names + 1,
    launch_names
  )
  return moonstat.frame(rows, { columns = launch_names })
end

---@param frame moonstat.Frame
---@param names string[]
---@return string[] # those that the frame has
local function present(frame, names)
  local found = {}
  for _, name in ipairs(names) do
    if frame:has(name) then found[#found + 1] = name end
  end
  return found
end

---@param cells moonstat.Frame
---@return moonstat.Frame
local function with_whole_numbers(cells)
  local function whole(cell) return tonumber((cell:gsub("[.,]%d%d?$", ""):gsub("%D", ""))) end
  for _, name in ipairs(present(cells, WHOLE_NUMBERS)) do
    cells = cells:derive { [name] = col(name):map(whole) }
  end
  return cells
end

---@param cells moonstat.Frame
---@param value_names string[]
---@return moonstat.Frame
local function rules_of(cells, value_names)
  if not cells:has "Rule Name" then return moonstat.frame({}, { columns = RULE_COLUMNS }) end
  local rules = cells:where(col "Rule Name"):drop("Metric Name", "Metric Unit", "line", value_names)
  if not rules:has "Estimated Speedup" then return rules end
  local function percent(cell) return tonumber((cell:gsub(",", "."))) end
  return rules:derive { ["Estimated Speedup"] = col("Estimated Speedup"):map(percent) }
end

---@param source moonstat.Source
---@return ncu.Page
function page.read(source)
  local lost = {}
  local cells = read_cells(source, lost)
  if not cells:has "Metric Name" then cells = unpivot(source, cells) end
  cells = with_whole_numbers(cells)
  local value_names = cells:has "Metric Value" and { "Metric Value" } or SUMMARY_VALUES
  if #present(cells, value_names) < #value_names or not cells:has "Metric Unit" then
    source:fail(nil, "the header lacks 'Metric Unit' or 'Metric Value'")
  end
  local metrics = cells:where(col "Metric Name"):drop(present(cells, RULE_COLUMNS))
  return {
    metrics = require "moonstat.plugins.ncu.numbers"(source, metrics, value_names):drop "line",
    rules = rules_of(cells, value_names),
    lost = lost,
  }
end

return page
