-- What the header and the cells of a printed table say of each column: its unit and its statistic.
local cells = require "moonstat.plugins.text-table.cells"
local moonstat = require "moonstat"

local units = moonstat.units

---@class moonstat.PrintedColumn
---@field name string
---@field values any[] by row
---@field role moonstat.ColumnRole?
---@field unit string? that of the values
---@field may_be_label boolean? so that words among its numbers, such as `auto`, are kept
---@field is_numeric boolean?

-- stylua: ignore
local STATISTICS = {
  mean = "mean", avg = "mean", average = "mean", median = "median", med = "median", p50 = "median",
  min = "min", minimum = "min", max = "max", maximum = "max", p100 = "max",
  stddev = "stdev", stdev = "stdev", std = "stdev", sd = "stdev", deviation = "stdev",
}
-- Columns that harnesses print about their own measuring.
-- stylua: ignore
local REMARKS = {
  rounds = "count", runs = "count", samples = "count", iterations = true, repetitions = true,
  outliers = true, iqr = true, relative = true,
}
local LABELS = { name = true, version = true, commit = true, params = true, benchmark = true }
local RATES = { ips = "/s", ops = "/s", gflops = "G/s", mflops = "M/s", ["t/s"] = "tokens/s" }

---@param header string
---@return string stem, string? unit
local function split_header(header)
  if header:find "^[%d.]+%a* ?%%$" then return header end
  local stem, unit = header:match "^(.-),? in (%S+)$"
  if not (stem and cells.is_unit(unit)) then
    stem, unit = units.split_header((header:gsub(", (%S+)$", " (%1)")))
  end
  unit = RATES[(unit or stem):lower()] or unit
  return stem, unit and (unit:gsub("^([KMG]?)ops/s$", "%1/s"))
end

---@param stem string
---@return string? statistic
---@return string metric what else the name holds
local function split_statistic(stem)
  local text = stem:gsub("[Ss]td[. _]+[Dd]ev%a*", "stdev"):gsub("^([%d.]+)%a* ?%%$", "p%1")
  for start, word, stop in text:gmatch "()(%w+%.?%d*)()" do
    word = word:lower():gsub("%.$", "")
    local statistic = STATISTICS[word] or word:match "^p%d%d$" or word:match "^p%d%d%.%d+$"
    if word == "p999" then statistic = "p99.9" end
    if statistic then
      local rest = text:sub(1, start - 1):gsub("[ _(]+$", "")
        .. " "
        .. text:sub(stop):gsub("^[ _)]+", "")
      return statistic, rest:match "^ *(.-) *$"
    end
  end
  return nil, stem
end

