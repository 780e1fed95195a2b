-- Putting measurements in order: which point of the history each belongs to.
local columns = require "moonstat.frame.columns"
local commit_finder = require "moonstat.analysis.history.commits"
local core = require "moonstat.core"
local designs = require "moonstat.analysis.design"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local series = require "moonstat.frame.series"
local sorting = require "moonstat.analysis.history.sorting"
local text = require "moonstat.util.text"

local COMMIT_COLUMNS = list.set { "commit", "revision", "sha", "hash", "commit_id", "commit_hash" }

---@class moonstat.HistoryLog
---@field note fun(message: string)
---@field warn fun(message: string) a problem with the input, which fails the gate

---@param paths string[]
---@return integer # the length of the folder that all are in
local function common_folder_length(paths)
  local folder = (paths[1] or ""):match "^.*/" or ""
  for _, path in ipairs(paths) do
    while path:sub(1, #folder) ~= folder do
      folder = folder:match "^(.*/).-/$" or ""
    end
  end
  return #folder
end

---The name of each file's point. That is its folder's where each folder holds the parts of one
---result: no series occurs twice in it.
---@param frame moonstat.Frame
---@param files string[]
---@return table<string, string>
local function point_names(frame, files)
  local start, own, folders = common_folder_length(files) + 1, {}, {}
  for _, file in ipairs(files) do
    own[file], folders[file] = file:sub(start), file:match("^([^/]*)/", start)
  end
  if #list.filter(files, function(file) return folders[file] end) < #files then return own end
  local parts = frame:select(list.union(series.keys(frame), { "file" })):distinct()
  local folder_of = columns.apply(
    function(file) return folders[file] end,
    { parts:column "file" },
    #parts
  )
  local merged = frames.with(parts, { file = folder_of }):distinct()
  return #merged == #parts and folders or own
end

---@param keys any[]
---@param name_of fun(key: any): string
---@param repository string
---@param log moonstat.HistoryLog
---@return any[] labels, table<any, integer> positions
---@return fun(name: string): integer? # the first point that includes a commit
local function by_commit(keys, name_of, repository, log)
  local find, commit_of, hashes, used, unmatched = commit_finder(repository), {}, {}, {}, {}
  for _, key in ipairs(keys) do
    local commit, hash = find(name_of(key))
    if not commit then unmatched[#unmatched + 1] = ("'%s' %s"):format(name_of(key), hash) end
    if commit and not hashes[commit] then
      hashes[commit], used[#used + 1] = hash, commit
    end
    commit_of[key] = commit
  end
  if #used == 0 and unmatched[1] then
    errors.input(
      repository,
      nil,
      unmatched[1],
      "results are named by a full or short hash; a shallow clone lacks old commits"
    )
  end
  for _, reason in ipairs(unmatched) do
    log.warn(reason .. ", and is left out")
  end
  table.sort(used)
  local position_of, positions = {}, {}
  for position, commit in ipairs(used) do
    position_of[commit] = position
  end
  for key, commit in pairs(commit_of) do
    positions[key] = position_of[commit]
  end
  local function locate(name)
    local commit = find(name)
    return position_of[list.filter(used, function(own) return commit and own >= commit end)[1] or 0]
  end
  return list.map(used, function(commit) return hashes[commit] end), positions, locate
end

---@param keys any[]
---@param name_of fun(key: any): any
---@param labels any[]
---@return any[] labels, table<any, integer> positions
local function by_label(keys, name_of, labels)
  local position_of, positions = {}, {}
  for position, label in ipairs(labels) do
    position_of[label] = position
  end
  for _, key in ipairs(keys) do
    positions[key] = position_of[name_of(key)]
  end
  return labels, positions
end

---@param frame moonstat.Frame
---@param options moonstat.HistoryOptions
---@param log moonstat.HistoryLog
---@return any[] labels, table<any, integer> positions, function?
local function by_file(frame, options, log)
  local files = columns.distinct(frame:column "file")
  -- A file without measurements is a point too, or the gate would judge the one before it.
  if not (options.reading or {}).where then
    local inputs = list.map(frame.meta.inputs or {}, function(input) return input.file end)
    if #list.without(files, inputs) == 0 then files = list.union(inputs) end
  end
  if options.git then return by_commit(files, tostring, options.git, log) end
  local names = point_names(frame, files)
  local function name_of(file) return names[file] end
  local labels = text.sort_naturally(list.union(list.map(files, name_of)))
  if sorting.start_with_hashes(labels) then
    errors.input(
      nil,
      nil,
      "the results are named by hashes, which have no order",
      "name their repository with --git DIR"
    )
  elseif sorting.start_with_day_first_dates(labels) then
    errors.input(
      nil,
      nil,
      ("dates that end in the year do not sort, as in '%s'"):format(labels[1]),
      "name the results as in 2025-12-31"
    )
  end
  return by_label(files, name_of, labels)
end

---@param column moonstat.Column
---@param options moonstat.HistoryOptions
---@param log moonstat.HistoryLog
---@return any[] labels, table<any, integer> positions, function?
local function by_column(column, options, log)
  local keys, lacking = columns.distinct(column), #column - #core.where(column)
  if column.type == "boolean" then
    errors.misuse(("'%s' holds booleans, which give no order"):format(options.order))
  end
  if lacking > 0 then
    log.warn(("%s with no '%s' left out"):format(text.count(lacking, "measurement"), options.order))
  end
  if options.git then return by_commit(keys, tostring, options.git, log) end
  local caveat = sorting.sort(keys)
  if caveat then
    local message = "the values of '%s' %s, from %s to %s"
    log.note(message:format(options.order, caveat, keys[1], keys[#keys]))
  end
  return by_label(keys, function(key) return key end, keys)
end

---The columns that name and sort the points, if the one format of all the files declares them.
---@param frame moonstat.Frame
---@return { point: string, order: string }?
local function declared_history(frame)
  local names =
    list.union(list.map(frame.meta.inputs or {}, function(input) return input.format end))
  local history = #names == 1 and formats.named(names[1]).history or nil
  return history and frame:has(history.point) and frame:has(history.order) and history or nil
end

---A point that was measured again keeps its first place. A full hash is shortened.
---@param frame moonstat.Frame
---@param history { point: string, order: string }
---@return any[] labels, table<any, integer> positions
local function by_declaration(frame, history)
  local sorted = frame:select(history.point, history.order):distinct():sort(history.order)
  local keys = columns.distinct(sorted:column(history.point))
  local function name_of(key)
    return tostring(key):find "^%x+$" and #tostring(key) >= 40 and key:sub(1, 12) or key
  end
  return by_label(keys, name_of, list.union(list.map(keys, name_of)))
end

---Each point's commit: its label, or else a column that is named like one.
---@param frame moonstat.Frame
---@param order moonstat.Order
---@param is_git boolean
---@return table<integer, string>
local function commits_of(frame, order, is_git)
  local function is_commit(name) return COMMIT_COLUMNS[name:lower():gsub("^git_", "")] end
  local column, commits = list.filter(frame:names(), is_commit)[1], {}
  if frame:has(designs.SNAPSHOT) then
    column, is_git = designs.column(frame, "git_commit") or column, false
  end
  if is_git or not column then return is_git and order.names or {} end
  local pairs_of = frames.with(frame:select(column), { ["(point)"] = order.positions }):distinct()
  for row in pairs_of:where(expression.column "(point)"):rows() do
    commits[row["(point)"]] = row[column] and tostring(row[column])
  end
  return commits
end

---A point is named by its label, with or without an extension, or by the start of its commit.
---@param order moonstat.Order
---@param name string
---@return integer?
local function find_point(order, name)
  for _, spelling in ipairs { "^(.*)$", "^(.*)%.%a[%w.]*$" } do
    for position, label in ipairs(order.names) do
      if label:match(spelling) == name then return position end
    end
  end
  for position = 1, #name >= 4 and #order.names or 0 do
    local commit = order.commits[position]
    if commit and commit:sub(1, #name) == name:sub(1, #commit) then return position end
  end
end

---@class moonstat.Order
---@field column string the one whose values are the points
---@field labels any[] of the points, oldest first, as the input has them
---@field names string[] the same as text
---@field positions moonstat.Column each row's point; missing if it has none
---@field commits table<integer, string> of the points that have one
---@field locate fun(name: string|number): integer? the point that a user names

---@param frame moonstat.Frame measurements
---@param options moonstat.HistoryOptions
---@param log moonstat.HistoryLog
---@return moonstat.Order
return function(frame, options, log)
  local history = not options.order and declared_history(frame)
  local name = options.order
    or history and history.point
    or frame:has(designs.SNAPSHOT) and designs.SNAPSHOT
    or "file"
  local column = frame:column(name)
  local labels, positions, by_ancestry
  if name == "file" then
    labels, positions, by_ancestry = by_file(frame, options, log)
  elseif name == designs.SNAPSHOT then
    labels, positions = by_label(columns.distinct(column), tostring, columns.distinct(column))
  elseif history and not options.git then
    labels, positions = by_declaration(frame, history)
  else
    labels, positions, by_ancestry = by_column(column, list.merge(options, { order = name }), log)
  end
  local function as_text(label)
    return type(label) == "number" and core.format_number(label) or label
  end
  local order = {
    column = name,
    labels = labels,
    names = list.map(labels, as_text),
    positions = columns.apply(function(key) return positions[key] end, { column }, #column),
  }
  order.commits = commits_of(frame, order, options.git ~= nil)
  function order.locate(point)
    return find_point(order, as_text(point)) or by_ancestry and by_ancestry(as_text(point))
  end
  return order
end
