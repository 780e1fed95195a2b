#include "read/lines.h"

#include <stdio.h>

enum { GUESSING_SIZE = 4096, QUOTED_SIZE = 100 };

#define UNWANTED UINT32_MAX

typedef struct {
    size_t section;
    size_t has_row;                       /* that can still be extended */
    uint64_t extended[MS_MAX_RULES / 64]; /* a bit for each rule that has done so */
    size_t header_length;
    char header[MS_MAX_HEADER_SIZE];
} line_state;

typedef struct {
    const ms_lines_format *format;
    ms_batch *batch;
    ms_matcher matcher;
    line_state state;
    line_state guess; /* of the state at the start of the block */

    ms_buffer cells; /* of the line: context, then the row's own, then those split off */
    size_t context_count;
    size_t shared_count;
    const char *complaint; /* why the line's cells cannot be taken, or NULL */
    char reason[QUOTED_SIZE * 2];
    ms_buffer header_columns;   /* of uint32_t */
    const ms_rule *header_rule; /* that they were found for; NULL if the header has changed */

    /* Cells to prepend wait here, so that a stack is stored once and not frame by frame. */
    ms_buffer parts; /* of ms_text */
    uint32_t parts_column;
    ms_buffer joined;
} lines_parser;

static void free_parser(void *argument) {
    lines_parser *parser = argument;
    ms_buffer_release(&parser->matcher.tried);
    ms_buffer_release(&parser->cells);
    ms_buffer_release(&parser->header_columns);
    ms_buffer_release(&parser->parts);
    ms_buffer_release(&parser->joined);
    ms_free(parser);
}

/* The fields are the batch's first columns, in order. */
static void *new_parser(const ms_format *format, ms_batch *batch) {
    if (!ms_list_fields(format, NULL, batch, NULL)) return NULL;
    lines_parser *parser = ms_allocate_zeroed(1, sizeof *parser);
    if (!parser) return NULL;
    parser->format = (const ms_lines_format *)format;
    parser->batch = batch;
    return parser;
}

static inline bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline ms_text after(ms_text text, const char *place) {
    return (ms_text){place, text.length - (size_t)(place - text.bytes)};
}

static inline ms_text trim(ms_text text) {
    while (text.length > 0 && is_space(*text.bytes)) text = after(text, text.bytes + 1);
    while (text.length > 0 && is_space(text.bytes[text.length - 1])) text.length--;
    return text;
}

/* Takes the next cell off a trimmed text, whose bytes are NULL after the last. */
static ms_text split_off(ms_text *text, ms_text separator) {
    const char *end = text->bytes + text->length;
    const char *stop = text->bytes;
    if (separator.length > 0) {
        stop = memmem(text->bytes, text->length, separator.bytes, separator.length);
    } else {
        while (stop < end && !is_space(*stop)) stop++;
    }
    ms_text cell = {text->bytes, (size_t)((stop ? stop : end) - text->bytes)};
    bool is_last = !stop || stop == end;
    *text = is_last ? (ms_text){NULL, 0} : trim(after(*text, stop + separator.length));
    return trim(cell);
}

/* Rejects a line, and quotes its start without the padding. */
static void reject(ms_batch *batch, ms_text line, ms_text reason) {
    char quoted[QUOTED_SIZE + 1];
    size_t length = 0;
    ms_text rest = trim(line);
    for (; rest.length > 0; rest = after(rest, rest.bytes + 1)) {
        bool starts_character = (*rest.bytes & 0xC0) != 0x80;
        if (length >= QUOTED_SIZE - (starts_character ? 3 : 0)) break;
        bool is_blank = (uint8_t)*rest.bytes <= ' ';
        if (is_blank && length > 0 && quoted[length - 1] == ' ') continue;
        quoted[length++] = (char)(is_blank ? ' ' : *rest.bytes);
    }
    quoted[length] = '\0';
    ms_batch_reject(batch, line, "%.*s: %s%s", (int)reason.length, reason.bytes, quoted,
                    rest.length > 0 ? "..." : "");
}

