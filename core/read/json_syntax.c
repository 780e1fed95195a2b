#include "read/json_syntax.h"

#include "base/encoding.h"
#include "read/request.h"

static const char escape_letters[] = "\"\\/bfnrt";
static const char escaped_bytes[] = "\"\\/\b\f\n\r\t";

static int hex_digit(char byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

static bool skip_string(ms_json_cursor *cursor) {
    for (cursor->at++; *cursor->at != '"'; cursor->at++) {
        if ((unsigned char)*cursor->at < ' ' && *cursor->at != '\t') {
            return ms_json_fail(cursor, "a string is not closed");
        }
        if (*cursor->at != '\\') continue;
        bool valid = *++cursor->at && strchr(escape_letters, *cursor->at);
        if (*cursor->at == 'u') {
            valid = true;
            for (int i = 0; i < 4 && valid; i++) valid = hex_digit(*++cursor->at) >= 0;
        }
        if (!valid) return ms_json_fail(cursor, "a string has an unknown escape");
    }
    cursor->at++;
    return true;
}

static bool skip_digits(ms_json_cursor *cursor) {
    const char *start = cursor->at;
    while (*cursor->at >= '0' && *cursor->at <= '9') cursor->at++;
    return cursor->at > start || ms_json_fail(cursor, "expected a digit");
}

static bool skip_number(ms_json_cursor *cursor) {
    cursor->at += *cursor->at == '-';
    if (!skip_digits(cursor)) return false;
    if (*cursor->at == '.') {
        cursor->at++;
        if (!skip_digits(cursor)) return false;
    }
    if ((*cursor->at | 0x20) != 'e') return true;
    cursor->at += 1 + (cursor->at[1] == '-' || cursor->at[1] == '+');
    return skip_digits(cursor);
}

static const char *const words[] = {"null", "true", "false", "NaN",      "nan",
                                    "-nan", "inf",  "-inf",  "Infinity", "-Infinity"};

static bool skip_word(ms_json_cursor *cursor) {
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        size_t length = strlen(words[i]);
        if (memcmp(cursor->at, words[i], length) == 0) {
            cursor->at += length;
            return true;
        }
    }
    return ms_json_fail(cursor, "expected a value");
}

static bool skip_key(ms_json_cursor *cursor, ms_text *key) {
    ms_json_skip_space(cursor);
    const char *start = cursor->at;
    if (*start != '"') return ms_json_fail(cursor, "expected a key in quotes");
    if (!skip_string(cursor)) return false;
    *key = (ms_text){start + 1, (size_t)(cursor->at - start) - 2};
    if (!ms_json_take(cursor, ':')) return ms_json_fail(cursor, "expected ':' after the key");
    ms_json_skip_space(cursor);
    return true;
}

static bool skip_members(ms_json_cursor *cursor, size_t depth) {
    bool object = *cursor->at++ == '{';
    char closer = object ? '}' : ']';
    if (depth >= MS_MAX_DEPTH) return ms_json_fail(cursor, "nested deeper than the limit of 256");
    if (ms_json_take(cursor, closer)) return true;
    do {
        ms_text key;
        if (object && !skip_key(cursor, &key)) return false;
        ms_json_skip_space(cursor);
        if (!ms_json_skip_value(cursor, depth + 1)) return false;
    } while (ms_json_take(cursor, ','));
    return ms_json_take(cursor, closer) ||
           ms_json_fail(cursor, object ? "expected ',' or '}'" : "expected ',' or ']'");
}

bool ms_json_skip_value(ms_json_cursor *cursor, size_t depth) {
    char first = cursor->at[0];
    char digit = cursor->at[first == '-'];
    if (first == '"') return skip_string(cursor);
    if (digit >= '0' && digit <= '9') return skip_number(cursor);
    return first == '{' || first == '[' ? skip_members(cursor, depth) : skip_word(cursor);
}

bool ms_json_take_key(ms_json_cursor *cursor, ms_buffer *key) {
    ms_text text;
    if (!skip_key(cursor, &text)) return false;
    ms_json_unescape(key, text);
    return true;
}

static uint32_t code_unit(const char *digits) {
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) unit = unit * 16 + (uint32_t)hex_digit(digits[i]);
    return unit;
}

void ms_json_unescape(ms_buffer *decoded, ms_text text) {
    const char *at = text.bytes;
    const char *end = at + text.length;
    for (const char *escape; (escape = memchr(at, '\\', (size_t)(end - at))) != NULL;) {
        ms_buffer_append(decoded, at, (size_t)(escape - at));
        if (escape[1] != 'u') {
            size_t which = (size_t)(strchr(escape_letters, escape[1]) - escape_letters);
            ms_buffer_append_byte(decoded, escaped_bytes[which]);
            at = escape + 2;
            continue;
        }
        uint32_t point = code_unit(escape + 2);
        at = escape + 6;
        uint32_t next = at < end && at[0] == '\\' && at[1] == 'u' ? code_unit(at + 2) : 0;
        if ((point & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            point = 0x10000 + ((point & 0x3FF) << 10) + (next & 0x3FF);
            at += 6;
        } else if ((point & 0xF800) == 0xD800) {
            point = 0xFFFD; /* half a surrogate pair */
        }
        ms_append_code_point(decoded, point);
    }
    ms_buffer_append(decoded, at, (size_t)(end - at));
}

bool ms_json_ran_out(const ms_json_cursor *cursor, const char *end) {
    while (end > cursor->at && end[-1] == '\n') end--;
    if (cursor->at >= end) return true;
    size_t left = (size_t)(end - cursor->at);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (left < strlen(words[i]) && memcmp(cursor->at, words[i], left) == 0) return true;
    }
    return false;
}
