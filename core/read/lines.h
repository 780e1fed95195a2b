/* Lines that match a pattern. A field's position is that of its capture. */
#ifndef MS_READ_LINES_H
#define MS_READ_LINES_H

#include "read/pattern.h"
#include "read/scan.h"

/* An empty capture is missing. A line that does not match is rejected, but an empty one only if the
 * request keeps its rejects. Zero-initialize it, then set `format.request`. */
typedef struct {
    ms_format format;
    ms_pattern pattern;
} ms_lines_format;

bool ms_lines_format_start(ms_lines_format *lines, ms_text pattern, ms_error *error);
void ms_lines_format_release(ms_lines_format *lines);

#endif
