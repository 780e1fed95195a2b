#include "base/text.h"

#include <utf8proc.h>

int ms_text_compare(ms_text left, ms_text right) {
    size_t shared = left.length < right.length ? left.length : right.length;
    int order = memcmp(left.bytes, right.bytes, shared);
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

bool ms_text_is_word(ms_text text, const char *word) {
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

static size_t valid_length(ms_text text) {
    size_t at = 0;
    while (at < text.length) {
        if (text.length - at >= 8 && !(ms_load_word(text.bytes + at) & 0x8080808080808080)) {
            at += 8;
        } else if ((unsigned char)text.bytes[at] < 0x80) {
            at++;
        } else {
            utf8proc_int32_t point;
            utf8proc_ssize_t length =
                utf8proc_iterate((const utf8proc_uint8_t *)text.bytes + at,
                                 (utf8proc_ssize_t)(text.length - at), &point);
            if (length < 0) break;
            at += (size_t)length;
        }
    }
    return at;
}

bool ms_text_is_utf8(ms_text text) {
    return valid_length(text) == text.length;
}

void ms_text_append_as_utf8(ms_buffer *buffer, ms_text text) {
    /* Where Windows-1252 departs from Latin-1: bytes 0x80 to 0x9F. */
    static const uint16_t windows[32] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178,
    };
    for (;;) {
        size_t valid = valid_length(text);
        ms_buffer_append(buffer, text.bytes, valid);
        if (valid == text.length) return;
        unsigned byte = (unsigned char)text.bytes[valid];
        ms_text_append_code_point(buffer, byte < 0xA0 ? windows[byte - 0x80] : byte);
        text = (ms_text){text.bytes + valid + 1, text.length - valid - 1};
    }
}

void ms_text_append_code_point(ms_buffer *buffer, uint32_t code_point) {
    utf8proc_uint8_t bytes[4];
    ms_buffer_append(buffer, bytes, (size_t)utf8proc_encode_char((int32_t)code_point, bytes));
}

int ms_text_excerpt_length(ms_text text) {
    size_t length = 0;
    while (length < text.length && length < 40 && (unsigned char)text.bytes[length] >= ' ') {
        length++;
    }
    while (length > 0 && length < text.length && continues(text.bytes[length])) length--;
    return (int)length;
}
