#include "base/memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BLOCK = 4 << 20 };

#ifdef MS_CHECKED
ms_allocation_faults ms_core_faults;

bool ms_allocation_should_fail(ms_allocation_faults *faults) {
    /* Relaxed, or the counter would order the threads and hide races from ThreadSanitizer. */
    size_t number = atomic_fetch_add_explicit(&faults->made, 1, memory_order_relaxed) + 1;
    return number >= faults->first && number - faults->first < faults->count;
}
#endif

static bool is_refused(void) {
#ifdef MS_CHECKED
    if (ms_allocation_should_fail(&ms_core_faults)) {
        errno = ENOMEM;
        return true;
    }
#endif
    return false;
}

/* Faulting in small pages costs more than filling them, so large blocks ask for huge ones.
 * The advice covers whole pages: a split mapping could no longer be moved by realloc. */
static void *advise(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
    if (block && bytes >= HUGE_BLOCK) {
        size_t page_offset = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - page_offset, bytes + page_offset, MADV_HUGEPAGE);
    }
#endif
    return block;
}

void *ms_allocate(size_t count, size_t size) {
    return ms_reallocate(NULL, count, size);
}

void *ms_allocate_zeroed(size_t count, size_t size) {
    if (is_refused()) return NULL;
    return advise(calloc(count ? count : 1, size ? size : 1), count * size);
}

void *ms_reallocate(void *block, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || is_refused()) return NULL;
    return advise(realloc(block, bytes ? bytes : 1), bytes);
}

void ms_free(void *block) {
    free(block);
}

bool ms_buffer_grow(ms_buffer *buffer, size_t extra) {
    if (buffer->failed || extra > SIZE_MAX / 4 - buffer->length) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = buffer->capacity * 2;
    if (capacity <= buffer->length + extra) capacity = buffer->length + extra + 64;
    char *bytes = ms_reallocate(buffer->bytes, capacity + MS_PADDING, 1);
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void ms_buffer_release(ms_buffer *buffer) {
    ms_free(buffer->bytes);
    *buffer = (ms_buffer){0};
}

void ms_buffer_append_zeros(ms_buffer *buffer, size_t count) {
    if (count > 0 && ms_buffer_reserve(buffer, count)) {
        memset(buffer->bytes + buffer->length, 0, count);
        buffer->length += count;
    }
}

void ms_buffer_consume(ms_buffer *buffer, size_t count) {
    if (count == 0) return;
    buffer->length -= count;
    memmove(buffer->bytes, buffer->bytes + count, buffer->length);
}

bool ms_buffer_seal(ms_buffer *buffer) {
    if (!ms_buffer_reserve(buffer, 0) || buffer->failed) return false;
    memset(buffer->bytes + buffer->length, 0, MS_PADDING);
    return true;
}
