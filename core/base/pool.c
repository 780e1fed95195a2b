#include "base/pool.h"

#include "base/memory.h"

#include <stdlib.h>

static size_t size_class_of(size_t size) {
    return (size + MS_POOL_ALIGNMENT - 1) / MS_POOL_ALIGNMENT;
}

static void *take(ms_pool *pool, size_t size) {
    if (size > MS_POOL_LARGEST) return malloc(size);
    size_t size_class = size_class_of(size);
    void *block = pool->free_lists[size_class];
    if (block) {
        memcpy(&pool->free_lists[size_class], block, sizeof block);
        return block;
    }
    if (size_class * MS_POOL_ALIGNMENT > MS_POOL_SIZE - pool->used) return malloc(size);
    block = pool->arena + pool->used;
    pool->used += size_class * MS_POOL_ALIGNMENT;
    return block;
}

void *ms_pool_resize(void *pool, void *block, size_t old_size, size_t size) {
    ms_pool *self = pool;
    if (!block) return size ? take(self, size) : NULL;
    if ((uintptr_t)block - (uintptr_t)self->arena >= MS_POOL_SIZE) {
        if (size) return realloc(block, size);
        free(block);
        return NULL;
    }
    void *moved = size ? take(self, size) : NULL;
    if (size && !moved) return NULL;
    if (moved) memcpy(moved, block, size < old_size ? size : old_size);
    memcpy(block, &self->free_lists[size_class_of(old_size)], sizeof block);
    self->free_lists[size_class_of(old_size)] = block;
    return moved;
}
