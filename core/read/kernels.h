/* The loops that touch every byte. Each exists twice, for AVX2 and portably, with equal results.
 * They take padded text, and work in words of 64 bytes with a bit for each. */
#ifndef MS_READ_KERNELS_H
#define MS_READ_KERNELS_H

#include "base/text.h"

/* Both arrays need room for the text's length plus MS_PADDING items. */
typedef struct {
    uint32_t *field_ends;  /* the offset of each separator and line feed outside quotes */
    uint32_t *record_ends; /* for each of those line feeds, its index in `field_ends` */
    size_t record_count;
    bool irregular; /* the records stop before a quote that RFC 4180 does not allow */
} ms_csv_index;

typedef struct {
    size_t (*count_line_feeds)(ms_text text);

    /* The text starts a record. With `quoting` off, quotes are ordinary bytes. */
    void (*index_csv)(ms_text text, char separator, bool quoting, ms_csv_index *index);

    /* Marks what ends the plain part of a string (a quote, a backslash or a control byte), and
     * what ends a run of digits. Writes length / 64 + 2 words to each. */
    void (*classify_json)(ms_text text, uint64_t *string_stops, uint64_t *digit_stops);
} ms_kernels;

/* The best that the processor can run, unless the portable ones are forced. */
const ms_kernels *ms_kernels_choose(void);

extern const ms_kernels ms_kernels_avx2;

#endif
