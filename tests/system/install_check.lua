-- Installing in each way, and using the result with the checkout out of reach.
local lfs = require "lfs"
local support = require "support"

local quote, checkout = support.quote, lfs.currentdir()
local build = support.program:match "^(.*)/"

-- What make has put into our environment must not reach the user's own make.
local CLEAN = "unset MAKEFLAGS MAKELEVEL MFLAGS MOONSTAT_BUILD MOONSTAT_CORPUS BUILD SPECS CHECKS; "

local function works(line, folder)
  local result = support.shell(CLEAN .. "set -e; " .. line, folder)
  assert.are.equal(
    0,
    result.status,
    line
      .. (result.stdout:match "\nFAIL .-\nok " or "")
      .. "\n"
      .. result.stdout:sub(-2000)
      .. result.stderr:sub(-2000)
  )
  return result.stdout
end

local UNSHARE = works "id -u" == "0\n" and "unshare --mount" or "unshare --mount --map-root-user"
local can_hide = support.shell(UNSHARE .. " mount -t tmpfs none /mnt").status == 0
local it_apart = can_hide and it or function(name) pending(name .. " (needs a mount namespace)") end

-- Runs a line with an empty folder mounted over the checkout.
local function works_apart(line, folder)
  local hidden = ("mount -t tmpfs none %s; test ! -e %s/Makefile; "):format(
    quote(checkout),
    quote(checkout)
  )
  return works(("%s sh -ec %s"):format(UNSHARE, quote(hidden .. line)), folder)
end

-- The main jobs, in a folder that has the examples as `examples`. Its files show a sort that got
-- twice as slow.
local JOB = [[
  moonstat compare examples/gbench/before.json examples/gbench/after.json --metric time --to csv --chart forest.pdf
  head -c 5 forest.pdf
  moonstat new experiment trial
  moonstat run trial.lua --only lines=5000 >/dev/null 2>&1
  moonstat summary trial.db --by config --metric time --stats n --to csv
  echo '6 * 7' | moonstat repl
  moonstat scaling examples/paper/synthetic-scaling.csv --chart scaling.png 2>/dev/null
  moonstat bench --runs 10 true 'sleep 0.02' --metric time --to csv 2>/dev/null
  git init -q repository
  cd repository
  for cost in 100 101 300 301; do
    echo "echo BenchmarkSum 1 $cost ns/op" > job
    git add job
    git -c user.name=test -c user.email=test@example.com commit -qm "cost $cost"
  done
  XDG_CACHE_HOME=$PWD/../cache moonstat bisect HEAD~3 HEAD 'sh job' --to csv 2>/dev/null
  cd ..
  echo done
]]

local function assert_job_done(output)
  assert.matches("\nBM_Sort,[^\n]*,worse,", output)
  assert.matches("%PDF-", output, 1, true)
  assert.matches("\nnumeric,10\ngeneral,10\n42\n", output, 1, true)
  assert.matches("Strong scaling over threads", output, 1, true)
  assert.matches("sleep 0.02,[^\n]*,worse,", output)
  assert.matches(",cost 300,", output, 1, true)
end

local MEAN = [[-e 'print(require("moonstat").stats.mean { 1, 2, 6 })']]

