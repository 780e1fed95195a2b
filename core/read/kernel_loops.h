/* The loops of the kernels, shared by the AVX2 and portable versions so that they cannot diverge.
 * They are inlined into each with its own mask functions, and so compiled for its instructions. */
#ifndef MS_READ_KERNEL_LOOPS_H
#define MS_READ_KERNEL_LOOPS_H

#include "read/json_shape.h"

#define MS_KERNEL_LOOP static inline __attribute__((always_inline))

/* A bit for each of 64 bytes that equals `byte`. */
typedef uint64_t ms_mask_equal(const char *bytes, char byte);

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

MS_KERNEL_LOOP void ms_loop_index_csv(ms_text text, char separator, bool quoting,
                                      ms_csv_index *index, ms_mask_equal *equal,
                                      ms_running_parity *parity) {
    uint64_t *field_ends = index->field_ends;
    ms_csv_record *record = index->records;
    uint32_t field_total = 0;
    uint64_t in_quotes = 0; /* these three carry over from the last byte of the word before */
    uint64_t may_open = 1;
    uint64_t just_closed = 0;
    uint64_t bad_quotes = 0;
    uint64_t doubled = 0;
    uint64_t any_quote = quoting ? UINT64_MAX : 0;
    for (size_t at = 0; at < text.length && !bad_quotes; at += 64) {
        const char *bytes = text.bytes + at;
        uint64_t feeds = equal(bytes, '\n');
        uint64_t ends = equal(bytes, separator) | feeds;
        uint64_t quotes = equal(bytes, '"') & any_quote;

        uint64_t quoted = parity(quotes) ^ in_quotes;
        uint64_t edges = ends | quotes;
        uint64_t closing = quotes & ~quoted;
        uint64_t after_closing = closing << 1 | just_closed;
        bad_quotes = (quotes & quoted & ~(edges << 1 | may_open)) | (after_closing & ~edges);
        doubled |= after_closing & quotes;
        in_quotes = (uint64_t)((int64_t)quoted >> 63);
        may_open = edges >> 63;
        just_closed = closing >> 63;
        ends &= ~quoted;
        if (bad_quotes || text.length - at < 64) {
            uint64_t line_ends = equal(bytes, '\r') & equal(bytes + 1, '\n');
            uint64_t valid = ms_first_bits(text.length - at);
            bad_quotes &= valid & ~line_ends;
            ends &= valid & (bad_quotes ^ (bad_quotes - 1));
        }

        *field_ends++ = ends;
        feeds &= ends;
        do { /* writes one even if there is none: a branch on that would be mispredicted */
            uint32_t count = (uint32_t)__builtin_popcountll(ends & (feeds ^ (feeds - 1)));
            uint32_t place = (uint32_t)__builtin_ctzll(feeds | UINT64_C(1) << 63);
            *record = (ms_csv_record){(uint32_t)at + place, field_total + count};
            record += feeds != 0;
            feeds &= feeds - 1;
        } while (feeds);
        field_total += (uint32_t)__builtin_popcountll(ends);
    }
    *field_ends = 0;
    index->record_count = (size_t)(record - index->records);
    index->has_doubled_quotes = doubled != 0;
    index->irregular = bad_quotes != 0;
}

/* The first byte from `at` on that ends a run: of digits, or of the plain part of a string. */
typedef const char *ms_find_stop(const char *at);

/* The end of the commonest values: null, a string without escapes, or a number without an
 * exponent. NULL for any other. */
MS_KERNEL_LOOP const char *ms_skip_plain_value(const char *at, ms_find_stop *string_stop,
                                               ms_find_stop *digit_stop) {
    if (*at == '"') {
        const char *stop = string_stop(at + 1);
        return *stop == '"' ? stop + 1 : NULL;
    }
    const char *stop = digit_stop(at);
    if (stop == at) {
        if (*at != '-') return memcmp(at, "null", 4) == 0 ? at + 4 : NULL;
        stop = digit_stop(++at);
        if (stop == at) return NULL;
    }
    if (*stop == ',') return stop;
    if (*stop == '.') {
        const char *fraction = stop + 1;
        stop = digit_stop(fraction);
        if (stop == fraction) return NULL;
    }
    return (*stop | 0x20) == 'e' ? NULL : stop;
}

MS_KERNEL_LOOP const ms_json_step *ms_loop_follow_json(ms_json_progress *progress,
                                                       ms_head_matches *matches,
                                                       ms_find_stop *string_stop,
                                                       ms_find_stop *digit_stop) {
    ms_json_member *member = progress->member;
    const char *at = progress->at;
    ms_cell *cell = progress->cell;
    uint64_t marks = progress->marks;
    const ms_json_step *step;
    while ((step = ms_json_find_step(member, at, progress->end, matches)) && step->target) {
        const char *value = at + step->length;
        const char *end = ms_skip_plain_value(value, string_stop, digit_stop);
        if (!end) break;
        if (step->target->column != MS_NO_COLUMN) {
            if (cell == progress->cell_limit) break;
            size_t quoted = *value == '"';
            cell->text = (ms_text){value + quoted, (size_t)(end - value) - 2 * quoted};
            cell->column = step->target->column;
            cell->is_string = quoted;
            cell->is_escaped = false;
            cell->is_missing = *value == 'n';
            cell++;
        }
        member = step->target;
        marks |= member->marks;
        at = end;
    }
    progress->member = member;
    progress->at = at;
    progress->cell = cell;
    progress->marks = marks;
    return step;
}

#endif
