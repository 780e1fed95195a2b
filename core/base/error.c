#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool ms_fail(ms_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->line = 0;
    return false;
}

bool ms_fail_memory(ms_error *error) {
    return ms_fail(error, "not enough memory");
}

bool ms_fail_system(ms_error *error, int code) {
    char scratch[128];
    return ms_fail(error, "%s", strerror_r(code, scratch, sizeof scratch));
}
