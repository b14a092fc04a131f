/* `merge`: sums its inputs one at a time, so that memory follows the size of the result. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lookup.h"
#include "formats/merged.h"
#include "load/load.h"
#include "views/views.h"

/* Past this, threads of one name share a tree, or the result would grow with every input. */
#define MOST_PROCESSES_KEPT_APART 16

static bool is_output(const char *path, const struct options *options)
{
    struct stat input, output;

    return options->output && stat(path, &input) == 0 && stat(options->output, &output) == 0 &&
           input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

static bool output_is_named_as_input(const struct options *options)
{
    for (size_t i = 0; i < options->input_count; i++)
        if (is_output(options->inputs[i], options))
            return true;
    return false;
}

/* Otherwise `merge -o runs/all.kPrf2 runs` would count everything again each time. */
static void leave_out_output(struct paths *paths, const struct options *options)
{
    size_t kept = 0;

    for (size_t i = 0; i < paths->count; i++)
        if (is_output(paths->items[i], options))
            free(paths->items[i]);
        else
            paths->items[kept++] = paths->items[i];
    if (paths->count && !kept)
        complain("%s: the only profile found is the output itself", options->output);
    paths->count = kept;
}

static void warn_of_repeats(const struct profile *sum, const char *output)
{
    struct lookup seen = {0};
    uint32_t repeats = 0;

    for (uint32_t i = 0; i < sum->process_count; i++) {
        const struct process *process = &sum->processes[i];
        const uint64_t key[] = {process->run_id, process->start_unix_ns, (uint64_t)process->pid};
        repeats += process->run_id && lookup_add(&seen, key, sizeof key, i) != i;
    }
    lookup_clear(&seen);
    if (repeats)
        complain("%s is an input too, and so now counts %u process%s more than once", output,
                 repeats, repeats == 1 ? "" : "es");
}

/* Leaves the cursor at the line's start, and is shorter than any complaint that may follow. */
static void show_progress(size_t done, size_t all)
{
    if (!isatty(STDERR_FILENO))
        return;
    if (done == all)
        fputs("\033[K", stderr);
    else if (!done || done * 100 / all != (done - 1) * 100 / all)
        fprintf(stderr, "Merging %zu of %zu\033[K\r", done + 1, all);
}

static enum status add_all(struct profile *sum, const struct paths *paths,
                           const struct options *options)
{
    struct sum_options choice = sum_options_for(options);
    bool summed = true;

    choice.ranges = true;
    for (size_t i = 0; summed && i < paths->count; i++) {
        bool few = sum->process_count + (paths->count - i) <= MOST_PROCESSES_KEPT_APART;
        choice.split = few ? SPLIT_BY_THREAD : SPLIT_BY_NAME;
        show_progress(i, paths->count);
        summed = load_into(sum, paths->items[i], options, &choice);
    }
    show_progress(paths->count, paths->count);
    return summed && sum->process_count ? load_check_choices(sum, options) : STATUS_FAILED;
}

/* An input that was merged already may have brought more processes than expected. */
static void write_sum(struct profile *sum, FILE *out)
{
    struct profile *shared = profile_new();
    struct problem problem;
    bool is_too_wide = sum->process_count > MOST_PROCESSES_KEPT_APART && sum->tree_count > 1;
    bool is_shared =
        is_too_wide &&
        profile_add(shared, sum, &(struct sum_options){.split = SPLIT_BY_NAME, .ranges = true},
                    &problem);

    merged_write(is_shared ? shared : sum, out);
    profile_free(shared);
}

enum status view_merge(const struct options *options, FILE *out)
{
    struct paths paths = {0};
    struct profile *sum = profile_new();
    bool all_found = paths_add_inputs(&paths, options);
    bool accumulates = output_is_named_as_input(options);

    if (!accumulates)
        leave_out_output(&paths, options);
    enum status status = add_all(sum, &paths, options);
    if (status == STATUS_DONE && !all_found) {
        sum->partial = true;
        profile_warn(sum, "This report is partial: an input of the merge held no profile.");
    }
    if (status == STATUS_DONE && sum->partial && accumulates) {
        complain("%s is an input too, so it is left as it was", options->output);
        status = STATUS_FAILED;
    }
    if (status == STATUS_DONE) {
        if (accumulates)
            warn_of_repeats(sum, options->output);
        write_sum(sum, out);
        status = sum->partial ? STATUS_FAILED : STATUS_DONE;
    }
    profile_free(sum);
    paths_free(&paths);
    return status;
}
