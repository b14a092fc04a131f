/* /tmp/perf-PID.map, in which a program names the code that it generates. The runtime reads it at
 * exit, and the reader until then. Of several lines that cover an address, the last holds. */
#ifndef KPRF_FORMAT_PERF_MAP_H
#define KPRF_FORMAT_PERF_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define PERF_MAP_PATH "/tmp/perf-%lu.map"

struct perf_map_line {
    uint64_t start, size;
    const char *name;
    size_t name_length;
};

/* Anybody may make a file in /tmp, and an earlier process with this pid may have left one. `birth`
 * is as in struct kprf_process. */
static inline bool perf_map_is_own(const struct stat *map, uid_t user, uint64_t boot_unix_ns,
                                   uint64_t birth, uint64_t start_unix_ns)
{
    const uint64_t tick_ns = 10000000, born = boot_unix_ns + birth * tick_ns;
    uint64_t written = (uint64_t)map->st_mtim.tv_sec * 1000000000 + (uint64_t)map->st_mtim.tv_nsec;

    return S_ISREG(map->st_mode) && map->st_uid == user &&
           written + 2 * tick_ns >= (birth && born < start_unix_ns ? born : start_unix_ns);
}

/* Returns what follows the number and its spaces, or NULL. */
static inline const char *perf_map_number(const char *at, const char *end, uint64_t *number)
{
    const char *digits = at += end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x' ? 2 : 0;

    for (*number = 0; at < end && *at != ' ' && *at != '\t'; at++) {
        unsigned digit = (unsigned)(*at - '0'), letter = (unsigned)((*at | 0x20) - 'a');
        if (digit > 9 && letter > 5)
            return NULL;
        *number = *number << 4 | (digit > 9 ? letter + 10 : digit);
    }
    if (at == digits)
        return NULL;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

/* Reads "START SIZE NAME", without its newline. */
static inline bool perf_map_read_line(const char *at, const char *end, struct perf_map_line *line)
{
    end -= end > at && end[-1] == '\r';
    if (!(at = perf_map_number(at, end, &line->start)) ||
        !(at = perf_map_number(at, end, &line->size)))
        return false;
    line->name = at;
    line->name_length = (size_t)(end - at);
    return at < end;
}

#endif
