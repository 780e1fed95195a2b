/* Small blocks for one thread, from a fixed store. Lua makes and frees so many of them that malloc
 * would take an eighth of a small job. Larger blocks, and any past the store, come from malloc. */
#ifndef MS_BASE_POOL_H
#define MS_BASE_POOL_H

#include <stddef.h>

enum { MS_POOL_GRAIN = 16, MS_POOL_LARGEST = 512, MS_POOL_SIZE = 4 << 20 };

/* All zeros to start with. */
typedef struct {
    void *spare[MS_POOL_LARGEST / MS_POOL_GRAIN + 1]; /* by grains: a list through the blocks */
    size_t used;
    _Alignas(MS_POOL_GRAIN) char store[MS_POOL_SIZE];
} ms_pool;

/* As realloc, where a size of 0 frees. `block` may also be from malloc. */
void *ms_pool_resize(void *pool, void *block, size_t old_size, size_t size);

#endif
