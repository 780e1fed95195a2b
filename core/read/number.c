#include "read/number.h"

#include "base/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXACT_DIGITS = 19,    /* always fit in 64 bits */
    PLAIN_DIGITS = 15,    /* always fit in a double */
    DECIDING_DIGITS = 800 /* no halfway point between two doubles has more */
};

/* Appends a run of digits to `value`, which may wrap around, and returns the end of the run. */
static inline const char *take_digits(const char *cursor, const char *end, uint64_t *value) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (;;) {
        uint64_t digits = ms_load_word(cursor) ^ MS_ZERO_DIGITS;
        uint64_t others = ms_non_digits(digits);
        size_t count = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
        if (count > (size_t)(end - cursor)) count = (size_t)(end - cursor);
        if (count == 0) return cursor;
        *value = *value * scales[count] + ms_eight_digits(digits << (64 - 8 * count));
        cursor += count;
        if (count < 8) return cursor;
    }
}

/* Of one to eight bytes. */
static inline bool is_zeros(const char *digits, size_t count) {
    return (ms_load_word(digits) ^ MS_ZERO_DIGITS) << (64 - 8 * count) == 0;
}

static bool take_exponent(const char *cursor, const char *end, int64_t *exponent) {
    if ((*cursor++ | 0x20) != 'e' || cursor == end) return false;
    bool negative = *cursor == '-';
    cursor += negative || *cursor == '+';
    if (cursor == end) return false;
    int64_t size = 0;
    for (; cursor < end; cursor++) {
        if (*cursor < '0' || *cursor > '9') return false;
        if (size < INT32_MAX) size = size * 10 + (*cursor - '0');
    }
    *exponent += negative ? -size : size;
    return true;
}

/* For more digits than 64 bits hold. strtod gets them without the locale's decimal point. */
static double convert_long(const char *cursor, const char *end, int64_t exponent, uint64_t digits) {
    char text[DECIDING_DIGITS + 32];
    size_t length = 0;
    for (; cursor < end; cursor++) {
        if (*cursor < '0' || *cursor > '9' || (*cursor == '0' && length == 0)) continue;
        if (length < DECIDING_DIGITS) {
            text[length++] = *cursor;
        } else {
            if (*cursor != '0') text[length - 1] = '1';
            exponent++;
        }
    }
    int power = (int)(exponent > 9999 ? 9999 : exponent < -9999 ? -9999 : exponent);
    if (length <= EXACT_DIGITS) return ms_decimal_to_real(digits, power);
    snprintf(text + length, sizeof text - length, "e%d", power);
    return strtod(text, NULL);
}

bool ms_number_parse_general(ms_text text, char decimal_mark, ms_number *number) {
    if (text.length == 0) return false;
    const char *end = text.bytes + text.length;
    bool negative = text.bytes[0] == '-';
    const char *start = text.bytes + (negative || text.bytes[0] == '+');
    if (*start > '9' && (*start | 0x20) != 'i') return false;
    uint64_t digits = 0;
    const char *cursor = take_digits(start, end, &digits);
    size_t count = (size_t)(cursor - start);
    *number = (ms_number){.name_like = count > 1 && *start == '0'};

    if (cursor == end && count > 0 && count <= EXACT_DIGITS &&
        digits <= (uint64_t)INT64_MAX + negative) {
        number->is_integer = true;
        number->integer = (int64_t)(negative ? -digits : digits);
        number->plain = count <= PLAIN_DIGITS && *start != '0' && text.bytes[0] != '+';
        return true;
    }
    int64_t exponent = 0;
    if (cursor < end && *cursor == decimal_mark) {
        const char *fraction = cursor + 1;
        size_t length = (size_t)(end - fraction);
        if (count - 1 < PLAIN_DIGITS && length - 1 < 8 && is_zeros(fraction, length)) {
            number->real = negative ? -(double)digits : (double)digits;
            return true;
        }
        bool has_whole_part = count > 0;
        cursor = take_digits(fraction, end, &digits);
        exponent = fraction - cursor;
        count += (size_t)(cursor - fraction);
        /* With more zeros after the point, it would be written with an exponent. */
        number->plain = cursor == end && has_whole_part && length > 0 && end[-1] != '0' &&
                        count <= PLAIN_DIGITS && decimal_mark == '.' && text.bytes[0] != '+' &&
                        !number->name_like && (*start != '0' || !is_zeros(fraction, 4));
    }
    if (count == 0) {
        number->real = negative ? -INFINITY : INFINITY;
        ms_text word = {start, (size_t)(end - start)};
        return ms_text_equal_ignoring_case(word, "inf") ||
               ms_text_equal_ignoring_case(word, "infinity");
    }
    if (cursor < end && !take_exponent(cursor, end, &exponent)) return false;
    double size = count <= EXACT_DIGITS && llabs(exponent) < 9999
                      ? ms_decimal_to_real(digits, (int)exponent)
                      : convert_long(start, cursor, exponent, digits);
    number->real = negative ? -size : size;
    /* Past the range of doubles, as in 1234e567, it is a commit's hash or the like. */
    number->name_like |= isinf(size) && count > 1;
    return true;
}

void ms_number_add_nan(ms_builder *builder) {
    ms_column *column = &builder->column;
    if (column->type == MS_EMPTY || column->type == MS_INTEGER) {
        ms_builder_prepare(builder, MS_REAL, 1);
    }
    ms_builder_pad(builder, column->length + 1);
    if (column->type != MS_REAL || builder->failed) return;
    memcpy(&column->reals[column->length - 1], &(uint64_t){MS_WRITTEN_NAN}, sizeof(double));
}

bool ms_is_nan(ms_text text) {
    return ms_text_equal_ignoring_case(text, "nan") || ms_text_equal_ignoring_case(text, "-nan");
}

bool ms_is_missing_marker(ms_text text) {
    static const char *const markers[] = {"",    "na",   "n/a",  "#n/a", "none",
                                          "nan", "-nan", "null", "-",    "--"};
    for (size_t i = 0; text.length <= 4 && i < sizeof markers / sizeof *markers; i++) {
        if (ms_text_equal_ignoring_case(text, markers[i])) return true;
    }
    return false;
}
