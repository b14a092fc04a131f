#include "base/resident.h"

#include <string.h>
#include <sys/resource.h>

#include "base/text.h"

#define LINE "\nVmHWM:"

static uint64_t inherited;

static uint64_t most_of_all_images(void)
{
    struct rusage usage;

    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss * 1024 : 0;
}

void resident_start(void)
{
    inherited = most_of_all_images();
}

void resident_forget(void)
{
    inherited = 0;
}

uint64_t resident_most_quickly(void)
{
    uint64_t most = most_of_all_images();

    return most > inherited ? most : 0;
}

uint64_t resident_most(void)
{
    static char status[4096];
    uint64_t most = resident_most_quickly(), kilobytes;

    if (most)
        return most;
    text_read_file("/proc/self/status", status, sizeof status);
    const char *line = strstr(status, LINE);
    struct span rest = span_trim(span_of(line ? line + strlen(LINE) : ""));
    return span_number(&rest, 10, &kilobytes) ? kilobytes * 1024 : 0;
}