static void complain_of_cell(lines_parser *parser, const ms_cell *cell, const ms_field *field) {
    if (parser->complaint) return;
    const char *kind = field->type == MS_FIELD_INTEGER ? "an integer" : "a number";
    snprintf(parser->reason, sizeof parser->reason,
             cell->text.length ? "'%.*s' should be %s, but is '%.*s'" : "'%.*s' is missing",
             ms_text_excerpt_length(field->name), field->name.bytes, kind,
             ms_text_excerpt_length(cell->text), cell->text.bytes);
    parser->complaint = parser->reason;
}

static inline ms_cell *push_cell(lines_parser *parser, uint32_t column, ms_text text) {
    ms_cell *cell = (ms_cell *)(parser->cells.bytes + parser->cells.length);
    parser->cells.length += sizeof *cell;
    *cell = (ms_cell){.text = text, .column = column, .is_missing = text.length == 0};
    return cell;
}

/* Adds a cell to those of the line, and after a quantity one for its unit. */
static inline void read_cell(lines_parser *parser, uint32_t column, ms_text text) {
    if (!ms_buffer_reserve(&parser->cells, 2 * sizeof(ms_cell))) return;
    ms_cell *cell = push_cell(parser, column, text);
    const ms_field *field = ms_batch_column_at(parser->batch, column)->field;
    ms_text unit = {text.bytes, 0};
    bool is_checked = field->type >= MS_FIELD_NUMBER || field->missing_count;
    bool fits = cell->is_missing
                    ? !field->marks
                    : !is_checked ||
                          ms_cell_check(cell, field, parser->batch->request->decimal_mark, &unit);
    if (!fits) complain_of_cell(parser, cell, field);
    if (field->unit_field) push_cell(parser, (uint32_t)field->unit_field - 1, unit);
}

/* Returns how many cells the line has by then. */
static inline size_t read_cells(lines_parser *parser, ms_rule_cells cells) {
    for (size_t i = 0; i < cells.count; i++) {
        const ms_rule_cell *cell = &cells.items[i];
        read_cell(parser, cell->field,
                  cell->capture ? ms_matcher_capture(&parser->matcher, cell->capture - 1)
                                : cell->constant);
    }
    return parser->cells.length / sizeof(ms_cell);
}

static bool matches(lines_parser *parser, const ms_pattern *pattern, ms_text text) {
    ms_match_outcome outcome = ms_pattern_match(pattern, &parser->matcher, text);
    if (outcome == MS_MATCH_NO_MEMORY) ms_batch_fail_memory(parser->batch);
    return outcome == MS_MATCHED;
}

/* The number of matches of `each`, or 0 unless they cover the text. */
static size_t read_repeats(lines_parser *parser, const ms_rule *rule, ms_text text) {
    size_t count = 0;
    for (; text.length > 0; text = trim(after(text, parser->matcher.end)), count++) {
        if (!matches(parser, &rule->each, text) || parser->matcher.end == text.bytes) return 0;
        read_cells(parser, rule->repeated);
    }
    return count;
}

/* A name that is taken gets _2, _3 and so on, and an empty one becomes column1 or the like. */
static uint32_t find_header_column(lines_parser *parser, ms_text name, size_t position) {
    ms_batch *batch = parser->batch;
    const ms_request *request = batch->request;
    char text[MS_MAX_HEADER_SIZE + 64];
    int stem = name.length ? snprintf(text, sizeof text, "%.*s", (int)name.length, name.bytes)
                           : snprintf(text, sizeof text, "column%zu", position);
    name = (ms_text){text, (size_t)stem};
    for (size_t repeat = 2;; repeat++) {
        ms_text known = name;
        for (size_t i = 0; i < request->field_count; i++) {
            if (ms_text_equal(request->fields[i].key, name)) known = request->fields[i].name;
        }
        static const ms_field unwanted = {0};
        uint32_t index = 0;
        const ms_field *field = request->others ? request->others : &unwanted;
        if (!ms_batch_find_column(batch, known, field, &index)) return UNWANTED;
        ms_batch_column *column = ms_batch_column_at(batch, index);
        bool is_free = column->record != batch->record;
        column->record = batch->record;
        if (is_free) return column->field == &unwanted ? UNWANTED : index;
        name.length = (size_t)stem + (size_t)snprintf(text + stem, 32, "_%zu", repeat);
    }
}

