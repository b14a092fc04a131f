#include "threads/names.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/lock.h"
#include "base/text.h"

void names_set(struct kprf_thread *record, const char *name)
{
    char padded[sizeof record->name] = "";

    text_format(padded, sizeof padded, "%s", name);
    memcpy(record->name, padded, sizeof padded);
}

void names_give(struct thread *thread, const char *name)
{
    shield_raise();
    thread->has_given_name = true;
    names_set(thread->record, name);
    shield_lower();
}

void names_read(struct thread *thread)
{
    char path[48], name[20] = "";

    if (thread->has_given_name)
        return;
    if (thread == this_lane->thread) {
        if (prctl(PR_GET_NAME, name) == 0)
            names_set(thread->record, name);
        return;
    }
    text_format(path, sizeof path, "/proc/self/task/%lu/comm", (uint64_t)thread->record->tid);
    size_t length = text_read_file(path, name, sizeof name);
    if (length > 0) {
        name[length - 1] = '\0';
        names_set(thread->record, name);
    }
}
