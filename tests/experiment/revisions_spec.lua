local Lab = require "lab"
local core = require "moonstat.core"
local support = require "support"

-- Each commit's program prints its cost.
local KEYS = [[
  build = { shell = 'echo $PWD >> "$LOG"; test ! -e broken && cp source program' },
  command = { "sh", "program" }, repetitions = 2,
  collectors = { collect.output(function(text) return { cost = tonumber(text) } end) },
  metrics = { "cost" },
]]

local PRELUDE = [[
export XDG_CACHE_HOME=$PWD/cache LOG=$PWD/log GIT_CONFIG_GLOBAL=$PWD/gitconfig; TOP=$PWD
commit() { echo "echo $1" > source; git add -A; git commit -qm "cost $1"; }
run() { timeout 60 moonstat run "$TOP/trial.lua" --store "$TOP/trial.db" "$@"; }
state() { find . -printf '%p %s %T@\n' | sort; }
mkdir -p repo; cd repo
]]

local function shell(lab, line, status)
  local result = lab:shell(PRELUDE .. line)
  assert.are.equal(status or 0, result.status, result.stderr)
  return result
end

local function repository(costs, keys)
  local lab = Lab.new(keys or KEYS)
  lab:write("gitconfig", "[user]\nname = test\nemail = test@example.com\n")
  shell(lab, ('git init -qb main; for n in %s; do commit "$n"; done'):format(costs))
  return lab
end

local function says(lab, line, fragment, status)
  assert.matches(fragment, shell(lab, line, status).stderr, 1, true)
end

local function cost(lab, revision) return lab:value("cost", { revision = revision, repetition = 1 }) end

local function short(lab, name) return shell(lab, "git rev-parse " .. name).stdout:sub(1, 12) end

