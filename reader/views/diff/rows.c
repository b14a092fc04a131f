/* Matches functions by name, as addresses, lines and build-ids change with every build. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/filter.h"
#include "views/diff/comparison.h"

#define BOTH_SIDES (1U << OLD | 1U << NEW)

static const char *intern(struct comparison *comparison, const char *text)
{
    return text ? lookup_intern(&comparison->texts, text) : NULL;
}

uint32_t comparison_identify(struct comparison *comparison, const struct profile *profile,
                             uint32_t function)
{
    const struct function *from = &profile->functions[function];
    bool in_library =
        from->module != NO_ID && !(profile->modules[from->module].flags & KPRF_MODULE_MAIN);
    struct identity identity = {
        intern(comparison, from->name),
        intern(comparison, from->file ? basename(from->file) : NULL),
        intern(comparison, in_library ? module_name(profile, from->module) : NULL),
    };
    uint32_t id = lookup_add(&comparison->identity_ids, &identity, sizeof identity,
                             comparison->identity_count);

    if (id == comparison->identity_count)
        APPEND(comparison->identities, comparison->identity_count, identity);
    return id;
}

/* Returns, by identity, a bit for each side that has it. */
static unsigned char *find_presence(const struct comparison *comparison)
{
    unsigned char *presence = allocate(comparison->identity_count, sizeof *presence);

    for (unsigned i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        for (uint32_t id = 0; id < side->sum->function_count; id++)
            presence[side->rows[id]] |= (unsigned char)(1U << i);
    }
    return presence;
}

/* A name in one file and module on both sides has a row to itself, which keeps static functions
 * apart. All other functions of that name share a row, so that one which moved still matches. */
static void make_rows(struct comparison *comparison)
{
    unsigned char *presence = find_presence(comparison);
    struct lookup row_ids = {0};

    comparison->row_of_identity = allocate(comparison->identity_count, sizeof(uint32_t));
    for (uint32_t id = 0; id < comparison->identity_count; id++) {
        const uint64_t key[] = {(uintptr_t)comparison->identities[id].name,
                                presence[id] == BOTH_SIDES ? id : NO_ID};
        uint32_t row = lookup_add(&row_ids, key, sizeof key, comparison->row_count);
        if (row == comparison->row_count)
            APPEND(comparison->rows, comparison->row_count,
                   (struct row){.functions = {NO_ID, NO_ID}});
        comparison->row_of_identity[id] = row;
    }
    lookup_clear(&row_ids);
    free(presence);
}

static void join_row(struct comparison *comparison, int side, uint32_t id)
{
    struct side *own = &comparison->sides[side];
    const struct function *functions = own->sum->functions;

    own->rows[id] = comparison->row_of_identity[own->rows[id]];
    struct row *row = &comparison->rows[own->rows[id]];
    row->chosen |= function_is_chosen(own->sum, comparison->options, id);
    /* A label may tell apart the very functions that the row joins. */
    row->label = row->functions[side] == NO_ID ? function_title(own->sum, comparison->options, id)
                                               : functions[id].name;
    row->functions[side] = id;
}

/* Short labels are unique only within a side: f(int) may have become f(long). */
static void lengthen_clashing_labels(struct comparison *comparison)
{
    struct lookup owners = {0};
    int side;

    for (uint32_t id = 0; id < comparison->row_count; id++) {
        struct row *row = &comparison->rows[id];
        if (!row->label)
            continue;
        struct row *first =
            &comparison->rows[lookup_add(&owners, row->label, strlen(row->label), id)];
        if (first != row) {
            first->label = row_function(comparison, first, &side)->name;
            row->label = row_function(comparison, row, &side)->name;
        }
    }
    lookup_clear(&owners);
}

void comparison_match(struct comparison *comparison)
{
    for (int i = 0; i < SIDES; i++) {
        struct side *side = &comparison->sides[i];
        side->rows = allocate(side->sum->function_count, sizeof *side->rows);
        for (uint32_t id = 0; id < side->sum->function_count; id++)
            side->rows[id] = comparison_identify(comparison, side->sum, id);
    }
    make_rows(comparison);
    for (int i = 0; i < SIDES; i++)
        for (uint32_t id = 0; id < comparison->sides[i].sum->function_count; id++)
            join_row(comparison, i, id);
    lengthen_clashing_labels(comparison);
}
