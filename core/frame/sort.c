#include "frame/sort.h"

#include "base/interrupt.h"

#include <stdlib.h>

enum { DIGIT_BITS = 11, DIGIT_COUNT = 1 << DIGIT_BITS };

#define SIGN_BIT (UINT64_C(1) << 63)

/* A row with a number that orders as its cell does. */
typedef struct {
    uint64_t rank;
    uint32_t row;
} ranked_row;

static int compare_codes(const void *left, const void *right, void *dictionary) {
    if (ms_interrupted()) return 0; /* qsort cannot be aborted, but this ends it quickly */
    return ms_text_compare(ms_dictionary_text(dictionary, *(const uint32_t *)left),
                           ms_dictionary_text(dictionary, *(const uint32_t *)right));
}

/* By code, the place of each string that the column uses. The caller frees the array. */
static uint32_t *rank_strings(const ms_column *column) {
    size_t range = (size_t)column->dictionary->count + 1;
    uint32_t *ranks = ms_allocate_zeroed(range, sizeof *ranks);
    uint32_t *used = ms_allocate(range, sizeof *used);
    if (!ranks || !used) {
        ms_free(ranks);
        ms_free(used);
        return NULL;
    }
    uint32_t count = 0;
    for (size_t row = 0; row < column->length; row++) {
        uint32_t code = column->codes[row];
        if (ranks[code] == 0) used[count++] = code;
        ranks[code] = 1;
    }
    qsort_r(used, count, sizeof *used, compare_codes, column->dictionary);
    for (uint32_t i = 0; i < count; i++) ranks[used[i]] = i;
    ms_free(used);
    return ranks;
}

static uint64_t rank_of(const ms_column *column, const uint32_t *string_ranks, uint32_t row) {
    if (string_ranks) return string_ranks[column->codes[row]];
    if (column->type == MS_BOOLEAN) return column->booleans[row];
    if (column->type == MS_INTEGER) return (uint64_t)column->integers[row] ^ SIGN_BIT;
    double value = column->reals[row] + 0.0; /* -0 becomes 0 */
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* Sorts by the least significant digit first, and returns whichever array ends up sorted;
 * NULL if it is interrupted. */
static ranked_row *radix_sort(ranked_row *items, ranked_row *spare, size_t count) {
    uint64_t varying = 0;
    bool in_order = true;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].rank ^ items[0].rank;
        in_order &= items[i - 1].rank <= items[i].rank;
    }
    for (unsigned shift = 0; !in_order && shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGIT_COUNT == 0) continue;
        if (ms_interrupted()) return NULL;
        uint32_t starts[DIGIT_COUNT + 1] = {0};
        for (size_t i = 0; i < count; i++) starts[(items[i].rank >> shift) % DIGIT_COUNT + 1]++;
        for (size_t digit = 1; digit < DIGIT_COUNT; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) {
            spare[starts[(items[i].rank >> shift) % DIGIT_COUNT]++] = items[i];
        }
        ranked_row *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

bool ms_sort(ms_rows *rows, const ms_column *key, bool descending) {
    if (key->type == MS_EMPTY || rows->length < 2) return true;
    uint32_t *string_ranks = key->type == MS_TEXT ? rank_strings(key) : NULL;
    ranked_row *items = ms_allocate_zeroed(rows->length, 2 * sizeof *items);
    bool done = items && (string_ranks || key->type != MS_TEXT) && !ms_interrupted();
    if (done) {
        size_t present = 0;
        size_t missing = 0;
        for (size_t i = 0; i < rows->length; i++) {
            uint32_t row = rows->items[i];
            if (ms_column_is_missing(key, row)) {
                rows->items[missing++] = row;
            } else {
                uint64_t rank = rank_of(key, string_ranks, row);
                items[present++] = (ranked_row){descending ? ~rank : rank, row};
            }
        }
        memmove(rows->items + present, rows->items, missing * sizeof *rows->items);
        const ranked_row *sorted = radix_sort(items, items + rows->length, present);
        done = sorted != NULL;
        for (size_t i = 0; done && i < present; i++) rows->items[i] = sorted[i].row;
    }
    ms_free(items);
    ms_free(string_ranks);
    return done;
}
