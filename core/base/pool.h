/* A free-list allocator for Lua's small blocks, on one thread. With malloc a small job runs 15%
 * more instructions: see `make bench-allocator`. Larger blocks, and any that the arena has no room
 * for, come from malloc. */
#ifndef MS_BASE_POOL_H
#define MS_BASE_POOL_H

#include <stddef.h>

enum { MS_POOL_ALIGNMENT = 16, MS_POOL_LARGEST = 512, MS_POOL_SIZE = 8 << 20 };

/* Zero-initialize it. */
typedef struct {
    void *free_lists[MS_POOL_LARGEST / MS_POOL_ALIGNMENT + 1]; /* by size class */
    size_t used;
    _Alignas(MS_POOL_ALIGNMENT) char arena[MS_POOL_SIZE];
} ms_pool;

/* As realloc, where a size of 0 frees. `block` may also be from malloc. */
void *ms_pool_resize(void *pool, void *block, size_t old_size, size_t size);

#endif
