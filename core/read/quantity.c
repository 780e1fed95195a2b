#include "read/quantity.h"

#include "base/decimal.h"

enum { LONGEST_QUANTITY = 64 };

typedef struct {
    ms_number number;
    ms_text unit;
    size_t group_count; /* of separators between its digits */
    bool doubtful;
    bool has_fraction;
} quantity;

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static size_t length_of_any(const char *at, const char *const *strings) {
    for (; *strings; strings++) {
        if (strncmp(at, *strings, strlen(*strings)) == 0) return strlen(*strings);
    }
    return 0;
}

static size_t space_at(const char *at) {
    return length_of_any(at, (const char *const[]){" ", "\u00A0", "\u202F", "\u2009", NULL});
}

static size_t separator_at(const char *at, char decimal_mark) {
    const char *const others[] = {decimal_mark == '.' ? "," : ".", "'", "\u2019", NULL};
    return space_at(at) + length_of_any(at, others);
}

/* Copies the whole digits without their separators, which must all be alike. The last group has
 * three digits, and the others three or, as in India, two. NULL if they are grouped otherwise. */
static const char *take_groups(const char *at, char decimal_mark, char **copy, quantity *found) {
    const char *start = at;
    size_t size = strspn(at, "0123456789");
    const char *first = at + size;
    size_t length = separator_at(first, decimal_mark);
    for (;;) {
        memcpy(*copy, at, size);
        *copy += size;
        at += size;
        if (length == 0 || strncmp(at, first, length) != 0 || !is_digit(at[length])) break;
        size_t before = size;
        size = strspn(at += length, "0123456789");
        bool is_first = found->group_count++ == 0;
        if (size < 2 || size > 3 || before == 0 || before > 3 || (is_first && *start == '0')) {
            return NULL;
        }
        if (size == 2 && (before == 3 || *first != ',')) return NULL;
    }
    found->doubtful = found->group_count == 1 && (*first == ',' || *first == '.');
    return found->group_count == 0 || size == 3 ? at : NULL;
}

/* A known unit, perhaps per something; or anything per second. */
static bool is_unit(ms_text unit, const ms_dictionary *known) {
    const char *slash = memchr(unit.bytes, '/', unit.length);
    if (!slash) return ms_dictionary_find(known, unit) != 0;
    ms_text above = {unit.bytes, (size_t)(slash - unit.bytes)};
    ms_text below = {slash + 1, unit.length - above.length - 1};
    for (size_t i = 0; i < unit.length; i++) {
        if (is_digit(unit.bytes[i]) || unit.bytes[i] == ' ') return false;
    }
    return below.length > 0 &&
           (ms_dictionary_find(known, above) || ms_text_equal(below, ms_text_of("s")) ||
            ms_text_equal(below, ms_text_of("sec")));
}

/* Takes whatever follows the number as its unit. */
static bool parse_decorated(ms_text text, char decimal_mark, quantity *found) {
    if (text.length == 0 || text.length > LONGEST_QUANTITY) return false;
    if (!is_digit(*text.bytes) && !strchr("+-.,\xE2", *text.bytes)) return false;
    char cell[LONGEST_QUANTITY + 1] = {0};
    char digits[LONGEST_QUANTITY + MS_PADDING] = {0};
    const char *at = memcpy(cell, text.bytes, text.length);
    char *copy = digits;
    size_t sign = length_of_any(at, (const char *const[]){"-", "+", "\u2212", NULL});
    if (sign) *copy++ = *at == '+' ? '+' : '-';
    at = take_groups(at + sign, decimal_mark, &copy, found);
    if (!at) return false;
    found->has_fraction = *at == decimal_mark;
    if (found->has_fraction) *copy++ = *at++;
    while (is_digit(*at)) *copy++ = *at++;
    if ((*at | 0x20) == 'e' && is_digit(at[1 + (at[1] == '-' || at[1] == '+')])) {
        *copy++ = *at++;
        do *copy++ = *at++;
        while (is_digit(*at));
    }
    at += space_at(at);
    found->unit = (ms_text){text.bytes + (at - cell), text.length - (size_t)(at - cell)};
    ms_text plain = {digits, (size_t)(copy - digits)};
    return ms_number_parse(plain, decimal_mark, &found->number);
}

/* The commonest decoration, 1,234,567, on its own. */
static bool parse_thousands(ms_text text, char separator, ms_number *number) {
    if (text.length < 5 || text.length > 23 || text.length % 4 == 0 || *text.bytes == '0') {
        return false;
    }
    int64_t value = 0;
    for (size_t i = 0; i < text.length; i++) {
        if ((text.length - i) % 4 == 0) {
            if (text.bytes[i] != separator) return false;
        } else {
            if (!is_digit(text.bytes[i])) return false;
            value = value * 10 + (text.bytes[i] - '0');
        }
    }
    *number = (ms_number){.is_integer = true, .integer = value};
    return true;
}

