/* Many small sources into one table. Each is scanned by itself, so none affects another. */
#ifndef MS_READ_ALIKE_H
#define MS_READ_ALIKE_H

#include "read/scan.h"

/* Takes the rows of each source that has nothing amiss and is like the first: in its columns,
 * their types, and the text around its records. `counts` gets each one's rows, or 0 if it is left
 * out. Lines count from each source's start. No source may pull. */
bool ms_scan_alike(ms_scan_result *result, const ms_format *format, ms_source *const *sources,
                   uint32_t *counts, size_t source_count);

typedef struct {
    const char *path; /* of a regular file */
    bool is_whole;    /* all of its decoded text is here, undamaged and without a NUL */
    size_t length;
    char bytes[16 << 10];
} ms_small_file;

/* A task for ms_parallel_for, over an array of those. */
void ms_read_small_file(void *files, size_t index);

#endif
