/* Makes allocations fail, for the specs. Only a build with MS_CHECKED has this. */
#include "bind/bind.h"

#include "base/memory.h"

#ifdef MS_CHECKED

static ms_allocation_faults lua_faults;
static lua_Alloc usual_resize;
static void *usual_context;

static void *resize(void *context, void *block, size_t old_size, size_t size) {
    bool grows = size > (block ? old_size : 0);
    if (grows && ms_allocation_should_fail(&lua_faults)) return NULL;
    return usual_resize(context, block, old_size, size);
}

/* fail_allocations("core"|"lua", first, count, action) calls `action` while `count` allocations
 * fail, from number `first` on. It returns the number of allocations, and then two results as pcall
 * does. */
static int fail_allocations(lua_State *L) {
    static const char *const heaps[] = {"core", "lua", NULL};
    ms_allocation_faults *faults =
        luaL_checkoption(L, 1, NULL, heaps) ? &lua_faults : &ms_core_faults;
    size_t first = ms_check_size(L, 2);
    size_t count = ms_check_size(L, 3);
    luaL_argcheck(L, lua_getallocf(L, NULL) != resize, 4, "calls do not nest");
    lua_settop(L, 4);

    usual_resize = lua_getallocf(L, &usual_context);
    lua_setallocf(L, resize, usual_context);
    faults->made = 0;
    faults->first = first;
    faults->count = count;
    int status = lua_pcall(L, 0, 1, 0);
    faults->count = 0;
    lua_setallocf(L, usual_resize, usual_context);

    lua_pushinteger(L, (lua_Integer)faults->made);
    lua_pushboolean(L, status == LUA_OK);
    lua_pushvalue(L, 4);
    return 3;
}

void ms_bind_fault_injection(lua_State *L) {
    lua_pushcfunction(L, fail_allocations);
    lua_setfield(L, -2, "fail_allocations");
}

#endif
