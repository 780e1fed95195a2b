#include "bind/bind.h"

void ms_bind_canvas(lua_State *L) {
    (void)L;
}
