-- The CSV result files of SPEC CPU2006 and CPU2017.
local moonstat = require "moonstat"

local TUNES = { "base", "peak" }
local NO_VALUE = { [""] = true, ["--"] = true, ["Not Run"] = true }
local FAILURES = { CE = "compile error (CE)", RE = "run error (RE)", VE = "validation error (VE)" }

-- The column for each header, without its `Est.` and its tune.
-- stylua: ignore
local COLUMNS = {
  ["Ref Time"] = "reference", ["# Copies"] = "copies", ["# Threads"] = "threads",
  ["Run Time"] = "time", Ratio = "ratio", Rate = "ratio", Selected = "selected", Status = "status",
}

-- How many benchmarks make up a score, by its name. A file lists only those that were asked for.
-- stylua: ignore
local SUITE_SIZES = {
  ["^SPECint.*2006"] = 12, ["^SPECfp.*2006"] = 17, ["^SPEC%a+2017_int"] = 10,
  ["^SPECspeed2017_fp"] = 10, ["^SPECrate2017_fp"] = 13,
}

---A spreadsheet may have saved the file with another separator, and then with decimal commas.
---@param head string
---@return string?
local function separator_of(head) return head:match '^%s*"?valid"?([,;\t]) *"?[01]"?[,;\t ]*[\r\n]' end

---@param headers string[]
---@return table # the position of each column, by tune; and that of `description`
local function layout_of(headers)
  local layout = { base = {}, peak = {} }
  for position, header in ipairs(headers) do
    local tune, rest = header:gsub("^Est%. ", ""):lower():match "^(%a+) ", header:match "[ek] (.*)"
    if layout[tune] and COLUMNS[rest] then layout[tune][COLUMNS[rest]] = position end
    if header == "Description" then layout.description = position end
  end
  return layout
end

---@param fields string[]
---@param positions table<string, integer> of one tune
---@param to_number fun(text: string): number?
---@return table? result nil if the tune is left blank, or is malformed
---@return string? problem
local function result_in(fields, positions, to_number)
  local result = {}
  for name, position in pairs(positions) do
    local text = fields[position] or ""
    if not NO_VALUE[text] then
      result[name] = name == "status" and text:match "^%u+$" or name ~= "status" and to_number(text)
      if not result[name] then return nil, ("has '%s' for its %s"):format(text, name) end
    end
  end
  if not result.status then return nil, result.time and "has no status" end
  if result.status ~= "S" then
    result.time, result.ratio = nil, nil -- how long it took to fail is not a run time
  elseif (result.time or 0) == 0 then
    return nil, "is a success with no run time"
  end
  result.benchmark, result.selected = fields[1], result.selected == 1
  return result
end

