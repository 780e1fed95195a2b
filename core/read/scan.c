#include "read/scan.h"

#include "base/threads.h"

#include <stdatomic.h>

/* A block and what is made from it stay in a core's own cache. */
enum { BLOCK_SIZE = 256 << 10, BLOCKS_BEFORE_ESTIMATE = 4 };

/* Some processors copy from the kernel three times as fast if both sides are aligned alike. */
enum { COPY_ALIGNMENT = 64 };

typedef struct {
    ms_batch batch;
    void *parser;
} reader;

typedef struct {
    reader reader;
    ms_buffer storage;
    ms_text text;     /* somewhere in `storage` */
    ms_extent extent; /* where to read the text from, if the worker is to do that */
    size_t start;     /* the guess */
    size_t end;       /* of the whole records after it */
    bool unreadable;
    ms_error error;
} block;

typedef struct {
    ms_scan_result *result;
    const ms_format *format;
    const ms_scan_options *options;
    size_t block_size;
    block *blocks[MS_MAX_SLOTS];

    /* For claiming. */
    ms_stream *stream;
    bool direct;
    ms_extent unread;
    atomic_bool out_of_memory;
    _Atomic uint64_t position;
    uint64_t size;

    /* For committing. */
    reader boundary;
    ms_buffer left_over; /* from the end of the last whole record on */
    size_t retry_length; /* a long record is parsed again only when it has doubled */
    size_t committed;
    bool mid_line; /* the input so far does not end in a line feed */

    bool interrupted;
} scan;

static bool start_reader(reader *self, const ms_format *format) {
    if (!ms_batch_start(&self->batch, format->request)) return false;
    self->parser = format->new_parser(format, &self->batch);
    return self->parser != NULL;
}

static void release_reader(reader *self, const ms_format *format) {
    if (self->parser) format->free_parser(self->parser);
    ms_batch_release(&self->batch);
}

static size_t parse(reader *self, const ms_format *format, ms_text text, bool last) {
    ms_batch_reset(&self->batch, text.bytes);
    size_t length = format->parse(self->parser, text, last);
    if (!self->batch.failed) ms_batch_line(&self->batch, text.bytes + length);
    return length;
}

static block *block_in(scan *self, size_t slot) {
    if (self->blocks[slot]) return self->blocks[slot];
    block *made = self->blocks[slot] = ms_allocate_zeroed(1, sizeof *made);
    bool ready = made && ms_buffer_reserve(&made->storage, self->block_size + COPY_ALIGNMENT) &&
                 start_reader(&made->reader, self->format);
    if (!ready) atomic_store(&self->out_of_memory, true);
    return ready ? made : NULL;
}

static bool claim_block(void *context, size_t slot) {
    scan *self = context;
    block *job = block_in(self, slot);
    if (!job) return false;
    if (self->direct) {
        job->extent = self->unread;
        if (job->extent.end - job->extent.offset > self->block_size) {
            job->extent.end = job->extent.offset + self->block_size;
        }
        self->unread.offset = job->extent.end;
        atomic_store(&self->position, job->extent.end);
        return job->extent.offset < job->extent.end;
    }
    job->unreadable = !ms_stream_read(self->stream, job->storage.bytes, self->block_size,
                                      &job->text.length, &job->error);
    self->stream->ended |= job->unreadable;
    uint64_t position = 0;
    uint64_t size = 0;
    ms_source_position(self->stream, &position, &size);
    atomic_store(&self->position, position);
    return job->text.length > 0 || job->unreadable;
}

static void parse_block(void *context, size_t slot) {
    const scan *self = context;
    block *job = self->blocks[slot];
    ms_text *text = &job->text;
    char *bytes = job->storage.bytes;
    if (self->direct) {
        bytes += (job->extent.offset - (uintptr_t)bytes) % COPY_ALIGNMENT;
        job->unreadable = !ms_extent_read(job->extent, bytes, &text->length, &job->error);
    }
    if (job->unreadable) return;
    memset(bytes + text->length, 0, MS_PADDING);
    text->bytes = bytes;
    job->start = self->format->guess_start(job->reader.parser, *text);
    ms_text rest = {text->bytes + job->start, text->length - job->start};
    job->end = job->start + parse(&job->reader, self->format, rest, false);
}

