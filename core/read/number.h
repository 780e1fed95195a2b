/* Numbers from text: correctly rounded, and the same in every locale. */
#ifndef MS_READ_NUMBER_H
#define MS_READ_NUMBER_H

#include "frame/builder.h"

typedef struct {
    bool is_integer;
    bool name_like; /* 007 or 1234e567: more likely a name than a number */
    bool plain;     /* it is written back as it came, and a double holds it too */
    union {
        int64_t integer;
        double real;
    };
} ms_number;

bool ms_number_parse_general(ms_text text, char decimal_mark, ms_number *number);

/* The value of eight digits, held as 0 to 9 in the bytes of a word, the first in the lowest. */
static inline uint64_t ms_eight_digits(uint64_t digits) {
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    return (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF;
}

#define MS_ZERO_DIGITS UINT64_C(0x3030303030303030)

/* For text XORed with MS_ZERO_DIGITS: sets the top bit of each byte that was not a digit. */
static inline uint64_t ms_non_digits(uint64_t digits) {
    return (((digits & 0x7F7F7F7F7F7F7F7F) + 0x7676767676767676) | digits) & 0x8080808080808080;
}

/* Reads a padded text of up to 15 digits and nothing else, unless it has a leading zero. */
static inline bool ms_plain_integer(ms_text text, int64_t *value) {
    if (text.length - 1 >= 15 || (text.bytes[0] == '0' && text.length > 1)) return false;
    uint64_t first = ms_load_word(text.bytes) ^ MS_ZERO_DIGITS;
    if (text.length <= 8) {
        first <<= 64 - 8 * text.length;
        *value = (int64_t)ms_eight_digits(first);
        return !ms_non_digits(first);
    }
    uint64_t last = ms_load_word(text.bytes + text.length - 8) ^ MS_ZERO_DIGITS;
    first <<= 128 - 8 * text.length;
    *value = (int64_t)(ms_eight_digits(first) * 100000000 + ms_eight_digits(last));
    return !(ms_non_digits(first) | ms_non_digits(last));
}

/* Reads the whole of a padded text as a decimal number, with an optional sign and exponent, or as
 * an infinity. Digits alone give an integer if they fit in 64 bits. */
static inline bool ms_number_parse(ms_text text, char decimal_mark, ms_number *number) {
    *number = (ms_number){.is_integer = true, .plain = true};
    return (text.length <= 8 && ms_plain_integer(text, &number->integer)) ||
           ms_number_parse_general(text, decimal_mark, number);
}

static inline void ms_number_add_to(ms_builder *builder, const ms_number *number) {
    if (number->is_integer) {
        ms_builder_add_integer(builder, number->integer);
    } else {
        ms_builder_add_real(builder, number->real);
    }
}

/* A NaN that the input spelled out is a missing cell like any other, but has a payload of its own.
 * Copying keeps that, so that it can be told from an empty cell when it arrives as a sample. */
#define MS_WRITTEN_NAN UINT64_C(0x7FF80000004E614E)

/* Adds that NaN, or a plain missing cell if the column holds something other than numbers. */
void ms_number_add_nan(ms_builder *builder);

bool ms_is_nan(ms_text text);

/* `NA`, `None`, `-` and the like. They stand for a missing number, but in a text column they are
 * text: `None` may name a mode. */
bool ms_is_missing_marker(ms_text text);

#endif
