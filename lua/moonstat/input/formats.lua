-- The plugins: registering them, loading the user's, and detecting a file's format.
local bundled_keywords = require "moonstat.keywords"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local documents = require "moonstat.input.documents"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local paths = require "moonstat.input.paths"
local refuse_unsupported = require "moonstat.input.unsupported"
local sources = require "moonstat.input.source"
local text = require "moonstat.util.text"

local formats = {}

---An input format.
---@class moonstat.Plugin
---@field name string For `--from`.
---@field description string?
---@field priority number? The highest that matches wins; 100 by default, 50 if bundled.
---@field keywords string[]? `detect` is called only if the head or the path holds one of these.
---@field detect (fun(head: string, path: string): any)? Without it, only `--from` picks it.
---@field read (fun(source: moonstat.Source, request: moonstat.Request): moonstat.Tables)?
---@field read_many (fun(sources: moonstat.Sources, request: moonstat.Request): moonstat.Tables)?
---Reads many files at once, into tables that keep the column `file`.
---@field timestamps boolean? Keeps the timestamps that start the lines, as those of a CI log do.
---@field measurements moonstat.Mapping? Without it, the main table is mapped by convention.
---@field history { point: string, order: string }? The files hold a history: the column of the
---measurements that names its points, and the one that sorts them.

---What a plugin is asked for. It may give more, and leaves out the columns that the file lacks.
---@class moonstat.Request
---@field table string? The wanted table; nil for the main one.
---@field columns string[]? The wanted columns; nil for all.
---@field measurements boolean? The table is wanted for its measurements.
---@field archived boolean? With those, the older results that the file keeps are wanted too.

---One frame, or tables by name, each a frame or a function that makes it. `main` names the main
---one. A table named `measurements` takes the place of a mapping.
---@alias moonstat.Tables moonstat.Frame|table<string, moonstat.Frame|string|fun(): moonstat.Frame>

---@class moonstat.Mapping
---@field table string? The table to map; the main one by default.
---@field columns string[]? The columns that `map` needs; all by default.
---@field by_file (fun(head: string): any)? Small files with one true result are mapped as one.
---@field map fun(frame: moonstat.Frame, source: moonstat.Source): moonstat.Frame

local PLUGIN_KEYS = {
  name = "string",
  description = "string",
  priority = "number",
  keywords = "table",
  detect = "function",
  read = "function",
  read_many = "function",
  measurements = "table",
  timestamps = "boolean",
  history = "table",
}
local CSV_PRIORITY = 10
local MAPPING_KEYS = { table = "string", columns = "table", map = "function", by_file = "function" }
local USER_PRIORITY, BUNDLED_PRIORITY, GENERIC_PRIORITY = 100, 50, 30

---@alias moonstat.Format { plugin: moonstat.Plugin, priority: number, origin: string }

---@type table<string, moonstat.Format>
local registry = {}

---The keywords of the bundled plugins that are not loaded yet, by name. With most of them never
---loaded, a new format does not slow the start.
---@type table<string, string[]|false>
local unloaded = list.merge(bundled_keywords)

---Every plugin's keywords, as `core.find_keywords` takes them.
local keywords = ""

-- The plugins with an empty list of them join in only once a file has matched no other.
local has_last_resorts = false

---@param name string
---@param own string[]|false|nil without any, the empty one is found everywhere
local function add_keywords(name, own)
  for _, keyword in ipairs(own or { "" }) do
    keywords = keywords .. keyword:match "^[^\0]*" .. "\0" .. name .. "\0"
  end
end

for name, own in pairs(unloaded) do
  add_keywords(name, own)
end

---@type moonstat.Format[]? by descending priority; nil when it must be recomputed
local ranking

---@param plugin any
---@param origin string
---@param priority number
local function add(plugin, origin, priority)
  errors.expect(plugin, "table", "a plugin")
  errors.check_options(plugin, PLUGIN_KEYS, "plugin key")
  errors.expect(plugin.name, "string", "a plugin's name")
  errors.expect(plugin.read or plugin.read_many, "function", "a plugin's read")
  if plugin.measurements then
    errors.check_options(plugin.measurements, MAPPING_KEYS, "measurements key")
    errors.expect(plugin.measurements.map, "function", "measurements.map")
  end
  if plugin.history then
    errors.expect(plugin.history.point, "string", "history.point")
    errors.expect(plugin.history.order, "string", "history.order")
  end
  registry[plugin.name] =
    { plugin = plugin, priority = plugin.priority or priority, origin = origin }
  if origin ~= "bundled" then add_keywords(plugin.name, plugin.keywords) end
  ranking, unloaded[plugin.name] = nil, nil
end

---@param name string
local function load_bundled(name)
  local module = "moonstat.plugins." .. name
  add(require(module), "bundled", BUNDLED_PRIORITY)
end

