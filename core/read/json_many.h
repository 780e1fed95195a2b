/* Many small JSON files into one table. Each thread reads whole files, with one parser for all. */
#ifndef MS_READ_JSON_MANY_H
#define MS_READ_JSON_MANY_H

#include "read/json.h"

#define MS_NOT_READ UINT32_MAX

/* Gives each file's number of rows in `counts`. A file that is large, empty, unreadable or in any
 * way invalid gives no rows and MS_NOT_READ: the caller reads it alone, to learn what is wrong. */
bool ms_json_read_many(ms_batch *result, const ms_json_format *json, const char *const *paths,
                       uint32_t *counts, size_t path_count);

#endif
