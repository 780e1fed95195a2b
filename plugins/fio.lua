-- fio, with --output-format=json or json+.
return {
  name = "fio",
  description = "fio's JSON and json+ reports",
  keywords = { "fio version" },
  detect = function(head)
    return head:find('"fio version"', 1, true) and head:find '[{,]%s*"fio version"%s*:'
  end,
  read = function(source) return require "moonstat.plugins.fio.tables"(source) end,
}
