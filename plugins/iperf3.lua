-- iperf3's JSON, --json-stream and console output, from the client or the server.
local read_console = require "moonstat.plugins.iperf3.console"

local SUM = { bits_per_second = "number", seconds = "number", jitter_ms = "number" }
local SHAPE = {
  start = { test_start = { protocol = "text" }, connecting_to = {} },
  intervals = { { sum = SUM, sum_bidir_reverse = SUM } },
  ["end"] = { sum = SUM, sum_sent = SUM, sum_received = SUM },
  error = "text",
}
SHAPE["end"].sum_sent_bidir_reverse, SHAPE["end"].sum_received_bidir_reverse = SUM, SUM
local LAYOUT = {
  parameters = { "direction", "streams" },
  context = { "host", "target_bitrate", "block_size", "congestion" },
  columns = { "test", "sent", "received", "retransmits", "jitter_ms", "lost_percent", "error" },
}

---Adds the metrics to one direction of a test.
---@param test table with `intervals`, `sender` and `receiver`, which are sums as in the JSON
---@return moonstat.Result
local function result_of(test)
  local sender, receiver, rates, longest = test.sender or {}, test.receiver or {}, {}, 0
  for _, sum in ipairs(test.intervals) do
    local seconds = not sum.omitted and sum.seconds or -1
    longest = math.max(longest, seconds)
    -- A test may end with a sliver of an interval, whose rate is noise.
    if seconds >= longest / 2 then rates[#rates + 1] = sum.bits_per_second end
  end
  local sent, received = sender.bits_per_second, receiver.bits_per_second
  -- A server knows only its own side, and prints zero for the other.
  if not test.is_client and sent == 0 and received ~= 0 then sent = nil end
  if not test.is_client and received == 0 and sent then received = nil end
  local udp = receiver.jitter_ms and receiver or not test.receiver and sender or {}
  test.row = { test = test.benchmark, sent = sent, received = received, error = test.error }
  test.row.retransmits = sender.retransmits
  test.row.jitter_ms, test.row.lost_percent = udp.jitter_ms, udp.lost_percent
  test.metrics = {
    { "throughput", unit = "bit/s", samples = received },
    { "sent_throughput", unit = "bit/s", samples = sent },
    { "interval_throughput", unit = "bit/s", samples = rates },
    { "retransmits", better = "lower", samples = sender.retransmits },
    { "jitter", unit = "ms", samples = udp.jitter_ms },
    { "loss", unit = "%", better = "lower", samples = udp.lost_percent },
  }
  return test
end

---@param source moonstat.Source
---@param document table
---@param results moonstat.Result[] gets one for each direction
---@param run integer?
local function add_document(source, document, results, run)
  source:check_shape(document, SHAPE)
  local start, totals = document.start or {}, document["end"] or {}
  local settings, is_bidirectional = start.test_start or {}, totals.sum_sent_bidir_reverse ~= nil
  local is_complete = totals.sum or totals.sum_sent or totals.sum_received
  for _, suffix in ipairs { "", is_bidirectional and "_bidir_reverse" or nil } do
    local intervals = {}
    for _, interval in ipairs(document.intervals or {}) do
      intervals[#intervals + 1] = interval and interval["sum" .. suffix] or nil
    end
    results[#results + 1] = result_of {
      benchmark = (settings.protocol or "default"):lower() .. (is_bidirectional and "-bidir" or ""),
      direction = (settings.reverse == 1 or suffix ~= "") and "reverse" or "forward",
      streams = settings.num_streams,
      host = (start.connecting_to or start.accepted_connection or {}).host,
      is_client = start.connecting_to ~= nil,
      target_bitrate = settings.target_bitrate,
      block_size = settings.blksize,
      congestion = totals.sender_tcp_congestion,
      error = document.error or not is_complete and "the test did not finish" or nil,
      run = run,
      intervals = intervals,
      sender = totals["sum_sent" .. suffix] or start.connecting_to and totals.sum,
      receiver = totals["sum_received" .. suffix] or not start.connecting_to and totals.sum or nil,
    }
  end
end

---@param source moonstat.Source
---@param results moonstat.Result[]
local function add_events(source, results)
  local documents = {}
  for line, number in source:lines() do
    local record = line:find "^{" and source:part(line, number):document() or {}
    if record.event and type(record.event) ~= "string" then
      source:fail(number, "the 'event' should be text")
    end
    if record.event == "start" or record.event and not documents[1] then
      documents[#documents + 1] = { intervals = {} }
    end
    local document = documents[#documents]
    if record.event == "interval" then table.insert(document.intervals, record.data or false) end
    if record.event then document[record.event] = record.data end
  end
  for run, document in ipairs(documents) do
    add_document(source, document, results, run)
  end
end

local DOCUMENT, EVENTS =
  '{%s*"start":%s*{%s*"connected":', '^%s*{"event":%s*"start",%s*"data":%s*{"connected"'
local FIRST_KEYS = { start = true, intervals = true, ["end"] = true, error = true }

return {
  name = "iperf3",
  description = "iperf3's JSON and console output",
  keywords = { '"connected"', "its/sec", "Bytes/sec", "iperf3: error" },
  detect = function(head)
    if head:find '^%s*[{%[]%s*["{]' then
      return head:find("^%s*" .. DOCUMENT)
        or head:find(EVENTS)
        or FIRST_KEYS[head:match '^%s*{%s*"(%l+)":'] and head:find '"version":%s*"iperf 3'
    end
    return head:find "^iperf3: error %- "
      or head:find("\n" .. DOCUMENT)
      or head:find "/sec[^\n]* receiver%s" and head:find "%] +0%.00%-[%d.]+ +sec "
      or head:find "^%[ *%d+%] +0%.0+%- *[%d.]+ +sec +[%d.]+ %a*Bytes "
      or head:find "%] local %S+ port %d+ connected [tw]" and head:find "%[ ID%]"
  end,
  read = function(source)
    ---@type table<any, any>, table<any, any>
    local results, tables = {}, { main = "tests" }
    if source.head:find(EVENTS) then
      add_events(source, results)
    elseif source.head:find '^%s*{%s*"' or source.head:find("\n" .. DOCUMENT) then
      add_document(source, source:document(), results)
      tables.main = function() return source:read_as "json" end
    else
      for index, test in ipairs(read_console(source)) do
        results[index] = result_of(test)
      end
    end
    if #results == 0 then source:fail(nil, "found no test of iperf3") end
    tables.measurements, tables.tests = source:measurements(results, LAYOUT)
    return tables
  end,
}
