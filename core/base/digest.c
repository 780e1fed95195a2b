#include "base/digest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL /* one library fewer to load at each start */
#endif
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

enum { BLOCK_SIZE = 1 << 15 };

static ms_digest to_hex(XXH128_hash_t hash) {
    ms_digest digest;
    snprintf(digest.hexadecimal, sizeof digest.hexadecimal, "%016" PRIx64 "%016" PRIx64,
             hash.high64, hash.low64);
    return digest;
}

ms_digest ms_digest_text(ms_text text) {
    return to_hex(XXH3_128bits(text.bytes, text.length));
}

bool ms_digest_file(const char *path, ms_digest *digest, ms_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) return ms_fail_system(error, errno);
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    char block[BLOCK_SIZE];
    for (size_t count; (count = fread(block, 1, sizeof block, file)) > 0;) {
        XXH3_128bits_update(&state, block, count);
    }
    bool whole = !ferror(file) || ms_fail_system(error, errno);
    fclose(file);
    *digest = to_hex(XXH3_128bits_digest(&state));
    return whole;
}
