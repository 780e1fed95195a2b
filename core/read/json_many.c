#include "read/json_many.h"

#include "base/interrupt.h"
#include "base/threads.h"

#include <errno.h>

/* Past this size, a file keeps all cores busy by itself. */
enum { SMALL_FILE_SIZE = 1 << 20, MOST_FILES_PER_JOB = 32, JOBS_PER_THREAD = 16 };

/* Consecutive files. They share a batch, since appending one costs a little for each column. */
typedef struct {
    ms_batch batch;
    void *parser;
    ms_buffer outside; /* the document around its records */
    size_t first_file;
    size_t end_file;
    bool out_of_memory; /* memory ran out, which no file caused */
} file_job;

typedef struct {
    ms_batch *result;
    const ms_json_format *json;
    const char *const *paths;
    uint32_t *counts;
    size_t path_count;
    size_t files_per_job;
    size_t next_file;
    file_job *jobs;
} many;

static bool claim_files(void *context, size_t slot) {
    many *self = context;
    file_job *job = &self->jobs[slot];
    size_t left = self->path_count - self->next_file;
    job->first_file = self->next_file;
    job->end_file = self->next_file += left < self->files_per_job ? left : self->files_per_job;
    return left > 0;
}

static bool is_whole_document(ms_buffer *outside, ms_text rest) {
    ms_buffer_append(outside, rest.bytes, rest.length);
    size_t length = 0;
    ms_error error;
    return ms_buffer_seal(outside) && ms_json_check(ms_buffer_text(outside), &length, &error) &&
           length + strspn(outside->bytes + length, " \t\r\n") == outside->length;
}

static bool parse_file(const ms_json_format *json, file_job *job, ms_stream *stream) {
    const ms_format *format = &json->format;
    ms_text text = {"", 0};
    ms_error error;
    while (!stream->ended) {
        if (text.length > SMALL_FILE_SIZE) return false;
        if (!ms_stream_peek(stream, 2 * text.length + 1, &text, &error)) return false;
    }
    ms_buffer_append_byte(&stream->ahead, '\n');
    if (!ms_buffer_seal(&stream->ahead) || ms_stream_damage(stream)) return false;
    job->outside.length = 0;
    size_t rows = job->batch.row_count;
    job->batch.finished = false;
    if (format->seek && !format->seek(format, stream, &job->batch, &job->outside)) return false;
    if (job->batch.finished || !ms_stream_peek(stream, 1, &text, &error)) return false;

    job->batch.counted = text.bytes;
    size_t length = format->parse(job->parser, text, true);
    if (job->batch.failed || job->batch.reject_count > 0) return false;
    if (json->layout != MS_JSON_ARRAY) return !job->batch.finished && job->batch.row_count > rows;
    return is_whole_document(&job->outside, (ms_text){text.bytes + length, text.length - length});
}

static bool read_file(const many *self, file_job *job, size_t file) {
    ms_source source = {0};
    ms_stream *stream = NULL;
    ms_error error;
    size_t rows = job->batch.row_count;
    errno = 0;
    bool ok = job->parser && ms_source_from_path(&source, self->paths[file], &error) &&
              source.path && ms_source_open(&source, &stream, &error) &&
              parse_file(self->json, job, stream);
    job->out_of_memory |= !ok && (!job->parser || errno == ENOMEM);
    self->counts[file] = ok ? (uint32_t)(job->batch.row_count - rows) : MS_NOT_READ;
    ms_stream_close(stream);
    ms_source_release(&source);
    return ok;
}

/* A bad file leaves partial rows in the batch, so the others are then read again without it. */
static void read_files(void *context, size_t slot) {
    const many *self = context;
    const ms_format *format = &self->json->format;
    file_job *job = &self->jobs[slot];
    if (!job->batch.names && ms_batch_start(&job->batch, format->request)) {
        job->parser = format->new_parser(format, &job->batch);
    }
    for (bool retry = true; retry;) {
        retry = false;
        ms_batch_reset(&job->batch, NULL);
        for (size_t file = job->first_file; file < job->end_file; file++) {
            if (self->counts[file] == MS_NOT_READ || read_file(self, job, file)) continue;
            retry = true;
            ms_batch_reset(&job->batch, NULL);
        }
    }
}

static bool commit_files(void *context, size_t slot) {
    many *self = context;
    if (ms_interrupted()) return ms_batch_fail(self->result, NULL, "interrupted");
    if (self->jobs[slot].out_of_memory) return ms_batch_fail_memory(self->result);
    return ms_batch_append(self->result, &self->jobs[slot].batch);
}

bool ms_json_read_many(ms_batch *result, const ms_json_format *json, const char *const *paths,
                       uint32_t *counts, size_t path_count) {
    many self = {.result = result, .json = json, .paths = paths, .path_count = path_count};
    self.counts = memset(counts, 0, path_count * sizeof *counts);
    self.files_per_job = path_count / (JOBS_PER_THREAD * ms_thread_count()) + 1;
    if (self.files_per_job > MOST_FILES_PER_JOB) self.files_per_job = MOST_FILES_PER_JOB;
    if (!ms_batch_start(result, json->format.request)) return false;
    self.jobs = ms_allocate_zeroed(MS_MAX_SLOTS, sizeof *self.jobs);
    if (!self.jobs) return ms_batch_fail_memory(result);
    ms_pipeline pipeline = {&self, claim_files, read_files, commit_files, NULL};
    ms_pipeline_run(&pipeline, path_count > 1 ? ms_thread_count() : 1);
    for (size_t slot = 0; slot < MS_MAX_SLOTS; slot++) {
        if (self.jobs[slot].parser) json->format.free_parser(self.jobs[slot].parser);
        ms_batch_release(&self.jobs[slot].batch);
        ms_buffer_release(&self.jobs[slot].outside);
    }
    ms_free(self.jobs);
    return !result->failed;
}