/* Reads the whole records out of what is left over. */
static bool parse_left_over(scan *self, bool last) {
    ms_batch *result = &self->result->batch;
    ms_buffer *text = &self->left_over;
    if (!ms_buffer_seal(text)) return ms_batch_fail_memory(result);
    size_t length = parse(&self->boundary, self->format, ms_buffer_text(text), last);
    if (!ms_batch_append(result, &self->boundary.batch)) return false;
    ms_buffer_consume(text, length);
    self->retry_length =
        text->length * 2 < MS_MAX_RECORD_SIZE ? text->length * 2 : MS_MAX_RECORD_SIZE;
    if (text->length <= MS_MAX_RECORD_SIZE || result->finished) return true;
    ms_batch_fail(result, NULL, "the record is longer than the limit of 64 MiB, or never ends");
    result->error.line = result->line_feeds + 1;
    return false;
}

static void estimate_rows(scan *self) {
    ms_batch *result = &self->result->batch;
    if (!self->direct || ++self->committed != BLOCKS_BEFORE_ESTIMATE) return;
    double share = (double)(self->committed * self->block_size) / (double)self->size;
    ms_batch_expect(result, (size_t)(1.1 * (double)result->row_count / share));
}

static bool commit_block(void *context, size_t slot) {
    scan *self = context;
    block *job = self->blocks[slot];
    ms_batch *result = &self->result->batch;
    ms_buffer *left_over = &self->left_over;
    if (job->unreadable) {
        result->error = job->error;
        result->failed = true;
        return false;
    }
    if (job->text.length > 0) self->mid_line = job->text.bytes[job->text.length - 1] != '\n';
    size_t taken = job->start;
    ms_buffer_append(left_over, job->text.bytes, taken);
    if (!result->finished && left_over->length >= self->retry_length) {
        if (!parse_left_over(self, false)) return false;
        const ms_format *format = self->format;
        if (left_over->length == 0 && !result->finished &&
            (!format->hand_over || format->hand_over(self->boundary.parser, job->reader.parser))) {
            if (!ms_batch_append(result, &job->reader.batch)) return false;
            taken = job->end;
        }
    }
    ms_buffer_append(left_over, job->text.bytes + taken, job->text.length - taken);
    estimate_rows(self);
    return !left_over->failed || ms_batch_fail_memory(result);
}

static bool report_progress(void *context) {
    scan *self = context;
    const ms_scan_options *options = self->options;
    self->interrupted =
        !options->progress(options->progress_context, atomic_load(&self->position), self->size);
    return !self->interrupted;
}

static bool read_blocks(scan *self, size_t threads) {
    ms_batch *result = &self->result->batch;
    self->direct = ms_source_take_extent(self->stream, &self->unread);
    uint64_t position = 0;
    ms_source_position(self->stream, &position, &self->size);
    if (self->direct && self->size / self->block_size < threads) {
        threads = self->size / self->block_size + 1;
    }
    ms_pipeline pipeline = {self, claim_block, parse_block, commit_block,
                            self->options->progress ? report_progress : NULL};
    ms_pipeline_run(&pipeline, threads);
    if (self->interrupted) return ms_batch_fail(result, NULL, "interrupted");
    return !result->failed && (!atomic_load(&self->out_of_memory) || ms_batch_fail_memory(result));
}

/* Reads what is left to its end. A last record without its line end is taken as it is, and its text
 * is kept so that the caller can judge whether it was truncated. */
