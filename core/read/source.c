#include "read/source.h"

#include "base/interrupt.h"
#include "read/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The innermost stream of every chain. */
typedef struct {
    ms_stream stream;
    ms_source *source;
    uint64_t position;
    int descriptor; /* these two for a regular file only */
    struct stat opened;
} raw_stream;

bool ms_source_from_path(ms_source *source, const char *path, ms_error *error) {
    if (strcmp(path, "-") == 0) {
        source->descriptor = STDIN_FILENO;
        return true;
    }
    struct stat status;
    if (stat(path, &status) != 0) return ms_fail_system(error, errno);
    if (S_ISDIR(status.st_mode)) return ms_fail_system(error, EISDIR);
    /* Files under /proc claim to be empty, and are read as pipes are. */
    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        source->path = ms_allocate(strlen(path) + 1, 1);
        if (!source->path) return ms_fail_memory(error);
        memcpy(source->path, path, strlen(path) + 1);
        return true;
    }
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    source->owns_descriptor = source->descriptor >= 0;
    return source->owns_descriptor || ms_fail_system(error, errno);
}

bool ms_source_from_text(ms_source *source, ms_text text, ms_error *error) {
    ms_buffer_append(&source->replay, text.bytes, text.length);
    source->received = source->replay.length;
    source->ended = true;
    return !source->replay.failed || ms_fail_memory(error);
}

void ms_source_from_pull(ms_source *source, ms_pull *pull, void *context) {
    source->pull = pull;
    source->pull_context = context;
}

static void close_pipe(ms_source *source) {
    if (source->owns_descriptor) close(source->descriptor);
    source->owns_descriptor = false;
    source->ended = true;
}

void ms_source_release(ms_source *source) {
    close_pipe(source);
    ms_free(source->path);
    ms_buffer_release(&source->replay);
    *source = (ms_source){.ended = true};
}

static bool receive(ms_source *source, char *bytes, size_t capacity, size_t *count,
                    ms_error *error) {
    if (source->pull) {
        ms_text *pulled = &source->pulled;
        if (pulled->length == 0 && !source->pull(source->pull_context, pulled, error)) return false;
        *count = pulled->length < capacity ? pulled->length : capacity;
        memcpy(bytes, pulled->bytes, *count);
        *pulled = (ms_text){pulled->bytes + *count, pulled->length - *count};
        return true;
    }
    for (;;) {
        if (!ms_wait_for_input(source->descriptor)) return ms_fail(error, "interrupted");
        ssize_t result = read(source->descriptor, bytes, capacity);
        *count = (size_t)result;
        if (result >= 0) return true;
        if (errno != EINTR) return ms_fail_system(error, errno);
    }
}

static bool produce_from_pipe(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                              ms_error *error) {
    raw_stream *self = (raw_stream *)stream;
    ms_source *source = self->source;
    ms_buffer *replay = &source->replay;
    *count = 0;
    if (self->position < replay->length) {
        size_t kept = replay->length - self->position;
        *count = kept < capacity ? kept : capacity;
        memcpy(bytes, replay->bytes + self->position, *count);
    } else if (self->position < source->received) {
        return ms_fail(error, "this needs a second pass over the input, and a pipe or a filter "
                              "that gives over 16 MiB allows only one; save it to a file first");
    } else if (!source->ended) {
        if (!receive(source, bytes, capacity, count, error)) return false;
        if (source->received < MS_REPLAY_SIZE) ms_buffer_append(replay, bytes, *count);
        if (replay->failed) return ms_fail_memory(error);
        source->received += *count;
        if (*count == 0) close_pipe(source);
    }
    self->position += *count;
    return true;
}

bool ms_extent_read(ms_extent extent, char *bytes, size_t *count, ms_error *error) {
    for (*count = 0; extent.offset + *count < extent.end;) {
        if (ms_interrupted()) return ms_fail(error, "interrupted");
        uint64_t offset = extent.offset + *count;
        ssize_t result =
            pread(extent.descriptor, bytes + *count, extent.end - offset, (off_t)offset);
        if (result == 0) break;
        if (result < 0 && errno != EINTR) return ms_fail_system(error, errno);
        if (result > 0) *count += (size_t)result;
    }
    return true;
}

static bool has_changed(const raw_stream *self) {
    struct stat now;
    return fstat(self->descriptor, &now) != 0 || now.st_size != self->opened.st_size ||
           now.st_mtim.tv_sec != self->opened.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != self->opened.st_mtim.tv_nsec;
}

static bool produce_from_file(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                              ms_error *error) {
    raw_stream *self = (raw_stream *)stream;
    ms_extent extent = {self->descriptor, self->position, (uint64_t)self->opened.st_size};
    if (extent.end - extent.offset > capacity) extent.end = extent.offset + capacity;
    if (!ms_extent_read(extent, bytes, count, error)) return false;
    self->position += *count;
    if (*count == 0 && has_changed(self)) stream->damage = "the file changed while it was read";
    return true;
}

static void release_file(ms_stream *stream) {
    close(((raw_stream *)stream)->descriptor);
}

bool ms_source_open(ms_source *source, ms_stream **stream, ms_error *error) {
    raw_stream *self = ms_allocate_zeroed(1, sizeof *self);
    if (!self) return ms_fail_memory(error);
    *stream = &self->stream;
    self->source = source;
    self->stream.produce = source->path ? produce_from_file : produce_from_pipe;
    if (source->path) {
        self->descriptor = open(source->path, O_RDONLY | O_CLOEXEC);
        if (self->descriptor < 0) return ms_fail_system(error, errno);
        self->stream.release = release_file;
        if (fstat(self->descriptor, &self->opened) != 0) return ms_fail_system(error, errno);
    }
    return ms_decode(stream, error) && ms_clean(stream, source->decorations, error);
}

bool ms_source_take_extent(ms_stream *stream, ms_extent *extent) {
    if (stream->produce != produce_from_file || stream->ended) return false;
    raw_stream *self = (raw_stream *)stream;
    size_t unread = stream->ahead.length - stream->ahead_start;
    *extent =
        (ms_extent){self->descriptor, self->position - unread, (uint64_t)self->opened.st_size};
    ms_stream_skip(stream, unread);
    self->position = extent->end;
    return true;
}

void ms_source_position(const ms_stream *stream, uint64_t *position, uint64_t *size) {
    while (stream->inner) stream = stream->inner;
    const raw_stream *self = (const raw_stream *)stream;
    *position = self->position;
    *size = (uint64_t)self->opened.st_size;
}
