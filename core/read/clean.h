/* What a terminal or a CI service adds to a program's output, and taking it away again. */
#ifndef MS_READ_CLEAN_H
#define MS_READ_CLEAN_H

#include "read/stream.h"

typedef struct {
    bool colours;    /* the escape codes of a terminal */
    bool timestamps; /* at the start of each line */
} ms_dirt;

/* Whether the start of a text has colour codes, or a timestamp on nearly every line. The text is
 * padded with zeros, and for timestamps must be free of colour codes. */
ms_dirt ms_find_decorations(ms_text head);

/* Stacks on `*stream` what removes these. Every line stays on its line. */
bool ms_clean(ms_stream **stream, ms_dirt dirt, ms_error *error);

#endif
