/* Errors are values: the core fills one in and returns false. It never prints or exits. */
#ifndef MS_BASE_ERROR_H
#define MS_BASE_ERROR_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t line; /* 1-based, or 0 where no line is at fault */
    char message[320];
} ms_error;

/* Each of these returns false, so that a caller can write `return ms_fail(...)`. */
bool ms_fail(ms_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool ms_fail_memory(ms_error *error);
bool ms_fail_system(ms_error *error, int code);

#endif
