#include "frame/group.h"

#include "base/interrupt.h"

enum { ROWS_AT_A_TIME = 1024, KEYS_AT_A_TIME = 8 };

/* Numbers 64-bit keys in order of first appearance. Keys known to be small index an array; others
 * go through a hash table. */
typedef struct {
    uint32_t *slots; /* a number plus one, or 0 */
    uint64_t *keys;  /* by number; NULL while the keys index `slots` directly */
    unsigned bits;   /* the hash table has 2^bits slots */
    uint32_t count;
    bool failed;
} numbering;

static inline size_t home_slot(uint64_t key, unsigned bits) {
    return (size_t)(((key ^ key >> 32) * 0x9E3779B97F4A7C15) >> (64 - bits));
}

static inline uint32_t *find_slot(const numbering *numbers, uint64_t key) {
    size_t mask = ((size_t)1 << numbers->bits) - 1;
    for (size_t at = home_slot(key, numbers->bits);; at = (at + 1) & mask) {
        uint32_t *slot = &numbers->slots[at];
        if (*slot == 0 || numbers->keys[*slot - 1] == key) return slot;
    }
}

static bool rehash(numbering *numbers, unsigned bits) {
    uint64_t *keys = ms_reallocate(numbers->keys, (size_t)1 << (bits - 1), sizeof *keys);
    if (keys) numbers->keys = keys;
    bool goes_on = keys && !ms_interrupted();
    uint32_t *slots = goes_on ? ms_allocate_zeroed((size_t)1 << bits, sizeof *slots) : NULL;
    if (!slots) {
        numbers->failed = true;
        return false;
    }
    ms_free(numbers->slots);
    numbers->slots = slots;
    numbers->bits = bits;
    for (uint32_t i = 0; i < numbers->count; i++) *find_slot(numbers, keys[i]) = i + 1;
    return true;
}

static uint64_t direct_limit(size_t length) {
    return 2 * (uint64_t)length + 256;
}

/* `range` bounds the keys, or is 0 where they may be anything. */
static bool numbering_start(numbering *numbers, uint64_t range, size_t length) {
    *numbers = (numbering){0};
    if (range == 0 || range > direct_limit(length)) return rehash(numbers, 8);
    numbers->slots = ms_allocate_zeroed(range, sizeof *numbers->slots);
    numbers->failed = !numbers->slots;
    return !numbers->failed;
}

static inline uint32_t number_of(numbering *numbers, uint64_t key) {
    if (!numbers->keys) {
        if (numbers->slots[key] == 0) numbers->slots[key] = ++numbers->count;
        return numbers->slots[key] - 1;
    }
    uint32_t *slot = find_slot(numbers, key);
    if (*slot) return *slot - 1;
    if (numbers->count == (size_t)1 << (numbers->bits - 1)) {
        if (numbers->failed || !rehash(numbers, numbers->bits + 1)) return 0;
        slot = find_slot(numbers, key);
    }
    numbers->keys[numbers->count] = key;
    *slot = ++numbers->count;
    return *slot - 1;
}

static bool numbering_end(numbering *numbers) {
    ms_free(numbers->slots);
    ms_free(numbers->keys);
    return !numbers->failed;
}

