#include "choice.h"

#include <stdlib.h>

#include "base/heap.h"
#include "base/lock.h"
#include "code/patterns.h"

static struct patterns instrumented = {.names_modules = true}, timed = {.names_modules = true};

/* The runtime's code takes its memory from these, and there is nothing to lock. */

void lock_write(void)
{
}

void lock_release(void)
{
}

void *heap_alloc(size_t size)
{
    return calloc(1, size);
}

void heap_free(void *block, size_t size)
{
    (void)size;
    free(block);
}

void heap_retire(void *block, size_t size)
{
    heap_free(block, size);
}

bool choice_start(const char *instrument, const char *time, const char *path, bool is_program)
{
    patterns_add_list(&instrumented, instrument);
    patterns_add_list(&timed, time);
    bool has_any = patterns_aim(&instrumented, path, is_program);
    return patterns_aim(&timed, path, is_program) || has_any;
}

bool choice_matches(const char *symbol, const char **pin)
{
    const struct pattern *pinning = patterns_match_symbol(&timed, symbol);

    if (pinning)
        *pin = pinning->text;
    return patterns_match_symbol(&instrumented, symbol) || pinning;
}

const char *choice_next_matched(void)
{
    static const struct pattern *latest;

    do
        latest = latest ? latest->next : patterns_first();
    while (latest && (latest->set != &instrumented || !latest->is_used));
    return latest ? latest->text : NULL;
}
