#include "read/decode.h"

#include "base/encoding.h"

#include <isa-l/igzip_lib.h>
#include <limits.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Input for a step: enough for any character, and for any magic number. */
enum { STEP_INPUT = 8 };
/* Input at the start of a member. ISA-L 2.30 loses its place in a header that comes in pieces. */
enum { HEADER_INPUT = 4096 };

typedef struct decoder decoder;

struct decoder {
    ms_stream stream;
    /* Decodes some of the input and says how much it used and made. It sets the stream's `damage`
     * if the input is corrupt. The input is empty only at its end. */
    void (*step)(decoder *self, ms_text input, size_t *used, char *output, size_t *made);
    const char *truncation_message; /* the message to report if the input ends here, or NULL */
    bool out_of_memory;
    ms_buffer converted; /* for UTF-16, whose characters may not fit the room that is left */
    size_t converted_start;
    union {
        struct inflate_state *gzip;
        ZSTD_DStream *zstd;
        const char *encoding;
    };
};

static bool produce_decoded(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                            ms_error *error) {
    decoder *self = (decoder *)stream;
    for (*count = 0; *count == 0 && !stream->damage;) {
        ms_text input;
        size_t wanted = self->truncation_message ? STEP_INPUT : HEADER_INPUT;
        if (!ms_stream_peek(stream->inner, wanted, &input, error)) return false;
        size_t used = 0;
        *count = capacity < INT_MAX ? capacity : INT_MAX;
        self->step(self, input, &used, bytes, count);
        if (self->out_of_memory) return ms_fail_memory(error);
        ms_stream_skip(stream->inner, used);
        if (used == 0 && *count == 0) {
            if (!stream->damage) stream->damage = self->truncation_message;
            break;
        }
    }
    return true;
}

static void step_gzip(decoder *self, ms_text input, size_t *used, char *output, size_t *made) {
    if (!self->truncation_message) { /* between members, where zeros may pad the file */
        while (*used < input.length && input.bytes[*used] == 0) ++*used;
        if (*used > 0 || input.length == 0) {
            *made = 0;
            return;
        }
        isal_inflate_reset(self->gzip);
        self->gzip->crc_flag = ISAL_GZIP;
    }
    struct inflate_state *gzip = self->gzip;
    gzip->next_in = (uint8_t *)input.bytes;
    gzip->avail_in = (uint32_t)input.length;
    gzip->next_out = (uint8_t *)output;
    gzip->avail_out = (uint32_t)*made;
    if (isal_inflate(gzip) != ISAL_DECOMP_OK) self->stream.damage = "the gzip data is corrupt";
    *used = input.length - gzip->avail_in;
    *made -= gzip->avail_out;
    self->truncation_message =
        gzip->block_state == ISAL_BLOCK_FINISH ? NULL : "the gzip data is truncated";
}

static void step_zstd(decoder *self, ms_text input, size_t *used, char *output, size_t *made) {
    ZSTD_inBuffer in = {input.bytes, input.length, 0};
    ZSTD_outBuffer out = {.size = *made};
    out.dst = output;
    size_t status = ZSTD_decompressStream(self->zstd, &out, &in);
    *used = in.pos;
    *made = out.pos;
    self->out_of_memory = ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation;
    if (ZSTD_isError(status)) self->stream.damage = "the zstd data is corrupt";
    if (in.pos > 0 || out.pos > 0)
        self->truncation_message = status ? "the zstd data is truncated" : NULL;
}

static void step_utf16(decoder *self, ms_text input, size_t *used, char *output, size_t *made) {
    ms_buffer *converted = &self->converted;
    if (self->converted_start == converted->length) {
        self->converted_start = converted->length = 0;
        *used = ms_convert_to_utf8(converted, input, self->encoding);
        self->truncation_message =
            *used < input.length ? "the UTF-16 text is corrupt or truncated" : NULL;
        self->out_of_memory = converted->failed;
    }
    size_t waiting = converted->length - self->converted_start;
    if (waiting < *made) *made = waiting;
    memcpy(output, ms_buffer_text(converted).bytes + self->converted_start, *made);
    self->converted_start += *made;
}

