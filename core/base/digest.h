/* 128-bit hashes (XXH3), to tell whether a file or a definition has changed. They are stored. */
#ifndef MS_BASE_DIGEST_H
#define MS_BASE_DIGEST_H

#include "base/error.h"
#include "base/text.h"

typedef struct {
    char hexadecimal[33];
} ms_digest;

ms_digest ms_digest_text(ms_text text);
bool ms_digest_file(const char *path, ms_digest *digest, ms_error *error);

#endif
