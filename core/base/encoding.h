/* Character encodings. Text inside moonstat is UTF-8, and only this file knows of any other.
 *
 * UTF-16 is converted as a stream, before it is parsed. Any other input is parsed as bytes, and
 * only the strings that are kept go through ms_append_as_utf8, which costs far less. */
#ifndef MS_BASE_ENCODING_H
#define MS_BASE_ENCODING_H

#include "base/text.h"

#define MS_BYTE_ORDER_MARK "\xEF\xBB\xBF"

bool ms_is_utf8(ms_text text);
bool ms_is_ascii(ms_text text);

/* The iconv name of the UTF-16 that the first eight bytes of a file show, or NULL. */
const char *ms_detect_utf16(ms_text head);

/* Appends `bytes` as UTF-8, up to the first sequence that is invalid or incomplete in the encoding.
 * Returns the number of bytes converted. If iconv cannot be opened, the buffer is marked failed. */
size_t ms_convert_to_utf8(ms_buffer *buffer, ms_text bytes, const char *encoding);

/* Appends the text, reading each byte that is not part of valid UTF-8 as Windows-1252. */
void ms_append_as_utf8(ms_buffer *buffer, ms_text text);

void ms_append_code_point(ms_buffer *buffer, uint32_t code_point);

#endif
