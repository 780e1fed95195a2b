#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool ms_load_library(const char *file, const char *const *names, void *functions, ms_error *error) {
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) return ms_fail(error, "cannot load %s", dlerror());
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function) return ms_fail(error, "%s has no %s", file, names[i]);
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return true;
}
