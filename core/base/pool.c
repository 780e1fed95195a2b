#include "base/pool.h"

#include "base/memory.h"

#include <stdlib.h>

static size_t grains_of(size_t size) {
    return (size + MS_POOL_GRAIN - 1) / MS_POOL_GRAIN;
}

static void *take(ms_pool *pool, size_t size) {
    if (size > MS_POOL_LARGEST) return malloc(size);
    size_t grains = grains_of(size);
    void *block = pool->spare[grains];
    if (block) {
        memcpy(&pool->spare[grains], block, sizeof block);
        return block;
    }
    if (grains * MS_POOL_GRAIN > MS_POOL_SIZE - pool->used) return malloc(size);
    block = pool->store + pool->used;
    pool->used += grains * MS_POOL_GRAIN;
    return block;
}

void *ms_pool_resize(void *pool, void *block, size_t old_size, size_t size) {
    ms_pool *self = pool;
    if (!block) return size ? take(self, size) : NULL;
    if ((uintptr_t)block - (uintptr_t)self->store >= MS_POOL_SIZE) {
        if (size) return realloc(block, size);
        free(block);
        return NULL;
    }
    void *moved = size ? take(self, size) : NULL;
    if (size && !moved) return NULL;
    if (moved) memcpy(moved, block, size < old_size ? size : old_size);
    memcpy(block, &self->spare[grains_of(old_size)], sizeof block);
    self->spare[grains_of(old_size)] = block;
    return moved;
}