/* 1:02:03.5 or 1h2m3.5s. Its digits are joined in an integer, so that it is rounded only once. */
static bool parse_clock(ms_text text, char decimal_mark, ms_number *number) {
    const char *at = text.bytes;
    const char *end = at + text.length;
    bool has_colons = memchr(at, ':', text.length);
    uint64_t total = 0;
    uint64_t last_scale = UINT64_MAX;
    int places = 0;
    for (size_t part = 0; at < end; part++) {
        const char *start = at;
        uint64_t digits = 0;
        if (places > 0 || part == 3) return false;
        for (; at < end && is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
        if (at == start || at - start > 6) return false;
        if (has_colons && part > 0 && (at - start != 2 || digits > 60)) return false;
        if (at < end && *at == decimal_mark) {
            for (at++; at < end && is_digit(*at) && places < 9; at++, places++, total *= 10) {
                digits = digits * 10 + (uint64_t)(*at - '0');
            }
        }
        if (has_colons) {
            if (at < end && (*at++ != ':' || at == end)) return false;
            total = total * 60 + digits;
            continue;
        }
        uint64_t scale = at == end ? 0 : *at == 'h' ? 3600 : *at == 'm' ? 60 : *at == 's';
        if (scale == 0 || scale >= last_scale) return false;
        total += digits * (last_scale = scale);
        at += 1 + (end - at > 2 && at[1] == ' ');
    }
    *number = (ms_number){.real = ms_decimal_to_real(total, -places)};
    return true;
}

static bool is_word(ms_text text) {
    for (size_t i = 0; i < text.length; i++) {
        if (is_digit(text.bytes[i])) return false;
    }
    return text.length == 0 || *text.bytes == '%' || *text.bytes == '/' || *text.bytes & 0x80 ||
           ((*text.bytes | 0x20) >= 'a' && (*text.bytes | 0x20) <= 'z');
}

bool ms_quantity_parse(ms_text text, char decimal_mark, ms_number *number, ms_text *unit) {
    static const char seconds[1 + MS_PADDING] = "s";
    *unit = (ms_text){seconds, 0};
    if (ms_number_parse(text, decimal_mark, number)) return true;
    if (parse_thousands(text, decimal_mark == '.' ? ',' : '.', number)) return true;
    while (text.length > 0 && text.bytes[text.length - 1] == ' ') text.length--;
    while (text.length > 0 && *text.bytes == ' ') text = (ms_text){text.bytes + 1, text.length - 1};
    if (text.length > 0 && parse_clock(text, decimal_mark, number)) {
        unit->length = 1;
        return true;
    }
    quantity found = {0};
    if (!parse_decorated(text, decimal_mark, &found) || !is_word(found.unit)) return false;
    *number = found.number;
    *unit = found.unit;
    if (unit->length == 0 || (unit->length > 1 && unit->bytes[1] != ' ')) return true;
    static const char suffixes[] = "KMGT";
    const char *suffix = strchr(suffixes, *unit->bytes == 'k' ? 'K' : *unit->bytes);
    if (!suffix) return true;
    double value = number->is_integer ? (double)number->integer : number->real;
    *number = (ms_number){.real = ms_decimal_shift(value, 3 * (int)(suffix - suffixes + 1))};
    *unit = (ms_text){unit->bytes + 2, unit->length > 1 ? unit->length - 2 : 0};
    return true;
}

static bool parse(ms_text text, const ms_quantity_style *style, quantity *found) {
    *found = (quantity){0};
    if (!ms_number_parse(text, style->decimal_mark, &found->number)) {
        return style->units && parse_decorated(text, style->decimal_mark, found) &&
               !found->number.name_like &&
               (found->unit.length == 0 || is_unit(found->unit, style->units->dictionary));
    }
    found->has_fraction = memchr(text.bytes, style->decimal_mark, text.length);
    return true;
}

static void count(ms_quantity_counts *counts, const quantity *found, size_t row) {
    const ms_number *number = &found->number;
    bool is_zero = number->is_integer ? number->integer == 0 : number->real == 0;
    counts->number_count++;
    counts->plain_count += found->group_count == 0;
    counts->unitless_count += found->unit.length == 0 && !is_zero;
    counts->mark_is_certain |= found->has_fraction || found->group_count > 1;
    if (found->doubtful && counts->ambiguous_count++ == 0) counts->first_ambiguous_row = row;
}

/* Looks at each distinct text once, which rules out most columns of names. */
static bool is_worth_reading(const ms_dictionary *texts, const ms_quantity_style *style) {
    bool any = false;
    for (uint32_t code = 1; code <= texts->count && (style->all_or_none || !any); code++) {
        ms_text text = ms_dictionary_text(texts, code);
        bool is_number = parse(text, style, &(quantity){0});
        if (!is_number && style->all_or_none && !ms_is_missing_marker(text)) return false;
        any |= is_number;
    }
    return any;
}

bool ms_quantities_of_text(ms_column *numbers, ms_column *units, const ms_column *column,
                           ms_quantity_style style, ms_quantity_counts *counts) {
    *counts = (ms_quantity_counts){0};
    if (!is_worth_reading(column->dictionary, &style)) return true;
    ms_builder values = {0};
    ms_builder strings = {0};
    for (size_t row = 0; row < column->length; row++) {
        ms_text text = ms_column_text(column, row);
        quantity found;
        if (parse(text, &style, &found)) {
            ms_builder_pad(&values, row);
            ms_number_add_to(&values, &found.number);
            count(counts, &found, row);
            if (found.unit.length == 0) continue;
            ms_builder_pad(&strings, row);
            ms_builder_add_padded_text(&strings, found.unit);
        } else if (style.units && ms_is_nan(text)) {
            ms_builder_pad(&values, row);
            ms_number_add_nan(&values);
        } else if (!ms_is_missing_marker(text) && counts->non_numeric_count++ == 0) {
            counts->first_non_numeric_row = row;
        }
    }
    ms_builder_pad(&values, column->length);
    ms_builder_pad(&strings, column->length);
    bool has_values = ms_builder_finish(&values, numbers);
    return ms_builder_finish(&strings, units) && has_values;
}
