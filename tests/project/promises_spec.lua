-- docs/promises.md against the build. Add to that page; never take from it.
local lfs = require "lfs"
local moonstat = require "moonstat"
local support = require "support"
local surface = require "surface"

local page = support.slurp "docs/promises.md"

local function rows_in(section)
  local rows = {}
  for label, cell in
    page:match("\n## " .. section .. "\n(.-)\n## "):gmatch "\n| `([^\n]-)` | ([^\n]*) |"
  do
    local names = {}
    for name in cell:gmatch "`(.-)`" do
      names[#names + 1] = name
    end
    rows[#rows + 1] = { label = label, names = names }
  end
  assert(#rows > 5, section)
  return rows
end

local function as_set(...)
  local set = {}
  for _, rows in ipairs { ... } do
    for _, row in ipairs(rows) do
      for _, name in ipairs(row.names) do
        set[row.label .. ": " .. name] = true
      end
    end
  end
  return set
end

local function lacking(wanted, found)
  local names = {}
  for name in pairs(wanted) do
    names[#names + 1] = not found[name] and name or nil
  end
  table.sort(names)
  return names
end

describe("the public names", function()
  local promised =
    as_set(rows_in "Commands and flags", rows_in "Lua names", rows_in "Keys of tables")

  it("are all still there", function() assert.are.same({}, lacking(promised, as_set(surface))) end)
  it("are all listed", function() assert.are.same({}, lacking(as_set(surface), promised)) end)
end)

describe("the columns of", function()
  for _, row in ipairs(rows_in "Output columns") do
    it(row.label .. " are still there, in order", function()
      local result = support.shell("moonstat " .. row.label .. " --to csv", "scripts/examples")
      assert.are.equal(0, result.status, result.stderr)
      local header, position = "," .. result.stdout:match "[^\n]*" .. ",", 1
      for _, name in ipairs(row.names) do
        position = assert(header:find("," .. name .. ",", position, true), name) + 1
      end
    end)
  end
end)

-- Made by tests/fixtures/version-1.lua with the first release. It must never be made again.
describe("a store of version 1", function()
  local STORE = "tests/fixtures/version-1.db"

  it("opens whole", function()
    local samples = support.measurements(STORE, { metric = "score" })
    assert.are.same({ "config", "size" }, samples.meta.parameters)
    -- The experiment prints its config's digit, then its size.
    assert.are.same({ 11, 11, 12, 12, 21, 21, 22, 22 }, support.values(samples, "value"))
    local runs = support.read(STORE, { table = "runs" })
    assert.are.same(
      { 8, 4 },
      { #runs:where "status == 'ok'", #runs:where "reason == 'exit status 3'" }
    )
    assert.are.equal(24, #support.read(STORE, { table = "history" }))
    assert.are.equal(
      2,
      #support.read(STORE, { table = "output" }):where(moonstat.col("stdout"):eq "21\n")
    )
    assert.are.equal("example", support.read(STORE, { table = "machines" })[1].host)
  end)

  it("is gone on with, and its runs are reused", function()
    local folder = support.folder()
    for _, name in ipairs { "version-1.db", "version-1.lua", "version-1.sh" } do
      support.write(folder .. "/" .. name, support.slurp("tests/fixtures/" .. name))
    end
    local result =
      support.shell("chmod +x version-1.sh; moonstat run version-1.lua --only one,two", folder)
    assert.are.equal(0, result.status, result.stderr)
    assert.matches("^moonstat: 8 runs reused %(.-%), 0 to make", result.stderr)
    assert.is_nil(lfs.attributes(folder .. "/version-1.db-work"))
  end)
end)

-- Made by tests/fixtures/version-2.lua. It must never be made again.
describe("a store of version 2", function()
  it("opens whole", function()
    local samples = support.measurements("tests/fixtures/version-2.db"):where "not secondary"
    local two, four = samples:where "config == 'two'", samples:where "config == 'four'"
    assert.are.same({ 20, 20 }, support.values(two, "value"))
    assert.are.same({ 1, 2 }, support.values(two, "round"))
    assert.are.same({ 40, 3, true }, { four[1].value, four[1].round, four[1].peeked })
    assert.are.equal(#two + #four, #samples:where "config == 'one'")
  end)

  it("is gone on with, and its runs are reused", function()
    local folder = support.folder()
    for _, name in ipairs { "version-2.db", "version-2.lua", "version-1.sh" } do
      support.write(folder .. "/" .. name, support.slurp("tests/fixtures/" .. name))
    end
    local result = support.shell("chmod +x version-1.sh; moonstat run version-2.lua", folder)
    assert.are.equal(0, result.status, result.stderr)
    assert.matches("^moonstat: %d+ runs reused %(.-%), 0 to make", result.stderr)
  end)
end)