static void step_returns(decoder *self, ms_text input, size_t *used, char *output, size_t *made) {
    /* The last byte waits for the next, which may be its line feed. */
    size_t usable = self->stream.inner->ended ? input.length : input.length - 1;
    *used = *made = usable < *made ? usable : *made;
    for (size_t i = 0; i < *made; i++) {
        bool lone = input.bytes[i] == '\r' && input.bytes[i + 1] != '\n';
        output[i] = (char)(lone ? '\n' : input.bytes[i]);
    }
}

static void release_gzip(ms_stream *stream) {
    ms_free(((decoder *)stream)->gzip);
}

static void release_zstd(ms_stream *stream) {
    ZSTD_freeDStream(((decoder *)stream)->zstd);
}

static void release_utf16(ms_stream *stream) {
    ms_buffer_release(&((decoder *)stream)->converted);
}

static decoder *stack(ms_stream **stream) {
    decoder *self = ms_allocate_zeroed(1, sizeof *self);
    if (self) {
        self->stream = (ms_stream){.produce = produce_decoded, .inner = *stream};
        *stream = &self->stream;
    }
    return self;
}

static bool starts_with(ms_text text, const char *magic) {
    size_t length = strlen(magic);
    return text.length >= length && memcmp(text.bytes, magic, length) == 0;
}

static bool decompress(ms_stream **stream, ms_text head, ms_error *error) {
    if (starts_with(head, "\x1F\x8B")) {
        decoder *self = stack(stream);
        if (self) self->gzip = ms_allocate_zeroed(1, sizeof *self->gzip);
        if (!self || !self->gzip) return ms_fail_memory(error);
        isal_inflate_init(self->gzip);
        self->stream.release = release_gzip;
        self->step = step_gzip;
    } else if (starts_with(head, "\x28\xB5\x2F\xFD") || starts_with(head, "\x50\x2A\x4D\x18")) {
        decoder *self = stack(stream);
        if (self) self->zstd = ZSTD_createDStream();
        if (!self || !self->zstd) return ms_fail_memory(error);
        ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, 31); /* allows `zstd --long` */
        self->stream.release = release_zstd;
        self->step = step_zstd;
    }
    return true;
}

static bool transcode(ms_stream **stream, ms_text head, ms_error *error) {
    const char *encoding = ms_detect_utf16(head);
    if (!encoding) return true;
    decoder *self = stack(stream);
    if (!self) return ms_fail_memory(error);
    self->encoding = encoding;
    self->stream.release = release_utf16;
    self->step = step_utf16;
    return true;
}

/* Whether carriage returns end the lines. A line feed may still come in a quoted cell, as a
 * spreadsheet writes it, or at the very end, where an editor adds it. */
static bool ends_lines_with_returns(ms_text head) {
    bool has_return = false;
    bool in_quotes = false;
    for (size_t i = 0; i < head.length; i++) {
        char byte = head.bytes[i];
        if (byte == '\n') return has_return && (in_quotes || i + 1 == head.length);
        has_return |= byte == '\r' && head.bytes[i + 1] != '\n' && head.bytes[i + 1] != '\r';
        in_quotes ^= byte == '"';
    }
    return has_return;
}

static bool normalize_line_ends(ms_stream **stream, ms_text head, ms_error *error) {
    if (starts_with(head, MS_BYTE_ORDER_MARK)) ms_stream_skip(*stream, 3);
    bool binary = false; /* by control characters that no terminal's output has */
    for (size_t i = 0; i < head.length && i < 64; i++) {
        binary |= head.bytes[i] == 0 || (head.bytes[i] >= 0x10 && head.bytes[i] < 0x1A);
    }
    if (binary || !ends_lines_with_returns(head)) return true;
    decoder *self = stack(stream);
    if (!self) return ms_fail_memory(error);
    self->step = step_returns;
    return true;
}

bool ms_decode(ms_stream **stream, ms_error *error) {
    ms_text head;
    return ms_stream_peek(*stream, STEP_INPUT, &head, error) && decompress(stream, head, error) &&
           ms_stream_peek(*stream, STEP_INPUT, &head, error) && transcode(stream, head, error) &&
           ms_stream_peek(*stream, STEP_INPUT, &head, error) &&
           normalize_line_ends(stream, head, error);
}
