/* Cells and columns that several views share. */
#ifndef READER_PRINT_CELLS_H
#define READER_PRINT_CELLS_H

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "model/filter.h"
#include "print/table.h"

#define ROWS_ON_A_SCREEN 25

/* Takes a text from malloc, or NULL, and keeps it for as long as a cell must last. */
struct cell cell_owning(char *text);

/* The label in text, and otherwise the whole name. */
struct cell cell_function(const struct profile *profile, const struct options *options,
                          uint32_t id);

/* "name.c:12", without the folder. */
struct cell cell_location(const char *file, uint32_t line);

/* Unknown, and in text not even a dash. */
static inline struct cell cell_blank(void)
{
    return (struct cell){.is_blank = true};
}

/* Unknown if it is 0. */
struct cell cell_line(uint32_t line);

struct cell cell_share(uint64_t part, uint64_t whole);

/* Marks the cell if `is_estimate`. */
struct cell cell_estimated(struct cell cell, bool is_estimate);

/* Adds a note to the name of a wait, in text. */
struct cell cell_noting_wait(struct cell name, const struct function *function);

/* True if the share passes --min-share. */
bool share_is_chosen(const struct options *options, uint64_t part, uint64_t whole);

/* Gives the profile's unit of time to the columns that are in nanoseconds. */
void columns_set_time_unit(struct column *columns, size_t count, const struct profile *profile);

/* Returns, from malloc, a copy after columns_set_time_unit. */
struct column *columns_copy(const struct column *columns, size_t count,
                            const struct profile *profile);

/* The columns of `flat` and `tree`, which depend on what was recorded. */
struct columns {
    struct column *items;
    size_t count;
    struct lookup keys;
};

enum measure { MEASURE_SELF, MEASURE_TOTAL, MEASURE_RATIO };

/* The tags of the columns that columns_add_measures adds start here. */
#define FIRST_MEASURE_TAG 1024U

void columns_add(struct columns *columns, const struct column *items, size_t count);

/* Adds self and total columns for CPU time, allocations and events, and ratios of events. Text
 * shows either the self or the total ones. */
void columns_add_measures(struct columns *columns, const struct profile *profile,
                          enum metric chosen, enum measure shown);
void columns_free(struct columns *columns);

/* The key of a metric's self or total column. */
const char *measure_key(struct columns *columns, const struct profile *profile, enum metric metric,
                        enum measure measure);

/* A function, or one of its contexts. */
struct subject {
    const struct profile *profile;
    uint32_t function;
    uint32_t context; /* or NO_ID */
};

/* NOT_MEASURED where that is so. */
uint64_t subject_value(struct subject subject, enum metric metric, enum measure measure);
struct cell cell_measure(struct subject subject, enum metric metric, enum measure measure);

/* For a column of columns_add_measures. A context's ratios are of totals, a function's of self. */
struct cell cell_of_tag(struct subject subject, unsigned tag);

/* The function's name, marked if the hooks cost more than its own time. */
struct cell cell_subject(struct subject subject, const struct options *options);

#endif
