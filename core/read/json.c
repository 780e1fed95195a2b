#include "read/json.h"

enum { CELLS_AT_A_TIME = 64 };

typedef struct {
    const ms_json_format *json;
    ms_batch *batch;
    ms_json_shape shape;
    ms_buffer unescaped; /* never moves during a parse, since queued cells point into it */

    const char *start;
    const char *end;

    /* Of the current record. */
    size_t cell_count;
    uint64_t marks;
    bool has_escapes;
} json_parser;

static void free_parser(void *argument) {
    json_parser *parser = argument;
    ms_json_shape_release(&parser->shape);
    ms_buffer_release(&parser->unescaped);
    ms_free(parser);
}

static void *new_parser(const ms_format *format, ms_batch *batch) {
    json_parser *parser = ms_allocate_zeroed(1, sizeof *parser);
    if (!parser) return NULL;
    parser->json = (const ms_json_format *)format;
    parser->batch = batch;
    if (ms_json_shape_start(&parser->shape, &parser->json->fields, batch)) return parser;
    free_parser(parser);
    return NULL;
}

static bool keep_cell(json_parser *parser, const ms_json_member *member, const char *start,
                      const char *end) {
    ms_cell *cell = ms_batch_cells(parser->batch, parser->cell_count + 1);
    if (!cell) return false;
    cell += parser->cell_count++;
    size_t quoted = *start == '"';
    cell->text = (ms_text){start + quoted, (size_t)(end - start) - 2 * quoted};
    cell->column = member->column;
    cell->is_string = quoted || *start == '[' || *start == '{';
    cell->is_escaped = quoted;
    cell->is_missing = start[0] == 'n' && start[1] == 'u';
    parser->has_escapes |= cell->is_escaped;
    return true;
}

/* Reads any value, a byte at a time. */
static bool read_value(json_parser *parser, ms_json_cursor *cursor, const ms_json_member *member) {
    const char *start = cursor->at;
    if (!ms_json_skip_value(cursor, member->depth)) return false;
    parser->marks |= member->marks;
    return member->column == MS_NO_COLUMN || keep_cell(parser, member, start, cursor->at);
}

/* The kernel takes the usual members, and stops for any other. */
static inline bool read_object(json_parser *parser, ms_json_cursor *cursor) {
    for (ms_json_member *member = parser->shape.root; member;) {
        size_t room = parser->cell_count + CELLS_AT_A_TIME;
        ms_cell *cells = ms_batch_cells(parser->batch, room);
        if (!cells) return false;
        ms_json_progress progress = {
            member,       cursor->at,    parser->end, cells + parser->cell_count,
            cells + room, parser->marks,
        };
        const ms_json_step *step = parser->batch->kernels->follow_json(&progress);
        parser->cell_count = (size_t)(progress.cell - cells);
        parser->marks = progress.marks;
        member = progress.member;
        cursor->at = progress.at;
        if (step &&
            (!step->target || !ms_json_extends_step(&parser->shape, cursor->at[step->length]))) {
            member = step->target;
            cursor->at += step->length;
        } else if (!ms_json_walk(&parser->shape, cursor, &member)) {
            return false;
        }
        if (member && !read_value(parser, cursor, member)) return false;
    }
    return true;
}

static inline bool opens_record(const json_parser *parser, char byte) {
    return byte == '{' || (byte == '[' && parser->json->layout == MS_JSON_DOCUMENT);
}

/* Checks a record and notes its cells. Nothing reaches the batch until it is known to be whole. */
static inline bool read_record(json_parser *parser, ms_json_cursor *cursor) {
    parser->cell_count = 0;
    parser->marks = 0;
    parser->has_escapes = false;
    if (opens_record(parser, *cursor->at)) return read_object(parser, cursor);
    if (parser->json->layout != MS_JSON_ARRAY) return ms_json_fail(cursor, "expected an object");
    ms_json_member *value =
        ms_json_member_of(&parser->shape, parser->shape.root, ms_text_of("value"));
    return value && read_value(parser, cursor, value);
}

static void unescape_cells(json_parser *parser) {
    ms_buffer *unescaped = &parser->unescaped;
    ms_cell *cells = ms_batch_cells(parser->batch, parser->cell_count);
    size_t room = (size_t)(parser->end - parser->start) - unescaped->length;
    if (!cells || !ms_buffer_reserve(unescaped, room)) {
        ms_batch_fail_memory(parser->batch);
        return;
    }
    for (size_t i = 0; i < parser->cell_count; i++) {
        if (!cells[i].is_escaped) continue;
        size_t offset = unescaped->length;
        ms_json_unescape(unescaped, cells[i].text);
        cells[i].text = (ms_text){unescaped->bytes + offset, unescaped->length - offset};
    }
}

static inline void add_record(json_parser *parser, const char *start, const char *end) {
    ms_text record = {start, (size_t)(end - start)};
    if (parser->has_escapes) unescape_cells(parser);
    ms_batch_add_record(parser->batch, record, parser->cell_count, parser->marks);
}

static ms_text rest_at(const json_parser *parser, const char *at) {
    return (ms_text){at, (size_t)(parser->end - at)};
}

