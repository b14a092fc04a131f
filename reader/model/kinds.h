/* The one table of record kinds. model/kind.h says what a kind is, and reader/kinds/ has them.
 *
 * A row names a `const struct kind NAME_kind`, and gives it the number KIND_NAME. ARRAY(name,
 * names) also gives a profile `struct name *names` and `name_count`, and makes profile_add_name().
 * An OTHER kind keeps its records elsewhere, or only adds to those of others.
 *
 * Kinds are read and added in this order, so a record may name only kinds before its own. */
#ifndef READER_MODEL_KINDS_H
#define READER_MODEL_KINDS_H

/* clang-format off */
#define RECORD_KINDS(ARRAY, OTHER)       \
    OTHER(summary)                       \
    ARRAY(process, processes)            \
    ARRAY(bill, bills)                   \
    ARRAY(module, modules)               \
    ARRAY(segment, segments)             \
    ARRAY(function, functions)           \
    ARRAY(thread, threads)               \
    OTHER(context)                       \
    ARRAY(timing, timings)               \
    ARRAY(location, locations)           \
    ARRAY(spot, spots)                   \
    OTHER(hot_line)                      \
    OTHER(life)                          \
    OTHER(wait_summary)                  \
    OTHER(wait)                          \
    OTHER(light_time)                    \
    OTHER(timeline)                      \
    OTHER(track)                         \
    OTHER(slow_call)                     \
    OTHER(detail)                        \
    ARRAY(event, events)                 \
    OTHER(event_value)                   \
    ARRAY(loose_value, loose_values)     \
    ARRAY(alloc_kind, alloc_kinds)       \
    ARRAY(alloc_site, alloc_sites)       \
    ARRAY(alloc_level, alloc_levels)     \
    OTHER(warning)                       \
    ARRAY(statistic, statistics)         \
    ARRAY(sighting, sightings)           \
    ARRAY(arc, arcs)                     \
    OTHER(count)
/* clang-format on */

#define NO_KIND(name)
#define KIND_NUMBER(name) KIND_##name,
#define ARRAY_NUMBER(name, names) KIND_##name,

enum kind_id {
    RECORD_KINDS(ARRAY_NUMBER, KIND_NUMBER) KINDS,
    KIND_tree = KINDS, /* has ids, but no records */
};

#endif
