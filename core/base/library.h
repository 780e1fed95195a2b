/* Libraries that are loaded on first use. Cairo alone brings in two dozen others, and linking them
 * would double the time of a small job. */
#ifndef MS_BASE_LIBRARY_H
#define MS_BASE_LIBRARY_H

#include "base/error.h"

#include <stddef.h>

/* Fills a struct that has a function pointer for each of the names, which end with NULL. The
 * library then stays loaded. */
bool ms_load_library(const char *file, const char *const *names, void *functions, ms_error *error);

#endif
