/* Where results go. A file is written atomically: the bytes go to a temporary file beside it, which
 * takes its place on commit. */
#ifndef MS_WRITE_OUTPUT_H
#define MS_WRITE_OUTPUT_H

#include "base/error.h"
#include "base/text.h"

/* A zeroed struct is an output that gathers its bytes in `memory`. */
typedef struct {
    bool has_descriptor;
    int descriptor;
    char *path; /* these two for a regular file only */
    char *temporary_path;
    /* The suffixes of files that belong to the one that is replaced, and go with it. NULL ends
     * them. */
    const char *const *companions;
    ms_buffer memory;
} ms_output;

/* The path "-" is standard output. Devices and pipes are written directly. */
bool ms_output_open(ms_output *output, const char *path, ms_error *error);
bool ms_output_write(ms_output *output, ms_text text, ms_error *error);
bool ms_output_commit(ms_output *output, ms_error *error);

/* Removes whatever has not been committed. */
void ms_output_release(ms_output *output);

/* Removes the file that is being written, if any. A signal handler may call this. */
void ms_output_discard_unfinished(void);

#endif
