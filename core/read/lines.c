#include "read/lines.h"

typedef struct {
    const ms_pattern *pattern;
    ms_batch *batch;
    ms_matcher matcher;
    uint32_t columns[];
} lines_parser;

static void free_parser(void *argument) {
    lines_parser *parser = argument;
    ms_buffer_release(&parser->matcher.tried);
    ms_free(parser);
}

static void *new_parser(const ms_format *format, ms_batch *batch) {
    const ms_request *request = format->request;
    lines_parser *parser =
        ms_allocate_zeroed(1, sizeof *parser + request->field_count * sizeof *parser->columns);
    if (!parser) return NULL;
    parser->pattern = &((const ms_lines_format *)format)->pattern;
    parser->batch = batch;
    for (size_t i = 0; i < request->field_count; i++) {
        const ms_field *field = &request->fields[i];
        if (!ms_batch_find_column(batch, field->name, field, &parser->columns[i])) {
            free_parser(parser);
            return NULL;
        }
    }
    return parser;
}

static void add_captures(lines_parser *parser, ms_text line) {
    const ms_request *request = parser->batch->request;
    ms_cell *cells = ms_batch_cells(parser->batch, request->field_count);
    if (!cells) return;
    uint64_t marks = 0;
    for (size_t i = 0; i < request->field_count; i++) {
        ms_text text = ms_matcher_capture(&parser->matcher, request->fields[i].position);
        cells[i].text = text;
        cells[i].column = parser->columns[i];
        cells[i].is_string = false;
        cells[i].is_missing = text.length == 0;
        if (text.length > 0) marks |= request->fields[i].marks;
    }
    ms_batch_add_record(parser->batch, line, request->field_count, marks);
}

static void read_line(lines_parser *parser, ms_text line) {
    while (line.length > 0 && line.bytes[line.length - 1] == '\r') line.length--;
    ms_match_outcome outcome = ms_pattern_match(parser->pattern, &parser->matcher, line);
    if (outcome == MS_MATCHED) {
        ms_batch_watch(parser->batch, line, false); /* a pattern need not cover its line */
        add_captures(parser, line);
    } else if (outcome == MS_MATCH_NO_MEMORY) {
        ms_batch_fail_memory(parser->batch);
    } else if (line.length > 0 || parser->batch->request->keeps_rejects) {
        ms_batch_reject(parser->batch, line, "the line does not match the pattern");
    }
}

static size_t parse(void *argument, ms_text text, bool last) {
    (void)last;
    lines_parser *parser = argument;
    size_t done = 0;
    while (done < text.length && !parser->batch->failed) {
        const char *start = text.bytes + done;
        const char *feed = memchr(start, '\n', text.length - done);
        if (!feed) break;
        read_line(parser, (ms_text){start, (size_t)(feed - start)});
        done += (size_t)(feed - start) + 1;
    }
    ms_batch_flush(parser->batch);
    return done;
}

static size_t guess_start(void *argument, ms_text text) {
    (void)argument;
    const char *feed = memchr(text.bytes, '\n', text.length);
    return feed ? (size_t)(feed - text.bytes) + 1 : text.length;
}

bool ms_lines_format_start(ms_lines_format *lines, ms_text pattern, ms_error *error) {
    if (!ms_pattern_compile(&lines->pattern, pattern, error)) return false;
    const ms_request *request = lines->format.request;
    for (size_t i = 0; i < request->field_count; i++) {
        if (request->fields[i].position >= lines->pattern.capture_count) {
            return ms_fail(error, "a field has no capture in the pattern");
        }
    }
    lines->format.seek = ms_list_fields;
    lines->format.new_parser = new_parser;
    lines->format.free_parser = free_parser;
    lines->format.guess_start = guess_start;
    lines->format.parse = parse;
    return true;
}

void ms_lines_format_release(ms_lines_format *lines) {
    ms_pattern_release(&lines->pattern);
}
