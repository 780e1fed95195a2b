/* One pass over some bytes. Streams are chained: a decoder is a stream that reads from another. */
#ifndef MS_READ_STREAM_H
#define MS_READ_STREAM_H

#include "base/error.h"
#include "base/text.h"

/* The longest line or record: 64 MiB in one field, and room for the others. */
enum { MS_MAX_RECORD_SIZE = 65 << 20 };

typedef struct ms_stream ms_stream;

/* Each kind of stream starts its own struct with this one. */
struct ms_stream {
    /* Gives up to `capacity` bytes. A count of 0 is the end. */
    bool (*produce)(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                    ms_error *error);
    void (*release)(ms_stream *stream); /* optional; frees what the kind owns */
    ms_stream *inner;                   /* owned */
    ms_buffer ahead;                    /* produced, and from `ahead_start` on not yet read */
    size_t ahead_start;
    bool ended;
    const char *damage; /* static text: why the input is truncated or corrupt */
};

void ms_stream_close(ms_stream *stream);

/* Reads `capacity` bytes, or fewer at the end. */
bool ms_stream_read(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                    ms_error *error);

/* Shows the next `size` bytes or more (fewer at the end), padded with zeros, without reading them.
 * The text lasts until the stream is next used. */
bool ms_stream_peek(ms_stream *stream, size_t size, ms_text *text, ms_error *error);

/* Skips bytes that a peek has shown. */
static inline void ms_stream_skip(ms_stream *stream, size_t count) {
    stream->ahead_start += count;
}

/* Reads one line with its line feed, if it has one. The text is empty at the end. */
bool ms_stream_read_line(ms_stream *stream, ms_text *line, ms_error *error);

/* The truncation or corruption that this stream or an inner one has met so far, or NULL. */
const char *ms_stream_damage(const ms_stream *stream);

#endif
