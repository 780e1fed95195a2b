local moonstat = require "moonstat"

local options = moonstat.options {
  description = "List the input formats, in detection order.",
  files = "none",
  examples = { "moonstat formats", "moonstat formats --plugin my-plugins/ --to json" },
}

local formats = moonstat.formats()
moonstat.output(options.where and formats:where(options.where) or formats, options)
