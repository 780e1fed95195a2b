---@meta moonstat.core
-- The types of the C bindings in core/bind, for the type checker. This file is never run.

-- A signature cannot be broken across lines.
-- luacheck: no max comment line length

---@alias moonstat.Value number|string|boolean

---One typed column. `#column` is its length, and `column[i]` a cell, or nil where it is missing.
---@class moonstat.Column
---@field type "integer"|"real"|"boolean"|"text"|"empty" `empty` if it has no type of its own
---@field values fun(self: moonstat.Column): any[] The cells as a Lua array, with nil for missing.
---@field [integer] any
---@operator len: integer

---Row numbers or group numbers.
---@class moonstat.Rows
---@field [integer] integer
---@operator len: integer

---@class moonstat.Origin
---@field open fun(self: moonstat.Origin): moonstat.Stream?, string
---@field clean fun(self: moonstat.Origin, colours: boolean, timestamps: boolean)

---@class moonstat.Stream
---@field read fun(self: moonstat.Stream, size: integer): string?, string
---@field line fun(self: moonstat.Stream): string|false|nil, any
---@field lines fun(self: moonstat.Stream, list: string[], words: moonstat.Words): integer?, any
---@field record fun(self: moonstat.Stream, separator: string): string|false|nil, any, boolean?
---@field damage fun(self: moonstat.Stream): string?
---@field position fun(self: moonstat.Stream): integer, integer
---@field close fun(self: moonstat.Stream)

---@class moonstat.Words
---@field occur fun(self: moonstat.Words, text: string): boolean

---@class moonstat.Sink
---@field write fun(self: moonstat.Sink, text: string): true?, string
---@field records fun(self: moonstat.Sink, names: string[], columns: moonstat.Column[], length: integer, form: string): true?, string
---@field database fun(self: moonstat.Sink, names: string[], columns: moonstat.Column[], length: integer, name: string): true?, string
---@field trace_events fun(self: moonstat.Sink, names: string[], columns: moonstat.Column[], length: integer, slack: integer): true?, string
---@field folded fun(self: moonstat.Sink, names: string[], columns: moonstat.Column[], length: integer): true?, string
---@field commit fun(self: moonstat.Sink): true?, string
---@field text fun(self: moonstat.Sink): string

---@class moonstat.Scan
---@field columns { name: string, column: moonstat.Column, non_numeric_line: integer? }[]
---@field lines moonstat.Column
---@field length integer
---@field rejects { row: integer, line: integer, reason: string, text: string }[]
---@field reject_count integer
---@field suspects { line: integer, text: string, is_row: boolean }[] lines with a watched word
---@field last_line integer
---@field finished boolean
---@field unterminated string? the last record, if it had no line end
---@field before string
---@field after string
---@field damage string?

---The numbers in a text column; see core/read/quantity.h.
---@class moonstat.ParsedNumbers
---@field numbers moonstat.Column with missing cells for the words
---@field units moonstat.Column
---@field number_count integer
---@field non_numeric_count integer
---@field plain_count integer
---@field unitless_count integer
---@field non_numeric_row integer?
---@field ambiguous_row integer?
---@field mark_is_certain boolean

---@class moonstat.Database
---@field query fun(self: moonstat.Database, sql: string, values: any[]): table?, string
---@field close fun(self: moonstat.Database)

---How a program ended. `meaning` puts `code` in words, if it is a signal or a system error.
---@class moonstat.ExitStatus
---@field kind "exited"|"signalled"|"timed out"|"stopped"|"no program"|"no folder"|"no cpus"
---@field code integer
---@field meaning string
---@field time number
---@field user number
---@field system number
---@field max_rss number

---@class moonstat.Process
---@field start fun(self: moonstat.Process)
---@field stop fun(self: moonstat.Process)
---@field wait fun(self: moonstat.Process, seconds: number): moonstat.ExitStatus|false|nil, string
---@field close_input fun(self: moonstat.Process)
---@field close fun(self: moonstat.Process)

