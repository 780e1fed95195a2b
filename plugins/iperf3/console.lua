-- iperf3's console output, as the sums that its JSON has.
local ROW =
  "%[ *(%w+)%]%[?([TRXCS-]*)%]? +([%d.]+)%- *([%d.]+) +sec +[%d.]+ %a+ +([%d.]+) (%a+)/sec(.*)"
-- stylua: ignore
local RULES = {
  { pattern = "iperf Done", clear = { "host", "side", "reverse", "header" }, count = "test", enter = false },
  { pattern = "Connecting to host ([^%s,]+)", context = { "host" }, set = { side = "client" }, clear = { "reverse", "header" }, count = "test", enter = false },
  { pattern = "Client connecting to ([^%s,]+)", context = { "host" }, set = { side = "client", version = 2 }, count = "test", enter = false },
  { pattern = "Server listening on %u%uP port", set = { side = "server", version = 2 }, clear = { "host" }, count = "test", enter = false },
  { pattern = "^", within = "echo" },
  { pattern = "%] Server Report:", enter = "echo" },
  { pattern = "Server output:", enter = "echo" }, -- the same test again
  { pattern = ROW, fields = { { "stream", type = "text" }, "role", "from", "to", { "rate", type = "number" }, "unit", { "rest", type = "text" } } },
  { pattern = "Accepted connection from ([^%s,]+)", context = { "host" }, set = { side = "server" }, clear = { "reverse", "header" }, count = "test" },
  { pattern = "Reverse mode, remote host", set = { reverse = "yes" } },
  { pattern = "%[ ID%].* Interval (.*)", context = { "header" } },
  { pattern = "iperf3: error %- (.-)%s*$", fields = { "error" } },
  { pattern = "iperf3: (interrupt %- the client .-)%s*$", fields = { "error" } },
  { pattern = "%[ *%w+%]%S* +[%d.]+%-[%d.]+ +sec +[%d.]+ %a*Bytes", warn = "this result is incomplete" },
}
local BITS = { bits = 1, Bytes = 8 }
for power, prefix in ipairs { "K", "M", "G", "T" } do
  BITS[prefix .. "bits"], BITS[prefix .. "Bytes"] = 1000 ^ power, 8 * 1024 ^ power
end

---@param row table a line of the console
---@return table # as in the JSON
local function sum_of(row)
  local rest = row.rest or ""
  local jitter, lost, total = rest:match "([%d.]+) ms +(%d+)/ *(%d+)"
  return {
    bits_per_second = math.floor((row.rate or (0 / 0)) * (BITS[row.unit] or (0 / 0)) * 100 + 0.5)
      / 100,
    seconds = (tonumber(row.to) or 0) - (tonumber(row.from) or 0),
    omitted = rest:find "omitted",
    retransmits = tonumber(rest:match "^ +(%d+) +sender"),
    jitter_ms = tonumber(jitter),
    lost_percent = total and tonumber(total) > 0 and 100 * lost / total or nil,
  }
end

---@param source moonstat.Source
---@return table[] # a test in one direction: its first row, and its streams by id
local function console_tests(source)
  local tests, open, run = {}, {}, 0
  for row in source:match({ rules = RULES, unmatched = "ignore", line = "line" }):rows() do
    local side, role = (row.rest or ""):match "(%l+er)%s*$", row.role or ""
    local stream = open[role] and open[role].by_id[row.stream] or {}
    local is_repeated = stream[side] or not side and (stream.sender or stream.receiver)
    if run == 0 or row.test ~= open.test or is_repeated then
      open, run = { test = row.test }, run + 1
    end
    if not open[role] then
      open[role] = { first = row, by_id = {}, run = run }
      tests[#tests + 1] = open[role]
    end
    local test = open[role]
    test.error = test.error or row.error
    if row.stream then
      stream = test.by_id[row.stream] or { intervals = {} }
      test.by_id[row.stream] = stream
      local sum, last = sum_of(row), stream.intervals[#stream.intervals]
      test.is_udp = test.is_udp or sum.jitter_ms or (row.header or ""):find "Datagrams"
      -- In iperf 2, and for UDP before 3.2, nothing marks the summary but that it starts from zero.
      local is_unmarked = sum.jitter_ms or row.version == 2 or not row.host
      if not side and is_unmarked and tonumber(row.from) == 0 and last and not last.omitted then
        side = row.side == "server" and "receiver" or "sender"
      end
      if side then stream[side] = sum end
      if not side then table.insert(stream.intervals, sum) end
    end
  end
  return tests
end

---@param source moonstat.Source
---@return table[] # each test in one direction, with its `intervals`, `sender` and `receiver`
return function(source)
  local tests = {}
  for _, found in ipairs(console_tests(source)) do
    local first, count, only = found.first, 0, nil
    for id, stream in pairs(found.by_id) do
      count, only = count + (id == "SUM" and 0 or 1), stream
    end
    local test = found.by_id.SUM or count == 1 and only or { intervals = {} }
    if first.version == 2 and #test.intervals == 1 and not (test.sender or test.receiver) then
      test[first.side == "server" and "receiver" or "sender"] = table.remove(test.intervals)
    end
    if not (test.sender or test.receiver or found.error) then
      source:warn(first.line, "this test has no summary")
    end
    local is_served = first.side == "server" and not first.role
    local is_reverse = first.reverse or first.role == "RX-C" or first.role == "TX-S"
    if is_served and test.sender then
      is_reverse = test.sender.bits_per_second > 0
        and (not test.receiver or test.receiver.bits_per_second == 0)
    end
    test.benchmark = (found.is_udp and "udp" or only and "tcp" or "default")
      .. (first.role and "-bidir" or "")
    test.direction, test.streams = is_reverse and "reverse" or "forward", count > 0 and count or nil
    test.host, test.is_client = first.host, first.side ~= "server"
    test.run, test.error = found.run, found.error
    tests[#tests + 1] = test
  end
  return tests
end
