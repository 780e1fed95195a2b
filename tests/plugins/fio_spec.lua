local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local function report(jobs, written)
  return ('{"fio version":"fio-3.33","timestamp_ms":%d,"jobs":[%s]}\n'):format(written or 0, jobs)
end

local function job(iops, runtime)
  return ('{"jobname":"r","read":{"bw":2048,"iops":%d,"runtime":%d},"write":{"bw":0}}'):format(
    iops,
    runtime or 1
  )
end

local function iops(text)
  return support.values(support.measure_text(text, { metric = "iops" }), "value")
end

describe("fio", function()
  it("forwards messages, and omits unused directions", function()
    local frame = support.measure_text("fio: some warning\n" .. report(job(512)) .. "done\n")
    assert.are.same({ 2097152, 512 }, support.values(frame, "value"))
    assert.are.equal("fio: some warning", frame.notes[1].message)
  end)

  it("takes the last cumulative report, but every appended run", function()
    assert.are.same({ 2 }, iops(report(job(1, 900), 1000) .. report(job(2, 1900), 2000)))
    assert.are.same({ 1, 2 }, iops(report(job(1, 900), 1000) .. report(job(2, 900), 2000)))
  end)

  it("keeps runs that were made side by side", function()
    local function started(start, count, runtime)
      return report(
        job(count, runtime):gsub("^{", ('{"job_start":%d,'):format(start)),
        start + runtime
      )
    end
    assert.are.same({ 1, 2 }, iops(started(10, 1, 1300) .. started(50, 2, 2000)))
    assert.are.same(
      { 3, 4 },
      iops(
        started(10, 1, 900) .. started(50, 2, 900) .. started(10, 3, 1900) .. started(50, 4, 1900)
      )
    )
  end)

  it("numbers jobs of one name", function()
    local frame = support.measure_text(report(job(1) .. "," .. job(2)))
    assert.are.equal(2, support.row(frame, { metric = "iops", job = 2 }).value)
  end)

  it("reads the microseconds of fio 2, in client mode", function()
    local frame = support.measure_text [[{"fio version":"fio-2.2","client_stats":[{"jobname":"r",
      "read":{"bw":1,"total_ios":9,"clat":{"max":8,"mean":5,"percentile":{"99.900000":8,"0.00":0}}}}]}]]
    assert.are.equal(5e-6, support.row(frame, { statistic = "mean", count = 9 }).value)
    assert.are.equal(8e-6, support.row(frame, { metric = "clat_p99.9" }).value)
  end)

  it("gives no value for a job that failed", function()
    local row =
      support.row(support.measure_text(report '{"jobname":"r","error":5,"read":{"bw":3}}'), {})
    assert.are.same({ "error 5" }, { row.error, row.value })
  end)

  it(
    "rejects a report that is truncated",
    function() support.raises("truncated", support.read_text, report(job(1)):sub(1, -9)) end
  )

  it(
    "rejects text in place of a number",
    function()
      support.raises(
        "'jobs[0].read.iops' should be",
        support.read_text,
        report '{"read":{"iops":"n/a"}}'
      )
    end
  )

  corpus_it("reads the corpus", function()
    for _, path in ipairs(support.corpus_files "fio") do
      local frame = support.measurements(path)
      assert.are.same({ "fio", {} }, { frame.meta.format, frame.warnings })
    end
    local jobs = support.read(support.corpus "fio/status-interval.json")
    assert.are.same({ 2000 }, support.values(jobs, "job_runtime"))
    local frame = support.measurements(support.corpus "fio/text-around-json.txt")
    assert.are.equal(142336e-9, support.row(frame, { metric = "clat_p99" }).value)
  end)
end)
