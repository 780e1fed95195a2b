/* A quantity of the line rules, which must agree with what strtod makes of its parts. */
#include "fuzz.h"

#include "read/quantity.h"

static double seconds_of(ms_text text, char decimal_mark) {
    double seconds = 0;
    for (size_t start = 0, end = 0; start < text.length; start = ++end) {
        while (end < text.length && !strchr(":hms", text.bytes[end])) end++;
        double part = fuzz_plain_value((ms_text){text.bytes + start, end - start}, decimal_mark);
        int mark = end < text.length ? (uint8_t)text.bytes[end] : 's';
        seconds = mark == ':' ? (seconds + part) * 60
                              : seconds + part * (mark == 'h'   ? 3600
                                                  : mark == 'm' ? 60
                                                                : 1);
    }
    return seconds;
}

static double value_of(ms_text text, ms_text unit, char decimal_mark) {
    bool is_written = (uintptr_t)unit.bytes - (uintptr_t)text.bytes <= text.length + 1;
    if (!is_written && unit.length > 0) return seconds_of(text, decimal_mark);
    if (is_written && unit.bytes < text.bytes + text.length) {
        text.length = (size_t)(unit.bytes - text.bytes);
    }
    while (is_written && text.bytes[text.length - 1] == ' ') text.length--;
    static const char suffixes[] = "KMGT";
    char last = text.bytes[text.length - 1];
    const char *suffix = is_written ? strchr(suffixes, last == 'k' ? 'K' : last) : NULL;
    if (!suffix) return fuzz_plain_value(text, decimal_mark);
    text.length--;
    return fuzz_plain_value(text, decimal_mark) * pow(1000, (double)(suffix - suffixes + 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = fuzz_split(data, size);
    char decimal_mark = fuzz_choose(&input, 2) ? ',' : '.';
    ms_buffer padded = fuzz_padded(input.text);
    ms_text text = ms_buffer_text(&padded);
    ms_number number;
    ms_text unit;
    if (ms_quantity_parse(text, decimal_mark, &number, &unit)) {
        double value = number.is_integer ? (double)number.integer : number.real;
        double expected = value_of(text, unit, decimal_mark);
        fuzz_expect(value == expected || fabs(value - expected) <= 1e-14 * fabs(expected) + 1e-300,
                    "a quantity agrees with strtod");
    }
    ms_buffer_release(&padded);
    return 0;
}
