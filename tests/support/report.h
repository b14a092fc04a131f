/* Questions put to the output of `kprf-report --format json`. */
#ifndef TESTS_REPORT_H
#define TESTS_REPORT_H

#include <stdint.h>
#include <yajl/yajl_tree.h>

#include "shell.h"

/* Fails the test unless the text is valid JSON in valid UTF-8. */
yajl_val parse_json(const char *text);

/* Runs kprf-report --format json with these arguments. */
PRINTF_LIKE yajl_val report_of(const char *format, ...);

/* A key is a dotted path, such as "losses.calls". A missing key fails the test, and so does
 * a value of another type. */
yajl_val json_at(yajl_val object, const char *key);
int64_t json_int(yajl_val object, const char *key);
const char *json_text(yajl_val object, const char *key);
bool json_bool(yajl_val object, const char *key);
bool json_is_null(yajl_val object, const char *key);
size_t json_length(yajl_val object, const char *key);
yajl_val json_item(yajl_val object, const char *key, size_t index);

/* The sum of a field over an array of objects; null counts as 0. */
int64_t json_sum(yajl_val object, const char *key, const char *field);

/* NULL if the report has no such function. */
yajl_val find_function(yajl_val report, const char *name);

/* Fails the test if the report has no such function. */
int64_t function_int(yajl_val report, const char *name, const char *field);

/* Sums over all that match, so 0 if nothing does. A path is "main;a;b". */
int64_t calls_of(yajl_val report, const char *name);
int64_t path_int(yajl_val report, const char *path, const char *field);
int64_t path_calls(yajl_val report, const char *path);
int64_t edge_calls(yajl_val report, const char *caller, const char *callee);

/* Whether the split of this function's calls among its paths is an estimate. */
bool has_estimated_calls(yajl_val report, const char *name);

#endif
