#include "frame/group.h"

#include "base/interrupt.h"

/* Numbers 64-bit keys in the order of their arrival. Keys known to be small index an array;
 * others go through a hash table. */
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

/* `range` bounds the keys, or is 0 where they may be anything. */
static bool numbering_start(numbering *numbers, uint64_t range, size_t length) {
    *numbers = (numbering){0};
    if (range == 0 || range > 2 * (uint64_t)length + 256) return rehash(numbers, 8);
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

/* Gives the cells of a column that is not text small codes, as text has: 0 where missing.
 * Returns one more than the greatest code, or 0 on failure. */
static uint64_t encode(const ms_column *column, uint32_t *codes) {
    int64_t least = 0;
    uint64_t range = column->type == MS_INTEGER ? integer_range(column, &least) : 0;
    numbering numbers;
    bool started = numbering_start(&numbers, range, column->length);
    for (size_t row = 0; started && row < column->length; row++) {
        uint64_t key;
        if (column->type == MS_INTEGER) {
            key = (uint64_t)column->integers[row] - (uint64_t)least;
        } else if (column->type == MS_REAL) {
            double value = column->reals[row] + 0.0; /* -0 becomes 0 */
            memcpy(&key, &value, sizeof key);
        } else {
            key = column->booleans[row];
        }
        codes[row] = ms_column_is_missing(column, row) ? 0 : number_of(&numbers, key) + 1;
    }
    return numbering_end(&numbers) ? (uint64_t)numbers.count + 1 : 0;
}

/* Splits `count` groups by one more key. Returns the new count, or 0 on failure. */
static size_t refine(ms_rows *ids, size_t count, const uint32_t *codes, uint64_t code_range) {
    numbering numbers;
    if (numbering_start(&numbers, count * code_range, ids->length)) {
        uint32_t *items = ids->items;
        for (size_t row = 0; row < ids->length; row++) {
            uint64_t group = count > 1 ? items[row] : 0;
            items[row] = number_of(&numbers, group * code_range + codes[row]);
        }
    }
    return numbering_end(&numbers) ? numbers.count : 0;
}

static size_t refine_by(ms_rows *ids, size_t count, const ms_column *key) {
    if (key->type == MS_EMPTY) return count;
    if (key->type == MS_TEXT) {
        return refine(ids, count, key->codes, (uint64_t)key->dictionary->count + 1);
    }
    uint32_t *codes = ms_allocate(key->length, sizeof *codes);
    uint64_t code_range = codes ? encode(key, codes) : 0;
    count = code_range ? refine(ids, count, codes, code_range) : 0;
    ms_free(codes);
    return count;
}

bool ms_group(ms_rows *ids, ms_rows *firsts, const ms_column *const *keys, size_t key_count,
              size_t length) {
    if (!ms_rows_allocate(ids, length)) return false;
    if (length == 0) return ms_rows_allocate(firsts, 0);
    size_t count = 1; /* while there is one group, the ids are not read */
    for (size_t i = 0; i < key_count && count > 0; i++) {
        count = ms_interrupted() ? 0 : refine_by(ids, count, keys[i]);
    }
    if (count == 0 || !ms_rows_allocate(firsts, count)) return false;
    if (count == 1) memset(ids->items, 0, length * sizeof *ids->items);
    for (uint32_t row = 0, found = 0; found < count; row++) {
        if (ids->items[row] == found) firsts->items[found++] = row;
    }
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
