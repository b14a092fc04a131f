/* A kind of record says, in one place, all that the reader does with it:
 *
 *   how it is read from a recording      `sections` and `read`
 *   how it is subtracted, for a window   each section's `subtract`
 *   how it is summed                     the traits of its `fields`
 *   how a merged file holds it           `merged_section`, and the order of its `fields`
 *
 * kinds/statistics.c is a small example, and model/kinds.h lists all. Every member is optional. */
#ifndef READER_MODEL_KIND_H
#define READER_MODEL_KIND_H

#include <stddef.h>
#include <string.h>

#include "model/build.h"

struct recording; /* load/recording/recording.h */
struct window;    /* load/recording/window.h */

enum field_type { FIELD_NUMBER, FIELD_TEXT, FIELD_ID, FIELD_METRIC, FIELD_OWNED };

/* Records whose KEY fields agree become one. With no KEY, each is kept. */
enum field_trait {
    FIRST = 0, /* the first value stays; of a text, the first that is not NULL */
    KEY = 1 << 0,
    SUM = 1 << 1,
    SIGNED_SUM = 1 << 2,
    GREATEST = 1 << 3,
    ANY_BITS = 1 << 4,
    FIRST_KNOWN = 1 << 5, /* the first that is not 0 */

    OPTIONAL = 1 << 8, /* an id may be NO_ID, and a text NULL; otherwise NULL becomes "" */
    WEAK = 1 << 9,     /* an id that does not keep what it names: see `only_if_named` */
    OR_NEW = 1 << 10,  /* an id that may be the next unused one */
    SHORT = 1 << 11,   /* a text that reports repeat, so a file's may not exceed PATH_MAX */
    /* Older merged files lack it. It is then NULL, NO_ID or 0; or NOT_MEASURED with the next. */
    LATER = 1 << 12,
    OR_UNMEASURED = 1 << 13,
};

struct field {
    enum field_type type;
    uint32_t traits;
    uint32_t offset, size; /* in the model's struct; a size of 0 ends the list */
    enum kind_id names;    /* what an id names */
    /* An owned array: the field is its length, and the pointer lies at `items`. */
    const struct kind *owns;
    uint32_t items;
};

#define MEMBER(tag, member) \
    .offset = offsetof(struct tag, member), .size = sizeof((struct tag *)0)->member

/* clang-format off */
#define NUMBER(tag, member, traits) {FIELD_NUMBER, traits, MEMBER(tag, member)}
#define TEXT(tag, member, traits) {FIELD_TEXT, traits, MEMBER(tag, member)}
#define ID(tag, member, kind, traits) {FIELD_ID, traits, MEMBER(tag, member), .names = KIND_##kind}
#define METRIC(tag, member, traits) {FIELD_METRIC, traits, MEMBER(tag, member)}
#define OWNED(tag, member, length, kind) \
    {FIELD_OWNED, 0, MEMBER(tag, length), .owns = (kind), .items = offsetof(struct tag, member)}
#define FIELDS(...) (const struct field[]){__VA_ARGS__, {0}}
/* clang-format on */

/* A kind of section in a recording. */
struct section_kind {
    uint32_t number;     /* 0 ends the list */
    uint32_t least_size; /* of a record, in the first release that had it */
    /* Takes a record's earlier state off its later one. NULL if it holds no sums. */
    void (*subtract)(void *later, const void *earlier);
};

/* clang-format off */
#define SECTIONS(...) (const struct section_kind[]){__VA_ARGS__, {0}}
/* clang-format on */

struct kind {
    const char *name; /* plural, for messages */

    const struct section_kind *sections;
    void (*read)(struct recording *recording);
    /* For a window: books what is under way in one copy, so that every figure is a plain sum. */
    void (*settle)(struct recording *copy);
    /* For a window: what takes more than each section's `subtract`. It runs after those. */
    void (*subtract)(struct window *window);

    /* In the order of the merged file, so new ones go last and are LATER. */
    const struct field *fields;
    uint32_t merged_section;
    uint32_t size, items, count; /* set by KEPT_IN */
    /* A sum drops a record that no other names, unless one of its SUM fields is not 0. */
    bool only_if_named;

    /* For records that lie in no array: how many there may be, and each one. False skips it. */
    uint32_t (*count_records)(const struct profile *profile);
    bool (*get)(const struct profile *profile, uint32_t id, void *record);
    /* In place of profile_store, if the traits cannot say how to add a record. */
    uint32_t (*add)(struct profile *profile, const void *record);
    /* In place of profile_put, for a record of a merged file that needs more checks than those of
     * its ids and texts. Returns false if it is not valid. */
    bool (*replay)(struct profile *profile, const void *record, bool is_extended);
    /* Set and free derived data. */
    void (*finish)(struct profile *profile);
    void (*free)(struct profile *profile);
};

#define KEPT_IN(array, length)                                                              \
    .size = sizeof *((struct profile *)0)->array, .items = offsetof(struct profile, array), \
    .count = offsetof(struct profile, length)

extern const struct kind *const record_kinds[KINDS];

#define DECLARE_KIND(name) extern const struct kind name##_kind;
#define DECLARE_ARRAY(name, names) DECLARE_KIND(name)
RECORD_KINDS(DECLARE_ARRAY, DECLARE_KIND)

/* Adds a record as its traits say, and returns its id. The second uses a key of the caller's. */
uint32_t profile_store(struct profile *profile, enum kind_id kind, const void *record);
uint32_t profile_store_as(struct profile *profile, enum kind_id kind, const void *record,
                          const void *key, size_t key_size);

/* How many ids a kind has, KIND_tree included. */
uint32_t kind_count(const struct profile *profile, enum kind_id kind);

/* Copies a record, but not what it points to. False if there is none with that id. */
bool kind_get(const struct profile *profile, enum kind_id kind, uint32_t id, void *record);

/* for (const struct field *field = kind->fields; is_field(field); field++) */
static inline bool is_field(const struct field *field)
{
    return field && field->size;
}

static inline void *member_at(const void *record, size_t offset)
{
    return (char *)record + offset;
}

#define AT(type, record, offset) (*(type *)member_at(record, offset))

/* For a field of up to 8 bytes. Like the files, this takes the machine to be little-endian. */
static inline uint64_t field_value(const void *record, const struct field *field)
{
    const void *member = member_at(record, field->offset);

    return field->size == sizeof(uint32_t)   ? *(const uint32_t *)member
           : field->size == sizeof(uint64_t) ? *(const uint64_t *)member
                                             : *(const bool *)member;
}

static inline void *owned_item(const void *record, const struct field *field, uint32_t index)
{
    return member_at(AT(void *, record, field->items), (size_t)index * field->owns->size);
}

/* Room for a record of any kind. */
union any_record {
    struct function largest;
    unsigned char bytes[512];
};

/* Frees the arrays that a record owns. */
void record_free(const struct kind *kind, void *record);

#endif