describe("revisions", function()
  it("are built once, at paths of one length, and compared in pairs", function()
    local lab = repository "10 20"
    local shown = shell(lab, "run --revisions HEAD~1,main --to markdown").stdout:gsub("\\", "")
    assert.are.same({ 10, 20 }, { cost(lab, "HEAD~1"), cost(lab, "main") })
    local names = ("main (%s) against HEAD~1 (%s) on "):format(
      short(lab, "main"),
      short(lab, "HEAD~1")
    )
    assert.matches(names .. shell(lab, "uname -n").stdout:match "%S+", shown, 1, true)
    says(lab, "run --revisions HEAD~1,main --runs 3", "2 runs made")
    local built = lab:lines "log"
    assert.are.same({ 2, #built[1] }, { #built, #built[2] })
    local compared = shell(lab, "moonstat compare ../trial.db --by revision --metric time --to csv")
    assert.matches(",paired,", compared.stdout)
  end)

  it("compare each config with itself, until the gate is decided", function()
    local lab = repository("10 20", KEYS .. [[
      configs = { { name = "once" }, { name = "fixed", command = { "echo", "5" } } },]])
    local line = "run --revisions HEAD~1,HEAD --fail-above 5% --until decided --to csv"
    local shown = shell(lab, line, 1).stdout
    assert.matches("once,cost,[^\n]*,10,20,2,[^\n]*worse", shown)
    assert.matches("fixed,cost,[^\n]*,5,5,1,", shown)
  end)

  it("are judged from the store as by the run: sequentially, on the program's own time", function()
    local lab = repository(
      "10 20",
      [[
      command = { shell = "echo $(sh source).$$" }, repetitions = 3,
      collectors = { collect.output(function(text)
        return { { benchmark = "inner", metric = "time", value = tonumber(text), unit = "s" } }
      end) },]]
    )
    local flags = " --metric time --fail-above 5% --to csv"
    local ran = shell(lab, "run --revisions HEAD~1,HEAD --until decided" .. flags, 1).stdout
    assert.matches("^[^\n]*\ninner,[^\n]*\n$", ran)
    assert.are.equal(
      ran,
      shell(lab, "moonstat compare ../trial.db --by revision" .. flags, 1).stdout
    )
  end)

  it("reuse a pair after others, with no checkout", function()
    local lab = repository "1 2 3"
    shell(lab, "run --revisions HEAD~2,HEAD && run --revisions HEAD~2,HEAD~1 && rm -r ../cache")
    says(lab, "run --revisions HEAD~2,HEAD", "4 runs reused")
    assert.are.equal(3, #lab:lines "log")
    assert.is_false(lab:has "cache")
  end)

  it("take the working tree by its content, and leave all of the repository alone", function()
    local lab = repository "10"
    shell(
      lab,
      [[echo x > gone; commit 10; echo 1 > source; git stash -q; git tag v1
      echo 'test ! -e gone -a ! -e ignored && git describe --tags >&2 && cat new' > source
      git add source; rm gone; echo 30 > new; touch ignored; echo ignored > .git/info/exclude
      state > ../before; GIT_INDEX_FILE=$PWD/.git/index run --revisions main,. && state | cmp - ../before]]
    )
    assert.are.same({ 10, 30 }, { cost(lab, "main"), cost(lab, ".") })
    says(lab, "touch new; run --revisions main,.", "4 runs reused")
    shell(lab, "echo 40 > new; run --revisions main,.")
    assert.are.equal(40, cost(lab, "."))
  end)

  it("use the merge base, in the same folder of each checkout", function()
    local lab = repository "1"
    shell(
      lab,
      [[mkdir sub; cd sub; commit 2; git branch topic; commit 3
      git checkout -q topic; commit 4; run --revisions main...HEAD]]
    )
    assert.are.same({ 2, 4 }, { cost(lab, short(lab, "main~1")), cost(lab, "HEAD") })
  end)

  it("link the inputs that a revision lacks, but mix no newer file with its own", function()
    local lab = repository("0", KEYS .. [[inputs = { "data", "lib" },]])
    shell(
      lab,
      [[mkdir data lib; touch data/.gitkeep; echo 1 > lib/a; echo 'data/n' > .gitignore
      commit '$(($(cat data/n) + $(ls lib | wc -l)))'; echo 1 > lib/b; git add lib; git commit -qm b
      echo 10 > data/n; run --revisions HEAD~1,HEAD]]
    )
    assert.are.same({ 11, 12 }, { cost(lab, "HEAD~1"), cost(lab, "HEAD") })
    shell(lab, "echo 20 > data/n; run --revisions HEAD~1,HEAD")
    assert.are.equal(21, cost(lab, "HEAD~1"))
  end)

  it("give a command the data that git lacks", function()
    local lab = repository "1 2"
    local line = "moonstat bench --runs 1 --revisions HEAD~1,HEAD 'grep -q word words.txt'"
    says(lab, "echo word > words.txt; " .. line, "--data", 1)
    shell(lab, line .. " --data words.txt")
  end)

  it("fail a gate where a command no longer prints its results", function()
    local lab = repository [["'BenchmarkA 1 5 ns/op'" nothing]]
    for _, dots in ipairs { ",", ".." } do
      local line = "moonstat bench --runs 6 --fail-above 900%% --revisions HEAD~1%sHEAD 'sh source'"
      assert.matches("gate failed.*BenchmarkA", shell(lab, line:format(dots), 1).stdout)
    end
    local nights = [[for at in HEAD~1 HEAD; do
      moonstat bench --runs 1 --revisions $at --store ../nights.db 'sh source'; done
      moonstat history ../nights.db --fail-above 5% --inconclusive 0]]
    says(lab, nights, "has no measurement", 1)
  end)

  it("have their submodules with no remote, even one that is changed or removed", function()
    local lab = repository "0"
    shell(
      lab,
      [[set -e; git init -q ../part; (cd ../part; commit 1; commit 2)
      git -c protocol.file.allow=always submodule -q add ../part part; rm -rf ../part
      git -C part checkout -q HEAD~1; commit '$(sh part/source)'
      git -C part checkout -q -; git commit -qam newer; echo 'echo 3' > part/source
      state > ../before; run --revisions HEAD~1,HEAD,.; state | cmp - ../before]]
    )
    assert.are.same({ 1, 2, 3 }, { cost(lab, "HEAD~1"), cost(lab, "HEAD"), cost(lab, ".") })
    shell(lab, "git rm -qf part; commit 4; rm -rf ../cache; run --revisions HEAD~1,HEAD --rerun")
    assert.are.equal(2, cost(lab, "HEAD~1"))
  end)

  it("fetch what a partial clone lacks, but not into it", function()
    local lab = repository "1 2"
    shell(
      lab,
      [[set -e; git config uploadpack.allowFilter true
      git clone -q --filter=blob:none file://$PWD "../a clone"; cd "../a clone"
      state > ../before; run --revisions HEAD~1,HEAD; state | cmp - ../before]]
    )
    assert.are.equal(1, cost(lab, "HEAD~1"))
  end)

  it("say what is wrong", function()
    local lab = repository "1 2"
    says(lab, "run --revisions nowhere,.", "unknown revision 'nowhere'", 2)
    says(lab, "run --revisions HEAD..HEAD~1", "'HEAD' is not an ancestor of 'HEAD~1'", 2)
    says(lab, "run --revisions HEAD~1,HEAD --on slurm", "cannot be combined with --on slurm", 2)
    says(lab, "cd ..; run --revisions main,.", "need a git repository", 2)
    says(lab, "PATH=/nowhere $(which moonstat) run ../trial.lua --revisions a,b", "package git", 2)
    local failing = "run --revisions HEAD~1,HEAD --build 'echo one; echo two; exit 3'"
    says(lab, failing, "does not build: exit status 3: two\n  one\n  two", 2)
    local hanging = "moonstat bench --revisions HEAD,. --build 'sleep 100' --step-timeout 50ms true"
    says(lab, hanging, "does not build: timed out after 50", 2)
    shell(
      lab,
      "git clone -q --depth 1 file://$PWD ../shallow; cd ../shallow; run --revisions HEAD,."
    )
    says(lab, "cd ../shallow; run --revisions HEAD~1,HEAD", "git fetch --unshallow", 2)
  end)

  for _, stage in ipairs { "checkout", "build" } do
    it("start over after kill -9 in the " .. stage, function()
      local lab = repository "1 2"
      lab:program("hang", 'test -e "$LOG.go" || { echo $$ > "$LOG.pid"; exec sleep 30; }; cat')
      local hook = stage == "checkout"
          and "git config --global filter.slow.smudge $TOP/hang; git config --global core.attributesFile $TOP/attributes"
        or ":"
      lab:write("attributes", "source filter=slow\n")
      local flags = [[--revisions HEAD~1,HEAD --build "$TOP/hang; cp source program"]]
      shell(
        lab,
        ([[%s; state > ../before
        moonstat run ../trial.lua --store ../trial.db %s & await 'test -s $LOG.pid'; kill -9 $!; wait
        cp $LOG.pid ../pids; touch $LOG.go]]):format(hook, flags)
      )
      lab:assert_ended(1)
      shell(lab, ("run %s && state | cmp - ../before"):format(flags))
      assert.are.same({ 1, 2 }, { cost(lab, "HEAD~1"), cost(lab, "HEAD") })
    end)
  end

  it("are built once by two moonstats at once", function()
    local lab = repository "1 2"
    shell(
      lab,
      [[go() { run --revisions HEAD~1,HEAD --build 'echo >> $LOG; sleep 0.2; cp source program' "$@"; }
      export MOONSTAT_MAX_BUILDS=2; go & moonstat run ../trial.lua --store ../other.db \
        --revisions HEAD,HEAD~1 --build 'echo >> $LOG; sleep 0.2; cp source program' && wait $!]]
    )
    assert.are.equal(2, #lab:lines "log")
  end)

  it("leave the cache in the order of their last use", function()
    local lab = repository "1 2 3"
    shell(
      lab,
      [[export MOONSTAT_MAX_BUILDS=2
      for r in HEAD~2 HEAD~1 HEAD~2 HEAD; do run --rerun --revisions $r; done]]
    )
    assert.are.equal("echo 1\necho 3\n", shell(lab, "cat ../cache/*/*/*/repo/source | sort").stdout)
    local planned = shell(lab, "run --dry-run --revisions HEAD~1,HEAD").stdout
    assert.matches("HEAD~1 %(%x+%): not built yet.*HEAD %(%x+%): built already", planned)
  end)
end)

describe("a store's history", function()
  local function history(lab, flags)
    return shell(lab, "moonstat history ../trial.db " .. flags).stdout
  end

  it("is in commit order, with a gap where a commit does not build", function()
    local lab = repository "100 101"
    shell(
      lab,
      [[touch broken; commit 0; rm broken
      for n in 102 100 101 102 200 201 202 200 201; do
        GIT_COMMITTER_DATE="$((2000000000 - n)) +0000" commit $n; done]]
    )
    says(lab, "run --runs 1 --revisions HEAD~3..HEAD", "4 runs made")
    local result =
      shell(lab, "MOONSTAT_MAX_BUILDS=4 run --runs 1 --revisions HEAD~11..HEAD --fail-above 5%", 1)
    assert.matches("skipping " .. short(lab, "HEAD~9"), result.stderr)
    local bisect = ("moonstat bisect %s %s"):format(short(lab, "HEAD~5"), short(lab, "HEAD~4"))
    assert.matches(bisect, result.stdout, 1, true)
    says(lab, "run --runs 1 --revisions HEAD~11..HEAD", "0 runs made")
    assert.are.equal(12, #lab:lines "log")
    shell(lab, "rm -rf .git")
    local shown = history(lab, "")
    assert.matches("1 change in 1 series over 12 points", shown)
    assert.matches("gaps at 1 point", shown)
    assert.matches(bisect, shown, 1, true)
    lab:write("budgets.lua", [[return { { metric = "max_rss", limit = "500%" } }]])
    assert.matches("in 2 series", history(lab, "--budgets ../budgets.lua"))
    assert.matches("max_rss", history(lab, "--metric max_rss"))
  end)

  it("is thinned evenly, with both ends", function()
    local lab = repository "1 2 3 4 5"
    local benched = shell(lab, "moonstat bench --runs 1 --revisions HEAD~4..HEAD --points 3 true")
    assert.matches("over 3 points", benched.stdout)
    shell(lab, "run --runs 1 --revisions HEAD~4..HEAD --points 3")
    assert.are.same({ 1, 3, 5 }, support.values(lab:samples():where "metric == 'cost'", "value"))
  end)

  it("has a point for each night, whether the program changed or the runs started over", function()
    local lab = repository(
      "0",
      KEYS .. [[configs = { { name = "fixed", command = { "echo", "5" } }, { name = "own" } },]]
    )
    shell(lab, "for n in 100 101 102 103; do echo echo $n > source; run; done; run; run --rerun")
    shell(lab, "for n in 200 201 202 203 204; do commit $n; run; done")
    assert.matches("1 change in 2 series over 10 points", history(lab, ""))
    assert.matches("own,cost,,[%d.-]+,102,202,", history(lab, "--to csv"))
  end)

  it("follows printed results past a commit that does not build, and gates them", function()
    local lab = repository "1"
    shell(lab, [[for n in 100 101 102 0 100 101 300; do commit "BenchmarkA 1 $n ns/op"; done]])
    local line = [[moonstat bench --runs 1 --revisions HEAD~6..HEAD --fail-above 5% --to csv \
      --build '! grep " 0 " source' 'sh source']]
    assert.matches("BenchmarkA,[^\n]*,time,s,%w+,1.01e%-0?7,3e%-0?7,", shell(lab, line, 1).stdout)
  end)

  it("has a point for each night of one commit, and none for a branch", function()
    local lab = repository "1 2"
    shell(lab, "run --revisions HEAD~1..HEAD")
    local database = assert(core.lock_database(lab.folder .. "/trial.db"))
    assert(database:query("UPDATE runs SET started = '2020-01-01T00:00:00Z'", {}))
    database:close()
    shell(lab, "run --revisions HEAD --rerun && run --revisions HEAD --rerun")
    local last = short(lab, "HEAD")
    shell(lab, "git checkout -qb branch HEAD~1; commit 9; run --revisions main,branch")
    assert.matches(("over 3 points, from %%x+ to %s%%.2"):format(last), history(lab, ""))
    says(lab, "moonstat history ../trial.db --fail-above 5%", "5 points", 1)
    assert.matches("could not", history(lab, "--fail-above 5% --inconclusive 0"))
  end)

  it("is read from a store of version 1", function()
    local result = support.shell "moonstat history tests/fixtures/version-1.db"
    assert.are.equal(0, result.status, result.stderr)
    assert.matches("over %d+ points?, from %d%d%d%d%-", result.stdout)
  end)
end)

describe("an experiment", function()
  it("takes variables, and refuses one that it never reads", function()
    local keys = [[command = { "echo", variables.word or "none" }, repetitions = 1]]
    local lab = Lab.new(keys, "local _, variables = ...")
    lab:run "--set word=a=b"
    assert.are.same({ "a=b\n" }, lab:column("output", "stdout"))
    lab:says("unknown variable 'wrod'", "--set wrod=a", 2)
  end)

  it("keeps the names of parameters that the store uses too", function()
    local lab = repository("10 20", KEYS .. [[
      params = { round = { 7 }, secondary = { "a" }, peeked = { "b" }, revision = { "c" } },]])
    assert.matches(",10,20,2,", shell(lab, "run --revisions HEAD~1,HEAD --to csv").stdout)
    local cells = { round = 7, secondary = "a", peeked = "b", revision = "c", repetition = 1 }
    cells["store.revision"] = "HEAD"
    assert.are.equal(20, lab:value("cost", cells))
  end)
end)
