/* kprf's planner: reads a program or library, and writes the plan by which the runtime gives hooks
 * to the functions that the user has named. See kprf_plan.h. The runtime and kprf run it. */
#include <stdlib.h>
#include <string.h>

#include "choice.h"
#include "survey.h"
#include "writer.h"

static const char usage[] =
    "Usage: planner FILE ROOT PATH program|library live|new INSTRUMENT TIME >PLAN\n"
    "This is a part of kprf; see --instrument in kprf(1).\n";

enum argument { FILE_TO_READ = 1, ROOT, PATH, ROLE, STATE, INSTRUMENT, TIME, ARGUMENT_COUNT };

struct chosen {
    struct unit *unit;
    struct kprf_plan_function record; /* as far as its code goes */
    const char *name, *pin, *refusal;
};

/* These are the runtime's own means, so a hook in one would call itself. */
static const char *refusal_by_name(const char *path)
{
    const char *name = basename(path);

    if (strncmp(name, "libc.so", strlen("libc.so")) == 0 ||
        strncmp(name, "libc-2.", strlen("libc-2.")) == 0 ||
        strncmp(name, "ld-", strlen("ld-")) == 0 ||
        strncmp(name, "libpthread", strlen("libpthread")) == 0)
        return "kprf itself runs on it; --calls counts the calls into it";
    return NULL;
}

static size_t stem_length(const char *name)
{
    return strcspn(name, ".");
}

static int compare_stems(const void *left, const void *right)
{
    const char *a = (*(struct chosen *const *)left)->name,
               *b = (*(struct chosen *const *)right)->name;
    size_t a_length = stem_length(a), b_length = stem_length(b);

    return a_length != b_length ? (a_length > b_length) - (a_length < b_length)
                                : memcmp(a, b, a_length);
}

/* A report joins a function with the compiler's copies of it, such as f.isra.0. Without one of
 * them, the count would be too low. */
static void keep_copies_together(struct chosen *chosen, size_t chosen_count)
{
    struct chosen **sorted = NULL;
    size_t count = 0;

    for (struct chosen *each = chosen; each < chosen + chosen_count; each++)
        if (*each->name)
            APPEND(sorted, count, each);
    if (!count)
        return;
    qsort(sorted, count, sizeof(struct chosen *), compare_stems);
    for (size_t first = 0, end; first < count; first = end) {
        bool has_refusal = false, has_copy = false;

        for (end = first; end < count && compare_stems(&sorted[first], &sorted[end]) == 0; end++) {
            has_refusal |= sorted[end]->refusal && *sorted[end]->refusal;
            has_copy |= strchr(sorted[end]->name, '.') != NULL;
        }
        for (size_t i = first; i < end && has_refusal && has_copy; i++)
            if (!sorted[i]->refusal)
                sorted[i]->refusal = "the compiler made a copy of it that is left alone";
    }
    free(sorted);
}

static void add_code(struct writer *writer, const struct module *module, struct chosen *chosen,
                     bool is_live)
{
    struct kprf_plan_function *record = &chosen->record;
    struct function function;

    if ((chosen->refusal = function_read(&function, module, chosen->unit)) ||
        (chosen->refusal = moves_choose(&function, is_live)))
        return;
    record->first_door = (uint32_t)writer->door_count;
    record->first_run = (uint32_t)writer->run_count;
    writer_add_code(writer, &function);
    record->door_count = (uint32_t)writer->door_count - record->first_door;
    record->run_count = (uint32_t)writer->run_count - record->first_run;
}

static void add_function(struct writer *writer, const struct chosen *chosen)
{
    struct kprf_plan_function record = chosen->record;

    record.start = chosen->unit->start;
    record.size = chosen->unit->end - record.start;
    record.name = writer_add_text(writer, chosen->name);
    record.refusal = writer_add_text(writer, chosen->refusal);
    record.pin = writer_add_text(writer, chosen->pin);
    record.hash = kprf_plan_hash(chosen->unit->bytes, record.size);
    APPEND(writer->functions, writer->function_count, record);
}

/* A lone star also means the functions that have no symbol. Their calls of the others are then
 * direct, which costs far less than finding each caller further up the stack. */
static struct chosen *choose(struct module *module, size_t *count)
{
    struct chosen *chosen = NULL;
    const char *pin = NULL;
    bool takes_unnamed = choice_matches("", &pin);

    if (takes_unnamed)
        survey_module(module);
    for (struct unit *unit = module->units; unit < module->units + module->unit_count; unit++) {
        struct chosen next = {.unit = unit};

        if (!unit->name_count && takes_unnamed && unit->has_unwind_entry &&
            unit_is_function(module, unit))
            next = (struct chosen){.unit = unit, .name = "", .pin = pin};
        for (size_t i = 0; i < unit->name_count && unit_is_function(module, unit); i++)
            if (choice_matches(unit->names[i], &next.pin) && !next.name)
                next.name = unit->names[i];
        if (next.name)
            APPEND(chosen, *count, next);
    }
    if (*count && !takes_unnamed)
        survey_module(module);
    return chosen;
}

static void plan_functions(struct writer *writer, struct module *module, bool is_live)
{
    size_t count = 0;
    struct chosen *chosen = choose(module, &count);

    if (!count)
        return;
    for (struct chosen *each = chosen; each < chosen + count; each++)
        add_code(writer, module, each, is_live);
    keep_copies_together(chosen, count);
    for (struct chosen *each = chosen; each < chosen + count; each++)
        each->unit->is_planned = !each->refusal;
    for (struct chosen *each = chosen; each < chosen + count; each++)
        if (!each->refusal || (*each->refusal && *each->name))
            add_function(writer, each);
    writer_settle_tails(writer);
    for (const struct unit *unit = module->units; unit < module->units + module->unit_count; unit++)
        if (unit->owner && unit->owner->is_planned)
            APPEND(writer->pieces, writer->piece_count,
                   (struct kprf_plan_piece){unit->start, unit->owner->start});
    free(chosen);
}

int main(int argc, char **argv)
{
    static struct writer writer;
    static struct module module;

    if (argc != ARGUMENT_COUNT) {
        fputs(usage, stderr);
        return 2;
    }
    writer_add_text(&writer, NULL);
    if (choice_start(argv[INSTRUMENT], argv[TIME], argv[PATH],
                     strcmp(argv[ROLE], "program") == 0)) {
        const char *refusal = refusal_by_name(argv[PATH]);

        refusal = refusal ? refusal : module_open(&module, argv[FILE_TO_READ], argv[ROOT]);
        writer.refusal = writer_add_text(&writer, refusal);
        if (!refusal)
            plan_functions(&writer, &module, strcmp(argv[STATE], "live") == 0);
    }
    for (const char *text; (text = choice_next_matched());) {
        uint32_t added = writer_add_text(&writer, text);
        APPEND(writer.matched, writer.matched_count, added);
    }
    return writer_save(&writer, stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
