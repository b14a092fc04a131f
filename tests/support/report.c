#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

yajl_val parse_json(const char *text)
{
    char error[256];
    yajl_val value = yajl_tree_parse(text, error, sizeof error);

    cr_assert(value != NULL, "%s in:\n%.1000s", error, text);
    return value;
}

yajl_val report_of(const char *format, ...)
{
    va_list list;
    char *arguments = NULL;

    va_start(list, format);
    int length = vasprintf(&arguments, format, list);
    va_end(list);
    cr_assert(length >= 0);
    yajl_val report = parse_json(must_run("kprf-report --format json %s", arguments));
    free(arguments);
    return report;
}

/* Criterion's assertions are too slow to pass millions of times, so only failures reach it. */
static _Noreturn void fail_at(const char *key, const char *problem)
{
    cr_assert_fail("JSON key \"%s\" %s", key, problem);
    abort();
}

yajl_val json_at(yajl_val object, const char *key)
{
    size_t length = strcspn(key, ".");

    for (size_t i = 0; YAJL_IS_OBJECT(object) && i < object->u.object.len; i++) {
        const char *name = object->u.object.keys[i];
        yajl_val value = object->u.object.values[i];
        if (strncmp(name, key, length) == 0 && !name[length])
            return key[length] ? json_at(value, key + length + 1) : value;
    }
    fail_at(key, "is missing");
}

int64_t json_int(yajl_val object, const char *key)
{
    yajl_val value = json_at(object, key);

    if (!YAJL_IS_INTEGER(value))
        fail_at(key, "is no integer");
    return YAJL_GET_INTEGER(value);
}

const char *json_text(yajl_val object, const char *key)
{
    yajl_val value = json_at(object, key);

    if (!YAJL_IS_STRING(value))
        fail_at(key, "is no string");
    return value->u.string;
}

bool json_bool(yajl_val object, const char *key)
{
    yajl_val value = json_at(object, key);

    if (!YAJL_IS_TRUE(value) && !YAJL_IS_FALSE(value))
        fail_at(key, "is no boolean");
    return YAJL_IS_TRUE(value);
}

bool json_is_null(yajl_val object, const char *key)
{
    yajl_val value = json_at(object, key);

    return YAJL_IS_NULL(value);
}

size_t json_length(yajl_val object, const char *key)
{
    yajl_val value = json_at(object, key);

    if (!YAJL_IS_ARRAY(value))
        fail_at(key, "is no array");
    return value->u.array.len;
}

yajl_val json_item(yajl_val object, const char *key, size_t index)
{
    if (index >= json_length(object, key))
        fail_at(key, "has too few items");
    return json_at(object, key)->u.array.values[index];
}

static int64_t int_or_zero(yajl_val object, const char *key)
{
    return json_is_null(object, key) ? 0 : json_int(object, key);
}

int64_t json_sum(yajl_val object, const char *key, const char *field)
{
    int64_t sum = 0;

    for (size_t i = 0; i < json_length(object, key); i++)
        sum += int_or_zero(json_item(object, key, i), field);
    return sum;
}

yajl_val find_function(yajl_val report, const char *name)
{
    for (size_t i = 0; i < json_length(report, "functions"); i++)
        if (strcmp(json_text(json_item(report, "functions", i), "name"), name) == 0)
            return json_item(report, "functions", i);
    return NULL;
}

int64_t function_int(yajl_val report, const char *name, const char *field)
{
    yajl_val function = find_function(report, name);

    cr_assert(function != NULL, "the report has no function %s", name);
    return json_int(function, field);
}

int64_t calls_of(yajl_val report, const char *name)
{
    int64_t calls = 0;

    for (size_t i = 0; i < json_length(report, "functions"); i++) {
        yajl_val function = json_item(report, "functions", i);
        if (strcmp(json_text(function, "name"), name) == 0)
            calls += int_or_zero(function, "calls");
    }
    return calls;
}

/* Ids usually follow the order of the array, so try that place first. */
static yajl_val item_with_id(yajl_val report, const char *key, int64_t id)
{
    size_t length = json_length(report, key);
    size_t guess = (size_t)(id - json_int(json_item(report, key, 0), "id")) % length;

    for (size_t i = 0; i < length; i++) {
        yajl_val item = json_item(report, key, (guess + i) % length);
        if (json_int(item, "id") == id)
            return item;
    }
    fail_at(key, "lacks an id that is in use");
}

static const char *name_of(yajl_val report, yajl_val context)
{
    return json_text(item_with_id(report, "functions", json_int(context, "function")), "name");
}

static yajl_val parent_of(yajl_val report, yajl_val context)
{
    if (json_is_null(context, "parent"))
        return NULL;
    return item_with_id(report, "contexts", json_int(context, "parent"));
}

static bool has_path(yajl_val report, yajl_val context, const char *path, size_t length)
{
    const char *separator = memrchr(path, ';', length);
    const char *last = separator ? separator + 1 : path;
    size_t last_length = length - (size_t)(last - path);
    const char *name = name_of(report, context);

    if (strlen(name) != last_length || memcmp(name, last, last_length) != 0)
        return false;
    yajl_val parent = parent_of(report, context);
    if (!parent || !separator)
        return !parent && !separator;
    return has_path(report, parent, path, (size_t)(separator - path));
}

int64_t path_int(yajl_val report, const char *path, const char *field)
{
    int64_t sum = 0;

    for (size_t i = 0; i < json_length(report, "contexts"); i++) {
        yajl_val context = json_item(report, "contexts", i);
        if (has_path(report, context, path, strlen(path)))
            sum += int_or_zero(context, field);
    }
    return sum;
}

int64_t path_calls(yajl_val report, const char *path)
{
    return path_int(report, path, "calls");
}

int64_t edge_calls(yajl_val report, const char *caller, const char *callee)
{
    int64_t calls = 0;

    for (size_t i = 0; i < json_length(report, "contexts"); i++) {
        yajl_val context = json_item(report, "contexts", i);
        yajl_val parent = parent_of(report, context);
        if (parent && strcmp(name_of(report, context), callee) == 0 &&
            strcmp(name_of(report, parent), caller) == 0)
            calls += int_or_zero(context, "calls");
    }
    return calls;
}
