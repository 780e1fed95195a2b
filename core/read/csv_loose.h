/* CSV by libcsv, a record at a time: slow, but it takes ragged rows and loose quoting. */
#ifndef MS_READ_CSV_LOOSE_H
#define MS_READ_CSV_LOOSE_H

#include "base/text.h"

/* Zero-initialize it; it can be reused. */
typedef struct {
    ms_buffer text; /* the fields, unquoted, one after the other */
    ms_buffer ends; /* of size_t: where each ends */
} ms_csv_fields;

typedef enum {
    MS_CSV_RECORD,
    MS_CSV_UNCLOSED,   /* the first line opens a quote that is never properly closed */
    MS_CSV_INCOMPLETE, /* more text is needed to tell */
    MS_CSV_NO_MEMORY,
} ms_csv_outcome;

/* Splits the record that starts the text, and returns its length with its line feed.
 *
 * Only a record that is quoted by the rules may span lines. Otherwise one unmatched quote would
 * swallow the rows after it. A `last` text ends in a line feed, and is never incomplete. */
ms_csv_outcome ms_csv_split(ms_csv_fields *fields, ms_text text, char separator, bool last,
                            size_t *length);

static inline size_t ms_csv_field_count(const ms_csv_fields *fields) {
    return fields->ends.length / sizeof(size_t);
}

/* The text is padded. */
static inline ms_text ms_csv_field(const ms_csv_fields *fields, size_t index) {
    const size_t *ends = (const size_t *)fields->ends.bytes;
    size_t start = index ? ends[index - 1] : 0;
    return (ms_text){fields->text.bytes + start, ends[index] - start};
}

void ms_csv_fields_release(ms_csv_fields *fields);

#endif
