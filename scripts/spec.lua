local moonstat = require "moonstat"
local col = moonstat.col

local options = moonstat.options {
  description = "SPEC CPU run times relative to a baseline, or one file's results and score.\n\n"
    .. "Above 1 is slower. The mean covers the benchmarks that succeeded in every file.",
  files = "BASE.csv [OTHER.csv...]",
  { "--exclude NAMES", "Exclude these benchmarks", type = "list" },
  { "--mean KIND", "geometric (the default) or arithmetic", type = { "geometric", "arithmetic" } },
  { "--tune TUNE", "base (the default) or peak", type = { "base", "peak" }, default = "base" },
  { "--chart FILE", "Also draw bars, as .svg, .pdf, .png, .html or .perf (bargraph.pl)" },
  examples = { "moonstat spec native.csv traced.csv --exclude gcc", "moonstat spec result.csv" },
}
if options.chart then moonstat.chart.check_path(options.chart) end
local MEAN = options.mean == "arithmetic" and "mean" or "geomean"

local function unnumbered(name) return (name:gsub("^%d+%.", "")) end
local function names(frame) return table.concat(frame:column("benchmark"):values(), ", ") end

local function finish(result, bars, y_label, reference)
  moonstat.output(result, options)
  if not options.chart then return end
  local chart_options = { x = "benchmark", y = "value", y_label = y_label, reference = reference }
  chart_options.by = reference and "metric"
  moonstat.chart
    .bars(result:select("benchmark", bars):unpivot(bars), chart_options)
    :write(options.chart)
end

local paths, runs, excluded = moonstat.files(options.files, "%.csv"), {}, {}
for index, name in ipairs(options.exclude or {}) do
  excluded[index] = unnumbered(name)
end
for index, path in ipairs(paths) do
  local run = moonstat.read(path, options:with { from = "spec-cpu", table = "selected" })
  if #run > 0 then run = run:where(col("tune"):eq(options.tune)) end
  if #run == 0 or #run:where "status ~= 'NR'" == 0 then
    moonstat.fail(("%s: there are no %s results"):format(path, options.tune))
  end
  if run.meta.valid == false then moonstat.warn(path .. ": SPEC marked this run as invalid") end
  runs[index] = run:derive { benchmark = col("benchmark"):map(unnumbered), run = index }
  local own, base = run.meta.workload, runs[1].meta.workload
  if own and base and own ~= base then
    moonstat.warn(("%s: the workload is %s, but the base's is %s"):format(path, own, base))
  end
end
local all = moonstat.concat(runs)
for _, name in ipairs(excluded) do
  if not all:lookup "benchmark"(name) then
    moonstat.warn("no file has " .. name .. " to exclude")
  end
end
local results = all:where(~col("benchmark"):is_in(excluded)):sort "benchmark"
if #results == 0 then moonstat.fail "every benchmark is excluded" end

if #paths == 1 then
  local score, last = all.meta.scores[options.tune] or {}, {}
  local unrated = results:where "ratio == nil"
  if #unrated > 0 or #results == #all and not score.recomputed then
    moonstat.note(
      "no score: "
        .. (#unrated > 0 and "no ratio for " .. names(unrated) or "the suite is incomplete")
    )
  elseif #results < (score.benchmarks or math.huge) or MEAN == "mean" then
    last[1] = { benchmark = MEAN, ratio = moonstat.stats[MEAN](results:column "ratio") }
  else
    last[1] = { benchmark = score.name, ratio = score.recomputed, published = score.published }
    if score.published and math.abs(score.recomputed / score.published - 1) > 1e-4 then
      moonstat.warn(paths[1] .. ": the published score does not match the ratios")
    end
  end
  last = moonstat.frame(last, { columns = { "benchmark", "ratio", "published" } })
  return finish(results:drop("tune", "iteration", "run"):concat(last), { "ratio" }, "SPEC ratio")
end

-- A column is named by its file's stem, or where stems clash by its path.
local stems, uses, labels, taken = {}, {}, {}, { benchmark = true }
for index = 2, #paths do
  stems[index] =
    paths[index]:match("[^/]*$"):gsub("%.gz$", ""):gsub("%.zst$", ""):gsub("(.)%.%a+$", "%1")
  uses[stems[index]] = (uses[stems[index]] or 0) + 1
end
for index = 2, #paths do
  local label = uses[stems[index]] == 1 and stems[index] or paths[index]:gsub("%.csv$", "")
  labels[index] = taken[label] and ("%s#%d"):format(label, index) or label
  taken[labels[index]] = true
end

results = results:derive { copies = results:has "copies" and "copies or 1" or 1 }
local paired = results
  :where("run > 1")
  :join(results:where "run == 1", "benchmark", { kind = "left", suffix = "_base" })
paired = paired:derive {
  by_rate = "time and time_base and copies ~= copies_base",
  cost = "time / copies / (time_base / copies_base)",
}
if #paired:where "by_rate" > 0 then
  moonstat.note "the copy counts differ, so rates are compared: base rate / other rate"
end
paired = paired:derive { value = "by_rate and (ratio_base / ratio or cost) or time / time_base" }

local ratios = results:group_by("benchmark"):summarize { { "time", "n", as = "(succeeded)" } }
local in_all, last = col("(succeeded)"):eq(#paths), { benchmark = MEAN }
for index = 2, #paths do
  local own = paired:where(col("run"):eq(index)):select("benchmark", "value")
  ratios = ratios:join(own:rename { value = labels[index] }, "benchmark", { kind = "left" })
  last[labels[index]] = moonstat.stats[MEAN](ratios:where(in_all):column(labels[index]))
end
if #ratios:where(in_all) == 0 then
  moonstat.warn "there is no mean: no benchmark succeeded in every file"
elseif #ratios:where(~in_all) > 0 then
  moonstat.note(
    "the mean excludes benchmarks that did not succeed in every file: "
      .. names(ratios:where(~in_all))
  )
end
ratios = ratios:drop("(succeeded)"):concat(moonstat.frame { last })
finish(ratios, { table.unpack(labels, 2, #paths) }, "slowdown", 1)
