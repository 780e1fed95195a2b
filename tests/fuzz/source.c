/* Decoding and cleaning: gzip, zstd, UTF-16, line ends, ANSI escapes and timestamps. */
#include "fuzz.h"

#include "base/encoding.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

/* A stream reads WINDOW bytes ahead. A small input may unpack to any size, so LONGEST ends it. */
enum { WINDOW = 1 << 16, LONGEST = 1 << 18 };

/* A zstd header may ask for a window of 2 GiB. That costs nothing until it is filled, except under
 * the sanitizer, so here it is refused. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

typedef struct {
    ms_buffer text;
    const char *damage;
} outcome;

typedef struct {
    ms_text rest;
    size_t step;
} trickle;

static bool pull(void *context, ms_text *bytes, ms_error *error) {
    (void)error;
    trickle *self = context;
    size_t length = self->rest.length < self->step ? self->rest.length : self->step;
    *bytes = (ms_text){self->rest.bytes, length};
    self->rest = (ms_text){self->rest.bytes + length, self->rest.length - length};
    return true;
}

/* Reads the text from a pipe, where both sides move `step` bytes at a time. */
static outcome decode(ms_text text, ms_decorations decorations, size_t step) {
    trickle pipe = {text, step};
    ms_source source = {.decorations = decorations};
    ms_source_from_pull(&source, pull, &pipe);
    ms_stream *stream = NULL;
    ms_error error;
    bool readable = ms_source_open(&source, &stream, &error);
    outcome result = {0};
    ms_buffer *out = &result.text;
    for (size_t count = step; readable && count == step && out->length < LONGEST;) {
        fuzz_expect(ms_buffer_reserve(out, step), "there is memory");
        readable = ms_stream_read(stream, out->bytes + out->length, step, &count, &error);
        out->length += count;
    }
    fuzz_expect(readable || strstr(error.message, "memory"), "bad bytes are damage, not an error");
    if (out->length < LONGEST) result.damage = readable ? ms_stream_damage(stream) : "no memory";
    if (out->length > LONGEST) out->length = LONGEST;
    fuzz_expect(ms_buffer_seal(out), "there is memory");
    ms_stream_close(stream);
    ms_source_release(&source);
    return result;
}

/* How much comes out of damaged input may depend on the steps. Releases `other`. */
static void expect_same(const outcome *one, outcome other, const char *claim) {
    fuzz_expect(!one->damage == !other.damage, claim);
    fuzz_expect(one->damage ||
                    ms_text_equal(ms_buffer_text(&one->text), ms_buffer_text(&other.text)),
                claim);
    ms_buffer_release(&other.text);
}

static void append_packed(ms_buffer *out, ms_text text, bool as_gzip) {
    size_t room = 2 * text.length + 128;
    fuzz_expect(ms_buffer_reserve(out, room), "there is memory");
    char *end = out->bytes + out->length;
    if (!as_gzip) {
        out->length += ZSTD_compress(end, room, text.bytes, text.length, 1);
        return;
    }
    z_stream gzip = {.next_in = (const Bytef *)text.bytes,
                     .avail_in = (uInt)text.length,
                     .next_out = (Bytef *)end,
                     .avail_out = (uInt)room};
    deflateInit2(&gzip, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY);
    fuzz_expect(deflate(&gzip, Z_FINISH) == Z_STREAM_END, "the text is packed");
    out->length += gzip.total_out;
    deflateEnd(&gzip);
}

/* Text packed in two members is the same text, and if the second is cut, that is damage. */
static void check_packed(fuzz_input *input, const outcome *plain) {
    ms_text text = input->text;
    bool as_gzip = fuzz_choose(input, 2);
    size_t half = text.length / 2;
    ms_buffer packed = {0};
    append_packed(&packed, (ms_text){text.bytes, half}, as_gzip);
    size_t first_length = packed.length;
    append_packed(&packed, (ms_text){text.bytes + half, text.length - half}, as_gzip);
    expect_same(plain, decode(ms_buffer_text(&packed), (ms_decorations){0}, WINDOW),
                "packing is undone");
    packed.length -= 1 + fuzz_choose(input, packed.length - first_length - 1);
    outcome cut = decode(ms_buffer_text(&packed), (ms_decorations){0}, WINDOW);
    fuzz_expect(cut.damage, "a cut is reported");
    ms_buffer_release(&cut.text);
    ms_buffer_release(&packed);
}

