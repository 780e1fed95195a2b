/* Allocation with overflow checks, and a growable byte buffer. */
#ifndef MS_BASE_MEMORY_H
#define MS_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* These return NULL on failure, and never for a count of zero. */
void *ms_allocate(size_t count, size_t size);
void *ms_allocate_zeroed(size_t count, size_t size);
void *ms_reallocate(void *block, size_t count, size_t size);
void ms_free(void *block);

#ifdef MS_CHECKED
/* Fault injection for the specs: `count` allocations fail, from number `first` on, counted from
 * 1. */
typedef struct {
    _Atomic size_t made;
    size_t first;
    size_t count;
} ms_allocation_faults;

/* Applies to the functions above. Change it only while no other thread runs. */
extern ms_allocation_faults ms_core_faults;

/* Counts an allocation, and tells whether it is to fail. */
bool ms_allocation_should_fail(ms_allocation_faults *faults);
#endif

/* Bytes that may be read past the end of "padded" text, so that loops can load whole words. */
enum { MS_PADDING = 128 };

/* A zeroed struct is an empty buffer. Its bytes are padded. After a failed allocation `failed`
 * stays set and appends do nothing, so a run of appends needs one check at its end. */
typedef struct {
    char *bytes;
    size_t length;
    size_t capacity;
    bool failed;
} ms_buffer;

bool ms_buffer_grow(ms_buffer *buffer, size_t extra);
void ms_buffer_release(ms_buffer *buffer);

/* Makes room for `extra` bytes after the present length. */
static inline bool ms_buffer_reserve(ms_buffer *buffer, size_t extra) {
    return buffer->capacity - buffer->length > extra || ms_buffer_grow(buffer, extra);
}

static inline void ms_buffer_append(ms_buffer *buffer, const void *bytes, size_t length) {
    if (length > 0 && ms_buffer_reserve(buffer, length)) {
        memcpy(buffer->bytes + buffer->length, bytes, length);
        buffer->length += length;
    }
}

static inline void ms_buffer_append_byte(ms_buffer *buffer, char byte) {
    ms_buffer_append(buffer, &byte, 1);
}

void ms_buffer_append_zeros(ms_buffer *buffer, size_t count);

/* Drops the first `count` bytes. */
void ms_buffer_consume(ms_buffer *buffer, size_t count);

/* Zeroes the padding, so that a scan for any class of byte stops at the end. */
bool ms_buffer_seal(ms_buffer *buffer);

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "word loads assume little-endian");

static inline uint64_t ms_load_word(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

#endif