describe("the Debian package", function()
  local root = support.folder()

  -- A system of nothing but a shell, and what the package says that it needs.
  it_apart("brings all that it needs", function()
    local package = works("make -s deb BUILD=" .. quote(build)):match "Built ([^\n]*)"
    local state = support.folder()
    works(("cp %s %s/moonstat.deb"):format(quote(package), quote(state)))
    support.write(
      state .. "/apt.conf",
      ('Dir::Cache "%s"; Dir::State::Status "%s/status"; Debug::NoLocking "true"; APT::Sandbox::User "root";'):format(
        state,
        state
      )
    )
    works(
      ([[mkdir -p archives/partial; : > status; apt-get -qq update || true
      apt-get -c apt.conf -qq install --download-only --no-install-recommends %s dash coreutils git lua5.4
      root=%s; mkdir -p "$root/usr/bin" "$root/usr/lib" "$root/usr/lib64" "$root/dev" "$root/proc" "$root/job" "$root/tmp"
      for name in bin lib lib64; do ln -s usr/$name "$root"; done
      for other in archives/*.deb; do
        dpkg-deb --fsys-tarfile "$other" | tar -x --keep-directory-symlink -C "$root"
      done]]):format(quote(package), quote(root)),
      state
    )
    support.write(
      root .. "/job/job.sh",
      "cd /job; ln -s /usr/share/moonstat/scripts/examples .\n" .. JOB .. "lua5.4 " .. MEAN
    )
    local output = works_apart(
      ([[export PATH=$PATH:/usr/sbin:/sbin; mkdir -p var/lib/dpkg
      dpkg --root="$PWD" --log=/dev/null --force-depends --install %s >/dev/null 2>&1
      mount --rbind /dev dev; mount --rbind /proc proc; chroot . /bin/sh -e /job/job.sh]]):format(
        quote(state .. "/moonstat.deb")
      ),
      root
    )
    assert_job_done(output)
    assert.matches("\n3.0\n$", output)
  end)
end)

describe("a clone", function()
  local home = support.folder()
  local clone, prefix = home .. "/moonstat", home .. "/my prefix"

  lazy_setup(function()
    works(
      ("git -c safe.directory='*' clone -q %s %s"):format(
        quote("file://" .. checkout),
        quote(clone)
      )
    )
    assert.is_nil(lfs.attributes(home .. "/shared"))
  end)

  it_apart("obeys the README's two commands", function()
    local commands = support.slurp(clone .. "/README.md"):match "```sh\n(.-)```"
    assert.matches("^make demo[^\n]*\nmake test[^\n]*\n$", commands)
    local output = works_apart(commands, clone)
    assert.matches("BM_Sort", output)
    assert.matches("%d%d%d passed, 0 failed", output)
  end)

  it_apart("installs with luarocks", function()
    works_apart(("luarocks --lua-version 5.4 make --tree %s/rocks"):format(quote(home)), clone)
    local folder = support.folder()
    works(("cp -r scripts/examples %s"):format(quote(folder)))
    local paths = ('eval "$(luarocks --lua-version 5.4 --tree %s/rocks path)"\n'):format(
      quote(home)
    )
    local output = works_apart(paths .. "command -v moonstat\n" .. JOB .. "lua5.4 " .. MEAN, folder)
    assert.matches(home .. "/rocks/bin/moonstat", output, 1, true)
    assert_job_done(output)
    assert.matches("\n3.0\n$", output)
  end)

  it_apart("installs under a prefix, and works without the clone", function()
    works_apart("make install PREFIX=" .. quote(prefix), clone)
    assert(os.rename(clone, clone .. ".gone"))
    finally(function() os.rename(clone .. ".gone", clone) end)
    local settings = ("prefix=%s; export PATH=$prefix/bin:$PATH; "):format(quote(prefix))
    assert_job_done(
      works_apart(
        settings .. 'ln -s "$prefix/share/moonstat/scripts/examples" .\n' .. JOB,
        support.folder()
      )
    )
    assert.are.equal(
      "3.0\n",
      works_apart(settings .. 'LUA_CPATH="$prefix/lib/lua/5.4/?.so;;" lua5.4 ' .. MEAN, home)
    )
    assert.matches(
      "---@param",
      support.slurp(prefix .. "/share/moonstat/lua/moonstat/init.lua"),
      1,
      true
    )
  end)

  it_apart("has a man page", function()
    local shown = support.shell("MANWIDTH=200 man --warnings -l share/man/man1/moonstat.1", prefix)
    assert.are.equal("", shown.stderr)
    assert.matches(
      "moonstat compare BASE NEW%.%.%..*%-%-fail%-above PERCENT%s+Exit with 1",
      shown.stdout
    )
  end)

  it_apart("completes in bash", function()
    local function completions(words)
      local script =
        ". share/bash-completion/completions/moonstat; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _moonstat; echo ${COMPREPLY[*]}"
      return works("bash -c " .. quote(script:format(words)), prefix)
    end
    assert.are.equal("compare counters\n", completions "moonstat co")
    assert.are.equal("--fail-above\n", completions "moonstat compare a --fa")
    assert.are.equal("auto u welch\n", completions "moonstat compare --test ''")
    assert.are.equal("perf-script perf-stat\n", completions "moonstat read --from per")
    assert.are.equal("experiment\n", completions "moonstat new e")
  end)

  it_apart("completes in zsh", function()
    local script = support.file [[
      zmodload zsh/zpty
      zpty shell zsh -f
      zpty -w shell 'fpath=($PWD/share/zsh/site-functions $fpath); autoload compinit; compinit -uD; moonstat() { print -r "<$*>" }'
      zpty -w shell $'moonstat comp\t--fail-a\t5 --test we\t'
      zpty -r shell typed '*<comp*>*'
      print -r $typed
    ]]
    assert.matches(
      "<compare --fail-above 5 --test welch>",
      works("TERM=vt100 timeout 60 zsh -f " .. quote(script), prefix),
      1,
      true
    )
  end)

  it_apart("uninstalls", function()
    works("make uninstall PREFIX=" .. quote(prefix), clone)
    assert.are.equal("", works("find . ! -type d", prefix))
  end)
end)
