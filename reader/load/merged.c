/* Loads what `merge` wrote, by replaying each record into the model once it is known to be sound.
 */
#include "load/merged.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "load/recording/records.h"

struct stored {
    const struct kprf_section *row; /* NULL if the file lacks it */
    const char *name;
    uint32_t next; /* record */
};

struct stored_text {
    const char *text;
    size_t length;
    bool is_taken;
};

struct replay {
    struct profile *profile;
    const struct image *image;
    struct problem *problem;
    struct stored sections[MERGED_SLOTS];
    struct stored_text *texts;
    uint32_t text_count;
    bool is_extended;
};

static struct stored *section_of(struct replay *replay, uint32_t number)
{
    return &replay->sections[number - MERGED_SUMMARY];
}

static bool find_sections(struct replay *replay)
{
    const struct image *image = replay->image;

    for (size_t start = ((const struct kprf_header *)image->bytes)->header_size;
         start < image->size;) {
        const struct kprf_section *row = section_starting(image, start);
        if (!row)
            return FAIL(replay->problem,
                        "damaged or cut short: the section at byte %zu does not fit", start);
        start = row->end;
        if (row->kind - MERGED_SUMMARY >= MERGED_SLOTS)
            continue;
        if (section_of(replay, row->kind)->row)
            return FAIL(replay->problem, "damaged: it has two sections of kind %u", row->kind);
        *section_of(replay, row->kind) = (struct stored){row, "further records", 0};
    }
    for (uint32_t number = MERGED_SUMMARY; number < MERGED_FIRST_OPTIONAL; number++)
        if (!section_of(replay, number)->row)
            return FAIL(replay->problem, "damaged or cut short: it has no section of kind %u",
                        number);
    return true;
}

static bool find_texts(struct replay *replay)
{
    struct stored *section = section_of(replay, MERGED_TEXTS);
    size_t size = (size_t)section->row->count * section->row->record_size;

    section->name = "texts";
    for (size_t at = 0; at < size;) {
        const char *text = (const char *)replay->image->bytes + section->row->offset + at;
        size_t length = strnlen(text, size - at);
        if (length == size - at)
            return FAIL(replay->problem, "damaged: its last text has no end");
        APPEND(replay->texts, replay->text_count, (struct stored_text){text, length, false});
        at += (length / MERGED_WORD + 1) * MERGED_WORD;
    }
    return true;
}

static bool take_text(struct replay *replay, uint32_t id, const struct field *field, void *record)
{
    if (id >= replay->text_count)
        return id == NO_ID;
    struct stored_text *entry = &replay->texts[id];
    if ((entry->is_taken && entry->length > MERGED_LONGEST_SHARED_TEXT) ||
        (field->traits & SHORT && entry->length > PATH_MAX))
        return false;
    entry->is_taken = true;
    AT(const char *, record, field->offset) = entry->text;
    return true;
}

static bool take_metric(const struct profile *profile, uint32_t stored, uint32_t *metric)
{
    uint32_t event = stored - MERGED_FIRST_EVENT;

    *metric = stored < PLAIN_METRICS        ? stored
              : stored < MERGED_FIRST_EVENT ? NO_ID
                                            : METRIC_FIRST_EVENT + event;
    return stored < MERGED_FIRST_EVENT || event < profile->event_count;
}

static bool take_record(struct replay *replay, const struct kind *kind, void *record);

static bool take_items(struct replay *replay, uint32_t count, const struct field *field,
                       void *record)
{
    const struct stored *section = section_of(replay, field->owns->merged_section);

    if (count > (section->row ? section->row->count - section->next : 0))
        return false;
    AT(void *, record, field->items) = allocate(count, field->owns->size);
    for (uint32_t i = 0; i < count; i++)
        if (!take_record(replay, field->owns, owned_item(record, field, i)))
            return false;
    return true;
}

/* A record may name only those that were added before it, which rules out cycles. */
static bool take_field(struct replay *replay, const void *stored, const struct field *field,
                       void *record)
{
    void *member = member_at(record, field->offset);

    if (field->type == FIELD_TEXT)
        return take_text(replay, *(const uint32_t *)stored, field, record);
    if (field->size == sizeof(bool))
        *(bool *)member = *(const uint16_t *)stored;
    else
        memcpy(member, stored, field->size);
    if (field->type == FIELD_NUMBER)
        return true;
    uint32_t value = *(const uint32_t *)stored;
    if (field->type == FIELD_METRIC)
        return take_metric(replay->profile, value, member);
    if (field->type == FIELD_OWNED)
        return take_items(replay, value, field, record);
    if (value == NO_ID)
        return field->traits & OPTIONAL;
    return value < kind_count(replay->profile, field->names) + ((field->traits & OR_NEW) != 0);
}

