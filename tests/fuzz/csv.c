/* The CSV readers, and the quantities in their text columns, which must agree with strtod. */
#include "fuzz.h"

#include "read/csv.h"
#include "read/csv_loose.h"
#include "read/quantity.h"

static const ms_column *known_units(void) {
    static const char *const names[] = {"ms", "s", "%", "\u00B5s", "B", "MiB"};
    static ms_column units;
    if (units.dictionary) return &units;
    ms_builder builder = {0};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ms_builder_add_text(&builder, ms_text_of(names[i]));
    }
    fuzz_expect(ms_builder_finish(&builder, &units), "there is memory");
    return &units;
}

static void check_quantities(const ms_column *column, const ms_request *request) {
    if (column->type != MS_TEXT) return;
    ms_column numbers = {0};
    ms_column units = {0};
    ms_quantity_counts counts;
    ms_quantity_style style = {request->decimal_mark, known_units(), false};
    fuzz_expect(ms_quantities_of_text(&numbers, &units, column, style, &counts), "there is memory");
    fuzz_expect(counts.number_count + counts.non_numeric_count <= column->length,
                "cells count once");
    for (size_t row = 0; row < numbers.length; row++) {
        if (ms_column_is_missing(&numbers, row)) continue;
        ms_text text = ms_column_text(column, row);
        if (!ms_column_is_missing(&units, row)) text.length -= ms_column_text(&units, row).length;
        fuzz_expect(ms_column_real(&numbers, row) == fuzz_plain_value(text, style.decimal_mark),
                    "a quantity agrees with strtod");
    }
    ms_column_release(&numbers);
    ms_column_release(&units);
}

/* As `source:rows` does. */
static void split_loosely(ms_text text, char separator) {
    ms_buffer copy = {0};
    ms_buffer_append(&copy, text.bytes, text.length);
    ms_buffer_append_byte(&copy, '\n');
    fuzz_expect(ms_buffer_seal(&copy), "there is memory");
    ms_csv_fields fields = {0};
    for (size_t done = 0, length = 0; done < copy.length; done += length) {
        ms_text rest = {copy.bytes + done, copy.length - done};
        ms_csv_outcome outcome = ms_csv_split(&fields, rest, separator, true, &length);
        fuzz_expect(outcome == MS_CSV_RECORD || outcome == MS_CSV_UNCLOSED, "a last text is whole");
        fuzz_expect(length > 0 && rest.bytes[length - 1] == '\n', "a record ends with a line");
    }
    ms_csv_fields_release(&fields);
    ms_buffer_release(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = fuzz_split(data, size);
    ms_text text = input.text;

    /* The first line gives the separator and the width. */
    ms_csv_format csv = {.width = 1, .header = {text.bytes, 0}};
    for (; csv.header.length < text.length; csv.header.length++) {
        char byte = text.bytes[csv.header.length];
        if (byte == '\n') break;
        if (!csv.separator && byte && strchr(",;\t| ", byte)) csv.separator = byte;
        csv.width += byte && byte == csv.separator;
    }
    if (!csv.separator) csv.separator = ',';
    csv.quoting = fuzz_choose(&input, 4) > 0;
    csv.comments = fuzz_choose(&input, 2);
    csv.least_width = fuzz_choose(&input, 2) ? csv.width : (csv.width + 1) / 2;
    csv.format.skipped_lines = fuzz_choose(&input, 2);

    fuzz_request request;
    fuzz_choose_request(&request, &input, fuzz_choose(&input, 4) ? csv.width : (csv.width + 1) / 2);
    csv.format.request = &request.request;
    ms_csv_format_start(&csv);
    ms_scan_result result = {0};
    fuzz_scan(&result, &csv.format, &input, check_quantities);
    ms_scan_result_release(&result);
    split_loosely(text, csv.separator);
    return 0;
}
