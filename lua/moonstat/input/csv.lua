-- `source:csv`: reads the header, and describes the rest to the C reader.
local core = require "moonstat.core"
local dialect = require "moonstat.input.dialect"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local passes = require "moonstat.input.passes"
local plan_fields = require("moonstat.input.fields").plan
local quantities = require "moonstat.input.quantities"
local reader = require "moonstat.input.reader"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

---@class moonstat.CsvOptions: moonstat.ReaderOptions
---@field separator string? One ASCII character.
---@field decimal "."|","?
---@field header boolean? With false, columns are named `column1` and so on.
---@field width integer? The number of fields in a row, where there is no header to tell.
---@field least_width integer? Rows may be this short, and then lack their last cells.
---@field quoting boolean? With false, a quote is an ordinary character.

local OPTIONS = list.merge(reader.OPTIONS, {
  separator = "string",
  decimal = "string",
  header = "boolean",
  width = "integer",
  least_width = "integer",
  quoting = "boolean",
})
local DEFAULTS = { separator = ",", skip = 0, header = true, decimal = ".", comments = false }
local MAX_COLUMNS, MAX_HEADER_CANDIDATES = 65536, 10000

---Tells the user of the guesses that matter.
---@param source moonstat.Source
---@param options moonstat.CsvOptions
---@param found moonstat.Dialect
local function note_guesses(source, options, found)
  if not options.skip and found.titles > 0 then
    source:note(("skipped %s above the table"):format(text.count(found.titles, "line")))
  end
  if options.header == nil and not found.header then
    local names = "column1, column2 and so on"
    source:note("the first row looks like values, not a header: the columns are " .. names)
  end
  if not options.decimal and found.ambiguous_number then
    local mark = found.decimal == "," and "comma" or "point"
    local message = "the %s in '%s' is read as a decimal mark (--decimal %s reads it otherwise)"
    source:note(message:format(mark, found.ambiguous_number, found.decimal == "," and "." or ","))
  end
end

---@param head string
---@param count integer?
---@return string
local function below(head, count)
  for _ = 1, count or 0 do
    head = head:match "\n(.*)" or ""
  end
  return head
end

---Detects whatever the options do not specify.
---@param source moonstat.Source
---@param options moonstat.CsvOptions
---@return moonstat.Dialect
local function resolve_dialect(source, options)
  local separator = options.separator
  if separator and not separator:find '^[^\0\n\r"\x80-\xFF]$' then
    local message = "the separator should be one ASCII character"
    if separator == source.settings.separator then source:fail(nil, message) end
    errors.misuse(message)
  end
  local is_specified = separator and options.skip and options.header ~= nil and options.decimal
  local found = not is_specified and dialect.sniff(below(source.head, options.skip), separator)
    or nil
  if found then note_guesses(source, options, found) end
  return list.merge(DEFAULTS, found, options)
end

---The first record after the skipped lines, which may be longer than the head.
---@param source moonstat.Source
---@param skip integer
---@param separator string
---@return string text, string[] fields
local function first_record(source, skip, separator)
  local stream <close> = passes.open(source)
  for _ = 1, skip do
    stream:line()
  end
  local record, fields = stream:record(separator)
  local line = source:file_line(skip + 1)
  if record == nil then source:fail(line, fields) end
  if not record then passes.report_damage(source, skip + 1, stream:damage()) end
  if record and not fields then source:fail(line, "a quote in the header is not closed") end
  if record and #fields > MAX_COLUMNS then
    source:fail(line, "there are more columns than the limit of 65,536")
  end
  return record or "", fields or {}
end

---@param cell string
---@param index integer
---@return string
local function name_in(cell, index)
  local name = cell:match "%f[^%s\0].*%S" or ("column" .. index)
  name = name:match "^'('*[=+@-].+)" or name
  -- A header may be written as a comment, but "# of threads" is a name.
  local is_comment = index == 1 and not name:find "^# of "
  return is_comment and name:match "^#%s+(.+)" or name
end

---Gives every column a unique name: `column3` for an empty header, `time_2` for a repeat.
---@param source moonstat.Source
---@param cells string[]
---@return string[]
local function distinct_names(source, cells)
  local names, taken, repeats, given = {}, {}, {}, list.set(cells)
  for index, cell in ipairs(cells) do
    local stem = name_in(cell, index)
    local name = stem
    while taken[name] or (name ~= stem and given[name]) do
      repeats[stem] = (repeats[stem] or 1) + 1
      name = stem .. "_" .. repeats[stem]
    end
    if name ~= stem then
      source:note(("the second column named '%s' is now '%s'"):format(stem, name))
    end
    names[index], taken[name] = name, true
  end
  return names
end

---Gives each field its position, and leaves out those that the file lacks.
---@param source moonstat.Source
---@param fields table[]
---@param names string[]
---@param line integer
---@return table[]
local function locate_fields(source, fields, names, line)
  local positions = {}
  for index = #names, 1, -1 do
    positions[names[index]:lower()] = index
  end
  for index, name in ipairs(names) do
    positions[name] = index
  end
  return list.filter(fields, function(field)
    field.position = field.position or positions[field.key] or positions[field.key:lower()]
    local present = field.position and field.position >= 1 and field.position <= #names
    if field.required and not present then
      source:fail(source:file_line(line), errors.unknown("column", field.key, names))
    end
    return present
  end)
end

---The text that identifies a repeated header; nil if a data row could have the same text.
---@param record string
---@param cells string[]
---@return string?
local function repeatable_header(record, cells)
  local numbers = list.filter(cells, function(cell) return core.parse_number(cell) end)
  return #cells > 1 and #numbers < #cells and record:match "^.*[^ \t\r\n]" or nil
