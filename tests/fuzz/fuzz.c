#include "fuzz.h"

#include "base/cpu.h"
#include "base/decimal.h"
#include "base/encoding.h"
#include "base/threads.h"

#include <stdio.h>
#include <stdlib.h>

enum { CHOICE_BYTES = 6 };

void fuzz_expect(bool holds, const char *claim) {
    if (holds) return;
    fprintf(stderr, "finding: expected that %s\n", claim);
    abort();
}

fuzz_input fuzz_split(const uint8_t *data, size_t size) {
    size_t taken = size < CHOICE_BYTES ? size : CHOICE_BYTES;
    fuzz_input input = {{(const char *)data, size - taken}, 0};
    memcpy(&input.choices, data + size - taken, taken);
    return input;
}

size_t fuzz_choose(fuzz_input *input, size_t count) {
    size_t choice = input->choices % count;
    input->choices /= count;
    return choice;
}

ms_buffer fuzz_padded(ms_text text) {
    ms_buffer copy = {0};
    ms_buffer_append(&copy, text.bytes, text.length);
    fuzz_expect(ms_buffer_seal(&copy), "there is memory");
    return copy;
}

double fuzz_plain_value(ms_text text, char decimal_mark) {
    ms_buffer plain = {0};
    if (memmem(text.bytes, text.length, "\u2212", 3)) ms_buffer_append_byte(&plain, '-');
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        if (byte == decimal_mark) {
            ms_buffer_append_byte(&plain, '.');
        } else if (byte && strchr("0123456789+-eEinftyaINFTYA", byte)) {
            ms_buffer_append_byte(&plain, byte);
        }
    }
    fuzz_expect(ms_buffer_seal(&plain), "there is memory");
    double value = strtod(plain.bytes, NULL);
    ms_buffer_release(&plain);
    return value;
}

void fuzz_choose_request(fuzz_request *out, fuzz_input *input, size_t count) {
    static const char *const keys[FUZZ_MAX_FIELDS] = {"a", "b",   "a.b",   "value",
                                                      "c", "a.1", "b.a.c", "name"};
    static const ms_text missing[] = {{"?", 1}, {"<not counted>", 13}};
    *out = (fuzz_request){.request = {.fields = out->fields}};
    ms_request *request = &out->request;
    request->field_count = count < FUZZ_MAX_FIELDS ? count : FUZZ_MAX_FIELDS;
    request->decimal_mark = fuzz_choose(input, 4) ? '.' : ',';
    request->unescapes_formulas = fuzz_choose(input, 2);
    request->keeps_rejects = fuzz_choose(input, 2);
    if (fuzz_choose(input, 2)) request->line_column = ms_text_of("line");
    for (size_t i = 0; i < request->field_count; i++) {
        ms_text key = ms_text_of(keys[i]);
        out->fields[i] = (ms_field){.name = key, .key = key, .position = i, .kept = true};
        if (i >= 2) continue;
        size_t type = fuzz_choose(input, 8);
        out->fields[i].type = type <= MS_FIELD_INTEGER ? (ms_field_type)type : MS_FIELD_AUTO;
        out->fields[i].missing = missing;
        out->fields[i].missing_count = 2 * fuzz_choose(input, 2);
        if (fuzz_choose(input, 4) != 3) continue;
        out->fields[i].marks = i == 0 ? 1 : MS_MARK_WAIVES_REQUIRED;
        request->required_marks |= i == 0;
    }
}

static bool scan(ms_scan_result *result, const ms_format *format, ms_text text, size_t block_size) {
    ms_source source = {0};
    ms_error error;
    fuzz_expect(ms_source_from_text(&source, text, &error), "there is memory");
    bool done = ms_scan(result, format, &source, &(ms_scan_options){.block_size = block_size});
    ms_source_release(&source);
    return done;
}

static void expect_same_cells(const ms_column *left, const ms_column *right) {
    fuzz_expect(left->type == right->type && left->length == right->length, "the types agree");
    for (size_t row = 0; row < left->length; row++) {
        bool missing = ms_column_is_missing(left, row);
        fuzz_expect(missing == ms_column_is_missing(right, row), "the same cells are missing");
        if (missing) continue;
        char scratch[2][MS_NUMBER_TEXT_SIZE];
        ms_text text = ms_column_format(left, row, scratch[0]);
        fuzz_expect(ms_text_equal(text, ms_column_format(right, row, scratch[1])), "cells agree");
        fuzz_expect(ms_is_utf8(text), "cells are UTF-8");
    }
}

