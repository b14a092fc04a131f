/* Builds and sums profiles. A loader fills a new profile with these calls; profile_add sums it
 * into another; profile_finish makes one fit to read, after which nothing may be added to it.
 * Every record and string passed in is copied, arrays that it points to included. Ids and enums
 * in them must be valid: nothing here checks. */
#ifndef READER_MODEL_BUILD_H
#define READER_MODEL_BUILD_H

#include "base/problem.h"
#include "model/model.h"

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Returns a copy that lives as long as the profile. Equal texts share one; NULL gives NULL. */
const char *profile_text(struct profile *profile, const char *text);

/* Returns the record's id: that of the same thing if the profile has it already, after adding the
 * new figures to it. Each kind says what is the same. Every tree in use needs a thread. */
uint32_t profile_put(struct profile *profile, enum kind_id kind, const void *record);

/* Likewise, with types: profile_add_function(profile, &function) and so on. */
#define TYPED_PUT(name, names)                                                                    \
    static inline uint32_t profile_add_##name(struct profile *profile, const struct name *record) \
    {                                                                                             \
        return profile_put(profile, KIND_##name, record);                                         \
    }
RECORD_KINDS(TYPED_PUT, NO_KIND)

__attribute__((format(printf, 2, 3))) void profile_warn(struct profile *profile, const char *format,
                                                        ...);

/* Returns the context of that function under `parent` (NO_ID: at the top of the tree). The
 * first makes it if need be; the second returns NO_ID instead. */
uint32_t profile_context(struct profile *profile, uint32_t tree, uint32_t parent,
                         uint32_t function);
uint32_t profile_find_context(const struct profile *profile, uint32_t tree, uint32_t parent,
                              uint32_t function);

/* Marks a metric as recorded, even if all its values stay 0. */
void profile_record(struct profile *profile, enum metric metric);

/* Adds to a context's self value, and marks the metric as recorded. */
void profile_charge(struct profile *profile, enum metric metric, uint32_t context, uint64_t amount);

/* Adds calls to a histogram, and one spread to another. */
void spread_add_bin(struct spread *spread, uint64_t ns, uint64_t calls);
void spread_add(struct spread *sum, const struct spread *part);

/* The pattern is as for --thread; NULL chooses all. */
bool thread_is_chosen(const struct thread *thread, const char *pattern);

/* Which threads share a tree in a sum. It may change from one profile_add to the next. */
enum split { SPLIT_NONE, SPLIT_BY_NAME, SPLIT_BY_THREAD };

struct sum_options {
    enum split split;
    const char *thread;     /* as for --thread; NULL keeps all */
    const char *alloc_kind; /* as for --kind; NULL keeps all */
    bool ranges;            /* work out function.ranges */
    bool has_roots;         /* put each path under the name of its command */
};

/* Adds `part`, finished or not, to `sum`. Fails, with `sum` unchanged, if the time bases differ
 * or the chosen threads share a tree with others. Choosing threads drops the ranges of a part that
 * has several processes. */
bool profile_add(struct profile *sum, const struct profile *part, const struct sum_options *options,
                 struct problem *problem);

/* The copy is not finished, and lacks what has no figure. But if `ids_from` is given, it has all
 * the modules and functions of that profile, under the same ids. */
struct profile *profile_copy(const struct profile *profile, enum split split,
                             const struct profile *ids_from);

/* Frees what only adding needs. The profile can still be summed into another, or finished. */
void profile_drop_indexes(struct profile *profile);

/* Orders the contexts, which renumbers them, and sets all derived fields. */
void profile_finish(struct profile *profile);

#endif
