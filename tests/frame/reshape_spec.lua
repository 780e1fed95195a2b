local moonstat = require "moonstat"
local support = require "support"

local frame_of, rows, values = moonstat.frame, support.rows, support.values

local function random_rows(count, tag)
  local made = {}
  for index = 1, count do
    made[index] =
      { [tag] = index, a = ({ 1, 2, 3 })[math.random(4)], b = ({ "x", "y" })[math.random(3)] }
  end
  return made
end

local function plain_join(left, right, kind)
  local joined, used = {}, {}
  for _, row in ipairs(left) do
    local before = #joined
    for index, other in ipairs(right) do
      if row.a == other.a and row.b == other.b then
        joined[#joined + 1], used[index] = { a = row.a, b = row.b, l = row.l, r = other.r }, true
      end
    end
    if #joined == before and kind ~= "inner" then joined[#joined + 1] = row end
  end
  for index, other in ipairs(kind == "full" and right or {}) do
    joined[#joined + 1] = not used[index] and other or nil
  end
  return joined
end

describe("join", function()
  it("agrees with nested loops", function()
    math.randomseed(3)
    for _ = 1, 200 do
      local left, right = random_rows(math.random(0, 8), "l"), random_rows(math.random(0, 8), "r")
      for _, kind in ipairs { "inner", "left", "full" } do
        local joined = frame_of(left, { columns = { "l", "a", "b" } }):join(
          frame_of(right, { columns = { "a", "b", "r" } }),
          { "a", "b" },
          { kind = kind }
        )
        assert.are.same(plain_join(left, right, kind), rows(joined))
        assert.are.same({ "l", "a", "b", "r" }, joined:names())
      end
    end
  end)

  it("gives a suffix to a name that is taken", function()
    local frame = frame_of { { k = 1, t = 5 } }
    assert.are.same({ "k", "t", "t_2" }, frame:join(frame, "k"):names())
    assert.are.same({ "k", "t", "t_new" }, frame:join(frame, "k", { suffix = "_new" }):names())
  end)

  it("refuses to match text with numbers, at the user's line", function()
    local message = support.raises(
      "key 'k' holds numbers on one side and text on the other",
      function() frame_of({ { k = 1 } }):join(frame_of { { k = "1" } }, "k") end
    )
    assert.matches("reshape_spec.lua:%d+:", message)
  end)
end)

describe("pivot and unpivot", function()
  local long = frame_of {
    { name = "a", config = "new", t = 1 },
    { name = "a", config = 0.5, t = 2 },
    { name = "b", config = 0.5, t = math.maxinteger },
  }

  it(
    "lays values out by their keys, with gaps that stay missing and integers that stay exact",
    function()
      local wide = long:pivot { rows = "name", columns = "config", value = "t" }
      assert.are.same({ "name", "new", "0.5" }, wide:names())
      assert.are.same(
        { { name = "a", new = 1, ["0.5"] = 2 }, { name = "b", ["0.5"] = math.maxinteger } },
        rows(wide)
      )
    end
  )

  it("never lets one value overwrite another", function()
    local twice = long:head(1):concat(frame_of { { name = "a", config = "new", t = 4 } })
    support.raises(
      "several rows have the keys 'a', 'new'",
      twice.pivot,
      twice,
      { rows = "name", columns = "config", value = "t" }
    )
    assert.are.same(
      { 2.5 },
      values(
        twice:pivot { rows = "name", columns = "config", value = "t", statistic = "mean" },
        "new"
      )
    )
  end)

  it("turns columns into rows, row by row", function()
    local wide = frame_of { { id = 1, x = 10, y = 0.5 }, { id = 2, x = 20 } }
    assert.are.same({
      { id = 1, metric = "x", value = 10 },
      { id = 1, metric = "y", value = 0.5 },
      { id = 2, metric = "x", value = 20 },
      { id = 2, metric = "y" },
    }, rows(wide:unpivot { "x", "y" }))
    support.raises("cannot put text and numbers in one column", long.unpivot, long, { "name", "t" })
  end)
end)

describe("rows in groups", function()
  local frame = frame_of {
    { k = "a", config = "base", t = 2 },
    { k = "b", config = "new" },
    { k = "a", config = "new" },
    { k = "a", config = "base", t = 6 },
    { k = "b", config = "new", t = 5 },
  }

  it("are made distinct", function()
    assert.are.same({ "base", "new" }, values(frame:distinct "k", "config"))
    assert.are.equal(3, #frame:select("k", "config"):distinct())
  end)

  it("are filled down, over all or within each", function()
    assert.are.same({ 2, 2, 2, 6, 5 }, values(frame:fill_down "t", "t"))
    assert.are.same({ 2, nil, 2, 6, 5 }, values(frame:group_by("k"):fill_down "t", "t"))
  end)

  it(
    "are numbered",
    function() assert.are.same({ 1, 1, 2, 3, 2 }, values(frame:group_by("k"):number "i", "i")) end
  )

  it(
    "get their group's statistics",
    function()
      assert.are.same(
        { 8, 5, 8, 8, 5 },
        values(frame:group_by("k"):annotate { { "t", "sum", as = "total" } }, "total")
      )
    end
  )

  it("are normalised to a baseline", function()
    assert.are.same({ 1, nil, nil, 3, 1 }, values(frame:group_by("k"):normalize "t", "ratio"))
    local options = { baseline = "config == 'base'", as = "slowdown" }
    assert.are.same(
      { 0.5, nil, nil, 1.5 },
      values(frame:group_by("k"):normalize("t", options), "slowdown")
    )
    support.raises(
      "no row is a baseline",
      function() frame:group_by("k"):normalize("t", { baseline = "config == 'old'" }) end
    )
  end)

  it("come as frames of their own", function()
    local seen = {}
    for part, keys in frame:group_by("k"):frames() do
      seen[#seen + 1] = { keys, values(part, "config") }
    end
    assert.are.same(
      { { { k = "a" }, { "base", "new", "base" } }, { { k = "b" }, { "new", "new" } } },
      seen
    )
  end)

  it("are looked up by their keys", function()
    math.randomseed(5)
    local all = random_rows(9, "l")
    local find = frame_of(all):lookup("a", "b")
    for a = 0, 4 do
      for _, b in ipairs { "w", "x", "y", false } do
        local key = { a = a > 0 and a or nil, b = b or nil }
        local expected = plain_join(all, { key }, "inner")[1]
        assert.are.same(expected, (find(key.a, key.b)))
      end
    end
    support.raises("key 'a' holds numbers on one side and text on the other", find, "1", "x")
  end)
end)

describe("a tree", function()
  local OPTIONS = {
    id = "id",
    parent = "up",
    name = "name",
    within = "thread",
    amount = "t",
    start = "at",
    quiet = true,
  }
  local RANGES = {
    { thread = 1, id = 4, up = 2, name = "leaf", t = 1, at = 6 },
    { thread = 2, id = 2, up = 1, name = "late", t = 7, at = 50 },
    { thread = 1, id = 2, up = 1, name = "step", t = 4, at = 5 },
    { thread = 1, id = 3, up = 1, name = "step", t = 3, at = 20 },
    { thread = 2, id = 1, name = "main", t = 9, at = 1 },
    { thread = 1, id = 1, name = "main", t = 10, at = 0 },
    { thread = 1, id = 5, name = "main/step", t = 2, at = 90 },
  }

  it("is rebuilt in any row order, with ids that repeat across threads", function()
    local tree = frame_of(RANGES):tree(OPTIONS)
    assert.are.same(
      { "main/step/leaf", "main/late", "main/step", "main/step", "main", "main", "main\\/step" },
      values(tree, "path")
    )
    assert.are.same({ 2, 1, 1, 1, 0, 0, 0 }, values(tree, "depth"))
    assert.are.same({ 1, 7, 3, 3, 2, 3, 2 }, values(tree, "self"))
    assert.are.same({ 3, 4, 2, 2, 1, 1, 5 }, values(tree, "order"))
    assert.are.same({}, tree.warnings)
  end)

  it("gives only depths and self amounts without names", function()
    local tree = frame_of { { t = 5 }, { up = 1, t = 3 }, { up = 2, t = 1 } }
    tree = tree:tree { parent = "up", amount = "t" }
    assert.are.same({ "t", "up", "depth", "self" }, tree:names())
    assert.are.same({ { 0, 1, 2 }, { 2, 2, 1 } }, { values(tree, "depth"), values(tree, "self") })
  end)

  it("warns of a missing parent and of a repeated id, and loses no row", function()
    local tree = frame_of({
      { thread = 1, id = 1, up = 9, name = "a", t = 1, at = 0 },
      { thread = 1, id = 1, name = "b", t = 1, at = 0 },
    }):tree(OPTIONS)
    assert.are.same({ "a", "b" }, values(tree, "path"))
    assert.are.equal(
      "the parent of 'a' (thread 1, id 1), 9, is missing, so it counts as a root",
      tree.warnings[1].message
    )
    assert.matches(
      "'b' (thread 1, id 1) has the id of an earlier row",
      tree.warnings[2].message,
      1,
      true
    )
  end)

  it("rejects a cycle", function()
    for _, ups in ipairs { { 1 }, { 2, 1 }, { 2, 3, 2 } } do
      local looped = {}
      for index, up in ipairs(ups) do
        looped[index] = { up = up, name = "n" }
      end
      support.raises(
        "the parents form a cycle",
        function() frame_of(looped):tree { parent = "up", name = "name" } end
      )
    end
  end)

  it("may be deep, or empty", function()
    local chain = {}
    for index = 1, 5000 do
      chain[index] = { up = index < 5000 and index + 1 or nil, name = 7 }
    end
    local top = frame_of(chain):tree({ parent = "up", name = "name" })[1]
    assert.are.same({ 4999, ("7/"):rep(4999) .. "7" }, { top.depth, top.path })
    assert.are.equal(
      0,
      #frame_of({}, { columns = { "up", "name" } }):tree { parent = "up", name = "name" }
    )
  end)

  it("is found from times: the tightest enclosing range of the thread", function()
    local frame = frame_of {
      { thread = 1, from = 2, to = 3 },
      { thread = 1, from = 0, to = 10 },
      { thread = 2, from = 1, to = 2 },
      { thread = 1, from = 2, to = 5 },
      { thread = 1, from = 5, to = 10 },
      { thread = 1, from = 0, to = 10 },
      { thread = 1, from = 8, to = 12 },
    }
    assert.are.same(
      { 4, nil, nil, 6, 6, 2 },
      values(frame:nest { start = "from", finish = "to", within = "thread" }, "parent")
    )
  end)
end)

describe("a pivot that is too large", function()
  local function diagonal(size)
    local frame = frame_of(support.list_of(size, function(row) return { a = row, b = row } end))
    return frame:pivot { rows = "a", columns = "b", value = "a" }
  end

  it("names its limit", function()
    support.raises("65,537 columns, more than the limit of 65,536", diagonal, 65536)
    support.raises("over a billion cells may not be 99% empty", diagonal, 40000)
  end)
end)
