#ifndef MS_READ_DECODE_H
#define MS_READ_DECODE_H

#include "read/stream.h"

/* Wraps `*stream` in the decoders that its first bytes require, so that it yields text in lines
 * that end in LF or CRLF: gzip or zstd, then UTF-16 or a byte-order mark, then lone carriage
 * returns. The caller closes `*stream`, after a failure too. */
bool ms_decode(ms_stream **stream, ms_error *error);

#endif
