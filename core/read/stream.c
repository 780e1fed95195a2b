#include "read/stream.h"

enum { READ_AHEAD = 1 << 16 };

void ms_stream_close(ms_stream *stream) {
    while (stream) {
        ms_stream *inner = stream->inner;
        if (stream->release) stream->release(stream);
        ms_buffer_release(&stream->ahead);
        ms_free(stream);
        stream = inner;
    }
}

static bool produce_all(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                        ms_error *error) {
    while (*count < capacity && !stream->ended) {
        size_t produced = 0;
        if (!stream->produce(stream, bytes + *count, capacity - *count, &produced, error)) {
            return false;
        }
        *count += produced;
        stream->ended = produced == 0;
    }
    return true;
}

bool ms_stream_read(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                    ms_error *error) {
    size_t waiting = stream->ahead.length - stream->ahead_start;
    *count = waiting < capacity ? waiting : capacity;
    if (*count > 0) memcpy(bytes, stream->ahead.bytes + stream->ahead_start, *count);
    stream->ahead_start += *count;
    return produce_all(stream, bytes, capacity, count, error);
}

bool ms_stream_peek(ms_stream *stream, size_t size, ms_text *text, ms_error *error) {
    ms_buffer *ahead = &stream->ahead;
    if (!ahead->bytes || (ahead->length - stream->ahead_start < size && !stream->ended)) {
        ms_buffer_consume(ahead, stream->ahead_start);
        stream->ahead_start = 0;
        if (size < READ_AHEAD) size = READ_AHEAD;
        if (!ms_buffer_reserve(ahead, size - ahead->length)) return ms_fail_memory(error);
        if (!produce_all(stream, ahead->bytes, size, &ahead->length, error)) return false;
        ms_buffer_seal(ahead);
    }
    *text = (ms_text){ahead->bytes + stream->ahead_start, ahead->length - stream->ahead_start};
    return true;
}

bool ms_stream_read_line(ms_stream *stream, ms_text *line, ms_error *error) {
    for (size_t size = 1;; size = line->length * 2) {
        if (!ms_stream_peek(stream, size, line, error)) return false;
        const char *feed = memchr(line->bytes, '\n', line->length);
        if (feed) line->length = (size_t)(feed - line->bytes) + 1;
        if (line->length > MS_MAX_RECORD_SIZE) {
            return ms_fail(error, "the line is longer than the limit of 64 MiB");
        }
        if (feed || stream->ended) break;
    }
    ms_stream_skip(stream, line->length);
    return true;
}

const char *ms_stream_damage(const ms_stream *stream) {
    for (; stream; stream = stream->inner) {
        if (stream->damage) return stream->damage;
    }
    return NULL;
}
