/* Streams JSON through yajl. Inside an object each call takes a key; elsewhere the key is NULL. */
#ifndef READER_PRINT_JSON_H
#define READER_PRINT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json;

/* Opens the outermost object. json_end closes it, and frees the writer. */
struct json *json_begin(FILE *out);
void json_end(struct json *json);

void json_object(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array(struct json *json, const char *key);
void json_array_end(struct json *json);

void json_null(struct json *json, const char *key);
void json_boolean(struct json *json, const char *key, bool value);
void json_signed(struct json *json, const char *key, int64_t value);
/* UINT64_MAX, which is NOT_MEASURED, gives null. */
void json_number(struct json *json, const char *key, uint64_t value);
/* value / 1000, with all three decimals. */
void json_thousandths(struct json *json, const char *key, uint64_t value);
/* `digits` must be a number as JSON writes them. */
void json_digits(struct json *json, const char *key, const char *digits);
/* null unless finite. */
void json_real(struct json *json, const char *key, double value);
/* NULL gives null. Keys and texts may hold any bytes. '<' is escaped, so the output is safe
 * inside an HTML script element. */
void json_string(struct json *json, const char *key, const char *text);

#endif
