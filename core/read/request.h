/* The options of a read. A request borrows all its text, and does not change during a read. */
#ifndef MS_READ_REQUEST_H
#define MS_READ_REQUEST_H

#include "read/words.h"

enum { MS_MAX_COLUMNS = 65536, MS_MAX_DEPTH = 256, MS_MAX_SPARSE_CELLS = 32000000 };

typedef enum {
    MS_FIELD_AUTO,     /* the narrowest type that holds every cell */
    MS_FIELD_KEY,      /* the same, but text if a number would be written back another way */
    MS_FIELD_TEXT,     /* every cell verbatim */
    MS_FIELD_NUMBER,   /* a record with anything else here is rejected */
    MS_FIELD_INTEGER,  /* likewise */
    MS_FIELD_QUANTITY, /* lines: likewise, but see ms_quantity_parse */
    MS_FIELD_COUNT,    /* lines: the number of cells since the last missing one */
} ms_field_type;

/* What the presence of a field says about its record. A record must have every required field. One
 * that has none of them, but has a field that waives them, belongs to another table. */
#define MS_MARK_WAIVES_REQUIRED (UINT64_C(1) << 63)

typedef struct {
    ms_text name;    /* of the column */
    ms_text key;     /* JSON: the keys down to the value, joined by dots */
    size_t position; /* CSV: from 0 */
    ms_field_type type;
    const ms_text *missing; /* texts that mean a missing cell */
    size_t missing_count;
    ms_text joint;     /* lines: each further cell of a row goes in front, with this between */
    size_t unit_field; /* lines: where the unit of a quantity goes, from 1 */
    uint64_t marks;    /* a bit of its own if it is required, or MS_MARK_WAIVES_REQUIRED */
    bool kept;         /* false if it is there only to be checked */
    bool sparse;       /* lines: its cells are kept with their places, and spread out at the end */
    bool optional;     /* lines: it becomes a column only if a header names it */
} ms_field;

typedef struct {
    const ms_field *fields;
    size_t field_count;
    const ms_field *others; /* how to take keys and headers that no field names, or NULL */
    uint64_t required_marks;
    ms_text line_column; /* the name of a column of line numbers; NULL bytes for none */
    char decimal_mark;
    bool
        unescapes_formulas; /* drops the quote that keeps text from being a spreadsheet's formula */
    bool keeps_rejects;     /* all of them, with their text, so that the caller can repair them */
    bool marks_nan;         /* stores NaN as ms_number_add_nan does, not as any missing cell */
    const ms_words *watched; /* lines that hold one of these are listed as suspects; may be NULL */
} ms_request;

#endif
