-- What the specs of the readers share: every way in which the same bytes can be read.
local assert = require "luassert"
local core = require "moonstat.core"
local reader = require "moonstat.input.reader"
local support = require "support"

local reading = {}

function reading.pick(items) return items[math.random(#items)] end

-- The file of that content after a shell filter such as `gzip`.
function reading.piped_through(command, content, name)
  local path = support.folder() .. "/" .. (name or "input")
  local line = ("%s <%s >%s"):format(command, support.file(content), path)
  assert.are.equal(0, support.shell(line).status)
  return path
end

-- Calls `action` with the path of a named pipe that gives the file's bytes.
function reading.from_pipe(path, action)
  local pipe = support.folder() .. "/pipe"
  assert(os.execute("mkfifo " .. pipe))
  assert(os.execute(("timeout 20 sh -c 'cat %s >%s' >/dev/null 2>&1 &"):format(path, pipe)))
  return action(pipe)
end

-- A mode is { block_size, threads, portable }, each optional.
function reading.read(path, way, options)
  local settings = { threads = way.threads }
  for key, value in pairs(options or {}) do
    settings[key] = value
  end
  reader.block_size = way.block_size
  core.kernels(way.portable or false)
  local done, frame = pcall(support.read, path, settings)
  reader.block_size = nil
  core.kernels((os.getenv "MOONSTAT_PORTABLE" or "") ~= "")
  if not done then error(frame, 0) end
  return frame
end

function reading.ways(block_sizes)
  local ways = { {}, { portable = true, threads = 1 } }
  for index, size in ipairs(block_sizes) do
    ways[#ways + 1] = { block_size = size, threads = index % 4 + 1, portable = index % 3 == 0 }
  end
  return ways
end

-- Calls `check(frame)` on the content from a file, gzip, zstd and a pipe, each in several modes.
function reading.from_everywhere(content, options, check)
  local path = support.file(content)
  local gzip, zstd = reading.piped_through("gzip", content), reading.piped_through("zstd", content)
  for _, way in ipairs(reading.ways { 997, 30000 }) do
    for _, file in ipairs { path, gzip, zstd } do
      check(reading.read(file, way, options))
    end
    check(reading.from_pipe(path, function(pipe) return reading.read(pipe, way, options) end))
  end
end

function reading.warned_lines(frame)
  local lines = {}
  for index, warning in ipairs(frame.warnings) do
    lines[index] = warning.line
  end
  return lines
end

-- Like assert.are.same on a frame's rows, but quick, and it names the first cell that differs.
function reading.assert_rows(expected, frame)
  assert.are.equal(#expected, #frame)
  for row, number in frame:rows() do
    for _, cells in ipairs { row, expected[number] } do
      for name in pairs(cells) do
        if row[name] ~= expected[number][name] then
          assert.are.equal(expected[number][name], row[name], ("row %d, %s"):format(number, name))
        end
      end
    end
  end
end

return reading
