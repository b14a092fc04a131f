#include "print/stack.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/filter.h"
#include "print/text.h"

#define KEPT_AT_EACH_END 24
#define SEPARATOR " > "

static uint32_t run_length(const uint32_t *functions, uint32_t start, uint32_t depth)
{
    uint32_t end = start + 1;

    while (end < depth && functions[end] == functions[start])
        end++;
    return end - start;
}

static void append_owned(char **text, char *item)
{
    list_append(text, SEPARATOR, item);
    free(item);
}

static char *gap_text(uint32_t frames)
{
    return format_text("(%s frame%s cut)", human(frames, UNIT_COUNT).text, plural(frames));
}

char *stack_text(const struct profile *profile, const struct options *options,
                 const uint32_t *functions, uint32_t depth)
{
    uint32_t runs = 0, cut_frames = 0;
    char *text = NULL;

    for (uint32_t at = 0; at < depth; at += run_length(functions, at, depth))
        runs++;
    for (uint32_t at = 0, run = 0, length; at < depth; at += length, run++) {
        length = run_length(functions, at, depth);
        if (run >= KEPT_AT_EACH_END && runs - run > KEPT_AT_EACH_END) {
            cut_frames += length;
            continue;
        }
        if (cut_frames)
            append_owned(&text, gap_text(cut_frames));
        cut_frames = 0;
        const char *name =
            functions[at] == NO_ID ? "..." : function_title(profile, options, functions[at]);
        append_owned(&text, length == 1
                                ? copy_text(name)
                                : format_text("%s (x%s)", name, human(length, UNIT_COUNT).text));
    }
    return text ? text : copy_text("");
}

char *path_text(const struct profile *profile, const struct options *options, uint32_t context)
{
    uint32_t functions[2 * KEPT_AT_EACH_END], start = LENGTH(functions);

    for (; start && context != NO_ID; context = profile->contexts[context].parent)
        functions[--start] = profile->contexts[context].function;
    char *inner =
        stack_text(profile, options, functions + start, (uint32_t)LENGTH(functions) - start);
    if (context == NO_ID)
        return inner;
    char *text = gap_text(profile->contexts[context].depth + 1);
    append_owned(&text, inner);
    return text;
}
