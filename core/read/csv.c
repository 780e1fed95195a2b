#include "read/csv.h"

#include "read/csv_loose.h"

#include <stdlib.h>

/* The index covers this much text at a time, so that it stays in the first-level cache. */
enum { WINDOW_SIZE = 16 << 10, GUESS_RANGE = 4 << 10 };

/* A field of the request. They are kept in the order in which a record has them. */
typedef struct {
    size_t position;
    size_t cell; /* its place in the request */
    uint32_t column;
    uint64_t marks;
} wanted_field;

typedef struct {
    const ms_csv_format *csv;
    ms_batch *batch;
    wanted_field *wanted;
    size_t wanted_count;
    bool may_skip[256]; /* a row that starts with this byte may have to be skipped */
    ms_buffer field_ends;
    ms_buffer records;
    ms_buffer unquoted; /* never moves within a window, since queued cells point into it */
    ms_csv_fields loose;
} csv_parser;

/* A span of regular records, with its index. */
typedef struct {
    const char *bytes;
    const char *field_ends; /* a bit for each byte */
    bool quoting;
    bool has_doubled_quotes;
} window;

static void free_parser(void *argument) {
    csv_parser *parser = argument;
    ms_free(parser->wanted);
    ms_buffer_release(&parser->field_ends);
    ms_buffer_release(&parser->records);
    ms_buffer_release(&parser->unquoted);
    ms_csv_fields_release(&parser->loose);
    ms_free(parser);
}

static int by_position(const void *left, const void *right) {
    size_t first = ((const wanted_field *)left)->position;
    size_t second = ((const wanted_field *)right)->position;
    return (first > second) - (first < second);
}

static void *new_parser(const ms_format *format, ms_batch *batch) {
    const ms_request *request = format->request;
    csv_parser *parser = ms_allocate_zeroed(1, sizeof *parser);
    if (!parser) return NULL;
    const ms_csv_format *csv = parser->csv = (const ms_csv_format *)format;
    parser->batch = batch;
    const char skip_starts[] = {' ', '\t', '\r',           '\n',
                                '"', '#',  csv->separator, *csv->header.bytes};
    for (size_t i = 0; i < sizeof skip_starts; i++)
        parser->may_skip[(uint8_t)skip_starts[i]] = true;
    parser->wanted_count = request->field_count;
    parser->wanted = ms_allocate(request->field_count, sizeof *parser->wanted);
    bool ready = parser->wanted != NULL;
    for (size_t i = 0; ready && i < request->field_count; i++) {
        const ms_field *field = &request->fields[i];
        parser->wanted[i] = (wanted_field){field->position, i, 0, field->marks};
        ready = ms_batch_find_column(batch, field->name, field, &parser->wanted[i].column);
    }
    if (ready) qsort(parser->wanted, parser->wanted_count, sizeof *parser->wanted, by_position);
    if (!ready) free_parser(parser);
    return ready ? parser : NULL;
}

static inline bool is_blank(char byte) {
    return (unsigned char)byte <= ' ' && (byte == ' ' || byte == '\t' || byte == '\r');
}

static ms_text trimmed(const char *start, const char *end) {
    while (start < end && is_blank(end[-1])) end--;
    while (start < end && is_blank(*start)) start++;
    return (ms_text){start, (size_t)(end - start)};
}

/* Turns each pair of quotes into one. Room for the whole window has been reserved. */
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

/* The text of the field between two offsets. In a regular record, one that starts with a quote
 * ends with one. */
static inline ms_text field_text(csv_parser *parser, const window *in, size_t start, size_t end) {
    ms_text text = {in->bytes + start, end - start};
    if (text.length == 0) return text;
    if ((uint8_t)text.bytes[0] <= ' ' || (uint8_t)in->bytes[end - 1] <= ' ') {
        text = trimmed(text.bytes, in->bytes + end);
    }
    size_t quoted = (text.bytes[0] == '"') & in->quoting;
    text = (ms_text){text.bytes + quoted, text.length - 2 * quoted};
    return in->has_doubled_quotes && quoted ? undouble_quotes(&parser->unquoted, text) : text;
}

