/* Patterns, which must agree with string.match, and watched words, which must agree with memmem.
 * The input's first line is the pattern and the word. */
#include "fuzz.h"

#include "read/lines.h"

#include <lauxlib.h>
#include <lualib.h>

/* Lua backtracks without bound, so it gets only what it can finish. */
static bool suits_lua(ms_text pattern, ms_text line) {
    double work = (double)line.length;
    for (size_t i = 0; i < pattern.length; i++) {
        char byte = pattern.bytes[i];
        if (byte == '*' || byte == '+' || byte == '-') work *= (double)line.length;
        if (byte == '?') work *= 2;
    }
    return work < 1e7;
}

static void compare_with_lua(const ms_pattern *pattern, ms_text spelling, ms_text line) {
    static lua_State *L;
    if (!L) {
        L = luaL_newstate();
        luaL_requiref(L, "string", luaopen_string, false);
    }
    lua_settop(L, 1);
    lua_getfield(L, 1, "match");
    lua_pushlstring(L, line.bytes, line.length);
    lua_pushlstring(L, spelling.bytes, spelling.length);
    if (lua_pcall(L, 2, LUA_MULTRET, 0) != LUA_OK) {
        const char *message = lua_tostring(L, -1);
        fuzz_expect(strstr(message, "too "), "Lua refuses a pattern only for its own limits");
        return;
    }
    ms_matcher matcher = {0};
    bool matched = ms_pattern_match(pattern, &matcher, line) == MS_MATCHED;
    fuzz_expect(matched == !lua_isnil(L, 2), "Lua matches the same lines");
    for (size_t i = 0; matched && i < pattern->capture_count; i++) {
        ms_text capture;
        capture.bytes = lua_tolstring(L, 2 + (int)i, &capture.length);
        fuzz_expect(ms_text_equal(capture, ms_matcher_capture(&matcher, i)), "captures agree");
    }
    ms_buffer_release(&matcher.tried);
}

static ms_text take_line(ms_text *text) {
    const char *feed = memchr(text->bytes, '\n', text->length);
    ms_text line = {text->bytes, feed ? (size_t)(feed - text->bytes) : text->length};
    size_t taken = line.length + (feed != NULL);
    *text = (ms_text){text->bytes + taken, text->length - taken};
    return line;
}

static void compare_with_memmem(ms_text word, ms_text line) {
    static ms_words words;
    words = (ms_words){0};
    if (word.length < MS_RUN_LENGTH + 2 || !ms_words_add(&words, word)) return;
    bool occurs = memmem(line.bytes, line.length, word.bytes, word.length);
    fuzz_expect(ms_words_occur(&words, line) == occurs, "a word is found where memmem finds it");
}

/* The pattern's rule makes rows, and fixed rules around it bring in each kind of state. */
static void read_lines(fuzz_input *input, ms_text pattern, size_t capture_count) {
    enum { RULE_COUNT = 6 };
    fuzz_request request;
    fuzz_choose_request(&request, input, capture_count);
    size_t count = request.request.field_count;
    ms_rule_cell cells[FUZZ_MAX_FIELDS];
    for (uint32_t i = 0; i < count; i++) cells[i] = (ms_rule_cell){.field = i, .capture = i + 1};
    request.fields[0].sparse = true;
    if (fuzz_choose(input, 4) == 0) request.fields[count - 1].type = MS_FIELD_QUANTITY;
    request.request.others = &(ms_field){.kept = true};
    ms_rule_cells first = {cells, 1};
    ms_rule rules[RULE_COUNT] = {
        {.context = first, .enters = 1},
        {.split = MS_SPLIT_HEADER, .enters = 2, .separator = {",", fuzz_choose(input, 2)}},
        {.row = MS_EXTENDS_ROW, .cells = first},
        {.row = MS_STARTS_ROW, .split = MS_SPLIT_EACH, .repeated = first},
        {.row = MS_STARTS_ROW, .cells = {cells, count}},
        {.row = MS_STARTS_ROW, .split = MS_SPLIT_CELLS},
    };
    const ms_text patterns[RULE_COUNT] = {ms_text_of("^#(.*)"),
                                          ms_text_of("^=(.*)"),
                                          ms_text_of("^%+(.*)"),
                                          ms_text_of("^%*(.*)"),
                                          pattern,
                                          ms_text_of("(.+)")};
    ms_error error;
    for (size_t i = 0; i < RULE_COUNT; i++) {
        rules[i].sections = rules[i].split == MS_SPLIT_CELLS ? 2 : 3;
        fuzz_expect(ms_pattern_compile(&rules[i].pattern, patterns[i], &error) &&
                        ms_pattern_compile(&rules[i].each, ms_text_of("^(%w*),?"), &error),
                    "it compiles");
    }
    ms_lines_format lines = {
        {.request = &request.request}, rules, RULE_COUNT, fuzz_choose(input, 2)};
    fuzz_expect(ms_lines_format_start(&lines, &error), "the rules are sound");
    ms_scan_result result = {0};
    fuzz_expect(fuzz_scan(&result, &lines.format, input, NULL), "no text is an error");
    ms_scan_result_release(&result);
    ms_lines_format_release(&lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = fuzz_split(data, size);
    ms_text spelling = take_line(&input.text);
    ms_buffer padded = fuzz_padded((ms_text){(const char *)data, size});
    ms_pattern pattern = {0};
    ms_error error;
    if (ms_pattern_compile(&pattern, spelling, &error)) {
        if (pattern.capture_count > 0) read_lines(&input, spelling, pattern.capture_count);
        for (size_t i = 0; i < 8 && input.text.length > 0; i++) {
            ms_text line = take_line(&input.text);
            line.bytes = padded.bytes + (line.bytes - (const char *)data); /* as in a block */
            if (suits_lua(spelling, line)) compare_with_lua(&pattern, spelling, line);
            compare_with_memmem(spelling, line);
        }
    }
    ms_pattern_release(&pattern);
    ms_buffer_release(&padded);
    return 0;
}
