/* The kernels for x86-64 processors with AVX2. No other file is compiled for it. */
#include "read/kernel_loops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt,pclmul")))

AVX2 static inline __m256i load(const char *bytes) {
    return _mm256_loadu_si256((const __m256i_u *)bytes);
}

AVX2 static inline uint64_t join_masks(__m256i first, __m256i second) {
    uint64_t low = (uint32_t)_mm256_movemask_epi8(first);
    uint64_t high = (uint32_t)_mm256_movemask_epi8(second);
    return low | high << 32;
}

AVX2 static inline uint64_t mask_equal(const char *bytes, char byte) {
    __m256i wanted = _mm256_set1_epi8(byte);
    return join_masks(_mm256_cmpeq_epi8(load(bytes), wanted),
                      _mm256_cmpeq_epi8(load(bytes + 32), wanted));
}

/* Slides the range to the bottom of the signed bytes, where one comparison finds it. */
AVX2 static inline __m256i in_range(__m256i bytes, char low, char high) {
    __m256i limit = _mm256_set1_epi8((char)(0x80 + high - low + 1));
    return _mm256_cmpgt_epi8(limit, _mm256_add_epi8(bytes, _mm256_set1_epi8((char)(0x80 - low))));
}

AVX2 static inline const char *string_stop(const char *at) {
    for (;; at += 32) {
        __m256i bytes = load(at);
        /* Flipping this bit puts the quote just above the control bytes. */
        __m256i flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(2));
        __m256i low = _mm256_cmpeq_epi8(_mm256_min_epu8(flipped, _mm256_set1_epi8(0x20)), flipped);
        __m256i backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
        unsigned stops = (unsigned)_mm256_movemask_epi8(_mm256_or_si256(low, backslashes));
        if (__builtin_expect(stops != 0, 1)) return at + _tzcnt_u32(stops);
    }
}

AVX2 static inline const char *digit_stop(const char *at) {
    for (;; at += 32) {
        unsigned stops = ~(unsigned)_mm256_movemask_epi8(in_range(load(at), '0', '9'));
        if (__builtin_expect(stops != 0, 1)) return at + _tzcnt_u32(stops);
    }
}

AVX2 static inline bool head_matches(const ms_json_step *step, const char *at) {
    return _mm256_testz_si256(_mm256_xor_si256(load(at), load(step->head)), load(step->mask));
}

/* A carry-less product with all ones. */
AVX2 static inline uint64_t running_parity(uint64_t bits) {
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}

AVX2 static size_t count_line_feeds(ms_text text) {
    return ms_loop_count_line_feeds(text, mask_equal);
}

AVX2 static void index_csv(ms_text text, char separator, bool quoting, ms_csv_index *index) {
    ms_loop_index_csv(text, separator, quoting, index, mask_equal, running_parity);
}

AVX2 static const ms_json_step *follow_json(ms_json_progress *progress) {
    return ms_loop_follow_json(progress, head_matches, string_stop, digit_stop);
}

const ms_kernels ms_kernels_avx2 = {count_line_feeds, index_csv, follow_json};
#endif
