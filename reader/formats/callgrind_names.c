#include "formats/callgrind_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "formats/export.h"
#include "print/text.h"

#define UNKNOWN "???"

enum part { PART_OBJECT, PART_FILE, PART_FUNCTION, PART_COUNT };

struct spelling {
    char *parts[PART_COUNT];
};

struct callgrind_names {
    FILE *out;
    struct spelling *spellings; /* by function */
    uint32_t count;
    uint32_t current;
    struct lookup numbers[PART_COUNT];
    uint32_t number_counts[PART_COUNT];
};

/* callgrind_annotate strips its working directory from a function's file but not from a callee's,
 * and then lists the callee twice, once with a wrong total. A second slash at the start of the
 * path names the same file, and is never stripped. */
static char *spell_file(const char *file)
{
    char *safe = text_safe(file && *file ? file : UNKNOWN);
    char *spelled = format_text("%s%s", *safe == '/' ? "/" : "", safe);

    free(safe);
    return spelled;
}

static struct spelling spelling_of(const struct profile *profile, uint32_t id)
{
    static const char *const made_up_names[] = {[MADE_UP_TOP] = "[top]",
                                                [MADE_UP_OUTSIDE] = "[outside the tree]",
                                                [MADE_UP_UNKNOWN_CALLERS] = UNKNOWN_CALLERS_NAME};

    if (id >= profile->function_count)
        return (struct spelling){{copy_text(UNKNOWN), copy_text(UNKNOWN),
                                  copy_text(made_up_names[id - profile->function_count])}};
    const struct function *function = &profile->functions[id];
    const char *object = function->module == NO_ID ? "" : profile->modules[function->module].path;
    return (struct spelling){{text_safe(*object ? object : UNKNOWN), spell_file(function->file),
                              text_safe(*function->name ? function->name : UNKNOWN)}};
}

static void replace_text(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

/* Consumers would add up functions with the same file and name. */
static void separate_namesakes(struct callgrind_names *names, const struct profile *profile)
{
    struct lookup firsts = {0};

    for (uint32_t id = 0; id < profile->function_count; id++) {
        char **parts = names->spellings[id].parts;
        char *key = format_text("%s\n%s", parts[PART_FILE], parts[PART_FUNCTION]);
        uint32_t first = lookup_add(&firsts, key, strlen(key), id);
        if (first != id) {
            replace_text(&parts[PART_FUNCTION], text_safe(profile->functions[id].unique_name));
            replace_text(&names->spellings[first].parts[PART_FUNCTION],
                         text_safe(profile->functions[first].unique_name));
        }
        free(key);
    }
    lookup_clear(&firsts);
}

struct callgrind_names *callgrind_names_new(const struct profile *profile, FILE *out)
{
    struct callgrind_names *names = allocate(1, sizeof *names);

    names->out = out;
    names->count = profile->function_count + MADE_UP_COUNT;
    names->spellings = allocate(names->count, sizeof *names->spellings);
    for (uint32_t id = 0; id < names->count; id++)
        names->spellings[id] = spelling_of(profile, id);
    separate_namesakes(names, profile);
    return names;
}

void callgrind_names_free(struct callgrind_names *names)
{
    for (enum part part = 0; part < PART_COUNT; part++) {
        for (uint32_t id = 0; id < names->count; id++)
            free(names->spellings[id].parts[part]);
        lookup_clear(&names->numbers[part]);
    }
    free(names->spellings);
    free(names);
}

static void write_part(struct callgrind_names *names, const char *key, uint32_t id, enum part part)
{
    const char *text = names->spellings[id].parts[part];
    uint32_t next = names->number_counts[part] + 1;
    uint32_t number = lookup_add(&names->numbers[part], text, strlen(text), next);

    if (number == next) {
        fprintf(names->out, "%s=(%u) %s\n", key, number, text);
        names->number_counts[part]++;
    } else {
        fprintf(names->out, "%s=(%u)\n", key, number);
    }
}

void callgrind_name_function(struct callgrind_names *names, uint32_t id)
{
    names->current = id;
    fputc('\n', names->out);
    write_part(names, "ob", id, PART_OBJECT);
    write_part(names, "fl", id, PART_FILE);
    write_part(names, "fn", id, PART_FUNCTION);
}

void callgrind_name_callee(struct callgrind_names *names, uint32_t id)
{
    char **from = names->spellings[names->current].parts, **to = names->spellings[id].parts;

    if (strcmp(from[PART_OBJECT], to[PART_OBJECT]) != 0)
        write_part(names, "cob", id, PART_OBJECT);
    if (strcmp(from[PART_FILE], to[PART_FILE]) != 0)
        write_part(names, "cfi", id, PART_FILE);
    write_part(names, "cfn", id, PART_FUNCTION);
}
