-- `moonstat.stats`: descriptive statistics, tests, intervals and fits.
local describe = require "moonstat.stats.describe"
local fits = require "moonstat.stats.fits"
local inference = require "moonstat.stats.inference"
local list = require "moonstat.util.list"

return setmetatable(list.merge(describe, inference, fits), { __index = describe })
