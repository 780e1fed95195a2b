#include "read/csv.h"

#include "read/csv_loose.h"

/* The index covers this much text at a time, so that it stays in the first-level cache. */
enum { WINDOW_SIZE = 16 << 10, GUESS_RANGE = 4 << 10 };

typedef struct {
    const ms_csv_format *csv;
    ms_batch *batch;
    ms_cell *cells; /* one per field */
    ms_buffer field_ends;
    ms_buffer record_ends;
    ms_buffer unquoted;
    ms_csv_fields loose;
} csv_parser;

/* A record as the index has it: field i lies between the offsets ends[i - 1] and ends[i]. */
typedef struct {
    const char *base;
    const uint32_t *ends;
    size_t count;
    ms_text text;
} indexed_record;

static void free_parser(void *argument) {
    csv_parser *parser = argument;
    ms_free(parser->cells);
    ms_buffer_release(&parser->field_ends);
    ms_buffer_release(&parser->record_ends);
    ms_buffer_release(&parser->unquoted);
    ms_csv_fields_release(&parser->loose);
    ms_free(parser);
}

static void *new_parser(const ms_format *format, ms_batch *batch) {
    const ms_request *request = format->request;
    csv_parser *parser = ms_allocate_zeroed(1, sizeof *parser);
    if (!parser) return NULL;
    parser->csv = (const ms_csv_format *)format;
    parser->batch = batch;
    parser->cells = ms_allocate_zeroed(request->field_count, sizeof *parser->cells);
    bool ready = parser->cells != NULL;
    for (size_t i = 0; ready && i < request->field_count; i++) {
        const ms_field *field = &request->fields[i];
        ready = ms_batch_find_column(batch, field->name, field, &parser->cells[i].column);
    }
    if (!ready) free_parser(parser);
    return ready ? parser : NULL;
}

static inline bool is_blank(char byte) {
    return (unsigned char)byte <= ' ' && (byte == ' ' || byte == '\t' || byte == '\r');
}

static inline ms_text trimmed(const char *start, const char *end) {
    while (start < end && is_blank(end[-1])) end--;
    while (start < end && is_blank(*start)) start++;
    return (ms_text){start, (size_t)(end - start)};
}

/* Turns each pair of quotes into one. Room for the whole record has been reserved. */
static ms_text undouble_quotes(ms_buffer *unquoted, ms_text text) {
    char *start = unquoted->bytes + unquoted->length;
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        start[length++] = text.bytes[i];
        i += text.bytes[i] == '"';
    }
    unquoted->length += length;
    return (ms_text){start, length};
}

static ms_text unquote(csv_parser *parser, ms_text text, size_t record_length) {
    if (text.length < 2 || text.bytes[text.length - 1] != '"') return text;
    text = (ms_text){text.bytes + 1, text.length - 2};
    if (!memchr(text.bytes, '"', text.length)) return text;
    if (parser->unquoted.length == 0 && !ms_buffer_reserve(&parser->unquoted, record_length)) {
        ms_batch_fail_memory(parser->batch);
        return text;
    }
    return undouble_quotes(&parser->unquoted, text);
}

static inline ms_text indexed_field(csv_parser *parser, const indexed_record *record, size_t i) {
    const char *start = i ? record->base + record->ends[i - 1] + 1 : record->text.bytes;
    ms_text text = trimmed(start, record->base + record->ends[i]);
    bool quoted = text.bytes[0] == '"' && parser->csv->quoting;
    return quoted ? unquote(parser, text, record->text.length) : text;
}

static bool is_empty_row(const ms_csv_format *csv, ms_text text) {
    /* In a table of one column, a pair of quotes is how a missing cell is written. */
    bool allows_quotes = csv->quoting && csv->width > 1;
    for (size_t i = 0; i < text.length; i++) {
        const char *at = text.bytes + i;
        if (*at == csv->separator || is_blank(*at)) continue;
        if (*at != '"' || !allows_quotes || at[1] != '"' || at[2] == '"') return false;
        i++;
    }
    return true;
}