static bool parse_last(scan *self) {
    ms_scan_result *result = self->result;
    ms_buffer *left_over = &self->left_over;
    size_t rows = result->batch.row_count;
    if (self->mid_line) {
        ms_buffer_append(&result->unterminated, left_over->bytes, left_over->length);
        ms_buffer_append_byte(left_over, '\n');
    }
    if (!parse_left_over(self, true)) return false;
    bool gave_cells = result->batch.row_count > rows || self->boundary.batch.order.length > 0;
    if (!gave_cells) result->unterminated.length = 0;
    return !result->unterminated.failed || ms_batch_fail_memory(&result->batch);
}

/* Of input that is known to be truncated, only whole records are read. */
static bool read_end(scan *self) {
    ms_scan_result *result = self->result;
    ms_buffer *left_over = &self->left_over;
    ms_text rest;
    if (!ms_stream_peek(self->stream, 1, &rest, &result->batch.error)) return false;
    ms_buffer_append(left_over, rest.bytes, rest.length);
    if (rest.length > 0) self->mid_line = rest.bytes[rest.length - 1] != '\n';
    result->damage = ms_stream_damage(self->stream);
    if (!result->batch.finished && !parse_left_over(self, false)) return false;
    if (!result->batch.finished && !result->damage && !parse_last(self)) return false;
    if (result->batch.finished) {
        ms_buffer_append(&result->outside, left_over->bytes, left_over->length);
    }
    return !(left_over->failed || result->outside.failed) || ms_batch_fail_memory(&result->batch);
}

static bool read_start(scan *self, ms_source *source) {
    ms_scan_result *result = self->result;
    ms_batch *batch = &result->batch;
    const ms_format *format = self->format;
    if (!ms_source_open(source, &self->stream, &batch->error)) return false;
    for (size_t i = 0; i < format->skipped_lines; i++) {
        ms_text line;
        if (!ms_stream_read_line(self->stream, &line, &batch->error)) return false;
        batch->line_feeds++;
        if (format->request->watched && ms_words_occur(format->request->watched, line)) {
            ms_batch_list_suspect(
                batch, (ms_suspect){.line = batch->line_feeds, .length = line.length}, line.bytes);
        }
    }
    if (format->seek && !format->seek(format, self->stream, batch, &result->outside)) return false;
    result->prefix_length = result->outside.length;
    return start_reader(&self->boundary, format) || ms_batch_fail_memory(batch);
}

bool ms_scan(ms_scan_result *result, const ms_format *format, ms_source *source,
             const ms_scan_options *options) {
    scan self = {.result = result,
                 .format = format,
                 .options = options,
                 .block_size = options->block_size ? options->block_size : BLOCK_SIZE};
    bool done = ms_batch_start(&result->batch, format->request) && read_start(&self, source);
    /* A small file has been read whole by now, and needs neither blocks nor threads. */
    if (done && (!self.stream->ended || options->block_size)) {
        done = read_blocks(&self, source->pull ? 1 : ms_thread_count());
    }
    done = done && read_end(&self);

    for (size_t slot = 0; slot < MS_MAX_SLOTS && self.blocks[slot]; slot++) {
        release_reader(&self.blocks[slot]->reader, format);
        ms_buffer_release(&self.blocks[slot]->storage);
        ms_free(self.blocks[slot]);
    }
    release_reader(&self.boundary, format);
    ms_buffer_release(&self.left_over);
    ms_stream_close(self.stream);
    return done;
}

void ms_scan_result_release(ms_scan_result *result) {
    ms_batch_release(&result->batch);
    ms_buffer_release(&result->outside);
    ms_buffer_release(&result->unterminated);
}

bool ms_list_fields(const ms_format *format, ms_stream *stream, ms_batch *result,
                    ms_buffer *prefix) {
    (void)stream;
    (void)prefix;
    for (size_t i = 0; i < format->request->field_count; i++) {
        const ms_field *field = &format->request->fields[i];
        uint32_t index = 0;
        if (!ms_batch_find_column(result, field->name, field, &index)) return false;
        if (!field->optional) ms_batch_list_column(result, index);
    }
    return !result->failed;
}
