/* A libFuzzer target: loads any bytes as a profile, sums it, and shows it. */
#include <stdlib.h>

#include "base/memory.h"
#include "command/registry.h"
#include "load/load.h"

static void show(const struct profile *profile, struct options options, size_t choice)
{
    static FILE *out;

    if (!out && !(out = fopen("/dev/null", "w")))
        abort();
    const struct view *view = &views[choice % view_count];
    options.view = view->traits;
    options.format = choice / view_count % FORMAT_MERGED;
    options.subject = "*";
    options.width = choice % 2 ? 80 : 0;
    if (!(view->formats >> options.format & 1))
        options.format = FORMAT_TEXT;
    if (formats[options.format].show && view->show)
        formats[options.format].show(profile, &options, out);
    else if (view->show)
        view->show(profile, &options, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned char *bytes = copy_array(data, size, 1);
    struct image image = {.path = "input", .bytes = bytes, .size = size};
    struct options options = options_default();
    struct problem problem;
    size_t choice = 0;

    options.view.timeline = true; /* or the rings would not be read */
    for (size_t i = 0; i < size; i++)
        choice += data[i];
    struct profile *part = load_image(&image, &options, &problem), *sum = profile_new();
    free(bytes);
    if (part && profile_add(sum, part, &(struct sum_options){.ranges = true}, &problem) &&
        sum->process_count) {
        profile_finish(sum);
        show(sum, options, choice);
    }
    profile_free(part);
    profile_free(sum);
    return 0;
}
