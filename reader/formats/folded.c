/* Folded stacks, for FlameGraph and speedscope: "outer;inner weight" on each line. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "formats/formats.h"
#include "formats/stacks.h"
#include "print/text.h"

struct folder {
    FILE *out;
    char **names; /* by frame */
};

/* The format has no escapes, so the separator is replaced. So is the space before a final number,
 * which flamegraph.pl would take for a second count. */
static char *folded_name(const char *name)
{
    char *safe = text_safe(name), *space = strrchr(safe, ' ');

    for (char *at = safe; (at = strchr(at, ';'));)
        *at = ':';
    if (space && isdigit((unsigned char)space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    return safe;
}

/* Replacing characters may make two names alike again. */
static char **folded_names(const struct profile *profile, uint32_t frame_count)
{
    char **names = allocate(frame_count, sizeof *names);
    struct lookup taken = {0};

    for (uint32_t frame = 0; frame < frame_count; frame++) {
        char *name = names[frame] = folded_name(frame_name(profile, frame));
        if (lookup_add(&taken, name, strlen(name), frame) != frame) {
            names[frame] = format_text("%s [#%" PRIu32 "]", name, frame);
            free(name);
        }
    }
    lookup_clear(&taken);
    return names;
}

static void write_stack(const struct stack *stack, void *data)
{
    const struct folder *folder = data;

    for (uint32_t i = 0; i < stack->depth; i++) {
        fputs_unlocked(folder->names[stack->frames[i]], folder->out);
        fputc_unlocked(i + 1 < stack->depth ? ';' : ' ', folder->out);
    }
    fprintf(folder->out, "%" PRIu64 "\n", stack->values[0]);
}

enum status format_folded(const struct profile *profile, const struct options *options, FILE *out)
{
    struct metric_list offered;
    struct notes notes = {0};

    if (!export_metrics(profile, options, &offered))
        return STATUS_USAGE;
    struct metric_list weight = {.items = {offered.items[offered.chosen]}, .count = 1};
    uint32_t frame_count = profile->function_count + STAND_IN_COUNT;
    struct folder folder = {out, folded_names(profile, frame_count)};

    notes_describe(&notes, profile, &weight);
    stacks_visit(profile, &weight, export_depth_limit(options), write_stack, &folder, &notes);
    notes_print(&notes);

    notes_free(&notes);
    for (uint32_t frame = 0; frame < frame_count; frame++)
        free(folder.names[frame]);
    free(folder.names);
    return STATUS_DONE;
}
