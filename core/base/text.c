#include "base/text.h"

int ms_text_compare(ms_text left, ms_text right) {
    size_t shared = left.length < right.length ? left.length : right.length;
    int order = memcmp(left.bytes, right.bytes, shared);
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

bool ms_text_equal_ignoring_case(ms_text text, const char *word) {
    for (size_t i = 0; i < text.length; i++) {
        int byte = (unsigned char)text.bytes[i];
        if (word[i] == '\0' || word[i] != (byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte))
            return false;
    }
    return word[text.length] == '\0';
}

static bool continues(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

int ms_text_excerpt_length(ms_text text) {
    size_t length = 0;
    while (length < text.length && length < 40 && (unsigned char)text.bytes[length] >= ' ') {
        length++;
    }
    while (length > 0 && length < text.length && continues(text.bytes[length])) length--;
    return (int)length;
}
