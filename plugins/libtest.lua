-- `cargo bench` with Rust's built-in harness, as text or JSON lines.
local signature = require "moonstat.plugins.libtest.signature"

return {
  name = "libtest",
  description = "Rust's cargo bench: libtest text and JSON, and the bencher format",
  -- A log that holds both formats goes to `criterion`, which reads it with the same code.
  keywords = { "test_count", "deviation", "bench:", "running " },
  detect = function(head) return signature.is_libtest(head) and not signature.is_criterion(head) end,
  read = function(source) return require("moonstat.plugins.libtest.tables").of_logs { source } end,
}
