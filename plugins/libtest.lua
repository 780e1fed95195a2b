-- `cargo bench` with Rust's built-in harness, as text or JSON lines.
local signs = require "moonstat.plugins.libtest.signs"

return {
  name = "libtest",
  description = "Rust's cargo bench: libtest text and JSON, and the bencher format",
  -- A log that holds both forms goes to `criterion`, which reads it with the same code.
  detect = function(head) return signs.of_libtest(head) and not signs.of_criterion(head) end,
  read = function(source) return require("moonstat.plugins.libtest.tables").of_logs { source } end,
}
