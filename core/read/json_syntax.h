/* JSON's tokens, a byte at a time, over text that is padded with zeros.
 * Beyond the standard, NaN and Infinity are numbers, as Python, Google Benchmark and C write them.
 */
#ifndef MS_READ_JSON_SYNTAX_H
#define MS_READ_JSON_SYNTAX_H

#include "base/text.h"

/* On failure, the functions below leave `at` on the offending byte and set `problem`. */
typedef struct {
    const char *at;
    const char *problem; /* static text */
    bool one_line;       /* a line feed is not white space */
} ms_json_cursor;

static inline bool ms_json_fail(ms_json_cursor *cursor, const char *problem) {
    cursor->problem = problem;
    return false;
}

static inline void ms_json_skip_space(ms_json_cursor *cursor) {
    for (;; cursor->at++) {
        char byte = *cursor->at;
        if (byte > ' ') return;
        if (byte != ' ' && byte != '\t' && byte != '\r' && (byte != '\n' || cursor->one_line))
            return;
    }
}

/* Skips white space, then over `byte` if it comes next. */
static inline bool ms_json_take(ms_json_cursor *cursor, char byte) {
    ms_json_skip_space(cursor);
    bool found = *cursor->at == byte;
    cursor->at += found;
    return found;
}

/* Checks and skips one value, which lies inside `depth` objects and arrays. */
bool ms_json_skip_value(ms_json_cursor *cursor, size_t depth);

/* Reads `"key":` and the white space around it, and appends the decoded key. */
bool ms_json_take_key(ms_json_cursor *cursor, ms_buffer *key);

/* Appends what the inside of a valid string stands for, which is never longer. */
void ms_json_unescape(ms_buffer *decoded, ms_text text);

/* Whether a failure may be due only to the text's ending at `end`. */
bool ms_json_ran_out(const ms_json_cursor *cursor, const char *end);

#endif
