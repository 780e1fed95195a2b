-- A user's plugin that leaves the loop to C.
return {
  name = "own-jsonl",
  read = function(source)
    return source:jsonl {
      skip = 1,
      fields = {
        { "metric", from = "event", type = "text" },
        { "value", from = "counter-value", type = "number", missing = { "<not counted>" } },
      },
    }
  end,
}