static const char *parse_lines(json_parser *parser) {
    const char *last_feed = memrchr(parser->start, '\n', (size_t)(parser->end - parser->start));
    ms_json_cursor cursor = {.at = parser->start, .one_line = true};
    while (last_feed && cursor.at <= last_feed && !parser->batch->failed) {
        const char *line = cursor.at;
        if (ms_json_take(&cursor, '\n')) continue;
        bool valid = read_record(parser, &cursor);
        if (valid && ms_json_take(&cursor, '\n')) {
            add_record(parser, line, cursor.at - 1);
            continue;
        }
        ms_text rest = rest_at(parser, cursor.at);
        const char *feed = memchr(rest.bytes, '\n', rest.length);
        ms_text record = {line, (size_t)(feed - line)};
        const char *problem = valid ? "expected the end of the line" : cursor.problem;
        if (feed == rest.bytes) {
            ms_batch_reject(parser->batch, record, "invalid JSON: the line is truncated");
        } else {
            ms_batch_reject(parser->batch, record, "invalid JSON: %s at '%.*s'", problem,
                            ms_text_excerpt_length(rest), rest.bytes);
        }
        cursor.at = feed + 1;
    }
    return cursor.at;
}

/* After a record of an array comes a comma, or the bracket, which is left for the next round. */
static inline bool take_separator(const json_parser *parser, ms_json_cursor *cursor) {
    return parser->json->layout != MS_JSON_ARRAY || ms_json_take(cursor, ',') ||
           *cursor->at == ']' || ms_json_fail(cursor, "expected ',' or ']'");
}

/* Returns how far the text has been read. */
static const char *handle_fault(json_parser *parser, const ms_json_cursor *cursor,
                                const char *record, bool whole, bool last) {
    ms_text rest = rest_at(parser, cursor->at);
    if (!ms_json_ran_out(cursor, parser->end)) {
        /* Wait for enough of what follows to quote it, so that blocks never change the message. */
        if (!last && rest.length < MS_PADDING) return record;
        ms_batch_fail(parser->batch, cursor->at, "invalid JSON: %s at '%.*s'", cursor->problem,
                      ms_text_excerpt_length(rest), rest.bytes);
    } else if (last && whole && *record == '{') {
        add_record(parser, record, cursor->at);
    } else if (last) {
        ms_batch_reject(parser->batch, rest_at(parser, record), "the record is truncated");
    }
    return last ? parser->end : record;
}

static const char *parse_values(json_parser *parser, bool last) {
    ms_json_cursor cursor = {.at = parser->start};
    for (;;) {
        ms_json_skip_space(&cursor);
        const char *record = cursor.at;
        if (record >= parser->end || parser->batch->failed) return record;
        if (parser->json->layout == MS_JSON_ARRAY ? *record == ']'
                                                  : !opens_record(parser, *record)) {
            parser->batch->finished = true;
            return record;
        }
        bool whole = read_record(parser, &cursor);
        const char *record_end = cursor.at;
        if (!whole || !take_separator(parser, &cursor)) {
            if (parser->batch->failed) return record;
            return handle_fault(parser, &cursor, record, whole, last);
        }
        add_record(parser, record, record_end);
    }
}

static size_t parse(void *argument, ms_text text, bool last) {
    json_parser *parser = argument;
    parser->unescaped.length = 0;
    parser->start = text.bytes;
    parser->end = text.bytes + text.length;
    bool lines = parser->json->layout == MS_JSON_LINES;
    const char *stop = lines ? parse_lines(parser) : parse_values(parser, last);
    ms_batch_flush(parser->batch);
    return (size_t)(stop - text.bytes);
}

/* A record starts at a brace that follows another record's. Objects in a nested array look the
 * same, so a start that this parser has seen records have is preferred. */
static size_t guess_start(void *argument, ms_text text) {
    const json_parser *parser = argument;
    const char *end = text.bytes + text.length;
    if (parser->json->layout == MS_JSON_LINES) {
        const char *feed = memchr(text.bytes, '\n', text.length);
        return feed ? (size_t)(feed - text.bytes) + 1 : text.length;
    }
    if (parser->json->layout == MS_JSON_DOCUMENT) return text.length;
    const char *guess = end;
    ms_json_cursor cursor = {.at = text.bytes};
    while ((cursor.at = memchr(cursor.at, '}', (size_t)(end - cursor.at))) != NULL) {
        cursor.at++;
        if (ms_json_take(&cursor, ',') != (parser->json->layout == MS_JSON_ARRAY)) continue;
        ms_json_skip_space(&cursor);
        if (*cursor.at != '{') continue;
        const ms_json_step *step =
            ms_json_find_step(parser->shape.root, cursor.at, end, ms_json_head_matches);
        if (step && step == parser->shape.root->steps) return (size_t)(cursor.at - text.bytes);
        if (guess == end) guess = cursor.at;
        if (cursor.at - guess > 4096) break;
    }
    return (size_t)(guess - text.bytes);
}

bool ms_json_format_start(ms_json_format *json, ms_error *error) {
    json->format.seek = json->layout == MS_JSON_ARRAY ? ms_json_seek : NULL;
    json->format.new_parser = new_parser;
    json->format.free_parser = free_parser;
    json->format.guess_start = guess_start;
    json->format.parse = parse;
    bool started = ms_json_fields_start(&json->fields, json->format.request, error);
    json->fields.flattens_arrays = json->layout == MS_JSON_DOCUMENT;
    return started;
}

void ms_json_format_release(ms_json_format *json) {
    ms_json_fields_release(&json->fields);
}
