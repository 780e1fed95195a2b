#include "read/csv_loose.h"

#include <csv.h>

typedef struct {
    ms_csv_fields *fields;
    bool ended;
} collector;

static void collect_field(void *bytes, size_t length, void *context) {
    ms_csv_fields *fields = ((collector *)context)->fields;
    ms_buffer_append(&fields->text, bytes, length);
    ms_buffer_append(&fields->ends, &fields->text.length, sizeof(size_t));
}

static void end_record(int terminator, void *context) {
    (void)terminator;
    ((collector *)context)->ended = true;
}

static int is_line_feed(unsigned char byte) {
    return byte == '\n';
}

static int is_blank(unsigned char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r';
}

/* Feeds libcsv line by line until it has a record. A loose attempt gets one line only. */
static ms_csv_outcome attempt(ms_csv_fields *fields, ms_text text, char separator, bool strict,
                              size_t *length) {
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | (strict ? CSV_STRICT : 0));
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_term_func(&parser, is_line_feed);
    csv_set_space_func(&parser, is_blank);
    fields->text.length = fields->ends.length = 0;
    collector state = {fields, false};
    ms_csv_outcome outcome = MS_CSV_INCOMPLETE;
    for (*length = 0; outcome == MS_CSV_INCOMPLETE;) {
        const char *line = text.bytes + *length;
        const char *feed = memchr(line, '\n', text.length - *length);
        if (!feed) break;
        size_t size = (size_t)(feed - line) + 1;
        *length += size;
        csv_set_blk_size(&parser, *length + 128); /* libcsv grows its buffer by this much */
        if (csv_parse(&parser, line, size, collect_field, end_record, &state) != size) {
            outcome = csv_error(&parser) == CSV_EPARSE ? MS_CSV_UNCLOSED : MS_CSV_NO_MEMORY;
        } else if (state.ended || !strict) {
            outcome = state.ended ? MS_CSV_RECORD : MS_CSV_UNCLOSED;
        }
    }
    csv_free(&parser);
    return ms_buffer_seal(&fields->text) && !fields->ends.failed ? outcome : MS_CSV_NO_MEMORY;
}

ms_csv_outcome ms_csv_split(ms_csv_fields *fields, ms_text text, char separator, bool last,
                            size_t *length) {
    ms_csv_outcome outcome = attempt(fields, text, separator, true, length);
    if (outcome == MS_CSV_UNCLOSED || (outcome == MS_CSV_INCOMPLETE && last)) {
        return attempt(fields, text, separator, false, length);
    }
    return outcome;
}

void ms_csv_fields_release(ms_csv_fields *fields) {
    ms_buffer_release(&fields->text);
    ms_buffer_release(&fields->ends);
}