---@alias moonstat.Faults { count: integer, row: integer }

---One side of a pair. `mean` and `stdev` are of the logarithms, if the pair is `logarithmic`.
---@alias moonstat.SideEvidence { n: integer, median: number, min: number, max: number, mean: number, stdev: number?, outliers: integer, drift: number?, drift_p: number? }

---@class moonstat.Evidence
---@field base moonstat.SideEvidence
---@field new moonstat.SideEvidence
---@field logarithmic boolean
---@field u_p number
---@field least_u_p number
---@field welch_p number?
---@field low number?
---@field high number?

---@class moonstat.core
---@field bundled string[]
---@field compile fun(name: string): function?
---@field column fun(values: table, length: integer, key: string?): moonstat.Column, integer?, string?
---@field empty_column fun(length: integer): moonstat.Column
---@field is_column fun(value: any): boolean
---@field concat fun(columns: moonstat.Column[]): moonstat.Column
---@field take fun(column: moonstat.Column, rows: moonstat.Rows): moonstat.Column
---@field numbers fun(column: moonstat.Column, decimal_mark: string?, units: moonstat.Column?, all_or_none: boolean?): moonstat.ParsedNumbers?
---@field faults fun(column: moonstat.Column): moonstat.Column?
---@field mark_nan fun(on: boolean?): boolean?
---@field runs fun(firsts_and_counts: integer[], step: 0|1): moonstat.Rows
---@field row_numbers fun(rows: moonstat.Rows): moonstat.Column
---@field are_all fun(rows: moonstat.Rows, length: integer): boolean
---@field where fun(condition: moonstat.Column): moonstat.Rows
---@field sort fun(keys: moonstat.Column[], length: integer, descending: boolean[]): moonstat.Rows
---@field group fun(keys: moonstat.Column[], length: integer): moonstat.Rows, moonstat.Rows
---@field trim fun(ids: moonstat.Rows, count: integer, head: integer, tail: integer): moonstat.Rows
---@field arithmetic fun(operator: string, left: moonstat.Column, right: moonstat.Column, length: integer): moonstat.Column
---@field compare fun(operator: string, left: moonstat.Column, right: moonstat.Column, length: integer): moonstat.Column
---@field math fun(name: string, column: moonstat.Column): moonstat.Column
---@field narrow fun(column: moonstat.Column): moonstat.Column
---@field is_missing fun(column: moonstat.Column): moonstat.Column
---@field choose fun(condition: moonstat.Column, chosen: moonstat.Column, other: moonstat.Column, length: integer): moonstat.Column
---@field aggregate fun(column: moonstat.Column, ids: moonstat.Rows, count: integer, statistics: (string|number)[]): moonstat.Column[]
---@field join fun(ids: moonstat.Rows, count: integer, left_length: integer, kind: string): moonstat.Rows, moonstat.Rows
---@field spread fun(down: moonstat.Rows, count: integer, across: moonstat.Rows, count: integer): moonstat.Rows[]?, integer
---@field fill_down fun(ids: moonstat.Rows, count: integer, column: moonstat.Column): moonstat.Rows
---@field positions fun(ids: moonstat.Rows, count: integer): moonstat.Rows
---@field link fun(keys: moonstat.Rows, count: integer, ids: moonstat.Column, parent_ids: moonstat.Column, groups: moonstat.Rows, count: integer): moonstat.Rows, moonstat.Faults, moonstat.Faults
---@field nest fun(ids: moonstat.Rows, count: integer, order: moonstat.Rows, starts: moonstat.Column, ends: moonstat.Column, slack: number): moonstat.Rows
---@field self_amounts fun(parents: moonstat.Rows, amounts: moonstat.Column): moonstat.Column
---@field paths fun(parents: moonstat.Rows, names: moonstat.Column, starts: moonstat.Column?, omit_texts: boolean?): moonstat.Rows?, any, any
---@field pair fun(stacks: moonstat.Rows, count: integer, namesakes: moonstat.Rows, count: integer, opens: moonstat.Column, labels: moonstat.Column): moonstat.Rows
---@field unfold fun(stacks: moonstat.Column): moonstat.Rows, moonstat.Column, moonstat.Rows
---@field outline_parents fun(depths: moonstat.Column): moonstat.Rows
---@field outline_totals fun(depths: moonstat.Column, amounts: moonstat.Column): moonstat.Column
---@field outline_outermost fun(depths: moonstat.Column, names: moonstat.Rows, count: integer): moonstat.Column
---@field outline_prune fun(depths: moonstat.Column, kept: moonstat.Column): moonstat.Rows, moonstat.Column
---@field database fun(origin: moonstat.Origin): moonstat.Database?, string
---@field lock_database fun(path: string): moonstat.Database?, string
---@field prepare fun(plan: table): moonstat.Process?, any
---@field usage fun(id: integer): integer?, any, number
---@field environment fun(): string[]
---@field sleep fun(seconds: number)
---@field digest fun(text: string): string
---@field digest_file fun(path: string): string?, string
---@field watch_signals fun(): table
---@field stop_signal fun(): integer?
---@field mann_whitney fun(first: moonstat.Column, second: moonstat.Column): { u: number, p: number, exact: boolean }
---@field welch fun(first: table, second: table, confidence: number): { t: number?, df: number?, p: number?, margin: number? }
---@field samples_needed fun(first: table, second: table, alpha: number, band: number): integer?
---@field mean_interval fun(sample: moonstat.Column, confidence: number): number?, number?
---@field median_interval fun(sample: moonstat.Column, confidence: number): number?, number?
---@field fences fun(sample: moonstat.Column, reach: number): number, number
---@field drift fun(sample: moonstat.Column): number?, number?
---@field adjust fun(p: moonstat.Column, method: string): moonstat.Column
---@field draw_rows fun(count: integer, limit: integer, seed: integer): moonstat.Rows
---@field fit fun(terms: moonstat.Column[], y: moonstat.Column): number[]?, any, number
---@field compare_pairs fun(values: moonstat.Column, slices: integer[], confidence: number, resamples: integer, seed: integer): moonstat.Evidence[]
---@field changes fun(values: moonstat.Column, slices: integer[], least_segment: integer, least_change: number, alpha: number, seed: integer, recent: integer): table[][]
---@field scan_many fun(paths: string[], plan: table): moonstat.Scan?, any
---@field source_from_path fun(path: string): moonstat.Origin?, string
---@field source_from_text fun(text: string): moonstat.Origin
---@field source_from_function fun(pull: fun(): string?): moonstat.Origin
---@field scan fun(origin: moonstat.Origin, plan: table): moonstat.Scan?, string, integer?
---@field find_decorations fun(head: string): boolean, boolean
---@field words fun(words: string[]): moonstat.Words
---@field padded fun(text: string): userdata
---@field check_json fun(text: string|userdata, position: integer?): integer?, string, integer
---@field check_pattern fun(text: string): integer?, string
---@field output fun(path: string?): moonstat.Sink?, string
---@field format_number fun(number: number): string
---@field parse_number fun(text: string, decimal_mark: string?): number?
---@field shift fun(number: number, places: integer): number
---@field as_utf8 fun(text: string): string
---@field fail_allocations fun(heap: "core"|"lua", first: integer, count: integer, action: function): integer, boolean, any Only with MS_CHECKED.
---@field threads fun(count: integer?): integer
---@field kernels fun(portable: boolean?): "avx2"|"portable"
---@field terminal_width fun(descriptor: integer): integer?
---@field now fun(): number
---@field parse_time fun(text: string, format: string): integer?
---@field inspect fun(path: string): "file"|"directory"|"other"?, string
---@field text_width fun(text: string): integer
---@field grapheme fun(text: string, position: integer): integer, integer
---@field matches_wildcard fun(name: string, pattern: string): boolean
---@field natural_key fun(text: string): string
---@field glob fun(pattern: string): string[]
local core = {}

return core