static void find_header_columns(lines_parser *parser, const ms_rule *rule) {
    ms_batch *batch = parser->batch;
    batch->record++;
    for (size_t i = 0; i < rule->cells.count; i++) {
        ms_batch_column_at(batch, rule->cells.items[i].field)->record = batch->record;
    }
    parser->header_columns.length = 0;
    ms_text names = {parser->state.header, parser->state.header_length};
    for (size_t position = 1; names.length > 0; position++) {
        const char *feed = memchr(names.bytes, '\n', names.length);
        ms_text name = {names.bytes, (size_t)(feed - names.bytes)};
        names = after(names, feed + 1);
        uint32_t column = find_header_column(parser, name, position);
        ms_buffer_append(&parser->header_columns, &column, sizeof column);
    }
    if (parser->header_columns.failed) ms_batch_fail_memory(batch);
    parser->header_rule = batch->failed ? NULL : rule;
}

/* Keeps each name with a line feed after it. */
static void read_header(lines_parser *parser, const ms_rule *rule, ms_text text) {
    line_state *state = &parser->state;
    parser->header_rule = NULL;
    for (state->header_length = 0; text.bytes;) {
        ms_text name = split_off(&text, rule->separator);
        if (name.length >= MS_MAX_HEADER_SIZE - state->header_length) {
            parser->complaint = "the header is longer than the limit of 4,096 bytes";
            state->header_length = 0;
            return;
        }
        memcpy(state->header + state->header_length, name.bytes, name.length);
        state->header_length += name.length;
        state->header[state->header_length++] = '\n';
    }
}

static void read_under_header(lines_parser *parser, const ms_rule *rule, ms_text text) {
    if (parser->header_rule != rule) find_header_columns(parser, rule);
    const uint32_t *columns = (const uint32_t *)parser->header_columns.bytes;
    size_t width = parser->header_columns.length / sizeof *columns;
    size_t count = 0;
    for (; text.bytes; count++) {
        ms_text cell = split_off(&text, rule->separator);
        if (count < width && columns[count] != UNWANTED) read_cell(parser, columns[count], cell);
    }
    if (count == width) return;
    snprintf(parser->reason, sizeof parser->reason, "the header has %zu cells, and the line %zu",
             width, count);
    parser->complaint = parser->reason;
}

/* Reads the cells of a line that has matched. Gives their number of rows, which is 1 for a rule
 * that makes none, or 0 if the rule does not fit after all. */
static size_t read_rule(lines_parser *parser, const ms_rule *rule) {
    parser->cells.length = 0;
    parser->complaint = NULL;
    parser->context_count = read_cells(parser, rule->context);
    parser->shared_count = read_cells(parser, rule->cells) - parser->context_count;
    if (rule->split == MS_SPLIT_NONE) return 1;
    ms_text last = trim(ms_matcher_capture(&parser->matcher, rule->pattern.capture_count - 1));
    if (rule->split == MS_SPLIT_EACH) return read_repeats(parser, rule, last);
    if (rule->split == MS_SPLIT_HEADER) {
        read_header(parser, rule, last);
    } else {
        if (parser->state.header_length == 0) return 0;
        read_under_header(parser, rule, last);
    }
    return 1;
}

/* A rule that has extended the row already starts the next, so that no cell is overwritten. */
static bool extends_row(line_state *state, const ms_rule *rule, size_t index) {
    uint64_t bit = (uint64_t)(rule->row == MS_EXTENDS_ROW) << index % 64;
    bool extends =
        rule->row >= MS_EXTENDS_ROW && state->has_row && !(state->extended[index / 64] & bit);
    if (!extends) memset(state->extended, 0, sizeof state->extended);
    state->extended[index / 64] |= bit;
    state->has_row = true;
    return extends;
}