---A table of all iterations, one of those selected, and the scores. The notes and flags that follow
---have lines that start with the names of benchmarks too.
---@param source moonstat.Source
---@return table[] full, table[] selected, table meta, table layout
local function read_sections(source)
  local separator = separator_of(source.head) or ","
  local function to_number(text)
    text = separator ~= "," and text:gsub(",", ".") or text
    return text:find "^[%d.]+[eE]?[-+]?%d*$" and tonumber(text) or nil
  end
  local full, selected, meta = {}, {}, { scores = {}, units = { time = "s", reference = "s" } }
  ---@type table[]?, table?, integer?
  local section, layout, last_line = full, nil, nil
  for fields, line in source:rows(separator) do
    for position, field in ipairs(fields) do
      fields[position] = field:match "%f[^%s\0].*%S" or ""
    end
    local first, second = fields[1] or "", fields[2] or ""
    if first == "valid" and second:find "^[01]$" then
      if layout then
        source:fail(line, "a second result starts here", "give each as a file of its own")
      end
      meta.valid = second == "1"
    elseif first:find "^SPEC[%a_]+20%d%d[%a_]*$" and not first:find "energy" then
      local tune, score = first:find "base" and "base" or "peak", to_number(second)
      if not score and not NO_VALUE[second] then
        source:warn(line, ("skipped: '%s' is not a score"):format(second))
      end
      meta.scores[tune] = meta.scores[tune] or { name = first, tune = tune, published = score }
      section = nil
    elseif not section or first == "Run number:" or first == "HARDWARE" then
      section = nil
    elseif first == "Selected Results Table" then
      section = selected
    elseif first == "Benchmark" then
      -- Even without its title, a second table is not more iterations.
      section, layout = full[1] and selected or section, layout_of(fields)
      meta.estimated = meta.estimated or table.concat(fields):find "Est%. " ~= nil
      if not (layout.base.time and layout.base.status and layout.base.selected) then
        source:fail(line, "the header lacks Base Run Time, Base Selected or Base Status")
      end
    elseif layout and first:find "^%d+%.%S+$" and #fields >= layout.base.status then
      local description = fields[layout.description] or ""
      local workload, iteration = description:match "%f[%a](%a+)%)? iteration #(%d+)"
      meta.workload = meta.workload or workload
      for _, tune in ipairs(TUNES) do
        local result, problem = result_in(fields, layout[tune], to_number)
        if result then
          result.tune, result.iteration =
            tune, tonumber(iteration or description:match(tune .. " #(%d+)"))
          section[#section + 1] = result
        elseif problem then
          source:warn(line, ("skipped: the %s run of %s %s"):format(tune, first, problem))
        end
      end
    elseif first:find "^%d+%." or layout and table.concat(fields) ~= "" then
      source:warn(line, "skipped: not a whole row of a table of results")
    end
    last_line = line
  end
  if not layout then
    source:fail(nil, "no table of SPEC CPU results", "runspec and runcpu write one with '-o csv'")
  end
  if not next(meta.scores) then source:warn(last_line, "the file ends with no scores") end
  return full, selected, meta, layout --[[@as table]]
end

---Adds to a score the geometric mean of the selected ratios, if the whole suite has them.
---@param score table
---@param selected moonstat.Frame
local function recompute(score, selected)
  -- specrand only checks the random numbers.
  local is_counted = ("tune == '%s' and not benchmark:find 'specrand'"):format(score.tune)
  local ratios = selected:where(is_counted):column "ratio"
  score.rated, score.benchmarks = moonstat.stats.n(ratios), #ratios
  for pattern, size in pairs(SUITE_SIZES) do
    if score.name:find(pattern) then score.benchmarks = math.max(size, #ratios) end
  end
  if score.rated == score.benchmarks then score.recomputed = moonstat.stats.geomean(ratios) end
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local full, listed, meta, layout = read_sections(source)
  local setting = layout.base.copies and "copies"
    or layout.base.threads and "threads"
    or "reference"
  local columns =
    { "benchmark", "tune", setting, "iteration", "time", "ratio", "status", "selected" }
  -- Early files have no table of selected results, and only mark them.
  local chosen, places, scores = {}, {}, {}
  for _, section in ipairs { full, listed } do
    for _, result in ipairs(section) do
      local key = result.benchmark .. " " .. result.tune
      places[key] = places[key] or #chosen + 1
      local unselected = result.time and { benchmark = result.benchmark, tune = result.tune }
      local is_chosen = section == listed or result.selected
      chosen[places[key]] = is_chosen and result or chosen[places[key]] or unselected or result
    end
  end
  local selected = moonstat.frame(chosen, { columns = columns }):drop "selected"
  for _, tune in ipairs(TUNES) do
    scores[#scores + 1] = meta.scores[tune]
    if meta.scores[tune] then recompute(meta.scores[tune], selected) end
  end
  local score_columns = { "name", "tune", "published", "recomputed", "rated", "benchmarks" }
  return {
    main = "selected",
    selected = selected:with_meta(meta),
    full = moonstat.frame(full[1] and full or listed, { columns = columns, meta = meta }),
    scores = moonstat.frame(scores, { columns = score_columns, meta = meta }),
  }
end

---@param status string
---@return string?
local function failure(status)
  return FAILURES[status] or status ~= "S" and "status " .. status or nil
end

---@type moonstat.Plugin
return {
  name = "spec-cpu",
  description = "CSV results of SPEC CPU2006 and CPU2017",
  keywords = { "Base Run Time" },
  detect = function(head) return head:find("Base Run Time", 1, true) and separator_of(head) end,
  read = read,
  measurements = {
    table = "full",
    map = function(full, source)
      local runs =
        full:where("status ~= 'NR'"):derive { error = moonstat.col("status"):map(failure) }
      return source:measurements(
        runs,
        { parameters = { "tune", "copies", "threads" }, metrics = { "time" } }
      )
    end,
  },
}
