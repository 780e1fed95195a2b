-- ApacheBench. Its times are whole milliseconds.
local moonstat = require "moonstat"

local literal = moonstat.literal

return {
  name = "ab",
  description = "ApacheBench: each request's times, from -g",
  priority = 50,
  keywords = { "starttime\t" },
  detect = function(head) return head:find "^starttime\tseconds\tctime\tdtime\tttime\twait" end,
  read = function(source, request)
    return source:csv { separator = "\t", columns = request.columns }
  end,
  measurements = {
    columns = { "ctime", "dtime", "ttime", "wait" },
    map = function(requests)
      return requests
        :select("ttime", "ctime", "dtime", "wait")
        :unpivot({ "ttime", "ctime", "dtime", "wait" })
        :derive { unit = literal "ms" }
    end,
  },
}
