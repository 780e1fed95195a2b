#include "base/decimal.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

enum { MAX_POWER_OF_FIVE = 27, MAX_EXACT_POWER_OF_TEN = 22, FRACTION_BITS = 52 };

/* clang-format off */
static const uint64_t powers_of_five[MAX_POWER_OF_FIVE + 1] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
    1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625,
    19073486328125, 95367431640625, 476837158203125, 2384185791015625, 11920928955078125,
    59604644775390625, 298023223876953125, 1490116119384765625, 7450580596923828125,
};

static const double powers_of_ten[MAX_EXACT_POWER_OF_TEN + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};
/* clang-format on */

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* Text without a decimal point parses the same in every locale. */
static double convert_by_libc(decimal number) {
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return strtod(text, NULL);
}

double ms_decimal_to_real(uint64_t digits, int exponent) {
    int places = abs(exponent);
    if (digits == 0) return 0;
    if (digits <= UINT64_C(1) << 53 && places <= MAX_EXACT_POWER_OF_TEN) {
        /* Both operands are exact, so the one rounding is the right one (Clinger 1990). */
        double exact = (double)(int64_t)digits;
        return exponent < 0 ? exact / powers_of_ten[places] : exact * powers_of_ten[places];
    }
    if (places > MAX_POWER_OF_FIVE) return convert_by_libc((decimal){digits, exponent});
    uint64_t five = powers_of_five[places];
    if (exponent >= 0) return (double)((uint128)digits * five) * power_of_two(exponent);

    /* A quotient of 62 or 63 bits, whose last bit stands for any remainder, rounds correctly. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(five);
    uint128 dividend = (uint128)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / five);
    quotient |= (uint128)quotient * five != dividend;
    return (double)(int64_t)quotient * power_of_two(exponent - shift);
}

static decimal shortest_by_libc(double value) {
    decimal found = {0, 0};
    /* Fifteen digits tell all normal doubles of up to fifteen digits apart. */
    for (int count = isnormal(value) ? 15 : 1; count <= 17; count++) {
        char text[48];
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        const char *cursor = text;
        for (found.digits = 0; *cursor != 'e'; cursor++) {
            if (*cursor >= '0' && *cursor <= '9') {
                found.digits = found.digits * 10 + (uint64_t)(*cursor - '0');
            }
        }
        found.exponent = (int)strtol(cursor + 1, NULL, 10) - (count - 1);
        if (convert_by_libc(found) == value) break;
        /* Above a power of two the gap is twice as wide, so the farther neighbour may fit. */
        found.digits++;
        if (convert_by_libc(found) == value) break;
    }
    for (; found.digits % 10 == 0; found.digits /= 10) found.exponent++;
    return found;
}

/* For a positive, finite value. Scales the interval of numbers that round to it up to about 18
 * digits, exactly, then drops digits while the interval still holds an integer. */
static decimal shortest(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
    int magnitude = (int)(bits >> FRACTION_BITS) - 1023;
    int scale = 17 - ((magnitude * 78913) >> 18); /* 78913 / 2^18 is log10(2) */
    int shift = FRACTION_BITS + 2 - magnitude - scale;
    if (scale < 0 || scale > MAX_POWER_OF_FIVE || shift < 0) return shortest_by_libc(value);

    uint64_t five = powers_of_five[scale];
    uint64_t significand = fraction | UINT64_C(1) << FRACTION_BITS;
    bool open_ends = significand & 1; /* a tie rounds to the even neighbour */
    uint128 middle = (uint128)(significand * 4) * five;
    uint128 below = middle - (uint128)five * (fraction == 0 ? 1 : 2);
    uint128 above = middle + (uint128)five * 2;
    uint64_t low = (uint64_t)((below - !open_ends) >> shift) + 1;
    uint64_t high = (uint64_t)((above - open_ends) >> shift);
    decimal found = {(uint64_t)(middle >> shift), -scale};

    bool more_below = (uint128)found.digits << shift != middle;
    uint64_t last_dropped = 0;
    while ((low + 9) / 10 <= high / 10) {
        low = (low + 9) / 10;
        high /= 10;
        more_below |= last_dropped != 0;
        last_dropped = found.digits % 10;
        found.digits /= 10;
        found.exponent++;
    }
    found.digits += last_dropped > 5 || (last_dropped == 5 && (more_below || (found.digits & 1)));
    if (found.digits < low) found.digits = low;
    if (found.digits > high) found.digits = high;
    return found;
}