end

---A test for files with the same header and dialect. Below a first line of names and one kind of
---separator, any other dialect would give rejects or other types, so it need not be detected.
---@param source moonstat.Source
---@param options moonstat.CsvOptions
---@param resolved moonstat.Dialect
---@param header string?
---@return fun(other: moonstat.Source): boolean
local function layout_test(source, options, resolved, header)
  local top = header
    and source.head:sub(1, #source.head - #below(source.head, resolved.skip))
      .. header:gsub("\r", "")
      .. "\n"
  local is_plain = header
    and resolved.skip == (options.skip or 0)
    and resolved.decimal == "."
    and resolved.separator ~= ";"
    and not header
      :gsub("%p", { [resolved.separator] = "" })
      :find(resolved.separator == "\t" and "[,;|]" or "[,;|\t]")
  return function(other)
    if not top or other.head:sub(1, #top) ~= top then return false end
    if is_plain then return true end
    local found =
      list.merge(dialect.sniff(below(other.head, options.skip), options.separator), options)
    for _, key in ipairs { "separator", "skip", "header", "decimal", "comments", "ambiguous_number" } do
      if found[key] ~= resolved[key] then return false end
    end
    return true
  end
end

---@param name string
---@return string
local function stem_of(name) return (units.public.split_header(name):lower()) end

---Whether a row is another header: all words, with a column's name in its place, or nothing but
---the names in another order.
---@param cells (string|nil)[]
---@param stems string[] of the columns' names
---@return boolean
local function is_header(cells, stems)
  local known, in_place, are_known = list.set(stems), false, true
  for index, stem in ipairs(stems) do
    local cell = cells[index]
    if not cell or quantities.number_in(cell) then return false end
    in_place, are_known = in_place or stem_of(cell) == stem, are_known and known[stem_of(cell)]
  end
  return in_place or are_known or false
end

---Refuses tables that were joined under different headers, whose columns would be mixed up. It
---takes a second pass, but only if a word follows numbers in some column.
---@param source moonstat.Source
---@param plan table
---@param scan moonstat.Scan
---@param names string[]
local function refuse_second_header(source, plan, scan, names)
  local all
  for _, entry in ipairs(scan.columns) do
    local column = entry.column
    local starts_numeric = entry.non_numeric_line
      and column.type == "text"
      and quantities.number_in(column[core.where(column)[1]])
    local parsed = starts_numeric
      and quantities.parse(column, { decimal = plan.decimal_comma and "," or nil })
    if parsed and parsed.non_numeric_row then
      local fields = {}
      for index, name in ipairs(names) do
        fields[index] = { name = name, key = name, position = index, type = "text", kept = true }
      end
      all = all
        or core.scan(passes.origin(source), list.merge(plan, { fields = fields, line = "line" }))
      if not all or all.length ~= scan.length then return end
      local rows, stems = core.where(core.is_missing(parsed.numbers)), list.map(names, stem_of)
      local cells = list.map(all.columns, function(own) return core.take(own.column, rows) end)
      local _, firsts = core.group(cells, #rows)
      for index = 1, math.min(#firsts, MAX_HEADER_CANDIDATES) do
        local row = list.map(cells, function(own) return own[firsts[index]] end)
        if is_header(row, stems) and table.concat(row, "\0") ~= table.concat(names, "\0") then
          source:fail(
            source:file_line(all.lines[rows[firsts[index]]]),
            ("a second header, %s, differs from the first, %s"):format(
              text.names(row),
              text.names(names)
            ),
            "put each table in a file of its own"
          )
        end
      end
    end
  end
end

---@param source moonstat.Source
---@param options moonstat.CsvOptions?
---@return moonstat.Frame
return function(source, options)
  options = errors.check_options(options, OPTIONS)
  passes.expect_text(source)
  local settings = source.settings
  options = list.merge({ separator = settings.separator, decimal = settings.decimal }, options)
  local resolved = resolve_dialect(source, options)
  local record, cells = "", {}
  if resolved.header or not options.width then
    record, cells = first_record(source, resolved.skip, resolved.separator)
  end
  local width = options.width or #cells
  if width == 0 then return frames.new({}, {}, 0) end

  local least_width = width
  while resolved.header and least_width > 1 and cells[least_width] == "" do
    least_width = least_width - 1
  end
  local names = {}
  for index = 1, width do
    names[index] = resolved.header and cells[index] or ""
  end
  names = distinct_names(source, names)
  local plan = {
    kind = "csv",
    fields = locate_fields(source, plan_fields(source, options, names), names, resolved.skip + 1),
    separator = resolved.separator,
    quoting = options.quoting ~= false,
    comments = resolved.comments,
    decimal_comma = resolved.decimal == ",",
    decimal_origin = options.decimal and "user" or resolved.shows_decimal and "data" or nil,
    unescapes_formulas = true,
    width = width,
    least_width = options.least_width or least_width,
    skip = resolved.skip + (resolved.header and select(2, record:gsub("\n", "")) or 0),
    header = resolved.header and repeatable_header(record, cells) or nil,
  }
  local frame, scan = reader.run(source, plan, options)
  if resolved.header and not source.origins then
    refuse_second_header(source, plan, scan, table.move(names, 1, least_width, 1, {}))
  end
  source.has_same_layout = source.is_small and layout_test(source, options, resolved, plan.header)
    or nil

  -- Separators at the end of every line make no columns.
  local function is_empty(name) return frame:has(name) and frame:column(name).type == "empty" end
  return frame:drop(list.filter(table.move(names, least_width + 1, width, 1, {}), is_empty))
end
