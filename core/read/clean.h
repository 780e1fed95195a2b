/* Strips the decorations of a log: ANSI escapes, and the timestamps that a CI service adds. */
#ifndef MS_READ_CLEAN_H
#define MS_READ_CLEAN_H

#include "read/stream.h"

typedef struct {
    bool colours;    /* ANSI escapes */
    bool timestamps; /* at the start of each line */
} ms_decorations;

/* Whether the start of a text has ANSI escapes, or a timestamp on nearly every line. The text is
 * padded with zeros, and for timestamps must be free of ANSI escapes. */
ms_decorations ms_find_decorations(ms_text head);

/* Wraps `*stream` in filters that remove these. Line numbers do not change. */
bool ms_clean(ms_stream **stream, ms_decorations decorations, ms_error *error);

#endif
