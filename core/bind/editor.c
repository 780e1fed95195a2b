#include "bind/bind.h"

void ms_bind_editor(lua_State *L) {
    (void)L;
}
