-- What the specs share: temporary files, the corpus, and running the program as a user would.
local assert = require "luassert"
local lfs = require "lfs"
local moonstat = require "moonstat"

local support = {}

local function absolute(path) return path:find "^/" and path or lfs.currentdir() .. "/" .. path end

support.program = absolute(os.getenv "MOONSTAT_BUILD" or "build") .. "/moonstat"

-- The shell words that start a plain Lua which can load the module.
support.lua = os.getenv "MOONSTAT_LUA" or "lua5.4"

-- "address" or "thread", under `make test-sanitizers`.
support.sanitizer = os.getenv "MOONSTAT_SANITIZER"

function support.quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

local root = assert(io.popen "mktemp -d"):read "l"
local file_count = 0
setmetatable(support, { __gc = function() os.execute("rm -rf " .. support.quote(root)) end })

-- A new, empty folder that lasts as long as the test run.
function support.folder()
  file_count = file_count + 1
  local path = root .. "/" .. file_count
  assert(lfs.mkdir(path))
  return path
end

function support.write(path, content)
  local file = assert(io.open(path, "wb"))
  assert(file:write(content))
  assert(file:close())
  return path
end

-- A file with that content in a folder of its own.
function support.file(content, name)
  return support.write(support.folder() .. "/" .. (name or "input"), content)
end

function support.slurp(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- Runs a shell line in which `moonstat` is the program. Gives { status, stdout, stderr }.
function support.shell(line, folder)
  local errors = root .. "/stderr"
  local script = ("unset MOONSTAT_PLUGINS XDG_CONFIG_HOME COLUMNS; export HOME=%s PATH=%s:$PATH; cd %s; { %s\n} 2>%s </dev/null"):format(
    support.quote(root),
    support.quote(support.program:match "^(.*)/"),
    support.quote(folder or "."),
    line,
    support.quote(errors)
  )
  local pipe = assert(io.popen(script))
  local stdout = pipe:read "a"
  local _, _, status = pipe:close()
  return { status = status, stdout = stdout, stderr = support.slurp(errors) }
end

-- Runs the program with these arguments, each one word.
function support.run(...)
  local words = { "moonstat" }
  for _, word in ipairs { ... } do
    words[#words + 1] = support.quote(word)
  end
  return support.shell(table.concat(words, " "))
end

local function quietly(options)
  local quiet = { quiet = true }
  for key, value in pairs(options or {}) do
    quiet[key] = value
  end
  return quiet
end

-- moonstat.read and moonstat.measurements with nothing on standard error.
function support.read(path, options) return moonstat.read(path, quietly(options)) end
function support.measurements(path, options) return moonstat.measurements(path, quietly(options)) end

-- The same, for text that is first written to a file.
function support.read_text(content, options) return support.read(support.file(content), options) end
function support.measure_text(content, options)
  return support.measurements(support.file(content), options)
end

function support.list_of(count, make)
  local items = {}
  for index = 1, count do
    items[index] = make(index)
  end
  return items
end

function support.rows(frame)
  local rows = {}
  for row, number in frame:rows() do
    rows[number] = row
  end
  return rows
end

function support.values(frame, name) return frame:column(name):values() end

-- The one row that has all these cells.
function support.row(frame, cells)
  local found = {}
  for row in frame:rows() do
    local fits = true
    for name, value in pairs(cells) do
      fits = fits and row[name] == value
    end
    if fits then found[#found + 1] = row end
  end
  assert.are.equal(1, #found, "rows that match")
  return found[1]
end

-- Asserts agreement to a relative tolerance, 1e-12 by default.
function support.near(expected, actual, tolerance)
  assert.is_number(actual)
  assert.is_near(expected, actual, math.abs(expected) * (tolerance or 1e-12))
end

-- Asserts that a call raises an error whose message holds that plain text.
function support.raises(fragment, action, ...)
  local done, message = pcall(action, ...)
  assert.is_false(done, "an error was expected")
  assert.matches(fragment, tostring(message), 1, true)
  return message
end

local corpus = absolute(os.getenv "MOONSTAT_CORPUS" or "../shared/corpus")
local has_corpus = lfs.attributes(corpus, "mode") == "directory"

function support.corpus(path) return corpus .. "/" .. path end

-- The paths of the files in a folder of the corpus, sorted.
function support.corpus_files(folder)
  local paths = {}
  for name in lfs.dir(support.corpus(folder)) do
    local path = support.corpus(folder .. "/" .. name)
    if lfs.attributes(path, "mode") == "file" then paths[#paths + 1] = path end
  end
  table.sort(paths)
  assert.is_true(#paths > 0)
  return paths
end

-- `local corpus_it = support.with_corpus(it, pending)` gives an `it` that is skipped without it.
function support.with_corpus(it, pending)
  if has_corpus then return it end
  return function(name) pending(name .. " (needs the corpus)") end
end

-- Likewise an `it` that is skipped under a sanitizer, for a reason.
function support.without_sanitizer(it, pending, reason)
  if not support.sanitizer then return it end
  return function(name) pending(("%s (%s)"):format(name, reason)) end
end

return support
