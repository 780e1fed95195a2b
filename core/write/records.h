/* Writing a table for programs, at full precision. */
#ifndef MS_WRITE_RECORDS_H
#define MS_WRITE_RECORDS_H

#include "frame/column.h"
#include "write/output.h"

/* Borrowed names and columns. */
typedef struct {
    const ms_text *names;
    const ms_column *const *columns;
    size_t column_count;
    size_t row_count;
} ms_table;

typedef enum {
    MS_FORM_CSV,     /* text that a spreadsheet would run as a formula gets a leading apostrophe */
    MS_FORM_RAW_CSV, /* formulas are not escaped */
    MS_FORM_TSV,
    MS_FORM_RAW_TSV,
    MS_FORM_JSON,
    MS_FORM_JSON_LINES,
} ms_form;

/* Appends the text as a JSON string, with its quotes. */
void ms_append_json_text(ms_buffer *line, ms_text text);

bool ms_write_records(ms_output *output, const ms_table *table, ms_form form, ms_error *error);

/* Makes the output, which must be a regular file, a SQLite database with one table. */
bool ms_write_database(ms_output *output, const ms_table *table, const char *name, ms_error *error);

#endif