static bool is_header(const ms_csv_format *csv, ms_text text) {
    while (text.length > csv->header.length && is_blank(text.bytes[text.length - 1])) text.length--;
    return ms_text_equal(text, csv->header);
}

static inline bool is_passed_over(const ms_csv_format *csv, ms_text text) {
    char first = text.bytes[0];
    if (first == '#' && csv->comments && text.bytes[1] == ' ') return true;
    return is_empty_row(csv, text) || (first == csv->header.bytes[0] && is_header(csv, text));
}

/* `count` leaves out the empty fields past the width. */
static bool has_width(csv_parser *parser, ms_text text, size_t count) {
    const ms_csv_format *csv = parser->csv;
    if (count >= csv->least_width && count <= csv->width) return true;
    ms_batch_reject(parser->batch, text, "the row has %zu field%s, not %zu", count,
                    count == 1 ? "" : "s", csv->width);
    return false;
}

static inline uint64_t fill_cell(ms_cell *cell, const ms_field *field, ms_text text) {
    cell->text = text;
    cell->is_missing = text.length == 0;
    return text.length ? field->marks : 0;
}

static inline void read_indexed(csv_parser *parser, const indexed_record *record) {
    const ms_csv_format *csv = parser->csv;
    const ms_request *request = csv->format.request;
    if (is_passed_over(csv, record->text)) return;
    size_t count = record->count;
    parser->unquoted.length = 0;
    if (count != csv->width) {
        while (count > csv->width && indexed_field(parser, record, count - 1).length == 0) count--;
        if (!has_width(parser, record->text, count)) return;
    }
    uint64_t marks = 0;
    for (size_t i = 0; i < request->field_count; i++) {
        const ms_field *field = &request->fields[i];
        ms_text text = {record->base, 0};
        if (field->position < count) text = indexed_field(parser, record, field->position);
        marks |= fill_cell(&parser->cells[i], field, text);
    }
    ms_batch_add_record(parser->batch, record->text, parser->cells, request->field_count, marks);
}

/* Reads one record through libcsv, and returns its length, or 0 if it is not whole. */
static size_t read_loose(csv_parser *parser, ms_text text, bool last) {
    const ms_csv_format *csv = parser->csv;
    const ms_request *request = csv->format.request;
    const ms_csv_fields *fields = &parser->loose;
    size_t length = 0;
    ms_csv_outcome outcome = ms_csv_split(&parser->loose, text, csv->separator, last, &length);
    if (outcome == MS_CSV_NO_MEMORY) ms_batch_fail_memory(parser->batch);
    if (outcome == MS_CSV_NO_MEMORY || outcome == MS_CSV_INCOMPLETE) return 0;
    text.length = length - 1;
    if (outcome == MS_CSV_UNCLOSED) {
        ms_batch_reject(parser->batch, text, "a quote is opened and not closed");
        return length;
    }
    size_t count = ms_csv_field_count(fields);
    while (count > csv->width && ms_csv_field(fields, count - 1).length == 0) count--;
    if (is_passed_over(csv, text) || !has_width(parser, text, count)) return length;
    uint64_t marks = 0;
    for (size_t i = 0; i < request->field_count; i++) {
        const ms_field *field = &request->fields[i];
        ms_text cell = {text.bytes, 0};
        if (field->position < count) cell = ms_csv_field(fields, field->position);
        marks |= fill_cell(&parser->cells[i], field, cell);
    }
    ms_batch_add_record(parser->batch, text, parser->cells, request->field_count, marks);
    return length;
}

