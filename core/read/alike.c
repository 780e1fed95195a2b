#include "read/alike.h"

#include "base/threads.h"

enum { SOURCES_PER_JOB = 32 };

/* Consecutive sources, and the rows of those that are like the model. */
typedef struct {
    size_t first;
    size_t end;
    ms_batch batch;
} job;

typedef struct {
    ms_scan_result *result;
    ms_scan_result model;
    const ms_format *format;
    ms_source *const *sources;
    uint32_t *counts;
    size_t source_count;
    size_t next;
    job *jobs[MS_MAX_SLOTS];
} joining;

static bool has_same_columns(const ms_batch *left, const ms_batch *right) {
    if (left->order.length != right->order.length) return false;
    for (size_t i = 0; i < left->order.length / sizeof(uint32_t); i++) {
        uint32_t first = ((const uint32_t *)left->order.bytes)[i];
        uint32_t second = ((const uint32_t *)right->order.bytes)[i];
        const ms_batch_column *one = ms_batch_column_at(left, first);
        const ms_batch_column *other = ms_batch_column_at(right, second);
        if (one->builder.column.type != other->builder.column.type ||
            one->has_names != other->has_names || one->has_strings != other->has_strings ||
            !ms_text_equal(ms_dictionary_text(left->names, first + 1),
                           ms_dictionary_text(right->names, second + 1))) {
            return false;
        }
    }
    return true;
}

/* A missing cell of context keeps what one source has set from reaching the rows of the next. */
static bool end_context(ms_batch *batch) {
    int64_t place = 2 * (int64_t)batch->row_count;
    for (uint32_t i = 0; i < batch->columns.length / sizeof(ms_batch_column); i++) {
        ms_batch_column *column = ms_batch_column_at(batch, i);
        if (!column->field->sparse) continue;
        ms_builder_pad(&column->builder, column->places.length / sizeof place + 1);
        ms_buffer_append(&column->places, &place, sizeof place);
        if (column->builder.failed || column->places.failed) return ms_batch_fail_memory(batch);
    }
    return true;
}

/* Gives the lines that rules have listed their source. False if any line may show a crash. */
static bool label_listed(ms_batch *batch, size_t index) {
    ms_suspect *suspects = (ms_suspect *)batch->suspects.bytes;
    for (size_t i = 0; i < batch->suspects.length / sizeof *suspects; i++) {
        if (!suspects[i].rule) return false;
        suspects[i].source = index + 1;
    }
    return true;
}

static bool scan_cleanly(const joining *self, size_t index, ms_scan_result *own) {
    return ms_scan(own, self->format, self->sources[index], &(ms_scan_options){0}) &&
           !own->damage && own->batch.reject_count == 0 && label_listed(&own->batch, index) &&
           own->unterminated.length == 0 && own->batch.row_count > 0;
}

static bool append(ms_batch *batch, ms_batch *other) {
    batch->line_feeds = 0;
    return end_context(batch) && ms_batch_append(batch, other);
}

static bool claim(void *context, size_t slot) {
    joining *self = context;
    if (!self->jobs[slot]) self->jobs[slot] = ms_allocate_zeroed(1, sizeof(job));
    job *own = self->jobs[slot];
    if (!own) return false; /* the rest are left out, as any source may be */
    size_t left = self->source_count - self->next;
    own->first = self->next;
    own->end = self->next += left < SOURCES_PER_JOB ? left : SOURCES_PER_JOB;
    return left > 0;
}

static void scan_each(void *context, size_t slot) {
    const joining *self = context;
    job *own = self->jobs[slot];
    ms_batch_release(&own->batch);
    bool ok = ms_batch_start(&own->batch, self->format->request);
    for (size_t i = own->first; ok && i < own->end; i++) {
        ms_scan_result one = {0};
        if (scan_cleanly(self, i, &one) && has_same_columns(&self->model.batch, &one.batch) &&
            ms_text_equal(ms_buffer_text(&self->model.outside), ms_buffer_text(&one.outside))) {
            self->counts[i] = (uint32_t)one.batch.row_count;
            ok = append(&own->batch, &one.batch);
        }
        ms_scan_result_release(&one);
    }
}

static bool commit(void *context, size_t slot) {
    joining *self = context;
    return append(&self->result->batch, &self->jobs[slot]->batch);
}

bool ms_scan_alike(ms_scan_result *result, const ms_format *format, ms_source *const *sources,
                   uint32_t *counts, size_t source_count) {
    joining self = {
        .result = result, .format = format, .sources = sources, .source_count = source_count};
    self.counts = memset(counts, 0, source_count * sizeof *counts);
    if (!ms_batch_start(&result->batch, format->request)) return false;
    if (source_count > 0 && scan_cleanly(&self, 0, &self.model)) {
        ms_pipeline pipeline = {&self, claim, scan_each, commit, NULL};
        ms_pipeline_run(&pipeline, source_count > SOURCES_PER_JOB ? ms_thread_count() : 1);
    }
    result->outside = self.model.outside;
    result->prefix_length = self.model.prefix_length;
    self.model.outside = (ms_buffer){0};
    ms_scan_result_release(&self.model);
    for (size_t slot = 0; slot < MS_MAX_SLOTS; slot++) {
        if (self.jobs[slot]) ms_batch_release(&self.jobs[slot]->batch);
        ms_free(self.jobs[slot]);
    }
    return !result->batch.failed;
}

void ms_read_small_file(void *files, size_t index) {
    ms_small_file *file = (ms_small_file *)files + index;
    ms_source source = {0};
    ms_stream *stream = NULL;
    ms_error error;
    file->is_whole =
        ms_source_from_path(&source, file->path, &error) && source.path &&
        ms_source_open(&source, &stream, &error) &&
        ms_stream_read(stream, file->bytes, sizeof file->bytes, &file->length, &error) &&
        file->length < sizeof file->bytes && !ms_stream_damage(stream) &&
        !memchr(file->bytes, 0, file->length);
    ms_stream_close(stream);
    ms_source_release(&source);
}
