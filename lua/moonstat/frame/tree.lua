-- Methods of frames whose rows form trees, such as the ranges of a trace.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

---@class moonstat.Frame
local Frame = {}

---@param frame moonstat.Frame
---@param name any
---@param option string
---@return moonstat.Column
local function numbers_of(frame, name, option)
  errors.expect(name, "string", ("option '%s'"):format(option))
  local column = frame:column(name)
  if not columns.is_numeric(column) then
    errors.misuse(
      ("option '%s' needs numbers, but column '%s' holds %s"):format(
        option,
        name,
        columns.kind(column)
      )
    )
  end
  return column
end

---@class moonstat.NestOptions
---@field start string The column of the ranges' starts.
---@field finish string The column of their ends.
---@field within string|string[]? Ranges nest only where these agree, as a process and a thread do.
---@field id string? The column that names a range; its row's number by default.
---@field as string? The new column; `parent` by default.
---@field slack number? How far a range may end after its parent, to allow for rounded times.

-- stylua: ignore
local NEST_OPTIONS = {
  start = "string", finish = "string", within = "string|table", id = "string", as = "string",
  slack = "number",
}

---Adds each range's parent: of the ranges that enclose it, the one that started last.
---@param options moonstat.NestOptions
---@return moonstat.Frame
function Frame:nest(options)
  options = errors.check_options(options, NEST_OPTIONS)
  local starts, ends =
    numbers_of(self, options.start, "start"), numbers_of(self, options.finish, "finish")
  local ids, firsts = core.group(frames.columns(self, list.of(options.within)), #self)
  local order = core.sort({ core.row_numbers(ids), starts }, #self, { false, false })
  local parents = core.nest(ids, #firsts, order, starts, ends, options.slack or 0)
  local parent_ids = options.id and core.take(self:column(options.id), parents)
    or core.row_numbers(parents)
  return frames.with(self, { [options.as or "parent"] = parent_ids })
end

---@class moonstat.PairOptions
---@field opens moonstat.Formula True for the rows that open a range; the others close one.
---@field within string|string[]? Rows pair only where these agree.
---@field name string? A closing row that has a cell here closes only a row with the same.
---@field id string? The column to take from the partner; its row's number by default.
---@field as string? The new column; `partner` by default.

-- stylua: ignore
local PAIR_OPTIONS = {
  opens = "string|table|function", within = "string|table", name = "string", id = "string",
  as = "string",
}

---Pairs begin and end events as brackets, in the order of the rows, and adds each row's partner.
---It is missing for an unmatched row.
---@param options moonstat.PairOptions
---@return moonstat.Frame
function Frame:pair(options)
  options = errors.check_options(options, PAIR_OPTIONS)
  errors.expect(options.opens, PAIR_OPTIONS.opens, "option 'opens'")
  local holds = evaluate.column(options.opens, self, true)
  local opens = core.choose(holds, columns.scalar(true), columns.scalar(false), #self)
  local labels = options.name and self:column(options.name) or core.empty_column(#self)
  local stacks, firsts = core.group(frames.columns(self, list.of(options.within)), #self)
  local name_groups, name_firsts = core.group({ core.row_numbers(stacks), labels }, #self)
  local partners = core.pair(stacks, #firsts, name_groups, #name_firsts, opens, labels)
  local ids = options.id and core.take(self:column(options.id), partners)
    or core.row_numbers(partners)
  return frames.with(self, { [options.as or "partner"] = ids })
end

---@class moonstat.TreeOptions
---@field parent string The column of each row's parent's id; missing for a root.
---@field id string? The column of ids; without it, a row's id is its number.
---@field name string? The column whose cells make up the paths; without it, no `path` or `order`.
---@field within string|string[]? Ids are unique only where these agree.
---@field amount string? A column such as the duration, to compute `self` from.
---@field start string? Orders sibling paths; without it they go by their first rows.
---@field paths boolean? `false` leaves out `path`, whose text is large in a deep tree.
---@field quiet boolean? Does not print warnings; they are still in the frame.

-- stylua: ignore
local TREE_OPTIONS = {
  parent = "string", id = "string", name = "string", within = "string|table", amount = "string",
  start = "string", paths = "boolean", quiet = "boolean",
}

---Describes a row for a message, with its file and line if the frame has them.
---@param frame moonstat.Frame
---@param options moonstat.TreeOptions
---@param row integer
---@return string description, string? file, integer? line
local function describe_row(frame, options, row)
  local cells, keys = frame[row], {}
  for _, key in
    ipairs(list.without(list.union(list.of(options.within), { options.id }), { "file" }))
  do
    keys[#keys + 1] = ("%s %s"):format(key, cells[key])
  end
  local location = #keys > 0 and table.concat(keys, ", ") or "row " .. row
  local file = type(cells.file) == "string" and cells.file or nil
  return ("%s (%s)"):format(text.names { cells[options.name] or "" }, location),
    file,
    file and math.tointeger(cells.line)
end

---@param frame moonstat.Frame
---@param options moonstat.TreeOptions
---@return moonstat.Rows parents, moonstat.Warning[]
local function link(frame, options)
  local by_number = not (options.id or options.within)
    and core.numbered_rows(frame:column(options.parent))
  if by_number then return by_number, {} end
  local ids = options.id and frame:column(options.id)
    or core.row_numbers(core.runs({ 1, #frame }, 1))
  local parent_ids = frame:column(options.parent)
  local groups, group_firsts = core.group(frames.columns(frame, list.of(options.within)), #frame)
  local keys, firsts = core.group({ core.concat { ids, parent_ids } }, 2 * #frame)
  local parents, orphans, duplicates =
    core.link(keys, #firsts, ids, parent_ids, groups, #group_firsts)

  local warnings = {}
  local function warn(problem, message)
    if problem.count == 0 then return end
    local row, file, line = describe_row(frame, options, problem.row)
    local others = problem.count > 1
        and ("; likewise %s"):format(text.count(problem.count - 1, "more row"))
      or ""
    warnings[#warnings + 1] =
      { file = file, line = line, message = message:format(row, parent_ids[problem.row]) .. others }
  end
  warn(orphans, "the parent of %s, %s, is missing, so it counts as a root")
  warn(duplicates, "%s has the id of an earlier row, which gets the children of both")
  return parents, warnings
end

---Links rows to their parents, in any row order, and adds four columns: `path` (the names from the
---root, joined by `/`; a `/` in a name is written `\/`), `depth` (from 0), `order` (the position of
---the path in a printed tree) and, with `amount`, `self` (the amount minus the children's).
---A missing parent gives a warning, and a cycle is an error.
---@param options moonstat.TreeOptions
---@return moonstat.Frame
function Frame:tree(options)
  options = errors.check_options(options, TREE_OPTIONS)
  errors.expect(options.parent, "string", "option 'parent'")
  local names =
    evaluate.column(options.name and expression.column(options.name) or expression.literal "", self)
  if names.type ~= "text" then
    names = evaluate.column(expression.node("tostring", expression.column(options.name)) | "", self)
  end
  local parents, warnings = link(self, options)
  local starts = options.start and numbers_of(self, options.start, "start")
  local has_paths = options.name and options.paths ~= false or nil
  local path_of_row, texts, depths = core.paths(parents, names, starts, not has_paths)
  if not path_of_row then
    local message, cycle_row =
      texts, --[[@as string]]
      depths --[[@as integer?]]
    if not cycle_row then errors.input(nil, nil, message) end
    local row, file, line = describe_row(self, options, cycle_row --[[@as integer]])
    errors.input(file, line, ("the parents form a cycle: %s %s"):format(row, message))
  end
  ---@cast path_of_row moonstat.Rows
  local cells = {
    path = has_paths and core.take(texts, path_of_row),
    depth = core.take(depths, path_of_row),
    order = options.name and core.row_numbers(path_of_row),
    self = options.amount
      and core.self_amounts(parents, numbers_of(self, options.amount, "amount")),
  }
  local added = list.filter(
    { "path", "depth", "order", "self" },
    function(key) return cells[key] end
  )
  local tree = frames.with(self, cells, added)
  diagnostics.report(warnings, {}, options)
  tree.warnings = list.union(self.warnings, warnings)
  return tree
end

return Frame