static void flush_parts(lines_parser *parser) {
    if (parser->parts.length == 0) return;
    const ms_text *parts = (const ms_text *)parser->parts.bytes;
    ms_text joint = ms_batch_column_at(parser->batch, parser->parts_column)->field->joint;
    parser->joined.length = 0;
    for (size_t i = parser->parts.length / sizeof *parts; i-- > 0;) {
        ms_append_joined(&parser->joined, joint, parts[i]);
    }
    parser->parts.length = 0;
    if (!ms_buffer_seal(&parser->joined)) {
        ms_batch_fail_memory(parser->batch);
        return;
    }
    ms_cell cell = {.text = ms_buffer_text(&parser->joined), .column = parser->parts_column};
    ms_batch_add_cells(parser->batch, &cell, 1, MS_FOR_LAST_ROW);
}

/* Takes a line that has matched, if it does nothing but prepend one cell. */
static inline bool defer_part(lines_parser *parser, const ms_rule *rule) {
    if (!rule->only_prepends || !parser->state.has_row) return false;
    const ms_rule_cell *cell = rule->cells.items;
    ms_text part = ms_matcher_capture(&parser->matcher, cell->capture - 1);
    if (part.length == 0) return false;
    if (cell->field != parser->parts_column) flush_parts(parser);
    parser->parts_column = cell->field;
    if (!ms_buffer_reserve(&parser->parts, sizeof part))
        return !ms_batch_fail_memory(parser->batch);
    *(ms_text *)(parser->parts.bytes + parser->parts.length) = part;
    parser->parts.length += sizeof part;
    return true;
}

static void apply_rule(lines_parser *parser, const ms_rule *rule, ms_text line, size_t row_count) {
    ms_batch *batch = parser->batch;
    line_state *state = &parser->state;
    size_t index = (size_t)(rule - parser->format->rules);
    ms_cell *cells = (ms_cell *)parser->cells.bytes;
    if (rule->enters) state->section = rule->enters - 1;
    if (rule->is_listed) {
        ms_suspect listed = {
            batch->line_feeds + 1, line.length, false, index + 1, batch->row_count, 0};
        ms_batch_list_suspect(batch, listed, line.bytes);
    }
    /* Context that is rejected is still cleared, or the rows would get that of others. */
    if (rule->context.count)
        ms_batch_add_cells(batch, cells, parser->context_count, MS_FOR_CONTEXT);
    if (rule->row < MS_EXTENDS_ROW && (rule->row || rule->context.count)) state->has_row = false;
    if (parser->complaint || rule->warning.bytes) {
        reject(batch, line, parser->complaint ? ms_text_of(parser->complaint) : rule->warning);
    } else {
        ms_batch_watch(batch, line, false); /* a pattern need not cover its line */
    }
    if (parser->complaint || rule->row == MS_NO_NEW_ROW) return;

    bool extends = extends_row(state, rule, index);
    size_t shared = parser->shared_count;
    size_t split = parser->cells.length / sizeof *cells - parser->context_count - shared;
    if (split) split /= row_count;
    if (cells) cells += parser->context_count;
    for (size_t row = 0; row < row_count; row++) {
        ms_batch_add_cells(batch, cells, shared, extends ? MS_FOR_LAST_ROW : MS_FOR_NEXT_ROW);
        if (split) ms_batch_add_cells(batch, cells + shared + row * split, split, MS_FOR_NEXT_ROW);
        if (extends) return;
        if (batch->request->line_column.bytes) {
            ms_builder_add_integer(&batch->lines, batch->line_feeds + 1);
        }
        batch->row_count++;
    }
}

static void read_line(lines_parser *parser, ms_text line) {
    const ms_lines_format *format = parser->format;
    ms_batch *batch = parser->batch;
    while (line.length > 0 && line.bytes[line.length - 1] == '\r') line.length--;
    uint64_t section = UINT64_C(1) << parser->state.section;
    for (const ms_rule *rule = format->rules; rule < format->rules + format->rule_count; rule++) {
        if (!(rule->sections & section) || !ms_pattern_may_match(&rule->pattern, line)) continue;
        if (rule->needs_watched && !ms_batch_is_watched(batch, line)) continue;
        if (!matches(parser, &rule->pattern, line)) continue;
        if (defer_part(parser, rule)) return;
        size_t row_count = read_rule(parser, rule);
        if (parser->cells.failed) ms_batch_fail_memory(batch);
        if (batch->failed) return;
        if (row_count == 0) continue;
        flush_parts(parser);
        apply_rule(parser, rule, line, row_count);
        return;
    }
    if (format->ignores_unmatched) {
        ms_batch_watch(batch, line, false);
    } else if (batch->request->keeps_rejects || trim(line).length > 0) {
        reject(batch, line,
               ms_text_of(format->rule_count == 1 ? "the line does not match the pattern"
                                                  : "no rule fits the line"));
    }
}

