local moonstat = require "moonstat"
local support = require "support"

local function names_of(content)
  return support.values(moonstat.profile.read(support.file(content, "a.folded")), "name")
end

describe("folded stacks", function()
  it("keep a semicolon between brackets in the name", function()
    assert.same({ "a", "<[u8; 32]>::f", "g" }, names_of "a;<[u8; 32]>::f;g 1\n")
    assert.same({ "f([[u8; 2]; 3], [u8; 4])", "g" }, names_of "f([[u8; 2]; 3], [u8; 4]);g 1\n")
    assert.same({ "m([Ljava/X;I)V", "g" }, names_of "m([Ljava/X;I)V;g 1\n")
    local path = support.file("a;<[u8; 32]>::f 1\n", "a.folded")
    assert.equal("<[u8; 32]>::f", support.read(path, { table = "measurements" })[1].benchmark)
  end)

  it(
    "are split after a bracket that never closes",
    function()
      assert.same({ "f(int, ch", "g(int)", "[B", "h[]" }, names_of "f(int, ch;g(int);[B;h[] 1\n")
    end
  )

  it("share their prefixes, with siblings in the order of the file", function()
    local path = support.file("a;b 1\nc 2\na;d;e 4\na;b;f 8\na;d 16\nc 32\na;b;f 64\n", "a.folded")
    local paths = moonstat.profile.read(path)
    assert.same({ "a", "b", "f", "d", "e", "c" }, support.values(paths, "name"))
    assert.same({ 0, 1, 2, 1, 2, 0 }, support.values(paths, "depth"))
    assert.same({ 0, 1, 72, 16, 4, 34 }, support.values(paths, "self"))
    assert.same({ 5, 3, 2, 2, 1, 2 }, support.values(paths, "n"))
  end)

  it("are summed by name without a tree, with recursion counted once", function()
    local path = support.file("a;b;a 1\na;[u; 2] 2\nb 4\na;b;a 8\n", "a.folded")
    local paths = moonstat.profile.read(path, { flat = true })
    local rows = moonstat.profile.flat(paths)
    assert.same({ "a", "b", "[u; 2]" }, support.values(rows, "name"))
    assert.same({ 9, 4, 2 }, support.values(rows, "self"))
    assert.same({ 11, 13, 2 }, support.values(rows, "total"))
    assert.same({ 3, 3, 1 }, support.values(rows, "n"))
    assert.matches("no call tree", tostring(select(2, pcall(moonstat.profile.tree, paths))))
  end)

  it("may be 100,000 deep", function()
    local paths = moonstat.profile.read(support.file(("f;"):rep(99999) .. "g 3\n", "a.folded"))
    assert.same({ 99999, 3 }, { paths[#paths].depth, paths[#paths].self })
  end)
end)
