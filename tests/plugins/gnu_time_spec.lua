local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function verbose(command, elapsed)
  return table.concat({
    '\tCommand being timed: "' .. command .. '"',
    "User time (seconds): 1.25",
    "Percent of CPU this job got: ?%",
    "Elapsed (wall clock) time (h:mm:ss or m:ss): " .. elapsed,
    "Maximum resident set size (kbytes): 2",
    "Exit status: 0\n",
  }, "\n\t")
end

local DEFAULT = "1.50user 0.25system 0:02.00elapsed 87%CPU (0avgtext+0avgdata 900maxresident)k\n"
  .. "1inputs+2outputs (3major+4minor)pagefaults 0swaps\n"

describe("gnu-time", function()
  it("reads every format among other output", function()
    local frame = support.measure_text(
      "hello\n"
        .. verbose("sh -c a\nb", "1:02:03")
        .. "no line end"
        .. verbose("c", "1:01.07")
        .. DEFAULT
        .. "real 4,50\nuser 1,00\nsys 0,10\n"
    )
    assert.are.same({}, frame.warnings)
    assert.are.equal(3723, support.row(frame, { metric = "time", benchmark = "sh -c a\nb" }).value)
    assert.are.equal(61.07, support.row(frame, { metric = "time", benchmark = "c" }).value)
    assert.are.equal(2048, support.row(frame, { metric = "max_rss", run = 2 }).value)
    assert.are.equal(4, support.row(frame, { metric = "minor_faults", run = 3 }).value)
    assert.are.equal(4.5, support.row(frame, { metric = "time", run = 4 }).value)
  end)

  it("takes no sample after a signal or a non-zero status", function()
    local frame = support.measure_text(
      "Command terminated by signal 9\n"
        .. verbose("a", "0:01.00")
        .. "Command exited with non-zero status 2\n"
        .. DEFAULT
        .. DEFAULT
    )
    local killed = support.row(frame, { run = 1 })
    assert.are.same({ "a", "killed by signal 9" }, { killed.benchmark, killed.error, killed.value })
    assert.are.equal("exit status 2", support.row(frame, { run = 2 }).error)
    assert.are.equal(2, support.row(frame, { run = 3, metric = "time" }).value)
  end)

  it("warns of a truncated report, and uses no truncated number", function()
    local frame = support.read_text((verbose("a", "0:01.25"):gsub("5\n\tMax.*", "")))
    assert.are.equal(1, #frame.warnings)
    assert.is_nil(support.row(frame, { user = 1.25 }).elapsed)
  end)

  it("uses no count that may be truncated, and reads BusyBox's clock", function()
    local frame = support.read_text((verbose("a", "1m 2.50s"):gsub("\n\tExit.*", "")))
    assert.are.equal(1, #frame.warnings)
    assert.is_nil(support.row(frame, { elapsed = 62.5 }).max_rss)
  end)

  it("warns when the program's digits run into the user time", function()
    local frame = support.read_text("42" .. DEFAULT)
    assert.are.equal(1, #frame.warnings)
    assert.is_nil(support.row(frame, { elapsed = 2 }).user)
  end)

  corpus_it("reads real reports", function()
    for _, path in ipairs(support.corpus_files "gnu-time") do
      local message = "the program crashed: Command terminated by signal 15"
      local expected = path:find "signal.txt$" and { file = path, line = 1, message = message }
      assert.are.same({ expected or nil }, support.measurements(path).warnings)
    end
    local frame = support.read(support.corpus "gnu-time/appended.txt")
    assert.are.same({ 0.01, 0.03, 0.03 }, support.values(frame, "elapsed"))
  end)
end)
