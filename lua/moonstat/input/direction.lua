-- Which way is better for a metric, from its unit and its name.
local headers = require "moonstat.input.headers"
local units = require "moonstat.util.units"

local direction = {}

local set_of = headers.set_of

-- More of these is worse, even per second.
local FAILURES = set_of [[
  error errors err errs failure failures fail fails failed miss misses missed mispredictions
  mispredicts fault faults pagefaults timeout timeouts retry retries retransmits retransmissions
  drop drops dropped loss losses lost rejected rejections aborts aborted stalls evictions
  collisions conflicts deadlocks exceptions crashes
]]
local LOWER = set_of [[
  time latency duration elapsed runtime wall delay jitter overhead ttft memory mem rss footprint
  size cycles cpi instructions allocs allocations perplexity ppl mse rmse mae wer cost price power
  energy watts joules
]]
local HIGHER = set_of [[
  throughput goodput bandwidth bw speed speedup ipc accuracy precision recall f1 auc auroc bleu
  rouge psnr ssim hitrate hits success coverage efficiency utilization utilisation availability
]]
-- These yield to a failure earlier in the name, as in `failed_ops` or `error_score`.
local WEAKLY_HIGHER = set_of "score ops iops qps rps tps fps flops mflops gflops tflops"
local SHARES = set_of "rate ratio percent pct"
-- To get more for one of these is better, as with `tokens/s` or `instructions_per_cycle`.
local RESOURCES = set_of "s sec second minute hour day cycle watt joule dollar"

---The last word that is known decides: `cache_hit_latency` is a latency.
---@param words string[]
---@return "failure"|"lower"|"higher"|nil
local function meaning_of(words)
  local weak
  for index = #words, 1, -1 do
    local word = words[index]
    if word == "hit" and SHARES[words[index + 1]] then return "higher" end
    if FAILURES[word] and words[index + 1] ~= "free" then return "failure" end
    weak = weak or WEAKLY_HIGHER[word] and "higher"
    if HIGHER[word] or LOWER[word] then return weak or HIGHER[word] and "higher" or "lower" end
  end
  return weak
end

---@param name string
---@return string[] numerator, string[] denominator
local function split_ratio(name)
  local words = headers.words((name:gsub("/", " per ")))
  for index, word in ipairs(words) do
    if word == "per" then
      return table.move(words, 1, index - 1, 1, {}), table.move(words, index + 1, #words, 1, {})
    end
  end
  return words, {}
end

---@param metric string
---@param base string? its base unit
---@return "lower"|"higher"|nil
function direction.of(metric, base)
  local numerator, denominator = split_ratio(metric)
  local meaning = meaning_of(numerator)
  if meaning == "failure" or base and meaning_of((split_ratio(base))) == "failure" then
    return "lower"
  end
  local by_unit = base and (units.direction(base) or direction.of(base))
  if by_unit then return by_unit end
  if #denominator == 1 and RESOURCES[denominator[1]] then return "higher" end
  return meaning --[[@as "lower"|"higher"|nil]]
end

return direction
