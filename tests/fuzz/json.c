/* The JSON reader in each layout. It must agree with the syntax check, which knows no shortcuts. */
#include "fuzz.h"

#include "read/json.h"

static void compare_with_check(const ms_json_format *json, ms_text text, const ms_batch *batch,
                               bool done) {
    /* Other text may be decoded first. */
    if (text.length == 0 || (*text.bytes != '{' && *text.bytes != '[')) return;
    if (memchr(text.bytes, '\0', text.length) || memchr(text.bytes, '\r', text.length)) return;
    ms_buffer padded = {0};
    ms_buffer_append(&padded, text.bytes, text.length);
    fuzz_expect(ms_buffer_seal(&padded), "there is memory");
    size_t length = 0;
    ms_error error;
    if (ms_json_check(ms_buffer_text(&padded), &length, &error)) {
        bool is_all = length + strspn(padded.bytes + length, " \n") == text.length;
        fuzz_expect(done || !is_all || !strstr(batch->error.message, "JSON"), "valid JSON is read");
    } else if (json->layout == MS_JSON_SEQUENCE || json->layout == MS_JSON_DOCUMENT) {
        fuzz_expect(!done || batch->row_count == 0, "invalid JSON gives no row");
    }
    ms_buffer_release(&padded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ms_text paths[] = {{NULL, 0}, {"", 0}, {"a", 1}, {"a.b", 3}};
    fuzz_input input = fuzz_split(data, size);
    ms_json_format json = {.layout = (ms_json_layout)fuzz_choose(&input, MS_JSON_LINES + 1)};
    json.path = paths[fuzz_choose(&input, 4)];

    fuzz_request request;
    fuzz_choose_request(&request, &input, fuzz_choose(&input, 2) * FUZZ_MAX_FIELDS);
    ms_field others = {.type = (ms_field_type)fuzz_choose(&input, 2), .kept = true};
    if (fuzz_choose(&input, 4) > 0) request.request.others = &others;
    json.format.request = &request.request;

    ms_error error;
    fuzz_expect(ms_json_format_start(&json, &error), "there is memory");
    ms_scan_result result = {0};
    bool done = fuzz_scan(&result, &json.format, &input, NULL);
    compare_with_check(&json, input.text, &result.batch, done);
    ms_scan_result_release(&result);
    ms_json_format_release(&json);
    return 0;
}
