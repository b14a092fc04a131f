#include "print/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/memory.h"
#include "print/text.h"

/* Members of the outermost object, and items of its arrays, each get a line. */
#define DEEPEST_LINE_BREAK 2

struct json {
    yajl_gen generator;
    FILE *out;
    unsigned depth;
    bool wants_line; /* before the next token that is not a comma */
};

static void put(void *data, const char *text, size_t length)
{
    struct json *json = data;

    if (json->wants_line && length && *text != ',') {
        fputc_unlocked('\n', json->out);
        json->wants_line = false;
    }
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<')
            fputs_unlocked("\\u003c", json->out);
        else if (text[i] == '\x7f')
            fputs_unlocked("\\u007f", json->out);
        else
            fputc_unlocked(text[i], json->out);
    }
}

static void put_text(struct json *json, const char *text)
{
    size_t length = 0;

    while (text[length] && (unsigned char)text[length] < 0x80)
        length++;
    if (!text[length]) {
        yajl_gen_string(json->generator, (const unsigned char *)text, length);
        return;
    }
    char *valid = text_valid(text);
    yajl_gen_string(json->generator, (const unsigned char *)valid, strlen(valid));
    free(valid);
}

static void put_key(struct json *json, const char *key)
{
    json->wants_line = key ? json->depth == 1 : json->depth == DEEPEST_LINE_BREAK;
    if (key)
        put_text(json, key);
}

struct json *json_begin(FILE *out)
{
    struct json *json = allocate(1, sizeof *json);

    json->out = out;
    json->generator = yajl_gen_alloc(NULL);
    if (!json->generator)
        out_of_memory();
    yajl_gen_config(json->generator, yajl_gen_print_callback, put, json);
    json_object(json, NULL);
    return json;
}

void json_end(struct json *json)
{
    json->wants_line = true;
    json_object_end(json);
    fputc('\n', json->out);
    yajl_gen_free(json->generator);
    free(json);
}

void json_object(struct json *json, const char *key)
{
    put_key(json, key);
    yajl_gen_map_open(json->generator);
    json->depth++;
}

void json_object_end(struct json *json)
{
    yajl_gen_map_close(json->generator);
    json->depth--;
}

void json_array(struct json *json, const char *key)
{
    put_key(json, key);
    yajl_gen_array_open(json->generator);
    json->depth++;
}

void json_array_end(struct json *json)
{
    yajl_gen_array_close(json->generator);
    json->depth--;
}

void json_null(struct json *json, const char *key)
{
    put_key(json, key);
    yajl_gen_null(json->generator);
}

void json_boolean(struct json *json, const char *key, bool value)
{
    put_key(json, key);
    yajl_gen_bool(json->generator, value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    put_key(json, key);
    yajl_gen_integer(json->generator, value);
}

/* By hand, as yajl has no unsigned numbers. */
void json_number(struct json *json, const char *key, uint64_t value)
{
    char digits[24], *end = digits + sizeof digits, *start = end;

    if (value == UINT64_MAX) {
        json_null(json, key);
        return;
    }
    do
        *--start = (char)('0' + value % 10);
    while (value /= 10);
    put_key(json, key);
    yajl_gen_number(json->generator, start, (size_t)(end - start));
}

void json_thousandths(struct json *json, const char *key, uint64_t value)
{
    char digits[32];
    int length = sprintf(digits, "%" PRIu64 ".%03u", value / 1000, (unsigned)(value % 1000));

    put_key(json, key);
    yajl_gen_number(json->generator, digits, (size_t)length);
}

void json_digits(struct json *json, const char *key, const char *digits)
{
    put_key(json, key);
    yajl_gen_number(json->generator, digits, strlen(digits));
}

void json_real(struct json *json, const char *key, double value)
{
    char digits[32];

    if (!isfinite(value)) {
        json_null(json, key);
        return;
    }
    put_key(json, key);
    yajl_gen_number(json->generator, digits, (size_t)sprintf(digits, "%.9g", value));
}

void json_string(struct json *json, const char *key, const char *text)
{
    if (!text) {
        json_null(json, key);
        return;
    }
    put_key(json, key);
    put_text(json, text);
}
