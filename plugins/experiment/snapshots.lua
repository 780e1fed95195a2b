-- All the runs of a store as a history: which commit or night each belongs to.
local moonstat = require "moonstat"

local col = moonstat.col

---A point of a store's history: a commit, or a state of the user's tree.
---@class moonstat.Snapshot
---@field first table the first of its rows of ARCHIVE
---@field slots table<string, table> for each config and setting, a row of the point that counts
---@field rows table[]

---The runs that were made in the user's tree, or in a copy. A round starts a new snapshot if it has
---another commit, or another definition or program than the snapshot so far.
---@param rows table[] of ARCHIVE
---@return moonstat.Snapshot[]
local function snapshots_of_tree(rows)
  local rounds, by_key, snapshots = {}, {}, {}
  for _, row in ipairs(rows) do
    local key = ("%s %s %s"):format(row.round, row.uncommitted, row.parameters)
    if not by_key[key] then
      by_key[key] = {}
      rounds[#rounds + 1] = by_key[key]
    end
    table.insert(by_key[key], row)
  end
  for _, round in ipairs(rounds) do
    local last = snapshots[#snapshots]
    local is_new = not last or last.first.git_commit ~= round[1].git_commit
    for _, row in ipairs(round) do
      is_new = is_new or (last.slots[row.slot] or row).point ~= row.point
    end
    if is_new then
      last = { first = round[1], slots = {}, rows = {} }
      snapshots[#snapshots + 1] = last
    end
    for _, row in ipairs(round) do
      last.slots[row.slot], last.rows[#last.rows + 1] = row, row
    end
  end
  return snapshots
end

---Where a commit has several definitions, the current one counts, or else the newest. One that
---starts over by itself on a later day, as on a night with no new commit, has another snapshot.
---@param rows table[] of ARCHIVE
---@return moonstat.Snapshot[] # by depth; a shallow clone tells only the time
local function snapshots_of_commits(rows)
  local by_commit, by_point, snapshots, order = {}, {}, {}, "depth"
  local function rank(row) return row.position and math.huge or row.point end
  local function day(row) return (row.started or ""):sub(1, 10) end
  for _, row in ipairs(rows) do
    local own = by_point[row.point] or by_commit[row.git_commit]
    local earlier = own and not by_point[row.point] and own.slots[row.slot]
    local is_repeat = earlier
      and earlier.run
      and row.purpose == "single"
      and day(row) > day(earlier)
    if not own or is_repeat then
      own = { first = row, slots = {}, rows = {} }
      snapshots[#snapshots + 1], by_commit[row.git_commit] = own, own
    end
    if rank(row) >= rank(own.slots[row.slot] or row) then own.slots[row.slot] = row end
    by_point[row.point], own.rows[#own.rows + 1], order = own, row, row.depth and order or "time"
  end
  table.sort(snapshots, function(left, right)
    local key = left.first[order] ~= right.first[order] and order or "point"
    return left.first[key] < right.first[key]
  end)
  return snapshots
end

---@param archive moonstat.Frame the result of ARCHIVE
---@return moonstat.Snapshot[] # commits in their order, and the others among them by time
local function snapshots_of(archive)
  local committed, others, all = {}, {}, {}
  for row in archive:rows() do
    if row.revision and not row.uncommitted then
      committed[#committed + 1] = row
    elseif row.run then
      others[#others + 1] = row
    end
  end
  others = snapshots_of_tree(others)
  for _, commit in ipairs(snapshots_of_commits(committed)) do
    while others[1] and others[1].first.time < commit.first.time do
      all[#all + 1] = table.remove(others, 1)
    end
    all[#all + 1] = commit
  end
  return table.move(others, 1, #others, #all + 1, all)
end

---Puts all measurements in the order of their snapshots, each named by its commit or its day.
---@param source moonstat.Source
---@param frame moonstat.Frame the result of MEASUREMENTS
---@param archive moonstat.Frame
---@return moonstat.Frame
return function(source, frame, archive)
  local places, days, definitions = {}, {}, {}
  -- Comparisons are mostly of branches, whose commits would fall among the others.
  local followed = archive:where "purpose ~= 'comparison' or not purpose"
  if #followed > 0 and #followed < #archive then
    archive = followed
    source:note "revisions that were only compared, as by --revisions A,B, are left out"
  end
  for number, snapshot in ipairs(snapshots_of(archive)) do
    local first, is_redefined = snapshot.first, false
    local label = first.revision and not first.uncommitted and first.git_commit:sub(1, 12)
      or first.started:sub(1, 10)
    days[label] = (days[label] or 0) + 1
    label = days[label] > 1 and ("%s.%d"):format(label, days[label]) or label
    for _, row in ipairs(snapshot.rows) do
      if snapshot.slots[row.slot].point == row.point then
        local definition = row.definition .. (row.build or "{}")
        is_redefined = is_redefined or (definitions[row.slot] or definition) ~= definition
        definitions[row.slot] = definition
        local place = { ["store.snapshot"] = label, git_commit = first.git_commit }
        place.key, place.number = row.run or -row.point, number
        places[#places + 1] = place
      end
    end
    if is_redefined then source:note("the experiment's definition changes at " .. label) end
  end
  if not places[1] then return frame:head(0) end
  frame = frame:drop("git_commit"):derive { key = col "run" | -col "point", revision = false }
  frame = frame:join(moonstat.frame(places), "key"):where(col "number"):sort "number"
  return frame:drop("key", "number")
end
