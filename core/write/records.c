#include "write/records.h"

#include "base/decimal.h"
#include "base/encoding.h"
#include "base/interrupt.h"
#include "base/threads.h"

#include <csv.h>
#include <stdio.h>

enum { CELLS_PER_JOB = 16 << 10 };

typedef struct {
    ms_buffer text;
    size_t first_row;
    char padding[64]; /* keeps two threads' lengths off one cache line */
} job;

typedef struct {
    ms_output *output;
    const ms_table *table;
    ms_form form;
    char separator;
    ms_buffer *keys; /* for JSON: by column, the text before the value */
    size_t rows_per_job;
    size_t next_row;
    job *jobs;
    ms_error *error;
    bool failed;
} writer;

static bool is_json(ms_form form) {
    return form >= MS_FORM_JSON;
}

static bool needs_quotes(ms_text text, char separator) {
    /* Unquoted, these could be taken for a blank line, a comment or padding. */
    if (text.length == 0 || text.bytes[0] == '#') return true;
    if (text.bytes[0] == ' ' || text.bytes[text.length - 1] == ' ') return true;
    bool found = false;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        found |= (byte == separator) | (byte == '"') | ((unsigned char)byte < ' ');
    }
    return found;
}

/* In a table of one column, a reader could take any of these for the separator. */
static bool has_any_separator(ms_text text) {
    return memchr(text.bytes, ',', text.length) || memchr(text.bytes, ';', text.length) ||
           memchr(text.bytes, '|', text.length);
}

static void append_csv_text(const writer *self, ms_buffer *line, ms_text text) {
    bool is_formula =
        (self->form == MS_FORM_CSV || self->form == MS_FORM_TSV) && ms_text_is_formula(text);
    bool is_alone = self->table->column_count == 1;
    if (!needs_quotes(text, self->separator) && !(is_alone && has_any_separator(text))) {
        if (is_formula) ms_buffer_append_byte(line, '\'');
        ms_buffer_append(line, text.bytes, text.length);
    } else if (ms_buffer_reserve(line, 2 * text.length + 3)) {
        char *start = line->bytes + line->length;
        line->length +=
            is_formula + csv_write(start + is_formula, SIZE_MAX, text.bytes, text.length);
        if (is_formula) {
            start[0] = '"';
            start[1] = '\'';
        }
    }
}

void ms_append_json_text(ms_buffer *line, ms_text text) {
    ms_buffer_append_byte(line, '"');
    size_t start = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        char escape[8] = {'\\', (char)(byte == '\n' ? 'n' : byte == '\t' ? 't' : byte), 0};
        if (escape[1] < ' ') snprintf(escape, sizeof escape, "\\u%04x", byte);
        ms_append_as_utf8(line, (ms_text){text.bytes + start, i - start});
        ms_buffer_append(line, escape, strlen(escape));
        start = i + 1;
    }
    ms_append_as_utf8(line, (ms_text){text.bytes + start, text.length - start});
    ms_buffer_append_byte(line, '"');
}

static void append_string(ms_buffer *line, const char *string) {
    ms_buffer_append(line, string, strlen(string));
}

static void append_cell(const writer *self, ms_buffer *line, const ms_column *column, size_t row) {
    bool json = is_json(self->form);
    if (ms_column_is_missing(column, row)) {
        /* An empty line would be no row at all. */
        append_string(line, json ? "null" : self->table->column_count == 1 ? "\"\"" : "");
    } else if (column->type == MS_TEXT && json) {
        ms_append_json_text(line, ms_column_text(column, row));
    } else if (column->type == MS_TEXT) {
        append_csv_text(self, line, ms_column_text(column, row));
    } else if (column->type == MS_BOOLEAN) {
        append_string(line, column->booleans[row] ? "true" : "false");
    } else if (column->type == MS_REAL && json && isinf(column->reals[row])) {
        /* JSON has no infinity, but this is valid and reads as one. */
        append_string(line, column->reals[row] > 0 ? "1e999" : "-1e999");
    } else if (ms_buffer_reserve(line, MS_NUMBER_TEXT_SIZE)) {
        char *end = line->bytes + line->length;
        line->length += column->type == MS_INTEGER ? ms_format_integer(column->integers[row], end)
                                                   : ms_format_real(column->reals[row], end);
    }
}