---Reads a column's cells as numbers in one unit, if most of them are.
---@param column moonstat.PrintedColumn
---@param implied string? the unit of cells without one, if the header has none
---@param warn fun(row: integer, message: string)
---@return number[]? spreads
local function read_numbers(column, implied, warn)
  local values, spreads, others, decimal, target, count = {}, {}, {}, ".", column.unit, 0
  for _, text in ipairs(column.values) do
    if text:find "^%d" and not cells.quantity(text, ".") and cells.is_number(text) then
      decimal = ","
    end
  end
  local bare = {}
  for row, text in ipairs(column.values) do
    local value, unit, spread = cells.quantity(text, decimal)
    unit = value and (unit and unit:gsub("^([KMG]?)ops/s$", "%1/s") or column.unit or implied)
    if unit then
      target = target or units.base(unit)
      if units.base(unit) ~= units.base(target) then return nil end
      value, spread =
        units.convert(value, unit, target), spread and units.convert(spread, unit, target)
    end
    if value and value ~= 0 and not unit then bare[#bare + 1] = row end
    if not value and not cells.is_missing(text) then others[#others + 1] = row end
    values[row], spreads[row], count = value, spread, count + (value and 1 or 0)
  end
  if count == 0 or count < #others then return nil end
  if others[1] and not target and column.may_be_label then return nil end
  for _, row in ipairs(target and bare or {}) do
    warn(
      row,
      ("'%s' in column '%s' lacks a unit, and counts as missing"):format(
        column.values[row],
        column.name
      )
    )
    values[row], spreads[row] = nil, nil
  end
  for _, row in ipairs(others) do
    warn(
      row,
      ("'%s' in column '%s' is not a number, and counts as missing"):format(
        column.values[row],
        column.name
      )
    )
  end
  column.values, column.unit, column.is_numeric = values, target, true
  return next(spreads) and spreads or nil
end

---Splits a last column of values in all kinds of units into `value` and `unit`.
---@param columns moonstat.PrintedColumn[]
local function split_units(columns)
  local values, unit_names = {}, {}
  for row, text in pairs(columns[#columns].values) do
    values[row], unit_names[row] = cells.quantity(text, ".")
    if not values[row] or text:find "±" then return end
  end
  columns[#columns] = { name = "value", values = values, role = { metric = "value" } }
  columns[#columns + 1] = { name = "unit", values = unit_names }
end

---@param column moonstat.PrintedColumn
---@param row_count integer
---@return boolean # whether it is 0 in half of the rows and 1 in the others, as a setting is
local function is_switch(column, row_count)
  local counts = { [0] = 0, 0 }
  for _, value in pairs(column.values) do
    if counts[value] then counts[value] = counts[value] + 1 end
  end
  return row_count >= 8 and 2 * counts[0] == row_count and 2 * counts[1] == row_count
end

---Names the metric of each aggregate. A lone `Max RSS` is a metric, not the maximum of one.
---@param columns moonstat.PrintedColumn[]
local function name_metrics(columns)
  ---@type table, table, any
  local uses, has_centre, previous = {}, {}, nil
  for _, column in ipairs(columns) do
    local role = column.role or {}
    if role.statistic then
      uses[role.metric] = (uses[role.metric] or 0) + 1
      if role.statistic == "mean" or role.statistic == "median" then
        has_centre[role.metric] = true
      end
    end
  end
  for index, column in ipairs(columns) do
    local role = column.role or {}
    local is_extreme = role.statistic == "min" or role.statistic == "max"
    local is_own = previous and (role.metric == "" or role.metric == previous.role.metric)
    if
      role.statistic
      and is_own
      and (role.statistic == "stdev" or is_extreme)
      and not has_centre[role.metric]
    then
      role.metric, column.unit = previous.role.metric, column.unit or previous.unit
      previous.role.statistic = previous.role.statistic or "mean"
    elseif is_extreme and uses[role.metric] == 1 and role.metric ~= "" then
      role.metric, role.statistic = split_header(column.name), nil
    elseif role.metric and role.metric ~= "" and index > 1 then
      previous = column
    end
  end
  for _, column in ipairs(columns) do
    local role, base = column.role or {}, units.base(column.unit or "")
    if role.metric == "" then
      role.metric = base == "s" and "time" or base:find "/s$" and "throughput" or "value"
    elseif
      role.metric and (role.metric:lower() == "time" or role.metric == "t" and base == "s")
    then
      role.metric = "time"
    end
  end
end

---@param printed moonstat.PrintedTable
---@param warn fun(line: integer, message: string)
---@return moonstat.PrintedColumn[]
return function(printed, warn)
  local columns, taken, shared, count = {}, {}, {}, nil
  shared[""] = printed.names[1]:match "%(time in (%S+)%)$"
  for _, header in ipairs(printed.names) do
    local stem, unit = split_header(header)
    local statistic, metric = split_statistic(stem)
    if statistic then shared[metric] = shared[metric] or unit end
  end
  for index, header in ipairs(printed.names) do
    local name = header:gsub("^#%s*(%a)", "%1"):gsub(" %(time in %S+%)$", "")
    if name == "" then name = index == 1 and "name" or "column" .. index end
    taken[name] = (taken[name] or 0) + 1
    local stem, unit = split_header(name)
    if taken[name] > 1 then
      name, stem = name .. " #" .. taken[name], stem .. " #" .. taken[name]
    end
    local statistic, metric = split_statistic(stem)
    local column, word, spreads = { name = name, values = {}, unit = unit }, stem:lower(), nil
    for row, texts in ipairs(printed.rows) do
      -- A name that is left out stands for the one above.
      local is_ditto = index == 1 and texts[1] == "" and row > 1
      column.values[row] = is_ditto and column.values[row - 1] or texts[index]
    end
    column.may_be_label = index < #printed.names and not statistic
    local is_label = LABELS[word] or word == "size" and table.concat(column.values):find "%a"
    if not is_label and word ~= "relative" then
      spreads = read_numbers(
        column,
        statistic and shared[metric],
        function(row, message) warn(printed.rows[row].line, message) end
      )
    end
    if spreads and word == "value" then
      name, metric = "mean", ""
      column.name = name
    end
    if not column.is_numeric then
      for row, text in ipairs(column.values) do
        column.values[row] = not cells.is_missing(text)
            and text:gsub("[:*]$", printed.has_bars and "%0" or "")
          or nil
      end
    end
    columns[#columns + 1] = column
    if
      REMARKS[word] and (index > 1 or word == "repetitions")
      or statistic == "stdev" and (not column.is_numeric or column.unit == "%")
    then
      column.role = { kind = "annotation" }
      if REMARKS[word] == "count" and column.is_numeric then count = name end
    elseif word == "params" or word == "bytes" and index == 1 then
      column.role = { kind = "parameter" }
    elseif
      not (column.unit or statistic or word:find "err" or word:find "fail")
      and is_switch(column, #printed.rows)
    then
      column.role = { kind = "parameter" }
    elseif column.is_numeric then
      column.role = { metric = metric, statistic = statistic or spreads and "mean" }
    end
    if spreads then
      local role = column.role.statistic == "mean" and { metric = metric, statistic = "stdev" }
        or { kind = "annotation" }
      columns[#columns + 1] =
        { name = name .. " ±", values = spreads, unit = column.unit, role = role }
    end
  end
  if columns[#columns].name:lower() == "value" and not columns[#columns].is_numeric then
    split_units(columns)
  end
  name_metrics(columns)
  for _, column in ipairs(columns) do
    if column.role and column.role.statistic then column.role.count = count end
  end
  return columns
end
