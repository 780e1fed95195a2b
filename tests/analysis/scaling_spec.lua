local moonstat = require "moonstat"
local support = require "support"

local function measured(content)
  return support.measurements(support.write(support.folder() .. "/sweep.csv", content))
end

local function scaling(content, options)
  options = options or {}
  options.quiet = true
  return moonstat.scaling(measured(content), options)
end

local function assert_column(expected, result, name)
  local values = support.values(result, name)
  assert.are.equal(#expected, #values)
  for index, value in ipairs(expected) do
    assert.is_near(value, values[index], 1e-6)
  end
end

-- A tenth of 100 seconds is serial.
local AMDAHL = "threads,time_s\n8,21.25\n1,100\n4,32.5\n2,55\n"

describe("strong scaling", function()
  it("gives speed-up, efficiency and both laws, in the order of the workers", function()
    local result = scaling(AMDAHL)
    assert_column({ 1, 100 / 55, 100 / 32.5, 100 / 21.25 }, result, "speedup")
    assert_column({ 1, 50 / 55, 25 / 32.5, 12.5 / 21.25 }, result, "efficiency")
    assert_column({ 0.1 }, result:head(1), "serial")
    assert_column({ 0.1 }, result:head(1), "contention")
    assert.is_nil(result[1].peak)
  end)

  it("takes a rate, and compares each series with its own first point", function()
    local result = scaling "code,ranks,throughput\na,4,10\na,16,30\nb,8,5\nb,16,10\n"
    assert_column({ 1, 3, 1, 2 }, result, "speedup")
    assert_column({ 1, 0.75, 1, 1 }, result, "efficiency")
    assert.is_nil(result[1].serial)
  end)

  it("uses the median of the samples, and gives an interval around the speed-up", function()
    local last = scaling("threads,time_s\n1,9\n1,10\n1,14\n2,4\n2,5\n2,5.5\n")[2]
    assert.are.same({ 3, 5, 2 }, { last.n, last.value, last.speedup })
    assert.is_true(last.speedup_low < 2 and 2 < last.speedup_high)
  end)
end)

describe("weak scaling", function()
  it("expects a constant time, over a size that grows with the workers", function()
    local result = scaling("nodes,size,time_s\n1,100,10\n2,200,10\n4,400,12.5\n", { weak = true })
    assert_column({ 1, 1, 0.8 }, result, "efficiency")
    assert_column({ 1, 2, 3.2 }, result, "speedup")
  end)

  it("takes several sizes that grow in turn, and keeps a size for each worker apart", function()
    local grid = "ranks,nx,ny,time_s\n1,10,10,10\n2,20,10,10\n4,20,20,12.5\n"
    local function weak(content, parameters)
      local path = support.write(support.folder() .. "/sweep.csv", content)
      local all = moonstat.measurements(path, { param = parameters, quiet = true })
      return moonstat.scaling(all, { weak = true, quiet = true })
    end
    assert_column({ 1, 1, 0.8 }, weak(grid, { "ranks", "nx", "ny" }), "efficiency")
    local blocks = "ranks,block,size,time_s\n1,10,10,8\n2,10,20,10\n1,20,20,9\n2,20,40,18\n"
    assert_column({ 1, 0.8, 1, 0.5 }, weak(blocks, { "ranks", "block", "size" }), "efficiency")
  end)
end)

describe("a scaling study", function()
  it("gives Amdahl's limit over the first point, like the speed-ups", function()
    -- Ten seconds stay of the 32.5 at four threads.
    local late = scaling "threads,time_s\n4,32.5\n8,21.25\n16,15.625\n"
    assert.matches("10%.0%% +3%.25×", late:format "table")
    assert.matches("no gain", scaling("threads,time_s\n1,1\n2,2\n4,3\n"):format "table")
  end)

  it("says what is wrong with the workers", function()
    support.raises("two or more numbers in 'threads'", scaling, "threads,time_s\n4,1\n")
    support.raises("which has '1', 'auto'", scaling, "threads,time_s\n1,4\nauto,3\n")
  end)

  it("asks for the workers if no name tells them", function()
    support.raises("these vary: 'size'", scaling, "size,time_s\n1,4\n2,3\n")
    assert_column({ 1, 2 }, scaling("size,time_s\n1,4\n2,2\n", { x = "size" }), "speedup")
  end)

  it("keeps arguments apart, and draws them", function()
    local folder = support.folder()
    support.write(folder .. "/one.csv", AMDAHL)
    support.write(folder .. "/two.csv", "threads,time_s\n1,60\n2,40\n")
    local result = support.shell("moonstat scaling one.csv two.csv --chart s.svg", folder)
    assert.are.equal(0, result.status, result.stderr)
    assert.matches("one.csv +8 +1 +21.[23] s +4.71× +58.8%%", result.stdout)
    assert.matches("two.csv +2 +1 +40.0 s +1.50× +75.0%%", result.stdout)
    assert.matches("efficiency", support.slurp(folder .. "/s.svg"))
  end)

  for _, form in ipairs { "table", "markdown", "html" } do
    it("follows a run's sweep over threads, as " .. form, function()
      local command = "moonstat bench -r 3 -L threads 1,2,4 --from go --to %s "
        .. "'echo BenchmarkSum 1 $((200 + 800 / {threads})) ns/op'"
      local result = support.shell(command:format(form), support.folder())
      assert.are.equal(0, result.status, result.stderr)
      local expected = form == "html" and "<h2>Scaling.*speed%-up.*0%.625"
        or "Strong scaling over threads.*2%.50×.*62%.5%%.*20%.0%%"
      assert.matches(expected, result.stdout)
    end)
  end
end)
