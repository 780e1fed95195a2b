/* The portable kernels, which work on eight bytes at a time in ordinary integers. */
#include "base/cpu.h"
#include "read/kernel_loops.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)
#define TOP_BITS (0x80 * EACH_BYTE)

/* For `low` and `high` below 0x80. */
static inline uint64_t mask_range(const char *bytes, char low, char high) {
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t word = ms_load_word(bytes + i);
        uint64_t at_least_low = (word | TOP_BITS) - (uint64_t)low * EACH_BYTE;
        uint64_t above_high = (word | TOP_BITS) - (uint64_t)(high + 1) * EACH_BYTE;
        uint64_t inside = at_least_low & ~above_high & ~word & TOP_BITS;
        mask |= (inside * 0x02040810204081 >> 56) << i; /* gathers the eight top bits */
    }
    return mask;
}

static inline uint64_t mask_equal(const char *bytes, char byte) {
    return mask_range(bytes, byte, byte);
}

static inline uint64_t running_parity(uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

static size_t count_line_feeds(ms_text text) {
    return ms_loop_count_line_feeds(text, mask_equal);
}

static void index_csv(ms_text text, char separator, bool quoting, ms_csv_index *index) {
    ms_loop_index_csv(text, separator, quoting, index, mask_equal, running_parity);
}

static void classify_json(ms_text text, uint64_t *string_stops, uint64_t *digit_stops) {
    ms_loop_classify_json(text, string_stops, digit_stops, mask_equal, mask_range);
}

const ms_kernels *ms_kernels_choose(void) {
    static const ms_kernels portable = {count_line_feeds, index_csv, classify_json};
#ifdef __x86_64__
    if (ms_cpu_uses_avx2()) return &ms_kernels_avx2;
#endif
    return &portable;
}