/* The span of an integer column's values, or 0 if it is all of 64 bits. */
static uint64_t integer_range(const ms_column *column, int64_t *least) {
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (size_t row = 0; row < column->length; row++) {
        int64_t value = column->integers[row];
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    *least = low;
    return (uint64_t)high - (uint64_t)low + 1;
}

/* A key's cells as small codes, with 0 for a missing one. */
typedef struct {
    const ms_column *column;
    uint32_t *made; /* NULL for text and for close integers, whose codes need no work */
    int64_t least;
    uint64_t range; /* one more than the greatest code; 0 after a failure */
} coded_key;

static uint64_t key_bits(const ms_column *column, size_t row) {
    if (column->type == MS_INTEGER) return (uint64_t)column->integers[row];
    if (column->type == MS_BOOLEAN) return column->booleans[row];
    double value = column->reals[row] + 0.0; /* -0 becomes 0 */
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static coded_key encode(const ms_column *column) {
    coded_key key = {.column = column};
    if (column->type == MS_TEXT) key.range = (uint64_t)column->dictionary->count + 1;
    uint64_t span = column->type == MS_INTEGER ? integer_range(column, &key.least) : 0;
    if (span > 0 && span < direct_limit(column->length) && span < UINT32_MAX) key.range = span + 1;
    if (key.range) return key;

    numbering numbers;
    key.made = ms_allocate(column->length, sizeof *key.made);
    bool started = numbering_start(&numbers, 0, column->length) && key.made;
    for (size_t row = 0; started && row < column->length; row++) {
        if (ms_column_is_missing(column, row)) {
            key.made[row] = 0;
        } else if (row > 0 && key.made[row - 1] &&
                   key_bits(column, row) == key_bits(column, row - 1)) {
            key.made[row] = key.made[row - 1];
        } else {
            key.made[row] = number_of(&numbers, key_bits(column, row)) + 1;
        }
    }
    if (numbering_end(&numbers) && started) key.range = (uint64_t)numbers.count + 1;
    return key;
}

/* Appends a key's codes, as one more digit, to the combined keys of some rows. */
static void combine(uint64_t *combined, const coded_key *key, size_t first, size_t count) {
    const ms_column *column = key->column;
    const uint32_t *codes = column->type == MS_TEXT ? column->codes : key->made;
    uint64_t range = key->range;
    for (size_t i = 0; codes && i < count; i++)
        combined[i] = combined[i] * range + codes[first + i];
    uint64_t offset = 1 - (uint64_t)key->least;
    for (size_t i = 0; !codes && i < count; i++) {
        bool missing = column->gaps && column->gaps[first + i];
        combined[i] =
            combined[i] * range + (missing ? 0 : (uint64_t)column->integers[first + i] + offset);
    }
}

/* Splits `count` groups by some keys, whose combinations with them are below `range`. Returns the
 * new count, or 0 on failure. */
static size_t refine(ms_rows *ids, size_t count, const coded_key *keys, size_t key_count,
                     uint64_t range) {
    numbering numbers;
    bool started = numbering_start(&numbers, range, ids->length) && !ms_interrupted();
    for (size_t first = 0; started && first < ids->length; first += ROWS_AT_A_TIME) {
        uint64_t combined[ROWS_AT_A_TIME];
        uint32_t *items = ids->items + first;
        size_t length = ids->length - first < ROWS_AT_A_TIME ? ids->length - first : ROWS_AT_A_TIME;
        for (size_t i = 0; i < length; i++) combined[i] = count > 1 ? items[i] : 0;
        for (size_t k = 0; k < key_count; k++) combine(combined, &keys[k], first, length);
        for (size_t i = 0; i < length; i++) items[i] = number_of(&numbers, combined[i]);
    }
    return numbering_end(&numbers) && started ? numbers.count : 0;
}

/* Keys go together in one pass for as long as their combinations can index an array. */
static size_t refine_by_all(ms_rows *ids, const ms_column *const *keys, size_t key_count) {
    coded_key waiting[KEYS_AT_A_TIME];
    size_t waiting_count = 0;
    size_t count = 1; /* while there is one group, the ids are not read */
    uint64_t range = 1;
    for (size_t i = 0; i <= key_count; i++) {
        if (i < key_count && (keys[i]->type == MS_EMPTY || count == 0)) continue;
        coded_key key = i < key_count ? encode(keys[i]) : (coded_key){0};
        bool joins = key.range && waiting_count < KEYS_AT_A_TIME &&
                     range <= direct_limit(ids->length) / key.range;
        if (!joins && waiting_count > 0) {
            if (count > 0) range = count = refine(ids, count, waiting, waiting_count, range);
            while (waiting_count > 0) ms_free(waiting[--waiting_count].made);
        }
        if (i == key_count) break;
        if (key.range == 0) count = 0;
        waiting[waiting_count++] = key;
        range *= key.range;
    }
    return count;
}

bool ms_group(ms_rows *ids, ms_rows *firsts, const ms_column *const *keys, size_t key_count,
              size_t length) {
    if (!ms_rows_allocate(ids, length)) return false;
    if (length == 0) return ms_rows_allocate(firsts, 0);
    size_t count = refine_by_all(ids, keys, key_count);
    if (count == 0 || !ms_rows_allocate(firsts, count)) return false;
    if (count == 1) memset(ids->items, 0, length * sizeof *ids->items);
    for (uint32_t row = 0, found = 0; found < count; row++) {
        if (ids->items[row] == found) firsts->items[found++] = row;
    }
    return true;
}

bool ms_group_indexed(ms_rows *ids, ms_rows *firsts, const ms_column *const *keys, size_t key_count,
                      const ms_rows *index) {
    if (!ms_group(ids, firsts, keys, key_count, keys[0]->length)) return false;
    uint32_t *numbers = ms_allocate_zeroed(firsts->length, sizeof *numbers); /* counted from 1 */
    if (!numbers) return false;
    uint32_t found = 0;
    for (uint32_t row = 0; row < index->length && found < firsts->length; row++) {
        uint32_t *number = &numbers[ids->items[index->items[row]]];
        if (*number) continue;
        firsts->items[found] = row;
        *number = ++found;
    }
    firsts->length = found;
    for (size_t row = 0; row < ids->length; row++) ids->items[row] = numbers[ids->items[row]] - 1;
    ms_free(numbers);
    return true;
}

uint32_t *ms_group_sizes(const ms_groups *groups) {
    uint32_t *sizes = ms_allocate_zeroed(groups->count + 1, sizeof *sizes);
    for (size_t row = 0; sizes && row < groups->length; row++) sizes[groups->ids[row]]++;
    return sizes;
}

bool ms_group_trim(ms_rows *out, const ms_groups *groups, size_t head, size_t tail) {
    uint32_t *sizes = ms_group_sizes(groups);
    uint32_t *seen = ms_allocate_zeroed(groups->count, sizeof *seen);
    bool allocated = sizes && seen && ms_rows_allocate(out, groups->length);
    out->length = 0;
    for (uint32_t row = 0; allocated && row < groups->length; row++) {
        uint32_t group = groups->ids[row];
        uint32_t position = seen[group]++;
        if (position >= head && sizes[group] - position > tail) out->items[out->length++] = row;
    }
    ms_free(sizes);
    ms_free(seen);
    return allocated;
}
