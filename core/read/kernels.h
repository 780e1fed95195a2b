/* The loops that touch every byte. Each exists twice, for AVX2 and portably, with equal results.
 * They take padded text. */
#ifndef MS_READ_KERNELS_H
#define MS_READ_KERNELS_H

#include "base/text.h"

typedef struct {
    uint32_t end;         /* the offset of its line feed */
    uint32_t field_total; /* of this record and those before it */
} ms_csv_record;

/* The caller gives room for a bit and a record for each byte, and for MS_PADDING bytes more. */
typedef struct {
    uint64_t *field_ends; /* marks each separator and line feed outside quotes */
    ms_csv_record *records;
    size_t record_count;
    bool has_doubled_quotes;
    bool irregular; /* the records stop before a quote that RFC 4180 does not allow */
} ms_csv_index;

typedef struct ms_json_progress ms_json_progress;

typedef struct {
    size_t (*count_line_feeds)(ms_text text);

    /* The text starts a record. With `quoting` off, quotes are ordinary bytes. */
    void (*index_csv)(ms_text text, char separator, bool quoting, ms_csv_index *index);

    /* Goes on through a record for as long as a known step leads to a plain value. Gives the step
     * at which it stopped, if that is known. */
    const struct ms_json_step *(*follow_json)(ms_json_progress *progress);
} ms_kernels;

/* The best that the processor can run, unless the portable ones are forced. */
const ms_kernels *ms_kernels_choose(void);

extern const ms_kernels ms_kernels_avx2;

#endif
