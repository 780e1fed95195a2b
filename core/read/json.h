/* JSON records: objects that become rows. Nested objects are flattened into names joined by dots,
 * and an array stays as its text. An item of an array that is not an object goes to a column
 * `value`. */
#ifndef MS_READ_JSON_H
#define MS_READ_JSON_H

#include "read/json_shape.h"
#include "read/scan.h"

typedef enum {
    MS_JSON_ARRAY,    /* the items of one array in a document; bad syntax is an error */
    MS_JSON_SEQUENCE, /* objects one after the other, laid out in any way; likewise */
    MS_JSON_DOCUMENT, /* a whole document is a record, and arrays are flattened by index */
    MS_JSON_LINES,    /* an object on each line; a bad line is rejected */
} ms_json_layout;

typedef struct {
    ms_format format;
    ms_json_layout layout;
    /* The keys down to the array, joined by dots; empty for the document itself. With NULL bytes,
     * the first array of objects is taken. */
    ms_text path;
    ms_json_fields fields;
} ms_json_format;

/* Completes a format whose request, layout and path are set. Release it after a failure too. */
bool ms_json_format_start(ms_json_format *json, ms_error *error);
void ms_json_format_release(ms_json_format *json);

/* The `seek` of an array: reads up to and including its opening bracket. If the document has no
 * such array, reads all of it and marks the result as finished. */
bool ms_json_seek(const ms_format *format, ms_stream *stream, ms_batch *result, ms_buffer *prefix);

/* Checks the value that starts a text padded with zeros, and returns where it ends. */
bool ms_json_check(ms_text text, size_t *length, ms_error *error);

#endif
