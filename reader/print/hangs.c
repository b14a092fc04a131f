#include "print/hangs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/filter.h"
#include "print/stack.h"

#define MOST_LINKS_TOLD 8

static void append(char **text, const char *separator, char *part)
{
    list_append(text, separator, part);
    free(part);
}

static char *thread_text(const struct profile *profile, uint32_t id)
{
    return format_text("thread %d (%s)", profile->threads[id].tid, profile->threads[id].name);
}

char *block_text(const struct profile *profile, const struct options *options,
                 const struct block *block)
{
    const struct wait *wait = block->wait;
    char *text = wait && wait->object ? copy_text(wait->object) : NULL;

    if (!text)
        return NULL;
    if (block->holder != NO_ID)
        append(&text, ", held by ", thread_text(profile, block->holder));
    else if (wait->holder_tid)
        append(&text, ", held by ", format_text("thread %d", wait->holder_tid));
    if (wait->holder_tid && wait->holder != NO_ID)
        list_append(&text, " since ", function_title(profile, options, wait->holder));
    if (block->holder != NO_ID && profile->threads[block->holder].state == KPRF_THREAD_ENDED)
        list_append(&text, ", ", "which has ended");
    return text;
}

char *sighting_text(const struct profile *profile, const struct options *options,
                    const struct block *block)
{
    return block->sighting == NO_ID ? NULL : path_text(profile, options, block->sighting);
}

static bool leads_its_cycle(const struct block *blocks, uint32_t thread)
{
    uint32_t at = blocks[thread].holder;

    while (at > thread)
        at = blocks[at].holder;
    return at == thread;
}

char *deadlock_text(const struct profile *profile, const struct block *blocks, uint32_t thread)
{
    if (!blocks[thread].is_deadlocked || !leads_its_cycle(blocks, thread))
        return NULL;
    char *text = copy_text("Deadlock:");
    uint32_t at = thread, links = 0;

    append(&text, " ", thread_text(profile, thread));
    do {
        const struct wait *wait = blocks[at].wait;
        at = blocks[at].holder;
        if (++links > MOST_LINKS_TOLD)
            continue;
        append(&text, links > 1 ? ", which " : " ",
               format_text("waits for %s", wait->object ? wait->object : "a lock"));
        append(&text, ", held by ",
               links == 1 && at == thread ? copy_text("itself") : thread_text(profile, at));
    } while (at != thread);
    if (links > MOST_LINKS_TOLD)
        append(&text, ", ", format_text("and so on round %u threads", links));
    list_append(&text, "", ".");
    return text;
}
