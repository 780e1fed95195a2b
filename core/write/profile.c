#include "write/profile.h"

#include "base/decimal.h"
#include "base/interrupt.h"

#include <ctype.h>

enum { FLUSH_SIZE = 256 << 10 };
enum { NAME, START, END, PID, TID, PROCESS, THREAD, RANGE_COLUMNS };
enum { PATH, WEIGHT, STACK_COLUMNS };

static bool flush(ms_output *output, ms_buffer *text, ms_error *error) {
    if (ms_interrupted()) return ms_fail(error, "interrupted");
    if (text->failed) return ms_fail_memory(error);
    bool written = ms_output_write(output, ms_buffer_text(text), error);
    text->length = 0;
    return written;
}

static void append_string(ms_buffer *text, const char *string) {
    ms_buffer_append(text, string, strlen(string));
}

static void append_integer(ms_buffer *text, int64_t value) {
    char digits[MS_NUMBER_TEXT_SIZE];
    ms_buffer_append(text, digits, ms_format_integer(value, digits));
}

static ms_text cell_text(const ms_column *column, size_t row, char *scratch) {
    if (ms_column_is_missing(column, row)) return ms_text_of("");
    return ms_column_format(column, row, scratch);
}

static bool holds_counts(const ms_column *column, size_t length) {
    if (length > 0 && column->type != MS_INTEGER) return false;
    for (size_t row = 0; row < length; row++) {
        if (column->integers[row] < 0) return false;
    }
    return true;
}

typedef struct {
    const ms_column *const *columns;
    int64_t tolerance;
    ms_buffer text;
    ms_buffer open_ends; /* of the ranges that enclose the next one, the outermost first */
    int64_t latest_start;
    bool has_events;
} tracer;

static void append_microseconds(ms_buffer *text, const char *key, int64_t nanoseconds) {
    append_string(text, key);
    append_integer(text, nanoseconds / 1000);
    int64_t rest = nanoseconds % 1000;
    if (rest > 0) ms_buffer_append_byte(text, '.');
    for (int64_t place = 100; rest > 0; rest %= place, place /= 10) {
        ms_buffer_append_byte(text, (char)('0' + rest / place));
    }
}

static void open_event(tracer *self, size_t row, char phase, ms_text name) {
    append_string(&self->text, self->has_events ? ",\n{\"name\":" : "\n{\"name\":");
    self->has_events = true;
    ms_append_json_text(&self->text, name);
    append_string(&self->text, ",\"ph\":\"");
    ms_buffer_append_byte(&self->text, phase);
    append_string(&self->text, "\",\"pid\":");
    append_integer(&self->text, self->columns[PID]->integers[row]);
    append_string(&self->text, ",\"tid\":");
    append_integer(&self->text, self->columns[TID]->integers[row]);
}

static void append_metadata(tracer *self, size_t row, const char *kind, const ms_column *names) {
    if (ms_column_is_missing(names, row)) return;
    char scratch[MS_NUMBER_TEXT_SIZE];
    open_event(self, row, 'M', ms_text_of(kind));
    append_string(&self->text, ",\"args\":{\"name\":");
    ms_append_json_text(&self->text, cell_text(names, row, scratch));
    append_string(&self->text, "}}");
}

/* Makes a range the innermost open one, unless it straddles the end of another. */
static bool nest(tracer *self, int64_t *start, int64_t *end) {
    ms_buffer *ends = &self->open_ends;
    if (*start < self->latest_start) *start = self->latest_start;
    for (; ends->length > 0; ends->length -= sizeof *end) {
        int64_t open_end = 0;
        memcpy(&open_end, ends->bytes + ends->length - sizeof open_end, sizeof open_end);
        if (open_end <= *start) continue;
        if (*end <= open_end) break;
        if (open_end - *start <= self->tolerance) {
            *start = self->latest_start = open_end;
        } else if (*end - open_end <= self->tolerance) {
            *end = open_end;
            break;
        } else {
            return false;
        }
    }
    if (*end < *start) *end = *start;
    ms_buffer_append(ends, end, sizeof *end);
    self->text.failed |= ends->failed;
    return true;
}

static void append_async(tracer *self, size_t row, char phase, ms_text name, int64_t time) {
    open_event(self, row, phase, name);
    append_microseconds(&self->text, ",\"ts\":", time);
    append_string(&self->text, ",\"cat\":\"overlapping\",\"id\":");
    append_integer(&self->text, (int64_t)row + 1);
    ms_buffer_append_byte(&self->text, '}');
}

