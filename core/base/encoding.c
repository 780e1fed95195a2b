#include "base/encoding.h"

#include <iconv.h>
#include <utf8proc.h>

/* No byte of UTF-16 or Windows-1252 becomes more than this many of UTF-8. */
enum { MAX_EXPANSION = 3 };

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

bool ms_is_ascii(ms_text text) {
    uint8_t bits = 0;
    for (size_t i = 0; i < text.length; i++) bits |= (uint8_t)text.bytes[i];
    return bits < 0x80;
}

bool ms_is_utf8(ms_text text) {
    return valid_length(text) == text.length;
}

const char *ms_detect_utf16(ms_text head) {
    if (head.length >= 2 && memcmp(head.bytes, "\xFF\xFE", 2) == 0) return "UTF-16LE";
    if (head.length >= 2 && memcmp(head.bytes, "\xFE\xFF", 2) == 0) return "UTF-16BE";
    /* Without a byte-order mark, UTF-16 shows as ASCII with a zero in every other byte. */
    unsigned zeros = 0;
    for (size_t i = 0; i < 8 && head.length >= 8; i++) zeros |= (head.bytes[i] ? 0U : 1U) << i;
    return zeros == 0xAA ? "UTF-16LE" : zeros == 0x55 ? "UTF-16BE" : NULL;
}

size_t ms_convert_to_utf8(ms_buffer *buffer, ms_text bytes, const char *encoding) {
    size_t room = MAX_EXPANSION * bytes.length;
    if (!ms_buffer_reserve(buffer, room)) return 0;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        buffer->failed = true;
        return 0;
    }
    char *in = (char *)bytes.bytes;
    char *out = buffer->bytes + buffer->length;
    size_t left = bytes.length;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    buffer->length = (size_t)(out - buffer->bytes);
    return bytes.length - left;
}

void ms_append_as_utf8(ms_buffer *buffer, ms_text text) {
    for (;;) {
        size_t valid = valid_length(text);
        ms_buffer_append(buffer, text.bytes, valid);
        if (valid == text.length) return;
        ms_text byte = {text.bytes + valid, 1};
        /* Windows-1252 leaves five bytes undefined. Windows reads them as Latin-1's controls. */
        if (ms_convert_to_utf8(buffer, byte, "WINDOWS-1252") == 0) {
            ms_append_code_point(buffer, (unsigned char)*byte.bytes);
        }
        text = (ms_text){byte.bytes + 1, text.length - valid - 1};
    }
}

void ms_append_code_point(ms_buffer *buffer, uint32_t code_point) {
    utf8proc_uint8_t bytes[4];
    ms_buffer_append(buffer, bytes, (size_t)utf8proc_encode_char((int32_t)code_point, bytes));
}
