-- Runs each spec file in a process of its own, on all cores, and ends with one line of totals.
-- Usage: suite.lua [--BUSTED-OPTION=VALUE]... [FILE|FOLDER]...
-- With $MOONSTAT_SANITIZER, a report from any process that a spec starts is a failure too.
local lfs = require "lfs"

local build = os.getenv "MOONSTAT_BUILD" or "build"
local sanitizer = os.getenv "MOONSTAT_SANITIZER"

local function quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

local function output_of(line)
  local pipe <close> = assert(io.popen(line))
  return pipe:read "a"
end

local function files_in(folder, pattern)
  local paths = {}
  for name in lfs.dir(folder) do
    paths[#paths + 1] = name:find(pattern) and folder .. "/" .. name or nil
  end
  table.sort(paths)
  return paths
end

local function slurp(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- The command that starts a Lua which can load the module. A sanitizer's runtime must be loaded
-- first; unlike LD_PRELOAD, the loader's option does not pass to the programs that specs start.
local function interpreter()
  if not sanitizer then return quote(arg[-1]) end
  local libraries = output_of("ldd " .. quote(build .. "/moonstat"))
  local runtime = assert(libraries:match "lib[at]san%S*", "the build has no sanitizer")
  local loader = assert(libraries:match "%s(/%S+/ld%-%S+)")
  local lua = output_of("command -v " .. quote(arg[-1])):match "[^\n]+"
  return ("%s --preload %s %s"):format(loader, runtime, quote(lua))
end

-- Reports go to files, since a spec may drop standard error, or expect a status other than 0.
-- Beside AddressSanitizer, gcc's UBSan writes only its summary there.
local function sanitizer_options(folder)
  if not sanitizer then return "" end
  local common = ('log_path="%s/report":allocator_may_return_null=1:'):format(folder)
  return ("ASAN_OPTIONS=%s LSAN_OPTIONS=%s UBSAN_OPTIONS=%s TSAN_OPTIONS=%s"):format(
    quote(common .. "detect_leaks=1:handle_abort=1"),
    quote(
      ('print_suppressions=0:suppressions="%s/tests/support/leaks.txt"'):format(lfs.currentdir())
    ),
    quote(common .. "print_summary=1:report_error_type=1:print_stacktrace=1"),
    quote(common .. "atexit_sleep_ms=0")
  )
end

local options, specs = {}, {}

local function add_specs_in(folder)
  for path in output_of("find " .. quote(folder) .. " -name '*_spec.lua' | sort"):gmatch "[^\n]+" do
    specs[#specs + 1] = path
  end
end

for _, word in ipairs(arg) do
  if word:find "^%-" then
    options[#options + 1] = quote(word)
  elseif lfs.attributes(word, "mode") == "directory" then
    add_specs_in(word)
  else
    specs[#specs + 1] = word
  end
end
if #options == #arg then add_specs_in "tests" end

local root = output_of("mktemp -d"):match "[^\n]+"
local _ <close> = setmetatable(
  {},
  { __close = function() os.execute("rm -rf " .. quote(root)) end }
)

local lua, numbers = interpreter(), {}
for number, spec in ipairs(specs) do
  local folder = root .. "/" .. number
  assert(lfs.mkdir(folder))
  local script <close> = assert(io.open(folder .. "/run", "w"))
  script:write(
    ("MOONSTAT_LUA=%s %s "):format(quote(lua), sanitizer_options(folder)),
    ("%s tests/run.lua %s %s"):format(lua, table.concat(options, " "), quote(spec)),
    (" >%s 2>&1\necho %d $?\n"):format(quote(folder .. "/output"), number)
  )
  numbers[number] = number
end

local passed, failed, skipped = 0, 0, 0

local function account_for(number, status)
  local folder = root .. "/" .. number
  local output = slurp(folder .. "/output")
  local good, bad, pending = output:match "(%d+) passed, (%d+) failed, (%d+) skipped\n"
  local reports = files_in(folder, "^report%.")
  local crashed = not good or status ~= 0 and tonumber(bad) == 0 and #reports == 0
  good, pending = tonumber(good) or 0, tonumber(pending) or 0
  bad = (tonumber(bad) or 0) + #reports + (crashed and 1 or 0)
  passed, failed, skipped = passed + good, failed + bad, skipped + pending

  local seconds = tonumber(output:match "pending : ([%d.]+) seconds") or 0
  local verdict = bad > 0 and "FAIL" or "ok"
  print(("%-4s %s (%d, %.0f s)"):format(verdict, specs[number], good + bad, seconds))
  if bad > 0 then
    print((output:gsub("%d+ passed, %d+ failed, %d+ skipped\n", "")))
    if crashed then print(("It ended with status %d."):format(status)) end
    for index = 1, math.min(#reports, 3) do
      print(slurp(reports[index]))
    end
  else
    for name in output:gmatch "Pending %-> [^\n]*\n([^\n]*)" do
      print("     skipped: " .. name)
    end
  end
  io.stdout:flush()
end

local line = 'printf "%%s\\n" %s | xargs -P "$(nproc)" -I NUMBER sh %s/NUMBER/run'
local pipe = assert(io.popen(line:format(table.concat(numbers, " "), quote(root))))
local finished = 0
for ending in pipe:lines() do
  local number, status = ending:match "^(%d+) (%d+)$"
  account_for(tonumber(number), tonumber(status))
  finished = finished + 1
end
pipe:close()
failed = failed + #specs - finished

print(("%d passed, %d failed, %d skipped"):format(passed, failed, skipped))
os.exit(failed == 0 and passed + skipped > 0, true)