static void append_range(tracer *self, size_t row) {
    const int64_t *pids = self->columns[PID]->integers;
    const int64_t *tids = self->columns[TID]->integers;
    bool is_new_process = row == 0 || pids[row] != pids[row - 1];
    if (is_new_process) append_metadata(self, row, "process_name", self->columns[PROCESS]);
    if (is_new_process || tids[row] != tids[row - 1]) {
        append_metadata(self, row, "thread_name", self->columns[THREAD]);
        self->open_ends.length = 0;
        self->latest_start = 0;
    }
    char scratch[MS_NUMBER_TEXT_SIZE];
    ms_text name = cell_text(self->columns[NAME], row, scratch);
    int64_t start = self->columns[START]->integers[row];
    int64_t end = self->columns[END]->integers[row];
    if (nest(self, &start, &end)) {
        open_event(self, row, 'X', name);
        append_microseconds(&self->text, ",\"ts\":", start);
        append_microseconds(&self->text, ",\"dur\":", end - start);
        ms_buffer_append_byte(&self->text, '}');
    } else {
        /* The format wants a thread's complete events to nest; asynchronous ones need not. */
        append_async(self, row, 'b', name, start);
        append_async(self, row, 'e', name, end);
    }
}

bool ms_write_trace_events(ms_output *output, const ms_table *ranges, int64_t tolerance,
                           ms_error *error) {
    bool written = ranges->column_count == RANGE_COLUMNS;
    for (size_t i = START; written && i <= TID; i++) {
        written = holds_counts(ranges->columns[i], ranges->row_count);
    }
    if (!written) return ms_fail(error, "these are not the columns of a trace");
    tracer self = {.columns = ranges->columns, .tolerance = tolerance};
    for (size_t row = 0; written && row < ranges->row_count; row++) {
        append_range(&self, row);
        if (self.text.length >= FLUSH_SIZE) written = flush(output, &self.text, error);
    }
    written = written && flush(output, &self.text, error);
    ms_buffer_release(&self.text);
    ms_buffer_release(&self.open_ends);
    return written;
}

/* Escapes the name that the text ends with. After a name like "batch 7", the weight would be taken
 * for the second of a differential profile's two. */
static void finish_name(ms_buffer *text, size_t first) {
    if (text->failed) return;
    size_t end = text->length;
    while (end > first && text->bytes[end - 1] == ' ') end--;
    text->length = end;
    if (end == first) append_string(text, "(unnamed)");
    size_t number = end;
    while (number > first &&
           (isdigit((unsigned char)text->bytes[number - 1]) || text->bytes[number - 1] == '.')) {
        number--;
    }
    bool is_number = number < end && text->bytes[number] != '.';
    if (is_number && number > first && text->bytes[number - 1] == ' ') {
        text->bytes[number - 1] = '_';
    }
}

static void append_stack(ms_buffer *text, ms_text path) {
    size_t line = text->length;
    size_t first = line;
    for (size_t i = 0; i < path.length; i++) {
        char byte = path.bytes[i];
        if (byte == '/') {
            finish_name(text, first);
            ms_buffer_append_byte(text, ';');
            first = text->length;
            continue;
        }
        if (byte == '\\' && i + 1 < path.length &&
            (path.bytes[i + 1] == '\\' || path.bytes[i + 1] == '/')) {
            byte = path.bytes[++i];
        }
        if (byte == ';') byte = ':';
        if (byte == '#' && text->length == line) ms_buffer_append_byte(text, '_'); /* no comment */
        if ((unsigned char)byte < ' ') byte = ' ';
        /* Readers trim a line, so spaces around a name would count only in some places. */
        if (byte != ' ' || text->length > first) ms_buffer_append_byte(text, byte);
    }
    finish_name(text, first);
}

bool ms_write_folded(ms_output *output, const ms_table *stacks, ms_error *error) {
    if (stacks->column_count != STACK_COLUMNS ||
        !holds_counts(stacks->columns[WEIGHT], stacks->row_count)) {
        return ms_fail(error, "these are not the columns of folded stacks");
    }
    ms_buffer text = {0};
    bool written = true;
    for (size_t row = 0; written && row < stacks->row_count; row++) {
        char scratch[MS_NUMBER_TEXT_SIZE];
        append_stack(&text, cell_text(stacks->columns[PATH], row, scratch));
        ms_buffer_append_byte(&text, ' ');
        append_integer(&text, stacks->columns[WEIGHT]->integers[row]);
        ms_buffer_append_byte(&text, '\n');
        if (text.length >= FLUSH_SIZE) written = flush(output, &text, error);
    }
    written = written && flush(output, &text, error);
    ms_buffer_release(&text);
    return written;
}
