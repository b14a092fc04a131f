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
    const char *text = must_run("kprf-report --format json %s", arguments);
    yajl_val report = parse_json(text);
    free((void *)text);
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

struct json_list {
    const yajl_val *items;
    size_t length;
};

static struct json_list list_at(yajl_val object, const char *key)
{
    yajl_val value = json_at(object, key);

    if (!YAJL_IS_ARRAY(value))
        fail_at(key, "is no array");
    return (struct json_list){value->u.array.values, value->u.array.len};
}

size_t json_length(yajl_val object, const char *key)
{
    return list_at(object, key).length;
}

yajl_val json_item(yajl_val object, const char *key, size_t index)
{
    struct json_list list = list_at(object, key);

    if (index >= list.length)
        fail_at(key, "has too few items");
    return list.items[index];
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

/* Found once, as some reports have 200,000 contexts to walk. */
struct tree {
    struct json_list functions, contexts;
};

static struct tree tree_of(yajl_val report)
{
    return (struct tree){list_at(report, "functions"), list_at(report, "contexts")};
}

/* Ids usually follow the order of the array, so try that place first. */
static yajl_val item_with_id(struct json_list list, int64_t id)
{
    size_t guess = list.length ? (size_t)(id - json_int(list.items[0], "id")) % list.length : 0;

    for (size_t i = 0; i < list.length; i++) {
        yajl_val item = list.items[(guess + i) % list.length];
        if (json_int(item, "id") == id)
            return item;
    }
    fail_at("id", "has a value that no item has");
}

static const char *name_of(const struct tree *tree, yajl_val context)
{
    return json_text(item_with_id(tree->functions, json_int(context, "function")), "name");
}

static yajl_val parent_of(const struct tree *tree, yajl_val context)
{
    if (json_is_null(context, "parent"))
        return NULL;
    return item_with_id(tree->contexts, json_int(context, "parent"));
}

static bool has_path(const struct tree *tree, yajl_val context, const char *path, size_t length)
{
    const char *separator = memrchr(path, ';', length);
    const char *last = separator ? separator + 1 : path;
    size_t last_length = length - (size_t)(last - path);
    const char *name = name_of(tree, context);

    if (strlen(name) != last_length || memcmp(name, last, last_length) != 0)
        return false;
    yajl_val parent = parent_of(tree, context);
    if (!parent || !separator)
        return !parent && !separator;
    return has_path(tree, parent, path, (size_t)(separator - path));
}

int64_t path_int(yajl_val report, const char *path, const char *field)
{
    const struct tree tree = tree_of(report);
    int64_t sum = 0;

    for (size_t i = 0; i < tree.contexts.length; i++)
        if (has_path(&tree, tree.contexts.items[i], path, strlen(path)))
            sum += int_or_zero(tree.contexts.items[i], field);
    return sum;
}

int64_t path_calls(yajl_val report, const char *path)
{
    return path_int(report, path, "calls");
}

int64_t edge_calls(yajl_val report, const char *caller, const char *callee)
{
    const struct tree tree = tree_of(report);
    int64_t calls = 0;

    for (size_t i = 0; i < tree.contexts.length; i++) {
        yajl_val context = tree.contexts.items[i];
        if (strcmp(name_of(&tree, context), callee) != 0)
            continue;
        yajl_val parent = parent_of(&tree, context);
        if (parent && strcmp(name_of(&tree, parent), caller) == 0)
            calls += int_or_zero(context, "calls");
    }
    return calls;
}

bool has_estimated_calls(yajl_val report, const char *name)
{
    const struct tree tree = tree_of(report);

    for (size_t i = 0; i < tree.contexts.length; i++)
        if (strcmp(name_of(&tree, tree.contexts.items[i]), name) == 0 &&
            json_bool(tree.contexts.items[i], "calls_estimated"))
            return true;
    return false;
}
