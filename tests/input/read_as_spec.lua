local moonstat = require "moonstat"
local support = require "support"

describe("source:read_as", function()
  it("gives another format's table or measurements of a part", function()
    moonstat.register {
      name = "wrapped-time",
      read = function(source)
        local part = source:part((source:text():gsub("> ", "")))
        return {
          main = "runs",
          runs = part:read_as "gnu-time",
          measurements = part:read_as("gnu-time", "measurements"),
        }
      end,
    }
    local text, options = "> real 3.00\n> user 2.00\n> sys 1.00\n", { from = "wrapped-time" }
    assert.are.same({ 3 }, support.values(support.read_text(text, options), "elapsed"))
    assert.are.same({ 3, 2, 1 }, support.values(support.measure_text(text, options), "value"))
  end)
end)