static size_t parse(void *argument, ms_text text, bool last) {
    (void)last;
    lines_parser *parser = argument;
    ms_batch *batch = parser->batch;
    size_t done = 0;
    while (done < text.length && !batch->failed) {
        const char *start = text.bytes + done;
        const char *feed = memchr(start, '\n', text.length - done);
        if (!feed) break;
        read_line(parser, (ms_text){start, (size_t)(feed - start)});
        done += (size_t)(feed - start) + 1;
        batch->counted = feed + 1;
        batch->line_feeds++;
    }
    flush_parts(parser);
    return done;
}

/* The parser has the state at the end of some earlier block, and a few lines mostly correct that.
 */
static size_t guess_start(void *argument, ms_text text) {
    lines_parser *parser = argument;
    const char *feed = memchr(text.bytes, '\n', text.length);
    ms_text lines = after(text, feed ? feed + 1 : text.bytes + text.length);
    lines.length = lines.length / 4 < GUESSING_SIZE ? lines.length / 4 : GUESSING_SIZE;
    ms_batch_reset(parser->batch, lines.bytes);
    size_t start = (size_t)(lines.bytes - text.bytes) + parse(parser, lines, false);
    parser->guess = parser->state;
    return start;
}

static bool hand_over(void *argument, void *next_argument) {
    lines_parser *parser = argument;
    lines_parser *next = next_argument;
    size_t size = offsetof(line_state, header) + parser->state.header_length;
    bool is_right = memcmp(&parser->state, &next->guess, size) == 0;
    lines_parser *behind = is_right ? parser : next;
    behind->state = (is_right ? next : parser)->state;
    behind->header_rule = NULL;
    return is_right;
}

static bool has_captures(ms_rule_cells cells, const ms_pattern *pattern) {
    for (size_t i = 0; i < cells.count; i++) {
        if (cells.items[i].capture > pattern->capture_count) return false;
    }
    return true;
}

static bool only_prepends(const ms_rule *rule, const ms_request *request) {
    if (rule->row != MS_PREPENDS_TO_ROW || rule->cells.count != 1) return false;
    const ms_field *field = &request->fields[rule->cells.items->field];
    return rule->cells.items->capture && field->type == MS_FIELD_TEXT && !field->missing_count &&
           !rule->context.count && rule->split == MS_SPLIT_NONE && !rule->enters &&
           !rule->is_listed && !rule->warning.bytes;
}

bool ms_lines_format_start(ms_lines_format *lines, ms_error *error) {
    if (lines->rule_count > MS_MAX_RULES) return ms_fail(error, "there are too many rules");
    for (ms_rule *rule = lines->rules; rule < lines->rules + lines->rule_count; rule++) {
        rule->only_prepends = only_prepends(rule, lines->format.request);
        if (rule->enters > MS_MAX_SECTIONS) return ms_fail(error, "there are too many sections");
        if (!has_captures(rule->context, &rule->pattern) ||
            !has_captures(rule->cells, &rule->pattern) ||
            !has_captures(rule->repeated, &rule->each) ||
            (rule->split != MS_SPLIT_NONE && rule->pattern.capture_count == 0)) {
            return ms_fail(error, "a field has no capture in the pattern");
        }
    }
    lines->format.seek = ms_list_fields;
    lines->format.new_parser = new_parser;
    lines->format.free_parser = free_parser;
    lines->format.guess_start = guess_start;
    lines->format.hand_over = hand_over;
    lines->format.parse = parse;
    return true;
}

void ms_lines_format_release(ms_lines_format *lines) {
    for (size_t i = 0; i < lines->rule_count; i++) {
        ms_pattern_release(&lines->rules[i].pattern);
        ms_pattern_release(&lines->rules[i].each);
    }
    lines->rule_count = 0;
}