---@param path string a Lua file, or a folder of them
local function load_path(path)
  if lfs.attributes(path, "mode") == "directory" then
    for _, entry in ipairs(paths.entries(path)) do
      if entry:find "%.lua$" then load_path(entry) end
    end
    return
  end
  destination.protect(path)
  local chunk, message = loadfile(path, "t")
  if not chunk then
    errors.input(nil, nil, message --[[@as string]])
  end
  local plugin = chunk() ---@diagnostic disable-line: need-check-nil
  local added, reason = pcall(add, plugin, path, USER_PRIORITY)
  if not added then errors.rethrow(path .. ": " .. reason) end
end

local loaded = false

---Loads the user's installed plugins. Nothing comes from the current folder.
local function load_defaults()
  if loaded then return end
  loaded = true
  local home, configuration = os.getenv "HOME" or "", os.getenv "XDG_CONFIG_HOME" or ""
  local folder = (configuration:find "^/" and configuration or home .. "/.config")
    .. "/moonstat/plugins"
  if lfs.attributes(folder, "mode") == "directory" then load_path(folder) end
  for path in (os.getenv "MOONSTAT_PLUGINS" or ""):gmatch "[^:]+" do
    load_path(path)
  end
end

---Adds an input format, in place of any that has its name.
---@param plugin moonstat.Plugin|string or the path of a plugin's file, or of a folder of them
function formats.register(plugin)
  load_defaults()
  if type(plugin) == "string" then return load_path(plugin) end
  add(plugin, "script", USER_PRIORITY)
end

---@param found table<string, true>? with it, formats whose keywords were not found may be left out
---@return moonstat.Format[]
local function ranked(found)
  load_defaults()
  for name in pairs(found or unloaded) do
    if unloaded[name] ~= nil then load_bundled(name) end
  end
  if ranking then return ranking end
  ranking = list.map(list.sorted_keys(registry), function(name) return registry[name] end)
  table.sort(ranking, function(left, right)
    if left.priority ~= right.priority then return left.priority > right.priority end
    return left.plugin.name < right.plugin.name
  end)
  return ranking
end

---The known formats in the order in which they are tried, with `name`, `priority`, `origin` and
---`description`.
---@return moonstat.Frame
function formats.list()
  local rows = list.map(ranked(), function(format)
    local plugin = format.plugin
    return list.merge(format, { name = plugin.name, description = plugin.description })
  end)
  return frames.from_rows(rows, { columns = { "name", "priority", "origin", "description" } })
end

---@param name string
---@return moonstat.Plugin
function formats.named(name)
  load_defaults()
  if unloaded[name] ~= nil then load_bundled(name) end
  if not registry[name] then
    local known = list.sorted_keys(list.merge(registry, unloaded))
    local message, hint = errors.unknown("format", name, known)
    errors.misuse(message, hint .. "; --plugin FILE loads one of your own")
  end
  return registry[name].plugin
end

---@param name string?
---@return boolean? # whether the format is a plugin of the user's
function formats.is_custom(name) return registry[name] and registry[name].origin ~= "bundled" end

---Whether a format picks results out of any text, and so must yield to other signs of results.
---@param plugin moonstat.Plugin?
---@return boolean?
function formats.is_last_resort(plugin)
  local format = plugin and registry[plugin.name]
  return format and format.origin == "bundled" and format.priority < CSV_PRIORITY
end

---@param head string
---@return boolean
local function is_database(head) return head:sub(1, 16) == "SQLite format 3\0" end

---A database holds its cells as plain text, which may well be a tool's output. A bundled plugin
---that matches even without the signature has matched only those cells.
---@param format moonstat.Format
---@param head string
---@param path string
---@return any
local function matches(format, head, path)
  local detect = format.plugin.detect --[[@as function]]
  if not detect(head, path) then return false end
  return not (format.origin == "bundled" and is_database(head) and detect("?" .. head:sub(2), path))
end

local INTERNAL_ERROR = "internal error in moonstat's plugin "