static void append_row(const writer *self, ms_buffer *line, size_t row) {
    const ms_table *table = self->table;
    bool json = is_json(self->form);
    if (json) ms_buffer_append_byte(line, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        if (i > 0) ms_buffer_append_byte(line, self->separator);
        if (json) ms_buffer_append(line, self->keys[i].bytes, self->keys[i].length);
        append_cell(self, line, table->columns[i], row);
    }
    if (json) ms_buffer_append_byte(line, '}');
    if (self->form == MS_FORM_JSON && row + 1 < table->row_count) ms_buffer_append_byte(line, ',');
    ms_buffer_append_byte(line, '\n');
}

static bool claim_rows(void *context, size_t slot) {
    writer *self = context;
    self->jobs[slot].first_row = self->next_row;
    self->next_row += self->rows_per_job;
    return self->jobs[slot].first_row < self->table->row_count;
}

static void format_rows(void *context, size_t slot) {
    const writer *self = context;
    job *rows = &self->jobs[slot];
    size_t end = rows->first_row + self->rows_per_job;
    for (size_t row = rows->first_row; row < end && row < self->table->row_count; row++) {
        append_row(self, &rows->text, row);
    }
}

static bool flush(void *context, size_t slot) {
    writer *self = context;
    ms_buffer *text = &self->jobs[slot].text;
    if (ms_interrupted()) {
        self->failed = true;
        return ms_fail(self->error, "interrupted");
    }
    self->failed = text->failed ? !ms_fail_memory(self->error)
                                : !ms_output_write(self->output, ms_buffer_text(text), self->error);
    text->length = 0;
    return !self->failed;
}

static void start_text(writer *self, ms_buffer *text) {
    const ms_table *table = self->table;
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_json(self->form)) {
            ms_append_json_text(&self->keys[i], table->names[i]);
            ms_buffer_append_byte(&self->keys[i], ':');
            text->failed |= self->keys[i].failed;
        } else {
            bool is_bare = table->names[i].length == 0 && table->column_count > 1;
            if (!is_bare) append_csv_text(self, text, table->names[i]);
            ms_buffer_append_byte(text,
                                  (char)(i + 1 < table->column_count ? self->separator : '\n'));
        }
    }
    if (self->form == MS_FORM_JSON) append_string(text, table->row_count ? "[\n" : "[");
}

bool ms_write_records(ms_output *output, const ms_table *table, ms_form form, ms_error *error) {
    writer self = {.output = output,
                   .table = table,
                   .form = form,
                   .separator = form == MS_FORM_TSV || form == MS_FORM_RAW_TSV ? '\t' : ',',
                   .keys = ms_allocate_zeroed(table->column_count, sizeof *self.keys),
                   .rows_per_job = CELLS_PER_JOB / (table->column_count + 1) + 1,
                   .jobs = ms_allocate_zeroed(MS_MAX_SLOTS, sizeof *self.jobs),
                   .error = error};
    bool written = (self.keys && self.jobs) || ms_fail_memory(error);
    if (self.keys && self.jobs) {
        start_text(&self, &self.jobs[0].text);
        ms_pipeline pipeline = {&self, claim_rows, format_rows, flush, NULL};
        size_t threads = table->row_count > self.rows_per_job ? ms_thread_count() : 1;
        if (flush(&self, 0)) ms_pipeline_run(&pipeline, threads);
        written = !self.failed &&
                  (form != MS_FORM_JSON || ms_output_write(output, ms_text_of("]\n"), error));
        for (size_t i = 0; i < table->column_count; i++) ms_buffer_release(&self.keys[i]);
        for (size_t i = 0; i < MS_MAX_SLOTS; i++) ms_buffer_release(&self.jobs[i].text);
    }
    ms_free(self.keys);
    ms_free(self.jobs);
    return written;
}
