/* Which vector instructions the kernels may use. */
#ifndef MS_BASE_CPU_H
#define MS_BASE_CPU_H

#include <stdbool.h>

/* True if the processor has AVX2 and the other extensions that the kernels use, and the portable
 * path is not forced. */
bool ms_cpu_uses_avx2(void);
void ms_cpu_force_portable(bool forced);

#endif