double ms_decimal_shift(double value, int places) {
    if (places == 0 || value == 0 || !isfinite(value)) return value;
    double size = fabs(value);
    bool whole = size < 0x1p53 && size == (double)(int64_t)size;
    if (!whole && size < 1e9) {
        /* No two decimals of up to fifteen digits give one double, so this one is the shortest. */
        int64_t millionths = (int64_t)(size * 1e6 + 0.5);
        if ((double)millionths / 1e6 == size) {
            return copysign(ms_decimal_to_real((uint64_t)millionths, places - 6), value);
        }
    }
    decimal number = whole ? (decimal){(uint64_t)size, 0} : shortest(size);
    return copysign(ms_decimal_to_real(number.digits, number.exponent + places), value);
}

/* The eight digits of a number below 10^8, as 0 to 9 in the bytes of a word, the first lowest.
 * Each step splits every part in two, and divides by multiplying. */
static inline uint64_t spread_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return tens | (pairs - tens * 10) << 8;
}

/* Writes eight bytes, of which the first `count` are the digits. */
static inline void put_digits(char *text, uint64_t number, size_t count) {
    uint64_t digits = spread_digits(number) >> 8 * (8 - count) | 0x3030303030303030;
    memcpy(text, &digits, sizeof digits);
}

/* Writes at least eight bytes. The length is found first, so that the next write need not wait. */
static size_t format_digits(uint64_t number, char *text) {
    enum { EIGHT_DIGITS = 100000000 };
    size_t length = (size_t)(64 - __builtin_clzll(number | 1)) * 1233 >> 12; /* log10(2) */
    length += (number | 1) >= powers_of_five[length] << length;
    size_t done = 0;
    if (length > 16) put_digits(text, number / EIGHT_DIGITS / EIGHT_DIGITS, done = length - 16);
    if (length > 8) {
        put_digits(text + done, number / EIGHT_DIGITS % EIGHT_DIGITS, length - 8 - done);
        done = length - 8;
        number %= EIGHT_DIGITS;
    }
    put_digits(text + done, number, length - done);
    return length;
}

size_t ms_format_integer(int64_t value, char *text) {
    if (value >= 0) return format_digits((uint64_t)value, text);
    *text = '-';
    return 1 + format_digits(-(uint64_t)value, text + 1);
}

static size_t insert_point(char *text, size_t length, size_t position) {
    if (position == length) return length;
    memmove(text + position + 1, text + position, length - position);
    text[position] = '.';
    return length + 1;
}

static size_t format_magnitude(double value, char *text) {
    if (value < 1e15 && value == (double)(int64_t)value) {
        return format_digits((uint64_t)value, text);
    }
    if (!isfinite(value)) {
        memcpy(text, isnan(value) ? "nan" : "inf", sizeof "nan");
        return 3;
    }
    decimal number = shortest(value);
    size_t length = format_digits(number.digits, text);
    int whole_digits = (int)length + number.exponent;
    if (whole_digits > 16 || whole_digits < -4) {
        length = insert_point(text, length, 1);
        text[length++] = 'e';
        return length + ms_format_integer(whole_digits - 1, text + length);
    }
    if (number.exponent >= 0) {
        memset(text + length, '0', (size_t)number.exponent);
        return (size_t)whole_digits;
    }
    if (whole_digits > 0) return insert_point(text, length, (size_t)whole_digits);
    size_t zero_count = (size_t)(2 - whole_digits);
    memmove(text + zero_count, text, length);
    memset(text, '0', zero_count);
    text[1] = '.';
    return zero_count + length;
}

size_t ms_format_real(double value, char *text) {
    if (!signbit(value) || isnan(value)) return format_magnitude(value, text);
    *text = '-';
    return 1 + format_magnitude(-value, text + 1);
}