/* Skips `skipped` fields from the one at `*start`, and returns where the next one ends. */
static inline size_t find_field(const window *in, size_t *start, size_t skipped) {
    size_t base = *start / 8 * 8;
    uint64_t ends = ms_load_word(in->field_ends + base / 8) & UINT64_MAX << *start % 8;
    for (;; skipped--) {
        while (ends == 0) {
            base += 64;
            ends = ms_load_word(in->field_ends + base / 8);
        }
        size_t end = base + (size_t)__builtin_ctzll(ends);
        if (skipped == 0) return end;
        *start = end + 1;
        ends &= ends - 1;
    }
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

static inline bool is_skipped(const ms_csv_format *csv, ms_text text) {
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

static inline uint64_t fill_cell(ms_cell *cells, const wanted_field *field, ms_text text) {
    ms_cell *cell = cells + field->cell;
    cell->text = text;
    cell->column = field->column;
    cell->is_string = false;
    cell->is_missing = text.length == 0;
    return text.length ? field->marks : 0;
}

/* Leaves out the empty fields that end a record past the width. */
static size_t filled_count(csv_parser *parser, const window *in, size_t start, size_t count) {
    size_t filled = count < parser->csv->width ? count : parser->csv->width;
    for (size_t i = filled, skipped = filled; i < count; i++, skipped = 0) {
        size_t end = find_field(in, &start, skipped);
        if (field_text(parser, in, start, end).length > 0) filled = i + 1;
        start = end + 1;
    }
    return filled;
}

static inline void read_indexed(csv_parser *parser, const window *in, ms_text record,
                                size_t count) {
    const ms_csv_format *csv = parser->csv;
    size_t start = (size_t)(record.bytes - in->bytes);
    if (parser->may_skip[(uint8_t)record.bytes[0]] && is_skipped(csv, record)) {
        ms_batch_watch(parser->batch, record, false);
        return;
    }
    if (count != csv->width) {
        count = filled_count(parser, in, start, count);
        if (!has_width(parser, record, count)) return;
    }
    const ms_words *watched = parser->batch->request->watched;
    if (watched && ms_words_may_end(watched, record)) ms_batch_watch(parser->batch, record, true);
    ms_cell *cells = ms_batch_cells(parser->batch, parser->wanted_count);
    if (!cells) return;
    uint64_t marks = 0;
    size_t next = 0; /* the position of the field at `start` */
    ms_text text = {record.bytes, 0};
    const wanted_field *last = parser->wanted + parser->wanted_count;
    for (const wanted_field *field = parser->wanted; field < last; field++) {
        if (field->position >= count) {
            text.length = 0;
        } else if (field->position >= next) { /* or it is wanted twice */
            size_t end = find_field(in, &start, field->position - next);
            text = field_text(parser, in, start, end);
            start = end + 1;
            next = field->position + 1;
        }
        marks |= fill_cell(cells, field, text);
    }
    ms_batch_add_record(parser->batch, record, parser->wanted_count, marks);
}

/* Reads one record through libcsv, and returns its length, or 0 if it is not whole. */
static size_t read_loose(csv_parser *parser, ms_text text, bool last) {
    const ms_csv_format *csv = parser->csv;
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
    if (is_skipped(csv, text) || !has_width(parser, text, count)) return length;
    ms_cell *cells = ms_batch_cells(parser->batch, parser->wanted_count);
    if (!cells) return 0;
    uint64_t marks = 0;
    for (size_t i = 0; i < parser->wanted_count; i++) {
        const wanted_field *field = &parser->wanted[i];
        ms_text cell = {text.bytes, 0};
        if (field->position < count) cell = ms_csv_field(fields, field->position);
        marks |= fill_cell(cells, field, cell);
    }
    ms_batch_add_record(parser->batch, text, parser->wanted_count, marks);
    ms_batch_flush(parser->batch);
    return length;
}

/* Reads the whole, regular records that start the text, and returns their length. */
static size_t read_window(csv_parser *parser, ms_text text, bool *irregular) {
    size_t room = text.length + MS_PADDING;
    parser->unquoted.length = 0;
    if (!ms_buffer_reserve(&parser->field_ends, room / 8 + 8) ||
        !ms_buffer_reserve(&parser->records, room * sizeof(ms_csv_record)) ||
        !ms_buffer_reserve(&parser->unquoted, room)) {
        ms_batch_fail_memory(parser->batch);
        return 0;
    }
    ms_csv_index index = {.field_ends = (uint64_t *)parser->field_ends.bytes,
                          .records = (ms_csv_record *)parser->records.bytes};
    parser->batch->kernels->index_csv(text, parser->csv->separator, parser->csv->quoting, &index);
    *irregular = index.irregular;
    const window in = {text.bytes, parser->field_ends.bytes, parser->csv->quoting,
                       index.has_doubled_quotes};
    size_t offset = 0;
    uint32_t field_total = 0;
    for (const ms_csv_record *next = index.records; next < index.records + index.record_count;
         next++) {
        ms_text record = {text.bytes + offset, next->end - offset};
        read_indexed(parser, &in, record, next->field_total - field_total);
        offset = next->end + 1;
        field_total = next->field_total;
    }
    ms_batch_flush(parser->batch);
    return offset;
}

static size_t parse(void *argument, ms_text text, bool last) {
    csv_parser *parser = argument;
    size_t done = 0;
    for (size_t window_size = WINDOW_SIZE; done < text.length && !parser->batch->failed;) {
        size_t left = text.length - done;
        bool reaches_end = left <= window_size;
        bool irregular = false;
        ms_text part = {text.bytes + done, reaches_end ? left : window_size};
        size_t length = read_window(parser, part, &irregular);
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

void ms_csv_format_start(ms_csv_format *csv) {
    csv->format.seek = ms_list_fields;
    csv->format.new_parser = new_parser;
    csv->format.free_parser = free_parser;
    csv->format.guess_start = guess_start;
    csv->format.parse = parse;
}
