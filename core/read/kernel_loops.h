/* The loops of the kernels, shared so that the twins cannot drift apart. They are inlined into
 * each twin with its own way to make masks, and so compiled for its instructions. */
#ifndef MS_READ_KERNEL_LOOPS_H
#define MS_READ_KERNEL_LOOPS_H

#include "read/kernels.h"

#define MS_KERNEL_LOOP static inline __attribute__((always_inline))

/* Of 64 bytes: those equal to `byte`, and those from `low` to `high`. */
typedef uint64_t ms_mask_equal(const char *bytes, char byte);
typedef uint64_t ms_mask_range(const char *bytes, char low, char high);

/* Sets each bit to the parity of the bits up to it. */
typedef uint64_t ms_running_parity(uint64_t bits);

MS_KERNEL_LOOP uint64_t ms_first_bits(size_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

MS_KERNEL_LOOP size_t ms_loop_count_line_feeds(ms_text text, ms_mask_equal *equal) {
    size_t count = 0;
    size_t at = 0;
    for (; at + 64 <= text.length; at += 64) {
        count += (size_t)__builtin_popcountll(equal(text.bytes + at, '\n'));
    }
    uint64_t last = equal(text.bytes + at, '\n') & ms_first_bits(text.length - at);
    return count + (size_t)__builtin_popcountll(last);
}

/* Writes in fixed runs, past the last bit if need be: a branch per bit would be mispredicted. */
MS_KERNEL_LOOP void ms_write_offsets(uint32_t *offsets, uint64_t bits, size_t base) {
    do {
#pragma GCC unroll 10
        for (int i = 0; i < 10; i++) {
            *offsets++ = (uint32_t)base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
            bits &= bits - 1;
        }
    } while (bits);
}

MS_KERNEL_LOOP void ms_loop_index_csv(ms_text text, char separator, bool quoting,
                                      ms_csv_index *index, ms_mask_equal *equal,
                                      ms_running_parity *parity) {
    uint32_t *field_ends = index->field_ends;
    uint32_t *record_ends = index->record_ends;
    size_t field_count = 0;
    size_t record_count = 0;
    uint64_t in_quotes = 0; /* these three carry over from the last byte of the word before */
    uint64_t may_open = 1;
    uint64_t just_closed = 0;
    uint64_t strays = 0;
    for (size_t at = 0; at < text.length && !strays; at += 64) {
        const char *bytes = text.bytes + at;
        uint64_t valid = ms_first_bits(text.length - at);
        uint64_t feeds = equal(bytes, '\n');
        uint64_t ends = equal(bytes, separator) | feeds;
        uint64_t quotes = quoting ? equal(bytes, '"') : 0;

        uint64_t quoted = parity(quotes) ^ in_quotes;
        uint64_t opening = quotes & quoted;
        uint64_t closing = quotes & ~quoted;
        uint64_t edges = ends | quotes;
        strays = opening & ~(edges << 1 | may_open);
        strays |= (closing << 1 | just_closed) & ~(edges | equal(bytes, '\r'));
        strays &= valid;
        in_quotes = (uint64_t)((int64_t)quoted >> 63);
        may_open = edges >> 63;
        just_closed = closing >> 63;

        ends &= valid & ~quoted & (strays ^ (strays - 1));
        feeds &= ends;
        ms_write_offsets(field_ends + field_count, ends, at);
        do {
            uint64_t before = ends & (feeds - 1) & ~feeds;
            record_ends[record_count] =
                (uint32_t)field_count + (uint32_t)__builtin_popcountll(before);
            record_count += feeds != 0;
            feeds &= feeds - 1;
        } while (feeds);
        field_count += (size_t)__builtin_popcountll(ends);
    }
    index->record_count = record_count;
    index->irregular = strays != 0;
}

MS_KERNEL_LOOP void ms_loop_classify_json(ms_text text, uint64_t *string_stops,
                                          uint64_t *digit_stops, ms_mask_equal *equal,
                                          ms_mask_range *range) {
    size_t words = text.length / 64 + 1;
    for (size_t word = 0; word < words; word++) {
        const char *bytes = text.bytes + word * 64;
        uint64_t stops = equal(bytes, '"') | equal(bytes, '\\') | range(bytes, 0, 0x1F);
        uint64_t digits = range(bytes, '0', '9');
        string_stops[word] = stops;
        digit_stops[word] = ~digits;
    }
    string_stops[words] = UINT64_MAX;
    digit_stops[words] = UINT64_MAX;
}

#endif