/* Takes each byte for a character from U+0000 to U+00FF. */
static void check_utf16(ms_text text, bool big_endian) {
    ms_buffer narrow = {0};
    ms_buffer wide = {0};
    ms_buffer_append(&narrow, "\xEF\xBB\xBF", 3);
    ms_buffer_append(&wide, big_endian ? "\xFE\xFF" : "\xFF\xFE", 2);
    for (size_t i = 0; i < text.length; i++) {
        ms_append_code_point(&narrow, (uint8_t)text.bytes[i]);
        const char padded[] = {0, text.bytes[i], 0};
        ms_buffer_append(&wide, padded + !big_endian, 2);
    }
    outcome plain = decode(ms_buffer_text(&narrow), (ms_decorations){0}, WINDOW);
    expect_same(&plain, decode(ms_buffer_text(&wide), (ms_decorations){0}, WINDOW),
                "UTF-16 is as UTF-8");
    ms_buffer_release(&plain.text);
    ms_buffer_release(&narrow);
    ms_buffer_release(&wide);
}

static size_t line_feeds(const ms_buffer *text) {
    return ms_kernels_choose()->count_line_feeds(ms_buffer_text(text));
}

/* Cleans the text below a line of that length, which is then left out. */
static outcome clean_below(size_t margin, ms_text text, ms_decorations decorations) {
    ms_buffer moved = {0};
    fuzz_expect(ms_buffer_reserve(&moved, margin), "there is memory");
    memset(moved.bytes, 'x', margin);
    moved.bytes[0] = moved.bytes[margin - 1] = '\n';
    moved.length = margin;
    ms_buffer_append(&moved, text.bytes, text.length);
    outcome result = decode(ms_buffer_text(&moved), decorations, WINDOW);
    ms_buffer_consume(&result.text, margin);
    ms_buffer_release(&moved);
    return result;
}

/* Cleaning keeps every line, and is the same where the text lies across the edge of a window. */
static void check_cleaning(fuzz_input *input, const ms_buffer *text, ms_decorations decorations) {
    if (text->length == 0 || text->length > WINDOW / 2) return;
    outcome near = clean_below(2, ms_buffer_text(text), decorations);
    fuzz_expect(line_feeds(&near.text) == line_feeds(text), "cleaning keeps every line");
    size_t margin = WINDOW - 512 * fuzz_choose(input, 3) - fuzz_choose(input, text->length);
    expect_same(&near, clean_below(margin, ms_buffer_text(text), decorations),
                "windows do not matter");
    ms_buffer_release(&near.text);
}

static bool is_packed(ms_text text) {
    return text.length > 0 && strchr("\x1F\x28\x50", *text.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = fuzz_split(data, size);
    size_t check = fuzz_choose(&input, 4);
    ms_decorations decorations = {fuzz_choose(&input, 2), fuzz_choose(&input, 2)};
    outcome plain = decode(input.text, (ms_decorations){0}, WINDOW);
    ms_decorations found = ms_find_decorations(ms_buffer_text(&plain.text));
    decorations = (ms_decorations){decorations.colours || found.colours,
                                   decorations.timestamps || found.timestamps};
    if (check == 0) {
        outcome clean = decode(input.text, decorations, WINDOW);
        expect_same(&clean, decode(input.text, decorations, 1 + fuzz_choose(&input, 16)),
                    "the size of a read does not matter");
        ms_buffer_release(&clean.text);
    } else if (check == 1 && !is_packed(input.text)) {
        check_packed(&input, &plain);
    } else if (check == 2) {
        check_utf16(input.text, fuzz_choose(&input, 2));
    } else {
        check_cleaning(&input, &plain.text, decorations);
    }
    ms_buffer_release(&plain.text);
    return 0;
}
