#include "base/cpu.h"

#include <stdatomic.h>

static atomic_bool portable_forced;

bool ms_cpu_uses_avx2(void) {
#ifdef __x86_64__
    return !atomic_load(&portable_forced) && __builtin_cpu_supports("avx2") &&
           __builtin_cpu_supports("bmi") && __builtin_cpu_supports("popcnt") &&
           __builtin_cpu_supports("pclmul");
#else
    return false;
#endif
}

void ms_cpu_force_portable(bool forced) {
    atomic_store(&portable_forced, forced);
}
