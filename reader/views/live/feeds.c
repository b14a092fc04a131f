#include "views/live/feeds.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "load/image.h"
#include "load/window.h"

bool feeds_add(struct feeds *feeds, int32_t pid, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return false;
    for (size_t i = 0; i < feeds->count; i++)
        if (feeds->items[i].inode == status.st_ino && feeds->items[i].pid == pid)
            return true;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0)
        APPEND(feeds->items, feeds->count, (struct feed){pid, file, .inode = status.st_ino});
    return file >= 0;
}

static void forget(struct feed *feed)
{
    close(feed->file);
    image_free(&feed->earlier);
    image_free(&feed->latest);
}

void feeds_free(struct feeds *feeds)
{
    for (size_t i = 0; i < feeds->count; i++)
        forget(&feeds->items[i]);
    free(feeds->items);
}

static bool had_ended(const struct feed *feed)
{
    return feed->latest.bytes && !feed->latest.live;
}

static void drop_ended(struct feeds *feeds)
{
    size_t kept = 0;
    bool has_other = false;

    for (size_t i = 0; i < feeds->count; i++)
        has_other |= !had_ended(&feeds->items[i]);
    for (size_t i = 0; i < feeds->count; i++)
        if (has_other && had_ended(&feeds->items[i]))
            forget(&feeds->items[i]);
        else
            feeds->items[kept++] = feeds->items[i];
    feeds->count = kept;
}

static bool add_image(struct profile *sum, const struct image *image, const struct options *options,
                      enum split split, struct problem *problem)
{
    struct profile *part = load_image(image, options, problem);
    bool is_added =
        part &&
        profile_add(sum, part, &(struct sum_options){split, .thread = options->thread}, problem);

    profile_free(part);
    return is_added;
}

static bool read_feed(struct feed *feed, struct profile *sum, const struct options *options,
                      struct problem *problem)
{
    struct image copy;
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", feed->file);
    if (!image_read(&copy, path, problem))
        return false;
    copy.path = "its profile";
    copy.pid = feed->pid;
    image_free(&feed->earlier);
    feed->earlier = feed->latest;
    feed->latest = copy;
    return add_image(sum, &copy, options, SPLIT_NONE, problem) &&
           (!(copy.live || feed->earlier.live) ||
            window_settle(&feed->latest, UINT64_MAX, problem));
}

struct profile *feeds_read(struct feeds *feeds, const struct options *options,
                           struct problem *problem)
{
    struct profile *sum = profile_new();

    drop_ended(feeds);
    for (size_t i = 0; i < feeds->count; i++)
        if (!read_feed(&feeds->items[i], sum, options, problem)) {
            profile_free(sum);
            return NULL;
        }
    return sum;
}

struct profile *feeds_interval(const struct feeds *feeds, const struct options *options)
{
    struct profile *sum = profile_new();
    struct window_facts facts;
    struct problem problem;
    bool is_whole = true;

    for (size_t i = 0; is_whole && i < feeds->count; i++) {
        const struct feed *feed = &feeds->items[i];
        struct image window;
        is_whole = window_between(&window, feed->earlier.bytes ? &feed->earlier : NULL,
                                  &feed->latest, &facts, &problem) &&
                   add_image(sum, &window, options, SPLIT_BY_THREAD, &problem);
        image_free(&window);
    }
    if (is_whole)
        return sum;
    profile_free(sum);
    return NULL;
}
