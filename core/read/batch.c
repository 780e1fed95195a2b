#include "read/batch.h"

#include <stdarg.h>
#include <stdio.h>

static size_t listed_count(const ms_batch *batch) {
    return batch->order.length / sizeof(uint32_t);
}

static uint32_t listed_at(const ms_batch *batch, size_t place) {
    return ((const uint32_t *)batch->order.bytes)[place];
}

bool ms_batch_start(ms_batch *batch, const ms_request *request) {
    *batch = (ms_batch){.request = request, .kernels = ms_kernels_choose()};
    batch->names = ms_dictionary_new();
    return batch->names || ms_batch_fail_memory(batch);
}

void ms_batch_release(ms_batch *batch) {
    for (uint32_t i = 0; i < batch->columns.length / sizeof(ms_batch_column); i++) {
        ms_builder_release(&ms_batch_column_at(batch, i)->builder);
        ms_buffer_release(&ms_batch_column_at(batch, i)->places);
    }
    ms_dictionary_release(batch->names);
    ms_builder_release(&batch->lines);
    ms_buffer_release(&batch->columns);
    ms_buffer_release(&batch->order);
    ms_buffer_release(&batch->queue.cells);
    ms_buffer_release(&batch->rejects);
    ms_buffer_release(&batch->reject_text);
    ms_buffer_release(&batch->suspects);
    ms_buffer_release(&batch->suspect_text);
    *batch = (ms_batch){0};
}

void ms_batch_reset(ms_batch *batch, const char *start) {
    for (size_t i = 0; i < listed_count(batch); i++) {
        ms_batch_column *column = ms_batch_column_at(batch, listed_at(batch, i));
        ms_builder_reset(&column->builder);
        column->listed = column->has_names = column->has_strings = false;
        column->non_numeric_line = 0;
        column->places.length = 0;
    }
    ms_builder_reset(&batch->lines);
    batch->order.length = batch->rejects.length = batch->reject_text.length = 0;
    batch->suspects.length = batch->suspect_text.length = 0;
    batch->cell_count = batch->row_count = batch->reject_count = batch->queue.count = 0;
    batch->counted = start;
    batch->line_feeds = 0;
    batch->finished = batch->failed = false;
}

int64_t ms_batch_line(ms_batch *batch, const char *place) {
    bool forward = place >= batch->counted;
    ms_text between = forward ? (ms_text){batch->counted, (size_t)(place - batch->counted)}
                              : (ms_text){place, (size_t)(batch->counted - place)};
    int64_t feeds = (int64_t)batch->kernels->count_line_feeds(between);
    batch->line_feeds += forward ? feeds : -feeds;
    batch->counted = place;
    return batch->line_feeds + 1;
}

bool ms_batch_fail(ms_batch *batch, const char *place, const char *format, ...) {
    if (batch->failed) return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(batch->error.message, sizeof batch->error.message, format, arguments);
    va_end(arguments);
    batch->error.line = place ? ms_batch_line(batch, place) : 0;
    batch->failed = true;
    return false;
}

bool ms_batch_fail_memory(ms_batch *batch) {
    batch->failed = true;
    return ms_fail_memory(&batch->error);
}

static bool lists_reject(const ms_batch *batch) {
    return batch->request->keeps_rejects ||
           batch->rejects.length < MS_LISTED_REJECTS * sizeof(ms_reject);
}

static void list_reject(ms_batch *batch, size_t row, int64_t line, ms_text reason, ms_text record) {
    if (!batch->request->keeps_rejects) record.length = 0;
    ms_reject reject = {row, line, batch->reject_text.length, reason.length, record.length};
    ms_buffer_append(&batch->reject_text, reason.bytes, reason.length);
    ms_buffer_append(&batch->reject_text, record.bytes, record.length);
    if (!batch->reject_text.failed) ms_buffer_append(&batch->rejects, &reject, sizeof reject);
    if (batch->reject_text.failed || batch->rejects.failed) ms_batch_fail_memory(batch);
}

void ms_batch_list_suspect(ms_batch *batch, ms_suspect suspect, const char *text) {
    ms_buffer_append(&batch->suspect_text, text, suspect.length);
    if (!batch->suspect_text.failed) ms_buffer_append(&batch->suspects, &suspect, sizeof suspect);
    if (batch->suspect_text.failed || batch->suspects.failed) ms_batch_fail_memory(batch);
}

void ms_batch_watch(ms_batch *batch, ms_text line, bool is_row) {
    if (!ms_batch_is_watched(batch, line)) return;
    ms_suspect suspect = {ms_batch_line(batch, line.bytes), line.length, is_row, 0, 0, 0};
    ms_batch_list_suspect(batch, suspect, line.bytes);
}

