-- scripts/examples/overhead.lua, with tests/scripts/runspec.sh standing in for SPEC.
local lfs = require "lfs"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local BENCHMARKS = { "astar", "bzip2", "gobmk", "h264ref", "hmmer", "mcf", "sjeng" }
local NUMBERS = { 473, 401, 445, 464, 456, 429, 458 }

-- The name; DYNAMORIO_OPTIONS; the client; its options.
local CONFIGS = {
  { "native", "" },
  { "noclient", "" },
  { "inscount_opt0", "-opt_cleancall 0", "inscount" },
  { "inscount_opt0_bb", "-opt_cleancall 0", "inscount", "-bb" },
  { "inscount_opt3", "-opt_cleancall 3", "inscount", "-bb" },
  { "inscount_opt3_tls", "-opt_cleancall 3", "inscount", "-bb -tls" },
  { "inscount_manual", "-opt_cleancall 0", "inscount_manual" },
  { "alignment_opt0", "-opt_cleancall 0", "alignment" },
  { "alignment_opt3", "-opt_cleancall 3", "alignment" },
  { "memtrace_opt0", "-opt_cleancall 0", "memtrace" },
  { "memtrace_opt3", "-opt_cleancall 3", "memtrace" },
}
-- By places in CONFIGS: the base, then the bars.
local FIGURES = {
  inscount = { 1, 2, 6, 7 },
  inscount_steps = { 6, 3, 4, 5 },
  alignment = { 1, 8, 9 },
  alignment_gain = { 9, 8 },
  memtrace = { 1, 10, 11 },
  memtrace_gain = { 11, 10 },
}

-- Over a base, a slowdown is r^1 to r^7 for r = config / base, and so the geometric mean is r^4.
local function seconds(config, benchmark) return (10 + benchmark) * config ^ benchmark end

-- Each config lists the benchmarks in another order. `statuses` has those that did not succeed.
local function result_file(config, statuses)
  local header = 'Benchmark,"Base Ref Time","Est. Base Run Time","Est. Base Ratio",'
    .. '"Base Selected","Base Status"\n'
  local rows = ""
  for place = 1, 7 do
    local index = (place + config) % 7 + 1
    local name, time = BENCHMARKS[index], seconds(config, index)
    local status = statuses and statuses[name] or "S"
    rows = rows .. ("%d.%s,--,%f,--,1,%s\n"):format(NUMBERS[index], name, time, status)
  end
  local tables = '"Full Results Table"\n\n%s\n"Selected Results Table"\n\n%s\n'
  local rest = 'SPECint_base2006,--\n\n"Base Portability Flags"\n\n401.bzip2,-DSPEC_CPU_LP64\n'
  return support.file("valid,0\n\n" .. tables:format(header .. rows, header .. rows) .. rest)
end

local Study = {}
Study.__index = Study

function Study:client(name) return ("%s/samples/bin64/lib%s.so"):format(self.build, name) end

-- The line that the mock should log.
function Study:call(config)
  local name, options, client, client_options = table.unpack(config)
  return options
    .. "|--size=test|--noreportable|--iterations|1"
    .. (name == "native" and "" or "|--define|build=" .. self.build)
    .. (client and "|--define|client=" .. self:client(client) or "")
    .. (client_options and "|--define|client_options=" .. client_options or "")
    .. (name == "native" and "|--config|native" or "|--config|dynamorio")
    .. "|astar|bzip2|gobmk|h264ref|hmmer|mcf|sjeng"
end

function Study:answer(config, path)
  local file <close> = assert(io.open(self.spec .. "/answers", "a"))
  file:write(path, "\t", self:call(config), "\n")
end

-- `answer_of(place, name)` gives a config's result file, or nothing to make its run fail.
local function new_study(answer_of)
  local folder = support.folder()
  local study = { folder = folder, spec = folder .. "/cpu 2006", build = folder .. "/dynamo rio" }
  setmetatable(study, Study)
  support.shell("mkdir -p 'cpu 2006' 'dynamo rio/samples/bin64'", folder)
  assert(
    lfs.link(lfs.currentdir() .. "/tests/scripts/runspec.sh", study.spec .. "/runspec.sh", true)
  )
  support.write(folder .. "/overhead.lua", support.slurp "scripts/examples/overhead.lua")
  for place, config in ipairs(CONFIGS) do
    if config[3] then support.write(study:client(config[3]), "a client") end
    local path = answer_of and answer_of(place, config[1]) or not answer_of and result_file(place)
    if path then study:answer(config, path) end
  end
  return study
