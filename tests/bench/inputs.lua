-- Writes the benchmarks' synthetic inputs. The bytes depend only on the scale.
local lfs = require "lfs"

local inputs = {}

local random = math.random

local function around(typical) return typical * math.exp(random() + random() - 1) end

-- stylua: ignore
local KEYS = {
  "Start (ns)", "End (ns)", "Duration (ns)", "DurChild (ns)", "DurNonChild (ns)", "Name", "PID",
  "TID", "Lvl", "NumChild", "RangeId", "ParentId", "RangeStack", "NameTree",
}
local IS_TEXT = { Name = true, RangeStack = true, NameTree = true }
local NAME, PARENT, TREE = 6, 12, 14

-- stylua: ignore
local NAMES = {
  [0] = { "step", "warmup_step", "validate" },
  { "load", "forward", "backward", "update", "checkpoint", "synchronise" },
  { "embed", "attend", "feed_forward", "dropout", "loss", "reduce_scatter", "Layer<half, 8>::apply" },
  { "cudaLaunchKernel", "cudaMemsetAsync", "cudaEventRecord", "ncclAllGather", "transpose", "scale",
    "gelu", "matmul<half, 256, 128>", "scan<int, plus<int>, inclusive>" },
}

-- Calls `emit` with the cells of about `count` nested ranges, parents first.
local function ranges(count, emit)
  local made, clocks = 0, {}
  local function grow(rows, start, level, thread, parent)
    made = made + 1
    local name, row = NAMES[level][random(#NAMES[level])], {}
    local stack = (parent and parent[13] or "") .. ":" .. made
    rows[#rows + 1], row[11], row[13] = row, made, stack
    local own = math.floor(around(2000 * #name))
    local now, children = start + own // 2, level < 3 and random(2 - level, 5 - level) or 0
    for _ = 1, children do
      now = grow(rows, now, level + 1, thread, row)
    end
    local inner, process = now - start - own // 2, 7000 + thread // 4 * 100
    table.move({ start, start + own + inner, own + inner, inner, own, name }, 1, 6, 1, row)
    table.move({ process, process + thread % 4, level, children }, 1, 4, 7, row)
    row[PARENT], row[TREE] = parent and parent[11] or false, ("--"):rep(level) .. name
    return row[2]
  end
  while made < count do
    local rows, thread = {}, random(0, 7)
    clocks[thread] = grow(rows, (clocks[thread] or 3000000000) + random(9000), 0, thread)
    for _, row in ipairs(rows) do
      emit(row)
    end
  end
end

local function distinct_name(row) row[NAME] = "range_" .. row[11] end

local function ranges_json(count, layout)
  local order, parts = {}, {}
  for place = 1, #KEYS do
    order[place] = layout.reversed and #KEYS + 1 - place or place
    local key = KEYS[order[place]]
    parts[place] = ('"%s":%s%s'):format(
      key,
      layout.pretty and " " or "",
      IS_TEXT[key] and '"%s"' or "%s"
    )
  end
  local template = layout.pretty and "\n  {\n    " .. table.concat(parts, ",\n    ") .. "\n  }"
    or "{" .. table.concat(parts, ",") .. "}"
  return function(file, scale)
    local before, cells = "[", {}
    ranges(count * scale, function(row)
      if layout.change then layout.change(row) end
      for place, index in ipairs(order) do
        cells[place] = row[index] or "null"
      end
      file:write(before, template:format(table.unpack(cells)))
      before = ","
    end)
    file:write "]\n"
  end
end

local function ranges_csv(count, layout)
  return function(file, scale)
    local ending = layout.ending or "\n"
    file:write(table.concat(KEYS, ","), ending)
    ranges(count * scale, function(row)
      if layout.change then layout.change(row) end
      for _, index in ipairs { NAME, TREE } do
        if row[index]:find "[,\n]" then row[index] = '"' .. row[index] .. '"' end
      end
      row[PARENT] = row[PARENT] or ""
      file:write(table.concat(row, ","), ending)
    end)
  end
end

-- stylua: ignore
local EVENTS = {
  { "task-clock", 95, "CPUs utilized" }, { "context-switches", 40, "/sec" },
  { "page-faults", 700, "K/sec" }, { "cycles", 2.9e8, "GHz" }, { "branches", 7e7, "M/sec" },
  { "instructions", 5e8, "insn per cycle" }, { "branch-misses", 1e6, "of all branches" },
  { "stalled-cycles-frontend", 4e7, "frontend cycles idle" },
}

local function counters(count, template, count_format)
  return function(file, scale)
    file:write "# started on Mon Mar  2 09:00:00 2026\n\n"
    for tick = 1, count * scale // (64 * #EVENTS) do
      local interval = tick / 10 + random() / 1e4
      for place, event in ipairs(EVENTS) do
        for cpu = 0, 63 do
          local value, share = around(event[2]), place > 3 and 0.5 + random() / 2 or 1
          local spelled = place == 1 and ("%.6f"):format(value) or count_format:format(value // 1)
          file:write(
            template:format(
              interval,
              cpu,
              random(100) == 1 and "<not counted>" or spelled,
              place == 1 and "msec" or "",
              event[1],
              1e8 * share // 1,
              100 * share,
              around(2),
              event[3]
            )
          )
        end
      end
    end
  end
end

local WRITERS = {
  ["ranges.json"] = ranges_json(1e6, {}),
  ["pretty.json"] = ranges_json(1e6, { pretty = true }),
  ["reversed.json"] = ranges_json(1e6, { reversed = true }),
  ["distinct.json"] = ranges_json(1e6, { change = distinct_name }),
  ["ranges.csv"] = ranges_csv(3e6, {}),
  ["million.csv"] = ranges_csv(1e6, {}),
  ["crlf.csv"] = ranges_csv(3e6, { ending = "\r\n" }),
  ["breaks.csv"] = ranges_csv(
    3e6,
    { change = function(row) row[TREE] = row[TREE] .. "\n2, 3" end }
  ),
  ["distinct.csv"] = ranges_csv(
    3e6,
    { change = function(row) row[NAME] = "range_" .. row[11] // 3 end }
  ),
  ["perf.jsonl"] = counters(
    2e6,
    '{"interval" : %.9f, "cpu" : "%d", "counter-value" : "%s", "unit" : "%s", "event" : "%s", '
      .. '"event-runtime" : %d, "pcnt-running" : %.2f, "metric-value" : %.6f, "metric-unit" : "%s"}\n',
    "%.6f"
  ),
  ["perf.csv"] = counters(1e6, "%16.9f,CPU%d,%s,%s,%s,%d,%.2f,%.3f,%s\n", "%d"),
}

WRITERS["go.txt"] = function(file, scale)
  file:write "goos: linux\ngoarch: amd64\npkg: example.org/codec\n"
  for line = 0, 1e6 * scale - 1 do
    local case = line // 1000 % 1000
    local template = "BenchmarkCodec%d/size=%d-8 \t%8d\t%10.1f ns/op\t%8d B/op\t%4d allocs/op\n"
    file:write(
      template:format(
        case // 10,
        16 << case % 10,
        random(9e5),
        around(90 + case),
        8 * case,
        case % 7
      )
    )
  end
  file:write "PASS\n"
end

WRITERS["steps.log"] = function(file, scale)
  file:write "steplog v1\n"
  for _ = 1, 1e6 * scale do
    file:write(("%s took %.3f ms\n"):format(NAMES[1][random(#NAMES[1])], around(12)))
  end
end

-- A begin and an end for each outer range, out of time order, and complete events for the rest.
WRITERS["trace.json"] = function(file, scale)
  local template =
    '{"ph":"%s","cat":"op","name":"%s","pid":%d,"tid":%d,"ts":%.3f%s,"args":{"id":%d}},\n'
  file:write '{"traceEvents":[\n'
  ranges(1000000 * scale, function(row)
    local function event(phase, time, more)
      file:write(template:format(phase, row[NAME], row[7], row[8], time / 1000, more, row[11]))
    end
    if row[9] > 1 then return event("X", row[1], (',"dur":%.3f'):format(row[3] / 1000)) end
    event("B", row[1], "")
    event("E", row[2], "")
  end)
  file:write '{"ph":"M","name":"process_name","pid":7000,"args":{"name":"train"}}]}\n'
end

-- Each stack keeps most of the one before it, as sorted stacks do.
WRITERS["stacks.folded"] = function(file, scale)
  local stack = {}
  for _ = 1, 200000 * scale do
    local depth = random(20, 30)
    for level = math.max(1, math.min(#stack, depth) - random(0, 2) * random(0, 2)), depth do
      stack[level] = "module::function_" .. random(5000)
    end
    stack = table.move(stack, 1, depth, 1, {})
    file:write(table.concat(stack, ";"), " ", random(100), "\n")
  end
end

WRITERS["small.csv"] = function(file)
  file:write "benchmark,value\n"
  for row = 1, 200 do
    file:write(("case%d,%.6f\n"):format(row % 10, around(5)))
  end
end

WRITERS["samples.csv"] = function(file, scale)
  file:write "benchmark,config,value\n"
  for case = 1, 2000 * scale do
    for sample = 1, 60 do
      local is_new = sample > 30
      local value = case * (is_new and case % 5 == 0 and 1.08 or 1) * around(1) ^ 0.1
      file:write(("case%d,%s,%.6g\n"):format(case, is_new and "new" or "base", value))
    end
  end
end

-- Every fifth series has a step, and one point in fifty is an outlier.
WRITERS["nights.csv"] = function(file, scale)
  file:write "night,benchmark,value\n"
  for night = 1, 500 do
    for case = 1, 2000 * scale do
      local level = case * (case % 5 == 0 and night > 10 + case % 480 and 1.1 or 1)
      local value = level * around(1) ^ 0.05 * (random(50) == 1 and 1.5 or 1)
      file:write(("%d,case%d,%.6g\n"):format(night, case, value))
    end
  end
end

-- The keys of a hart's region, and those of them that are ratios.
inputs.HART_KEYS = { "tstart", "tend", "start", "end", "cycles" }
for index = 1, 20 do
  table.insert(
    inputs.HART_KEYS,
    (index < 10 and "snitch_count_%d" or "fpss_occupancy_%d"):format(index)
  )
end

local function write_harts(folder, scale)
  lfs.mkdir(folder)
  for hart = 0, 4096 * scale - 1 do
    local regions, now = {}, random(100)
    for region = 1, 8 do
      local cycles, lines = random(200, 50000), {}
      local times = { now * 1000, (now + cycles) * 1000, now, now + cycles, cycles }
      for place, key in ipairs(inputs.HART_KEYS) do
        local value = times[place]
          or key:find "count" and random(cycles)
          or ("%.16g"):format(random())
        lines[place] = ('        "%s": %s'):format(key, value)
      end
      regions[region], now = "    {\n" .. table.concat(lines, ",\n") .. "\n    }", now + cycles
    end
    local file <close> = assert(io.open(("%s/hart_%05x_perf.json"):format(folder, hart), "w"))
    assert(file:write("[\n", table.concat(regions, ",\n"), "\n]"))
  end
end

local COMPRESSORS = { gz = "gzip -1", zst = "zstd -q" }

-- Writes an input into the current folder, unless it is there.
function inputs.make(name, scale)
  if lfs.attributes(name) then return end
  io.stderr:write("writing ", name, "\n")
  math.randomseed(1)
  local stem, ending = name:match "^(.*)%.(%a+)$"
  if COMPRESSORS[ending] then
    inputs.make(stem, scale)
    assert(os.execute(("%s < %s > part"):format(COMPRESSORS[ending], stem)))
  elseif name == "harts" then
    write_harts("part-harts", scale)
    return assert(os.rename("part-harts", name))
  else
    local file = assert(io.open("part", "w"))
    WRITERS[name](file, scale)
    assert(file:close())
  end
  assert(os.rename("part", name))
end

return inputs
