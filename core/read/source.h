/* Where bytes come from: a file, a pipe, a string or a function. Each pass is a stream of its own.
 *
 * Detection reads the start before a reader does, and a plugin may make several passes. A pipe
 * gives its bytes once, so the first MS_REPLAY_SIZE are kept for later passes. */
#ifndef MS_READ_SOURCE_H
#define MS_READ_SOURCE_H

#include "read/clean.h"

enum { MS_REPLAY_SIZE = 16 << 20 };

/* Gives the next bytes, or an empty text at the end. They last until the next call. */
typedef bool ms_pull(void *context, ms_text *bytes, ms_error *error);

/* A zeroed struct is a released source. */
typedef struct {
    char *path;     /* of a regular file, which is open only during a pass */
    int descriptor; /* of a pipe */
    bool owns_descriptor;
    ms_pull *pull; /* runs on whichever thread reads, so such a source is read on one thread */
    void *pull_context;
    ms_text pulled; /* what is left of the last pull */
    ms_buffer replay;
    uint64_t received;
    bool ended;
    ms_decorations decorations; /* what each pass leaves out */
} ms_source;

/* The path "-" is standard input. */
bool ms_source_from_path(ms_source *source, const char *path, ms_error *error);
bool ms_source_from_text(ms_source *source, ms_text text, ms_error *error);
void ms_source_from_pull(ms_source *source, ms_pull *pull, void *context);
void ms_source_release(ms_source *source);

/* Starts a pass over the decoded text. The caller closes `*stream`, after a failure too, and
 * before it releases the source. */
bool ms_source_open(ms_source *source, ms_stream **stream, ms_error *error);

/* A byte range of an open file, which threads can read concurrently. */
typedef struct {
    int descriptor;
    uint64_t offset;
    uint64_t end;
} ms_extent;

/* If the stream is a regular file that needs no decoding, gives what is left of it. The stream then
 * counts that as read, but must still be read to its end to detect a file that has changed. */
bool ms_source_take_extent(ms_stream *stream, ms_extent *extent);

/* Reads all of the extent, or less if the file has shrunk. */
bool ms_extent_read(ms_extent extent, char *bytes, size_t *count, ms_error *error);

/* How much of the undecoded input has been read, and its size (0 if unknown). */
void ms_source_position(const ms_stream *stream, uint64_t *position, uint64_t *size);

#endif
