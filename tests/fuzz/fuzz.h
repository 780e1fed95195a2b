/* What the fuzz targets share. */
#ifndef MS_FUZZ_H
#define MS_FUZZ_H

#include "read/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, which libFuzzer takes for a finding, unless the claim holds. */
void fuzz_expect(bool holds, const char *claim);

/* The last bytes of an input choose how the rest is read, so that any file can be a seed. */
typedef struct {
    ms_text text;
    uint64_t choices;
} fuzz_input;

fuzz_input fuzz_split(const uint8_t *data, size_t size);

/* The next choice, below `count`. */
size_t fuzz_choose(fuzz_input *input, size_t count);

/* A copy, which the caller releases. */
ms_buffer fuzz_padded(ms_text text);

/* What strtod makes of a number once all that groups its digits is gone. */
double fuzz_plain_value(ms_text text, char decimal_mark);

enum { FUZZ_MAX_FIELDS = 8 };

typedef struct {
    ms_request request;
    ms_field fields[FUZZ_MAX_FIELDS];
} fuzz_request;

/* Asks for up to `count` fields, with the positions from 0 and the keys a, b, a.b and so on. */
void fuzz_choose_request(fuzz_request *out, fuzz_input *input, size_t count);

/* Reads the text as one block with the best kernels, then in tiny blocks with either kernels and
 * perhaps several threads, and expects the same of both. Gives the first result, which the caller
 * releases, and its columns to `inspect` if that is not NULL. */
bool fuzz_scan(ms_scan_result *result, const ms_format *format, fuzz_input *input,
               void (*inspect)(const ms_column *column, const ms_request *request));

#endif
