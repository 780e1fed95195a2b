/* Runs a format's parser over a source, block by block and on all cores.
 *
 * A thread cannot know where the first record of its block starts, so it guesses, and parses from
 * there. When the block's turn comes, the bytes before the guess are joined to what the block
 * before left over. If they parse to exactly their end, the guess was right; if not, the block is
 * parsed again. Either way the result is that of one parser reading from start to end. */
#ifndef MS_READ_SCAN_H
#define MS_READ_SCAN_H

#include "read/batch.h"
#include "read/source.h"

typedef struct ms_format ms_format;

/* Each format starts its own struct with this one. */
struct ms_format {
    const ms_request *request;
    size_t skipped_lines;

    /* Optional. Reads what comes before the records into `prefix`. */
    bool (*seek)(const ms_format *format, ms_stream *stream, ms_batch *result, ms_buffer *prefix);

    /* A parser reads into one batch, and may keep what it learns from block to block. */
    void *(*new_parser)(const ms_format *format, ms_batch *batch);
    void (*free_parser)(void *parser);

    /* Where a record probably starts; the text's length if nowhere. */
    size_t (*guess_start)(void *parser, ms_text text);

    /* Optional, for parsers that also guess a state. `parser` has read up to where `next` started.
     * If the guess was right it takes on the state in which `next` ended; if not, gives its own. */
    bool (*hand_over)(void *parser, void *next);

    /* Reads the whole records of a text that starts with one and is padded with zeros, and returns
     * how much that is. The `last` text ends in a line feed, and is read to its end. */
    size_t (*parse)(void *parser, ms_text text, bool last);
};

/* A `seek` that only lists the request's fields, so that a table without rows has its columns. */
bool ms_list_fields(const ms_format *format, ms_stream *stream, ms_batch *result,
                    ms_buffer *prefix);

typedef struct {
    size_t block_size; /* 0 for the default; tests make it tiny */
    /* Optional, and called on the calling thread. `total` is 0 if unknown. False stops the read. */
    bool (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
} ms_scan_options;

/* Zero-initialize it. */
typedef struct {
    ms_batch batch;    /* holds the error, if the scan fails */
    ms_buffer outside; /* the text before and after the records, where they are part of more */
    size_t prefix_length;
    const char *damage;     /* static text, or NULL */
    ms_buffer unterminated; /* the last record, if it had no line end */
} ms_scan_result;

bool ms_scan(ms_scan_result *result, const ms_format *format, ms_source *source,
             const ms_scan_options *options);

void ms_scan_result_release(ms_scan_result *result);

#endif