void ms_batch_reject(ms_batch *batch, ms_text record, const char *format, ...) {
    ms_batch_flush(batch);
    ms_batch_watch(batch, record, false);
    batch->reject_count++;
    if (!lists_reject(batch)) return;
    char reason[sizeof batch->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    int64_t line = ms_batch_line(batch, record.bytes);
    list_reject(batch, batch->row_count, line, ms_text_of(reason), record);
}

bool ms_batch_check_density(ms_batch *batch, size_t row_count, size_t column_count) {
    uint64_t size = (uint64_t)row_count * column_count;
    return size <= MS_MAX_SPARSE_CELLS || size / 100 <= batch->cell_count ||
           ms_batch_fail(batch, NULL,
                         "the records have too many different keys, and a table of over 32 "
                         "million cells may not be 99%% empty; name the columns that you need");
}

bool ms_batch_find_column(ms_batch *batch, ms_text name, const ms_field *field, uint32_t *index) {
    uint32_t count = batch->names->count;
    if (!ms_buffer_reserve(&batch->columns, sizeof(ms_batch_column))) {
        return ms_batch_fail_memory(batch);
    }
    uint32_t code = ms_dictionary_intern(batch->names, name);
    if (code == 0) return ms_batch_fail_memory(batch);
    if (code > count) {
        ms_buffer_append(&batch->columns, &(ms_batch_column){.field = field},
                         sizeof(ms_batch_column));
    }
    *index = code - 1;
    return true;
}

void ms_batch_list_column(ms_batch *batch, uint32_t index) {
    ms_batch_column *column = ms_batch_column_at(batch, index);
    if (column->listed || !column->field->kept) return;
    ms_buffer_append(&batch->order, &index, sizeof index);
    column->listed = !batch->order.failed || ms_batch_fail_memory(batch);
}

static bool append_column(ms_batch *batch, ms_batch *other, uint32_t other_index) {
    ms_batch_column *from = ms_batch_column_at(other, other_index);
    ms_text name = ms_dictionary_text(other->names, other_index + 1);
    uint32_t index = 0;
    if (!ms_batch_find_column(batch, name, from->field, &index)) return false;
    if (index >= MS_MAX_COLUMNS) {
        return ms_batch_fail(batch, NULL, "there are more columns than the limit of 65,536");
    }
    ms_batch_list_column(batch, index);
    ms_batch_column *to = ms_batch_column_at(batch, index);
    if (!to->field->sparse) ms_builder_pad(&to->builder, batch->row_count);
    int64_t *places = (int64_t *)from->places.bytes;
    for (size_t i = 0; i < from->places.length / sizeof *places; i++) {
        places[i] += 2 * (int64_t)batch->row_count;
    }
    ms_buffer_append(&to->places, places, from->places.length);
    ms_builder_add_builder(&to->builder, &from->builder);
    to->has_names |= from->has_names;
    to->has_strings |= from->has_strings;
    if (!to->non_numeric_line && from->non_numeric_line)
        to->non_numeric_line = batch->line_feeds + from->non_numeric_line;
    return !(to->builder.failed || to->places.failed || from->places.failed) ||
           ms_batch_fail_memory(batch);
}

static void append_rejects(ms_batch *batch, const ms_batch *other) {
    const ms_reject *rejects = (const ms_reject *)other->rejects.bytes;
    for (size_t i = 0; i < other->rejects.length / sizeof *rejects && lists_reject(batch); i++) {
        ms_text reason = {other->reject_text.bytes + rejects[i].reason_offset,
                          rejects[i].reason_length};
        ms_text record = {reason.bytes + reason.length, rejects[i].text_length};
        list_reject(batch, batch->row_count + rejects[i].row, batch->line_feeds + rejects[i].line,
                    reason, record);
    }
    batch->reject_count += other->reject_count;
}

static void append_suspects(ms_batch *batch, const ms_batch *other) {
    const ms_suspect *suspects = (const ms_suspect *)other->suspects.bytes;
    const char *text = ms_buffer_text(&other->suspect_text).bytes;
    for (size_t i = 0; i < other->suspects.length / sizeof *suspects; i++) {
        ms_suspect suspect = suspects[i];
        suspect.line += batch->line_feeds;
        suspect.row += batch->row_count;
        ms_batch_list_suspect(batch, suspect, text);
        text += suspect.length;
    }
}

bool ms_batch_append(ms_batch *batch, ms_batch *other) {
    if (other->failed) {
        batch->failed = true;
        batch->error = other->error;
        if (batch->error.line) batch->error.line += batch->line_feeds;
        return false;
    }
    if (other->row_count > MS_MAX_ROWS - batch->row_count) {
        return ms_batch_fail(batch, NULL, "there are more rows than the limit of 4,294,967,294");
    }
    batch->cell_count += other->cell_count;
    size_t width = listed_count(listed_count(batch) > listed_count(other) ? batch : other);
    if (!ms_batch_check_density(batch, batch->row_count + other->row_count, width)) return false;
    for (size_t i = 0; i < listed_count(other); i++) {
        if (!append_column(batch, other, listed_at(other, i))) return false;
    }
    ms_column *lines = &other->lines.column;
    for (size_t row = 0; row < lines->length; row++) lines->integers[row] += batch->line_feeds;
    ms_builder_add_builder(&batch->lines, &other->lines);
    if (batch->lines.failed) return ms_batch_fail_memory(batch);
    append_rejects(batch, other);
    append_suspects(batch, other);
    batch->row_count += other->row_count;
    batch->line_feeds += other->line_feeds;
    batch->finished = other->finished;
    return !batch->failed;
}

void ms_batch_expect(ms_batch *batch, size_t row_count) {
    for (size_t i = 0; i < listed_count(batch); i++) {
        ms_batch_column *column = ms_batch_column_at(batch, listed_at(batch, i));
        if (!column->field->sparse) ms_builder_expect(&column->builder, row_count);
    }
    ms_builder_expect(&batch->lines, row_count);
}
