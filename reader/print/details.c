#include "print/details.h"

#include <stdlib.h>

#include "base/memory.h"

const char *details_label(struct call_place call)
{
    struct detail_range labels = details_of(call, DETAIL_LABEL);

    return labels.count ? labels.first->value : NULL;
}

static char *value_text(const struct detail *detail)
{
    if (detail->form == VALUE_UNKNOWN)
        return copy_text("?");
    return format_text(detail->form == VALUE_TEXT ? "\"%s\"" : "%s", detail->value);
}

char *details_values(struct call_place call)
{
    struct detail_range arguments = details_of(call, DETAIL_ARGUMENT);
    struct detail_range result = details_of(call, DETAIL_RESULT);
    char *list = NULL;

    if (!arguments.count && !result.count)
        return NULL;
    for (const struct detail *at = arguments.first; at < arguments.first + arguments.count; at++) {
        char *value = value_text(at), *item = format_text("%s=%s", at->name, value);
        list_append(&list, ", ", item);
        free(item);
        free(value);
    }
    char *value = result.count ? value_text(result.first) : NULL;
    char *text = format_text("(%s)%s%s", list ? list : "", value ? " = " : "", value ? value : "");
    free(value);
    free(list);
    return text;
}

static void write_value(struct json *json, const char *key, const struct detail *detail)
{
    json_object(json, key);
    json_string(json, "name", detail->name);
    if (detail->form == VALUE_NUMBER)
        json_digits(json, "value", detail->value);
    else
        json_string(json, "value", detail->form == VALUE_UNKNOWN ? NULL : detail->value);
    json_object_end(json);
}

void details_write(struct json *json, struct call_place call, bool writes_all)
{
    struct detail_range arguments = details_of(call, DETAIL_ARGUMENT);
    struct detail_range result = details_of(call, DETAIL_RESULT);

    if (writes_all || details_label(call))
        json_string(json, "label", details_label(call));
    if (writes_all || arguments.count) {
        json_array(json, "arguments");
        for (uint32_t i = 0; i < arguments.count; i++)
            write_value(json, NULL, &arguments.first[i]);
        json_array_end(json);
    }
    if (result.count)
        write_value(json, "result", result.first);
    else if (writes_all)
        json_null(json, "result");
}
