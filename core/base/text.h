/* String views. */
#ifndef MS_BASE_TEXT_H
#define MS_BASE_TEXT_H

#include "base/memory.h"

/* Borrowed bytes, with no terminator. */
typedef struct {
    const char *bytes;
    size_t length;
} ms_text;

static inline ms_text ms_text_of(const char *string) {
    return (ms_text){string, strlen(string)};
}

static inline ms_text ms_buffer_text(const ms_buffer *buffer) {
    return (ms_text){buffer->bytes ? buffer->bytes : "", buffer->length};
}

static inline bool ms_text_equal(ms_text left, ms_text right) {
    return left.length == right.length && memcmp(left.bytes, right.bytes, left.length) == 0;
}

enum { MS_PREFIX_SIZE = 32 };

/* MS_PREFIX_SIZE bytes, of which the first `length` are all ones and the rest are zeros. */
static inline const char *ms_prefix_mask(size_t length) {
    static const uint64_t masks[2 * MS_PREFIX_SIZE / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                           UINT64_MAX};
    return (const char *)masks + MS_PREFIX_SIZE -
           (length < MS_PREFIX_SIZE ? length : MS_PREFIX_SIZE);
}

/* Whether two padded texts are equal and have at most 16 bytes; with no branch on their length. */
static inline bool ms_short_texts_equal(ms_text left, ms_text right) {
    const char *mask = ms_prefix_mask(left.length);
    uint64_t first = (ms_load_word(left.bytes) ^ ms_load_word(right.bytes)) & ms_load_word(mask);
    uint64_t second = ms_load_word(left.bytes + 8) ^ ms_load_word(right.bytes + 8);
    uint64_t lengths = (left.length ^ right.length) | (left.length > 16);
    return !(first | (second & ms_load_word(mask + 8)) | lengths);
}

static inline bool ms_padded_texts_equal(ms_text left, ms_text right) {
    if (left.length != right.length) return false;
    size_t at = 0;
    for (; at + 16 < left.length; at += 8) {
        if (ms_load_word(left.bytes + at) != ms_load_word(right.bytes + at)) return false;
    }
    size_t rest = left.length - at;
    return ms_short_texts_equal((ms_text){left.bytes + at, rest},
                                (ms_text){right.bytes + at, rest});
}

/* Orders by bytes, as strcmp does. */
int ms_text_compare(ms_text left, ms_text right);

/* A case-insensitive comparison with `word`, which is in lower case. */
bool ms_text_equal_ignoring_case(ms_text text, const char *word);

/* Whether a spreadsheet would take the text for a formula, as it does even `-O2`; or would once its
 * leading apostrophes are gone. CSV output escapes such text with one more. */
static inline bool ms_text_is_formula(ms_text text) {
    size_t at = 0;
    while (at < text.length && text.bytes[at] == '\'') at++;
    if (at + 1 >= text.length) return false;
    char first = text.bytes[at];
    return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' ||
           first == '\r';
}

/* The length of the start of `text` that a message may quote: short, on one line, and not cut
 * inside a character. */
int ms_text_excerpt_length(ms_text text);

#endif