/* Fills a record that is all zero from the next one of its section. */
static bool take_record(struct replay *replay, const struct kind *kind, void *record)
{
    struct stored *section = section_of(replay, kind->merged_section);
    const struct kprf_section *row = section->row;
    const unsigned char *stored =
        replay->image->bytes + row->offset + (size_t)section->next++ * row->record_size;
    size_t end = 0;

    section->name = kind->name;
    for (const struct field *field = kind->fields; is_field(field); field++) {
        size_t offset = merged_offset(field, end);
        end = offset + merged_size(field);
        if (field->traits & LATER && (!replay->is_extended || end > row->record_size)) {
            if (field->type == FIELD_ID || field->traits & OR_UNMEASURED)
                memset(member_at(record, field->offset), 0xff, field->size);
        } else if (end > row->record_size || !take_field(replay, stored + offset, field, record)) {
            return false;
        }
    }
    return true;
}

/* A record that names both a tree and a context must agree with itself. */
static bool lies_in_its_tree(const struct profile *profile, const struct kind *kind,
                             const void *record)
{
    uint32_t tree = NO_ID, context = NO_ID;

    for (const struct field *field = kind->fields; is_field(field); field++)
        if (field->type == FIELD_ID && field->names == KIND_tree)
            tree = AT(uint32_t, record, field->offset);
        else if (field->type == FIELD_ID && field->names == KIND_context)
            context = AT(uint32_t, record, field->offset);
    return tree == NO_ID || context == NO_ID || profile->contexts[context].tree == tree;
}

static bool replay_kind(struct replay *replay, enum kind_id id)
{
    const struct kind *kind = record_kinds[id];
    const struct kprf_section *row = section_of(replay, kind->merged_section)->row;
    union any_record record;

    for (uint32_t i = 0; row && i < row->count; i++) {
        memset(&record, 0, sizeof record);
        bool is_valid = take_record(replay, kind, &record) &&
                        lies_in_its_tree(replay->profile, kind, &record) &&
                        (kind->replay ? kind->replay(replay->profile, &record, replay->is_extended)
                                      : profile_put(replay->profile, id, &record) != NO_ID);
        record_free(kind, &record);
        if (!is_valid)
            return FAIL(replay->problem, "damaged: record %u of its %s is not valid", i,
                        kind->name);
    }
    return true;
}

/* A file without timings does not count its timed calls. If every process timed all, they are the
 * calls; otherwise the bins count them. */
static void infer_timed_calls(struct profile *profile)
{
    bool all_timed =
        profile->time_basis != TIME_CPU && !count_processes_in(profile, KPRF_MODE_AUTO);

    for (uint32_t id = 0; !all_timed && id < profile->function_count; id++) {
        const struct spread *spread = &profile->functions[id].spread;
        for (uint32_t bin = 0; bin < spread->bin_count; bin++)
            profile_add_timing(profile,
                               &(struct timing){NO_ID, id, .calls = spread->bins[bin].calls});
    }
    for (uint32_t id = 0; all_timed && id < profile->context_count; id++)
        profile_add_timing(
            profile, &(struct timing){profile->contexts[id].tree, profile->contexts[id].function,
                                      .calls = context_self(profile, METRIC_CALLS, id)});
    for (uint32_t i = 0; all_timed && i < profile->loose_value_count; i++) {
        const struct loose_value *value = &profile->loose_values[i];
        if (value->metric == METRIC_CALLS)
            profile_add_timing(profile, &(struct timing){value->tree, value->function,
                                                         .calls = changed(0, value->self)});
    }
}

static bool replay_all(struct replay *replay)
{
    const struct kprf_section *summary = section_of(replay, MERGED_SUMMARY)->row;

    if (summary->count != 1 || !summary->record_size ||
        !section_of(replay, record_kinds[KIND_process]->merged_section)->row->count)
        return FAIL(replay->problem, "damaged: it has no summary or no process");
    const uint32_t *words = member_at(replay->image->bytes, summary->offset);
    replay->is_extended = words[1] & MERGED_EXTENDED;
    for (enum kind_id id = 0; id < KINDS; id++)
        if (record_kinds[id]->merged_section && !replay_kind(replay, id))
            return false;
    if (!replay->is_extended)
        infer_timed_calls(replay->profile);
    return true;
}

bool load_merged(struct profile *profile, const struct image *image, const struct options *options,
                 struct problem *problem)
{
    struct replay replay = {.profile = profile, .image = image, .problem = problem};
    bool loaded = find_sections(&replay) && find_texts(&replay) && replay_all(&replay);

    (void)options;
    for (size_t i = 0; loaded && i < MERGED_SLOTS; i++) {
        const struct kprf_section *row = replay.sections[i].row;
        if (!row || row->owner == merged_checksum(image->bytes + row->offset,
                                                  (uint64_t)row->count * row->record_size))
            continue;
        profile->partial = true;
        profile_warn(profile, "%s is damaged: its %s fail their checksum, and may be wrong.",
                     image->path, replay.sections[i].name);
    }
    free(replay.texts);
    return loaded;
}
