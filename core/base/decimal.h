/* Exact conversion between doubles and decimal digits, whatever the locale.
 *
 * Magnitudes that measurements have (about 1e-11 to 1e17) take exact 128-bit arithmetic, because
 * libc's conversions would take longer than all the rest of a read or a write. Others go to libc.
 */
#ifndef MS_BASE_DECIMAL_H
#define MS_BASE_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

enum { MS_NUMBER_TEXT_SIZE = 32 };

/* The double nearest to digits × 10^exponent. */
double ms_decimal_to_real(uint64_t digits, int exponent);

/* value × 10^places, as if the point were moved in its shortest decimal form: 47.81 ms becomes
 * 0.04781 s, where a division gives 0.047810000000000005. */
double ms_decimal_shift(double value, int places);

/* These write at most MS_NUMBER_TEXT_SIZE bytes, with no terminator, and return the length.
 * A real gets the fewest digits that read back as the same double. */
size_t ms_format_integer(int64_t value, char *text);
size_t ms_format_real(double value, char *text);

#endif
