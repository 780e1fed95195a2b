/* Spans of text, and keeping them valid UTF-8. */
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

/* Orders by bytes, as strcmp does. */
int ms_text_compare(ms_text left, ms_text right);

/* Whether the text is the word, which is in lower case, in any case. */
bool ms_text_is_word(ms_text text, const char *word);

bool ms_text_is_utf8(ms_text text);

/* Appends the text, reading each byte that is not part of valid UTF-8 as Windows-1252. */
void ms_text_append_as_utf8(ms_buffer *buffer, ms_text text);

void ms_text_append_code_point(ms_buffer *buffer, uint32_t code_point);

/* The length of the start of `text` that a message may quote: short, on one line, and not cut
 * inside a character. */
int ms_text_excerpt_length(ms_text text);

#endif