/* Reads the whole, regular records that start the window, and returns their length. */
static size_t read_window(csv_parser *parser, ms_text window, bool *irregular) {
    size_t room = (window.length + MS_PADDING) * sizeof(uint32_t);
    if (!ms_buffer_reserve(&parser->field_ends, room) ||
        !ms_buffer_reserve(&parser->record_ends, room)) {
        ms_batch_fail_memory(parser->batch);
        return 0;
    }
    ms_csv_index index = {.field_ends = (uint32_t *)parser->field_ends.bytes,
                          .record_ends = (uint32_t *)parser->record_ends.bytes};
    parser->batch->kernels->index_csv(window, parser->csv->separator, parser->csv->quoting, &index);
    *irregular = index.irregular;
    size_t offset = 0;
    size_t first_field = 0;
    for (size_t i = 0; i < index.record_count; i++) {
        size_t last_field = index.record_ends[i];
        size_t end = index.field_ends[last_field];
        indexed_record record = {window.bytes,
                                 index.field_ends + first_field,
                                 last_field + 1 - first_field,
                                 {window.bytes + offset, end - offset}};
        read_indexed(parser, &record);
        offset = end + 1;
        first_field = last_field + 1;
    }
    return offset;
}

static size_t parse(void *argument, ms_text text, bool last) {
    csv_parser *parser = argument;
    size_t done = 0;
    for (size_t window_size = WINDOW_SIZE; done < text.length && !parser->batch->failed;) {
        size_t left = text.length - done;
        bool reaches_end = left <= window_size;
        bool irregular = false;
        ms_text window = {text.bytes + done, reaches_end ? left : window_size};
        size_t length = read_window(parser, window, &irregular);
        done += length;
        window_size = length ? WINDOW_SIZE : window_size * 2;
        if (irregular || (reaches_end && last && length < left)) {
            length = read_loose(parser, (ms_text){text.bytes + done, text.length - done}, last);
            if (length == 0) break;
            done += length;
            window_size = WINDOW_SIZE;
        } else if (reaches_end) {
            break;
        }
    }
    return done;
}

/* Whether the text starts inside quotes, going by the first quote whose neighbours tell: one with
 * a letter after it opens a field, and one with a letter before it closes one. */
static bool starts_in_quotes(ms_text text, char separator) {
    const char edges[] = {separator, '\n', '\r', '"'};
    bool odd = text.length > 0 && text.bytes[0] == '"';
    for (size_t i = 1; i + 1 < text.length && i < GUESS_RANGE; i++) {
        if (text.bytes[i] != '"') continue;
        bool edge_before = memchr(edges, text.bytes[i - 1], sizeof edges);
        bool edge_after = memchr(edges, text.bytes[i + 1], sizeof edges);
        if (edge_before != edge_after) return edge_after != odd;
        if (!edge_before) break; /* loose quoting, which stays within a line */
        odd = !odd;
    }
    return false;
}

static size_t guess_start(void *argument, ms_text text) {
    const ms_csv_format *csv = ((csv_parser *)argument)->csv;
    bool in_quotes = csv->quoting && starts_in_quotes(text, csv->separator);
    for (size_t i = 0; i < text.length && i < GUESS_RANGE; i++) {
        if (text.bytes[i] == '\n' && !in_quotes) return i + 1;
        in_quotes ^= text.bytes[i] == '"' && csv->quoting;
    }
    const char *feed = memchr(text.bytes, '\n', text.length);
    return feed ? (size_t)(feed - text.bytes) + 1 : text.length;
}

/* Lists the columns first, so that a table without rows still has them. */
static bool seek(const ms_format *format, ms_stream *stream, ms_batch *result, ms_buffer *prefix) {
    (void)stream;
    (void)prefix;
    for (size_t i = 0; i < format->request->field_count; i++) {
        const ms_field *field = &format->request->fields[i];
        uint32_t index = 0;
        if (!ms_batch_find_column(result, field->name, field, &index)) return false;
        ms_batch_list_column(result, index);
    }
    return !result->failed;
}

void ms_csv_format_start(ms_csv_format *csv) {
    csv->format.seek = seek;
    csv->format.new_parser = new_parser;
    csv->format.free_parser = free_parser;
    csv->format.guess_start = guess_start;
    csv->format.parse = parse;
}
