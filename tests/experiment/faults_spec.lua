-- A crash or a full disk loses no finished run, and leaves the user's repository as it was.
local Lab = require "lab"
local support = require "support"

-- Of the commits c0 to c4, c3 is the first slow one. Each run adds a line to `count`. The run of
-- number $AT does $FAULT, and the builds that follow any run do $BUILD_FAULT.
local PRELUDE = [[
export TOP=$PWD XDG_CACHE_HOME=$PWD/disk/cache
state() { find . -printf '%p %s %T@\n' | sort; }
mkdir -p repo disk; cd repo
]]
local HISTORY = [[
git init -qb main; for n in 0 1 2 3 4; do echo $((n < 3 ? 1000 : 2000)) > level; git add -A
git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m "change $n"; git tag c$n
done; echo edited >> level; state > ../before]]
local BENCHMARK = [[
echo >> $TOP/count; test $(wc -l < $TOP/count) != "$AT" || eval "$FAULT"
echo "BenchmarkSort 1 $(($(cat level) + $$ % 10)) ns/op"]]

local BUILD = [[--build 'test ! -e $TOP/count || eval "$BUILD_FAULT"' $TOP/benchmark --to csv]]
local COMMANDS = {
  bench = "moonstat bench --revisions c0,c4 --runs 10 --store ../disk/runs.db " .. BUILD,
  bisect = "moonstat bisect c0 c4 " .. BUILD,
}

local function repository()
  local lab = Lab.new ""
  lab:program("benchmark", BENCHMARK)
  assert.are.equal(0, lab:shell(PRELUDE .. HISTORY).status)
  return lab
end

-- `disk` is small, in a mount namespace that ends with the shell. Its files are then copied out.
local function on_small_disk(lab, kibibytes, line)
  local script = [[mount -t tmpfs -o size=%dk none disk || exit 99
    (%s); status=$?; rm -f disk/filler; cp -a disk copy; exit $status]]
  lab:write("mounted", script:format(kibibytes, line))
  return lab:shell "mkdir -p disk; unshare -m sh mounted; s=$?; rm -r disk; mv copy disk; exit $s"
end

local can_mount = support.shell("unshare -m mount -t tmpfs none .", support.folder()).status == 0
local mount_it = can_mount and it
  or function(name) pending(name .. " (needs the right to mount)") end

-- Runs the command again, and checks its result and how many runs both took.
local function assert_resumes(lab, name)
  local result = lab:shell(PRELUDE .. COMMANDS[name] .. " && state | cmp - ../before")
  assert.are.equal(0, result.status, result.stderr)
  assert.matches(name == "bench" and ",10,10,.*,worse," or ",change 3,", result.stdout)
  local runs = #lab:lines "count"
  lab:shell("rm -r disk count; " .. PRELUDE .. COMMANDS[name])
  assert.is_true(runs <= #lab:lines "count" + 2, "only the round that was cut is made again")
end

for name, command in pairs(COMMANDS) do
  describe(name .. " goes on with its runs", function()
    it("after kill -9", function()
      local lab = repository()
      local line = [[export AT=14 FAULT='kill -9 $VICTIM'; sh -c 'export VICTIM=$$; exec "$@"' - ]]
      assert.are.equal(137, lab:shell(PRELUDE .. line .. command).status)
      assert_resumes(lab, name)
    end)

    mount_it("after the disk filled among them", function()
      local lab = repository()
      local line = [[export AT=14 FAULT='cat /dev/zero > $TOP/disk/filler'; ]]
      local result = on_small_disk(lab, 4096, PRELUDE .. line .. command)
      assert.are.equal(2, result.status, result.stderr)
      assert.matches("disk is full.*the runs so far are safe", result.stderr)
      assert_resumes(lab, name)
    end)
  end)
end

describe("Ctrl-C while git is at work", function()
  for _, call in ipairs { "rev-parse --verify", "rev-list", "checkout" } do
    it("is a stop, and no error: " .. call, function()
      local lab = repository()
      lab:shell "mkdir bin"
      lab:program(
        "bin/git",
        ([[case "$*" in *"%s"*) kill -INT $VICTIM; exec sleep 30; esac
        PATH=${PATH#*:} exec git "$@"]]):format(call)
      )
      local line = [[PATH=$TOP/bin:$PATH sh -c 'export VICTIM=$$; exec "$@"' - ]]
      local result = lab:shell(PRELUDE .. line .. COMMANDS.bench)
      assert.are.equal(130, result.status, result.stderr)
    end)
  end
end)

describe("a build that finds the disk full is not held against its commit", function()
  local function assert_stops(lab, result)
    assert.are.equal(2, result.status, result.stderr)
    assert.matches("the disk is full", result.stderr)
    assert_resumes(lab, "bisect")
  end

  mount_it("if it fails in silence", function()
    local lab, line = repository(), "BUILD_FAULT='cat /dev/zero > big 2>&1' "
    assert_stops(lab, on_small_disk(lab, 4096, PRELUDE .. line .. COMMANDS.bisect))
  end)

  it("if it says so", function()
    local lab, line = repository(), "BUILD_FAULT='LC_ALL=C cat level > /dev/full' "
    assert_stops(lab, lab:shell(PRELUDE .. line .. COMMANDS.bisect))
  end)
end)

describe("the migration of a store", function()
  local RUN = "moonstat run version-1.lua --only one,two --store disk/trial.db"
  local READ =
    "for table in history output; do moonstat read disk/trial.db --table $table --to csv; done"
  local FIXTURE = require("lfs").currentdir() .. "/tests/fixtures/version-1"
  local COPY = ("mkdir -p disk; rm -rf disk/*; cp %s.db disk/trial.db; "):format(
    support.quote(FIXTURE)
  )

  -- Tries with ever more room until it succeeds. Each failure must leave a store that is whole.
  local function sweep(kibibytes, attempt)
    local lab, failures = Lab.new "", 0
    lab:shell(("cp %s.* .; chmod +x version-1.sh"):format(support.quote(FIXTURE)))
    local before = lab:shell(COPY .. READ).stdout
    while attempt(lab, kibibytes).status ~= 0 do
      assert.are.equal(before, lab:shell(READ).stdout, kibibytes .. " KiB")
      assert.matches("8 runs reused.*0 runs made", lab:shell(RUN).stderr)
      assert.are.equal(before, lab:shell(READ).stdout, kibibytes .. " KiB")
      kibibytes, failures = kibibytes + 4, failures + 1
      assert.is_true(failures < 40)
    end
    assert.is_true(failures > 1)
  end

  -- The signal at a file's limit ends it as abruptly as kill -9, and at a known write.
  it("loses nothing if it is killed at any write", function()
    sweep(
      1,
      function(lab, size)
        return lab:shell(("%s ulimit -c 0; ulimit -f %d; %s"):format(COPY, 2 * size, RUN))
      end
    )
  end)

  mount_it("loses nothing on a full disk", function()
    local size = #support.slurp(FIXTURE .. ".db") // 1024
    sweep(size, function(lab, room) return on_small_disk(lab, room, COPY .. RUN) end)
  end)
end)