static void expect_same_columns(ms_batch *batches[2],
                                void (*inspect)(const ms_column *, const ms_request *)) {
    size_t size = batches[0]->order.length;
    fuzz_expect(size == batches[1]->order.length, "there are as many columns");
    for (size_t place = 0; place < size / sizeof(uint32_t); place++) {
        ms_column columns[2] = {0};
        ms_text names[2];
        int64_t non_numeric_lines[2];
        for (size_t i = 0; i < 2; i++) {
            uint32_t index = ((const uint32_t *)batches[i]->order.bytes)[place];
            names[i] = ms_dictionary_text(batches[i]->names, index + 1);
            non_numeric_lines[i] = ms_batch_column_at(batches[i], index)->non_numeric_line;
            fuzz_expect(ms_batch_finish_column(batches[i], index, &columns[i]), "there is memory");
        }
        fuzz_expect(ms_text_equal(names[0], names[1]), "the names agree");
        fuzz_expect(non_numeric_lines[0] == non_numeric_lines[1],
                    "the first word is on the same line");
        fuzz_expect(columns[0].length == batches[0]->row_count, "each row has a cell");
        expect_same_cells(&columns[0], &columns[1]);
        if (inspect) inspect(&columns[0], batches[0]->request);
        ms_column_release(&columns[0]);
        ms_column_release(&columns[1]);
    }
}

static bool same_bytes(const ms_buffer *left, const ms_buffer *right) {
    return ms_text_equal(ms_buffer_text(left), ms_buffer_text(right));
}

static void expect_same_records(const ms_scan_result *left, const ms_scan_result *right) {
    const ms_batch *one = &left->batch;
    const ms_batch *other = &right->batch;
    fuzz_expect(one->row_count == other->row_count, "there are as many rows");
    fuzz_expect(one->line_feeds == other->line_feeds, "there are as many lines");
    fuzz_expect(one->reject_count == other->reject_count, "there are as many rejects");
    fuzz_expect(same_bytes(&one->rejects, &other->rejects), "the rejects' places agree");
    fuzz_expect(same_bytes(&one->reject_text, &other->reject_text), "the rejects' reasons agree");
    fuzz_expect(same_bytes(&one->suspect_text, &other->suspect_text), "the suspects agree");
    fuzz_expect(one->finished == other->finished, "the records end alike");
    fuzz_expect(same_bytes(&left->outside, &right->outside), "the text around them agrees");
    fuzz_expect(same_bytes(&left->unterminated, &right->unterminated), "the open ends agree");
    fuzz_expect(left->damage == right->damage, "the damage agrees");
    expect_same_cells(&one->lines.column, &other->lines.column);
}

bool fuzz_scan(ms_scan_result *result, const ms_format *format, fuzz_input *input,
               void (*inspect)(const ms_column *column, const ms_request *request)) {
    ms_set_thread_count(1);
    ms_cpu_force_portable(false);
    bool done = scan(result, format, input->text, 0);

    ms_scan_result other = {0};
    ms_cpu_force_portable(fuzz_choose(input, 4) > 0);
    size_t block_size = 1 + fuzz_choose(input, 16) * (fuzz_choose(input, 2) ? 1 : 23);
    if (fuzz_choose(input, 8) == 7) ms_set_thread_count(3); /* seldom, as threads start slowly */
    fuzz_expect(done == scan(&other, format, input->text, block_size), "both fail or neither");
    if (done) {
        expect_same_records(result, &other);
        expect_same_columns((ms_batch *[]){&result->batch, &other.batch}, inspect);
    } else {
        const ms_error *error = &result->batch.error;
        fuzz_expect(error->message[0] != '\0', "a failure has a message");
        fuzz_expect(strcmp(error->message, other.batch.error.message) == 0, "the errors agree");
        fuzz_expect(error->line == other.batch.error.line, "the errors' lines agree");
    }
    ms_scan_result_release(&other);
    return done;
}