---Rethrows a caught error that must not be taken for damaged input, such as a bundled plugin's bug.
---@param message any
function formats.raise_unless_input_error(message)
  errors.raise_if_out_of_memory(message)
  if message == "interrupted" or tostring(message):sub(1, #INTERNAL_ERROR) == INTERNAL_ERROR then
    errors.rethrow(message)
  end
end

---@return string # "FILE:LINE: " of the innermost call in a bundled plugin, or ""
local function plugin_location()
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if errors.is_bundled(frame) and frame.source:find "plugins/" then
      return errors.location(frame.short_src, frame.currentline)
    end
  end
  return ""
end

local location = ""

---@param message any
---@return any
local function note_location(message)
  location = plugin_location()
  return message
end

---Calls into a plugin. A Lua error in a bundled one is reported as a bug in moonstat. But where
---the library refuses its call, the file lacks a column or has the wrong kind of cells in one.
---@param plugin moonstat.Plugin
---@param source moonstat.Source
---@param action function
---@return any # the action's first result
function formats.call(plugin, source, action, ...)
  local format = registry[plugin.name]
  if format.origin ~= "bundled" then
    local _ <close> = errors.while_calling(action)
    return action(...)
  end
  local ok, result = xpcall(action, note_location, ...)
  if ok then return result end
  if sources.is_filter_error(result) then errors.rethrow(result) end
  if errors.is_input_error(result) or result == "interrupted" then errors.rethrow(result) end
  errors.raise_if_out_of_memory(result)
  local refusal = errors.misuse_in(result)
  if refusal then
    errors.input(source.path, nil, ("this cannot be read as %s: %s"):format(plugin.name, refusal))
  end
  local cause = tostring(result):match "[^\n]*"
  if not cause:find(location, 1, true) then cause = location .. cause end
  errors.input(
    nil,
    nil,
    ("%s'%s' while reading %s: %s"):format(INTERNAL_ERROR, plugin.name, source.path, cause),
    "please report this bug, with the file if you can; --from with another format may work around it"
  )
end

---@param source moonstat.Source
---@param head string
---@param is_excerpt boolean? only tools' plugins are tried, and none that needs the timestamps
---@return string[] names of the plugins of the highest priority that match
---@return boolean? has_tool whether a tool's plugin was tried
local function best_matches(source, head, is_excerpt)
  load_defaults()
  local matching, priority = {}, is_excerpt and BUNDLED_PRIORITY or -math.huge
  local has_tool
  local found = core.find_keywords(keywords, source.path, head, source.timestamped_head)
  for _, format in ipairs(ranked(found)) do
    if format.priority < priority then break end
    local plugin = format.plugin
    if plugin.detect and found[plugin.name] and not (is_excerpt and plugin.timestamps) then
      has_tool = has_tool or format.priority >= BUNDLED_PRIORITY
      local shown = plugin.timestamps and source.timestamped_head or head
      if formats.call(plugin, source, matches, format, shown, source.path) then
        matching[#matching + 1], priority = plugin.name, format.priority
      end
    end
  end
  if matching[1] or is_excerpt or has_last_resorts then return matching, has_tool end
  has_last_resorts = true
  for name, own in pairs(bundled_keywords) do
    if own and not own[1] then add_keywords(name) end
  end
  return best_matches(source, head)
end

---The plugin of the highest priority that matches; a tie is an error.
---@param source moonstat.Source
---@return moonstat.Plugin?
---@return boolean? has_tool false if no part of the head can be for a tool's plugin
function formats.detect(source)
  local _ <close> = errors.while_reading(source.path)
  local matching, has_tool = best_matches(source, source.head)
  if #matching == 0 and source.settings.separator then return formats.named "csv", has_tool end
  local is_generic = #matching == 0 or registry[matching[1]].priority < BUNDLED_PRIORITY
  if is_generic and source.head:find("{", 1, true) and not is_database(source.head) then
    -- A plugin for JSON need not know that a program's output may come first.
    local lines, position = documents.start(source.head)
    local below = (lines or 0) > 0 and best_matches(source, source.head:sub(position)) or {}
    if below[1] and (matching[1] ~= "jsonl" or registry[below[1]].priority >= BUNDLED_PRIORITY) then
      matching, source.lines_above, source.head = below, lines, source.head:sub(position)
    end
  end
  if #matching > 1 then
    source:fail(nil, "several formats fit: " .. text.names(matching), "choose one with --from")
  end
  return matching[1] and registry[matching[1]].plugin, has_tool
end

---Whether a plugin for a specific tool, not a generic one, matches an excerpt of a file.
---@param source moonstat.Source
---@param excerpt string
---@return boolean
function formats.matches_tool(source, excerpt)
  local _ <close> = errors.while_reading(source.path)
  return best_matches(source, excerpt, true)[1] ~= nil
end

---@param plugin moonstat.Plugin
---@return boolean # whether it reads any tool's table, and not one tool's
function formats.is_generic(plugin) return (plugin.priority or BUNDLED_PRIORITY) <= GENERIC_PRIORITY end

---@return string # what to try with a file that no plugin matches
function formats.unknown_hint()
  local custom = list.filter(ranked(), function(format) return format.origin ~= "bundled" end)
  local names = list.map(custom, function(format) return format.plugin.name end)
  if #names == 0 then
    return "name the format with --from, or add a plugin with --plugin; 'moonstat formats' lists the known ones"
  end
  return ("no 'detect' accepts it, not even that of %s; --from NAME skips detection"):format(
    text.names(names)
  )
end

---@param source moonstat.Source
function formats.fail_unknown(source)
  refuse_unsupported(source)
  local head = source.head
  local what = head:find("\0", 1, true) and "the file is binary"
    or ("it starts with %s"):format(text.names { head:match "%S[^\n]*" })
  source:fail(nil, "unknown format: " .. what, formats.unknown_hint())
end

return formats
