/* The portable kernels, which work on eight bytes at a time in ordinary integers. */
#include "base/cpu.h"
#include "read/kernel_loops.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)
#define TOP_BITS (0x80 * EACH_BYTE)

/* Sets the top bit of each byte from `low` to `high`, which are below 0x80. */
static inline uint64_t in_range(uint64_t word, char low, char high) {
    uint64_t at_least_low = (word | TOP_BITS) - (uint64_t)low * EACH_BYTE;
    uint64_t above_high = (word | TOP_BITS) - (uint64_t)(high + 1) * EACH_BYTE;
    return at_least_low & ~above_high & ~word & TOP_BITS;
}

static inline uint64_t mask_equal(const char *bytes, char byte) {
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t equal = in_range(ms_load_word(bytes + i), byte, byte);
        mask |= (equal * 0x02040810204081 >> 56) << i; /* gathers the eight top bits */
    }
    return mask;
}

static inline const char *string_stop(const char *at) {
    for (;; at += 8) {
        uint64_t word = ms_load_word(at);
        uint64_t stops =
            in_range(word, '"', '"') | in_range(word, '\\', '\\') | in_range(word, 0, 0x1F);
        if (stops) return at + __builtin_ctzll(stops) / 8;
    }
}

static inline const char *digit_stop(const char *at) {
    for (;; at += 8) {
        uint64_t stops = ms_non_digits(ms_load_word(at) ^ MS_ZERO_DIGITS);
        if (stops) return at + __builtin_ctzll(stops) / 8;
    }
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

static const ms_json_step *follow_json(ms_json_progress *progress) {
    return ms_loop_follow_json(progress, ms_json_head_matches, string_stop, digit_stop);
}

const ms_kernels *ms_kernels_choose(void) {
    static const ms_kernels portable = {count_line_feeds, index_csv, follow_json};
#ifdef __x86_64__
    if (ms_cpu_uses_avx2()) return &ms_kernels_avx2;
#endif
    return &portable;
}
