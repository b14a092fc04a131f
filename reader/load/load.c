/* Picks the loader for each file, and sums what they give. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/secrets.h"
#include "load/image.h"
#include "load/inlined.h"
#include "model/build.h"
#include "model/unmatched.h"

/* Beyond this, a tree for each thread would take too much memory. */
#define MOST_SPLIT_PATHS 2000000
/* With fewer files, a shell's child may still lack the image that it became. */
#define FIRST_CHECK 16

static bool fill(struct profile *profile, const struct image *image, const struct options *options,
                 struct problem *problem)
{
    const struct kprf_header *header = (const struct kprf_header *)image->bytes;

    if (!check_header(image->bytes, image->size, problem))
        return false;
    if (image->bytes[0] != (unsigned char)KPRF_MAGIC[0])
        return load_classic(profile, image, options, problem);
    if (header->used != image->size)
        return FAIL(problem, "corrupt: its size is not the one in its header");
    if (header->content == KPRF_CONTENT_RECORDING)
        return load_recording(profile, image, options, problem);
    if (header->content == KPRF_CONTENT_LEDGER)
        return load_ledger(profile, image, problem);
    if (header->content == KPRF_CONTENT_MERGED)
        return load_merged(profile, image, options, problem);
    return FAIL(problem, "corrupt, or from a newer kprf: its content is of kind %" PRIu32,
                header->content);
}

/* The formats that are made to be passed on. */
static bool is_for_sharing(enum format format)
{
    return format != FORMAT_TEXT && format != FORMAT_CSV && format != FORMAT_JSON &&
           format != FORMAT_MERGED;
}

static void mask_secrets(struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        char *masked = secrets_masked(profile->processes[i].command);
        profile->processes[i].command = profile_text(profile, masked);
        free(masked);
    }
    for (uint32_t i = 0; i < profile->timeline.detail_count; i++) {
        struct detail *detail = &profile->timeline.details[i];
        if (detail->form != VALUE_TEXT || !detail->value)
            continue;
        char *masked = secrets_masked_value(detail->name, detail->value);
        detail->value = profile_text(profile, masked);
        free(masked);
    }
}

struct profile *load_image(const struct image *image, const struct options *options,
                           struct problem *problem)
{
    struct profile *profile = profile_new();

    if (!fill(profile, image, options, problem)) {
        profile_free(profile);
        return NULL;
    }
    if (is_for_sharing(options->format))
        mask_secrets(profile);
    profile_drop_indexes(profile);
    return profile;
}

struct profile *load_file(const char *path, const struct options *options, struct problem *problem)
{
    struct image image;

    if (!image_read(&image, path, problem))
        return NULL;
    struct profile *profile = load_image(&image, options, problem);
    image_free(&image);
    return profile;
}

struct sum_options sum_options_for(const struct options *options)
{
    return (struct sum_options){.split = options->view.by_thread && options->name ? SPLIT_BY_THREAD
                                                                                  : SPLIT_NONE,
                                .thread = options->thread,
                                .alloc_kind = options->alloc_kind,
                                .ranges = options->view.ranges};
}

bool load_into(struct profile *sum, const char *path, const struct options *options,
               const struct sum_options *choice)
{
    struct problem problem;
    struct options loading = *options;
    struct sum_options adding = *choice;

    if (choice->split == SPLIT_NONE)
        loading.pooling = POOL_ALL;
    else if (!options->view.by_thread && !options->thread)
        loading.pooling = POOL_IF_HUGE;
    struct profile *part = load_file(path, &loading, &problem);
    if (!part) {
        complain("%s: %s", path, problem.text);
        profile_warn(sum, "This report is partial: it lacks %s (%s).", path, problem.text);
        sum->partial = true;
        return true;
    }
    if (part->partial)
        complain("%s: corrupt or incomplete, so the report is partial", path);
    agree_on_unmatched(sum, part);
    if (part->is_pooled_by_name)
        adding.split = SPLIT_BY_NAME;
    bool added = profile_add(sum, part, &adding, &problem);
    if (!added)
        complain("%s: %s", path, problem.text);
    profile_free(part);
    return added;
}

enum status load_check_choices(const struct profile *sum, const struct options *options)
{
    if (options->thread && !sum->thread_count) {
        complain("no thread matches '%s'; `kprf-report threads` lists them", options->thread);
        return STATUS_USAGE;
    }
    if (options->alloc_kind && !sum->alloc_kind_count) {
        complain("no kind of allocation matches '%s'; `kprf-report info` lists them",
                 options->alloc_kind);
        return STATUS_USAGE;
    }
    return STATUS_DONE;
}

static bool wants_roots(const struct options *options)
{
    return options->view.has_roots || options->format == FORMAT_HTML ||
           options->format == FORMAT_FOLDED || options->format == FORMAT_PPROF;
}

static bool has_several_commands(const struct profile *sum)
{
    struct commands commands = commands_of(sum);
    bool are_several = commands.are_several;

    commands_free(&commands);
    return are_several;
}

/* Whether there are several programs shows only as they are added, so a sum that wants roots for
 * them stops as soon as it knows, and is made again. */
static bool add_paths(struct profile *sum, const struct paths *paths, const struct options *options,
                      bool has_roots)
{
    struct sum_options choice = sum_options_for(options);

    choice.has_roots = has_roots;
    for (size_t i = 0; i < paths->count; i++) {
        if (options->format == FORMAT_HTML) /* the page can show each thread alone */
            choice.split = sum->context_count < MOST_SPLIT_PATHS ? SPLIT_BY_THREAD : SPLIT_BY_NAME;
        if (!load_into(sum, paths->items[i], options, &choice))
            return false;
        if (!has_roots && wants_roots(options) && i >= FIRST_CHECK && !(i & (i - 1)) &&
            has_several_commands(sum))
            break;
    }
    return true;
}

struct profile *load_paths(const struct paths *paths, const struct options *options,
                           enum status *status)
{
    struct profile *sum = profile_new();
    bool summed = add_paths(sum, paths, options, false);
    bool has_roots = summed && wants_roots(options) && has_several_commands(sum);

    if (has_roots) {
        profile_free(sum);
        summed = add_paths(sum = profile_new(), paths, options, true);
    }
    struct commands commands = commands_of(sum);
    if (commands.are_several && options->format != FORMAT_MERGED && !options->thread)
        commands_add_unsampled(sum, &commands, has_roots);
    commands_free(&commands);
    enum status outcome =
        summed && sum->process_count ? load_check_choices(sum, options) : STATUS_FAILED;
    if (outcome != STATUS_DONE) {
        *status = outcome;
        profile_free(sum);
        return NULL;
    }
    if (sum->partial)
        *status = STATUS_FAILED;
    sum->time = options->raw ? METRIC_RAW_TIME : METRIC_TIME;
    return finish_with_inlined(sum, options);
}

struct profile *load_inputs(const struct options *options, enum status *status)
{
    struct paths paths = {0};
    bool all_found = paths_add_inputs(&paths, options);
    struct profile *profile = load_paths(&paths, options, status);

    if (!all_found) {
        *status = STATUS_FAILED;
        if (profile)
            profile->partial = true;
    }
    paths_free(&paths);
    return profile;
}