end

-- Gives the outcome, with the mock's `calls` and, by "CONFIG/BASE", the table's `rows`.
function Study:run(flags, status)
  support.write(self.spec .. "/calls", "")
  local line = "SPEC=%s DYNAMORIO_HOME=%s DYNAMORIO_OPTIONS=stray moonstat run overhead.lua %s"
  local words = (flags or "") .. " -o slowdowns.csv"
  local result = support.shell(
    line:format(support.quote(self.spec), support.quote(self.build), words),
    self.folder
  )
  assert.are.equal(status or 0, result.status, result.stderr)
  result.calls, result.rows = {}, {}
  for call in io.lines(self.spec .. "/calls") do
    table.insert(result.calls, call)
  end
  result.table = support.read(self.folder .. "/slowdowns.csv", { from = "csv" })
  for row in result.table:rows() do
    if row.over then result.rows[row.config .. "/" .. row.over] = row end
  end
  return result
end

function Study:assert_calls(configs, result)
  local expected = {}
  for index, config in ipairs(configs) do
    expected[index] = self:call(config)
  end
  table.sort(expected)
  table.sort(result.calls)
  assert.are.same(expected, result.calls)
end

describe("the overhead study", function()
  local study, first
  lazy_setup(function()
    study = new_study()
    first = study:run()
  end)

  it("calls runspec.sh once per config, and defines only what is set", function()
    study:assert_calls(CONFIGS, first)
    assert.not_matches("warning", first.stderr)
  end)

  it("runs nothing the second time, and gives the same table", function()
    local second = study:run()
    assert.are.same({}, second.calls)
    assert.are.same(first.rows, second.rows)
  end)

  it("pairs benchmarks by name, and takes geometric means", function()
    assert.are.equal(12, #first.table)
    for _, figure in pairs(FIGURES) do
      for bar = 2, #figure do
        local row = first.rows[CONFIGS[figure[bar]][1] .. "/" .. CONFIGS[figure[1]][1]]
        local ratio = figure[bar] / figure[1]
        for power, benchmark in ipairs(BENCHMARKS) do
          support.near(ratio ^ power, row[benchmark])
        end
        support.near(ratio ^ 4, row.geomean)
      end
    end
  end)

  it("draws a cluster per benchmark and a bar per config, with no floor at 1", function()
    for name, figure in pairs(FIGURES) do
      assert.matches("^%%PDF%-.*%%%%EOF", support.slurp(("%s/%s.pdf"):format(study.folder, name)))
      local perf = support.slurp(("%s/%s.perf"):format(study.folder, name))
      local series = {}
      for bar = 2, #figure do
        series[bar - 1] = CONFIGS[figure[bar]][1]
      end
      assert.are.equal("=cluster;" .. table.concat(series, ";"), perf:match "[^\n]*")
      assert.matches("\nylabel=time over " .. CONFIGS[figure[1]][1] .. "\n", perf)
      assert.not_matches("\nmin=", perf)
      local lines = perf:match("\n=table;\n(.*)"):gmatch "[^\n]+"
      for place = 1, 8 do
        local cells = lines():gmatch "[^;]+"
        assert.are.equal(BENCHMARKS[place] or "geomean", cells())
        for bar = 2, #figure do
          support.near((figure[bar] / figure[1]) ^ (place < 8 and place or 4), tonumber(cells()))
        end
        assert.is_nil(cells())
      end
      assert.is_nil(lines())
    end
  end)

  it("reruns a changed config and those derived from it, and keeps each result", function()
    local own = new_study()
    own:run()
    local path = own.folder .. "/overhead.lua"
    support.write(path, (support.slurp(path):gsub('client "alignment"', 'client "aligned"')))
    support.write(own:client "aligned", "another client")
    local changed = {
      { "alignment_opt0", "-opt_cleancall 0", "aligned" },
      { "alignment_opt3", "-opt_cleancall 3", "aligned" },
    }
    own:answer(changed[1], result_file(20))
    own:answer(changed[2], result_file(30))
    local result = own:run()
    own:assert_calls({ CONFIGS[1], changed[1], changed[2] }, result)
    support.near(20 ^ 4, result.rows["alignment_opt0/native"].geomean)
    support.near(30 ^ 4, result.rows["alignment_opt3/native"].geomean)
    support.near(10 ^ 4, result.rows["memtrace_opt0/native"].geomean)
  end)

  it("reruns the configs of a client that was rebuilt", function()
    local own = new_study()
    own:run()
    support.write(own:client "memtrace", "rebuilt")
    own:assert_calls({ CONFIGS[1], CONFIGS[10], CONFIGS[11] }, own:run())
  end)

  it("leaves a benchmark that did not succeed out of its figure's means", function()
    local own = new_study(
      function(place) return result_file(place, place == 8 and { sjeng = "RE", mcf = "NR" } or nil) end
    )
    local result = own:run()
    assert.matches("warning: alignment: the means exclude mcf, sjeng", result.stderr)
    assert.is_nil(result.rows["alignment_opt0/native"].sjeng)
    support.near(9 ^ 7, result.rows["alignment_opt3/native"].sjeng)
    support.near(8 ^ 3, result.rows["alignment_opt0/native"].geomean)
    support.near(9 ^ 3, result.rows["alignment_opt3/native"].geomean)
    support.near(10 ^ 4, result.rows["memtrace_opt0/native"].geomean)
    assert.matches("\nsjeng; ;4782969\n", support.slurp(own.folder .. "/alignment.perf"))
  end)

  it("draws the other figures when a run fails, and then makes only its round", function()
    local own = new_study(function(place) return place ~= 10 and result_file(place) end)
    local result = own:run("", 1)
    assert.matches("memtrace has missing runs: no chart", result.stderr)
    assert.is_nil(lfs.attributes(own.folder .. "/memtrace.pdf"))
    assert.are.equal(9, #result.table)
    own:answer(CONFIGS[10], result_file(10))
    result = own:run()
    own:assert_calls({ CONFIGS[1], CONFIGS[10] }, result)
    assert.are.same(first.rows, result.rows)
  end)

  it("draws what --only allows", function()
    local own = new_study()
    assert.are.same({}, own:run("--only native").rows)
    assert.is_nil(lfs.attributes(own.folder .. "/alignment.pdf"))
    assert.are.equal(3, #own:run("--only 'alignment*'").table)
    assert.is_truthy(lfs.attributes(own.folder .. "/alignment.pdf"))
  end)

  corpus_it("gives the original study's figures from its result files", function()
    local own = new_study(
      function(_, name) return support.corpus(("spec-cpu2006/thesis/%s.csv"):format(name)) end
    )
    local result = own:run()
    assert.not_matches("warning", result.stderr)
    for pair, published in pairs {
      ["inscount_opt3_tls/native"] = 2.084535,
      ["inscount_manual/native"] = 1.922201,
      ["alignment_opt0/native"] = 43.832957,
      ["alignment_opt3/native"] = 11.860981,
      ["memtrace_opt0/native"] = 52.916518,
      ["memtrace_opt3/native"] = 27.376492,
      ["inscount_opt0/inscount_opt3_tls"] = 47.601669,
      ["inscount_opt0_bb/inscount_opt3_tls"] = 7.794166,
      ["alignment_opt0/alignment_opt3"] = 3.737281,
      ["memtrace_opt0/memtrace_opt3"] = 1.936345,
    } do
      local sum = 0
      for _, benchmark in ipairs(BENCHMARKS) do
        sum = sum + result.rows[pair][benchmark]
      end
      assert.is_near(published, sum / 7, 5e-7, pair)
    end
    assert.is_near(39.76, result.rows["alignment_opt0/native"].geomean, 0.005)
  end)
end)
