#include "base/config.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/message.h"
#include "base/text.h"

#define KILO (UINT64_C(1) << 10)
#define MEGA (UINT64_C(1) << 20)
#define GIGA (UINT64_C(1) << 30)
#define UNSET UINT64_MAX

struct config config;

static const struct number_variable {
    const char *name, *old_name;
    uint64_t *value;
    uint64_t standard, least, most;
} numbers[] = {
    {"KPRF_MAX_SIZE", NULL, &config.limits[KPRF_LIMIT_SIZE], 256 * MEGA, 16 * KILO, 16 * GIGA},
    {"KPRF_MAX_FUNCTIONS", "KPRF2_CFUNCTIONS", &config.limits[KPRF_LIMIT_FUNCTIONS], MEGA, 1, GIGA},
    {"KPRF_MAX_THREADS", "KPRF2_CTHREADS", &config.limits[KPRF_LIMIT_THREADS], KILO, 0, GIGA},
    {"KPRF_MAX_STACKS", "KPRF2_CSTACKS", &config.limits[KPRF_LIMIT_STACKS], MEGA, 1, GIGA},
    {"KPRF_MAX_FRAMES", "KPRF2_CFRAMES", &config.limits[KPRF_LIMIT_FRAMES], 4 * MEGA, 1, GIGA},
    {"KPRF_MAX_MODSEGS", "KPRF2_CBMODSEGS", &config.limits[KPRF_LIMIT_MODSEGS], 16 * MEGA, 1, GIGA},
    {"KPRF_MAX_SAMPLES", NULL, &config.limits[KPRF_LIMIT_SAMPLES], 512 * KILO, 1, 64 * MEGA},
    {"KPRF_SAMPLE_HZ", NULL, &config.sample_hz, UNSET, 0, CONFIG_MAX_SAMPLE_HZ},
    {"KPRF_ALLOC_INTERVAL", NULL, &config.alloc_interval, 512 * KILO, 1, GIGA},
    {"KPRF_LIGHT_AFTER", NULL, &config.light_after, 0, 1, GIGA},
    {"KPRF_WAITS", NULL, &config.waits, 0, 0, 1},
    {"KPRF_TIMELINE", NULL, &config.timeline_bytes, 0, 0, GIGA},
};

/* Lists and the like, which the module that uses them takes apart. */
static const struct {
    const char *name;
    const char **value;
} texts[] = {
    {"KPRF2_FILE", &config.file_prefix}, {"KPRF_COUNTERS", &config.counters},
    {"KPRF_EXCLUDE", &config.exclude},   {"KPRF_EXCLUDE_FILE", &config.exclude_file},
    {"KPRF_TIME", &config.time},         {"KPRF_CALLS", &config.calls},
    {"KPRF_SLOW", &config.slow},
};

/* NULL if the variable is unset or blank. Not getenv, which programs replace. */
static const char *value_of(const char *name)
{
    size_t length = name ? strlen(name) : 0;

    for (char **entry = environ; name && entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return span_trim(span_of(*entry + length + 1)).length ? *entry + length + 1 : NULL;
    return NULL;
}

static bool parse_number(const char *text, uint64_t *value)
{
    static const char *const units[] = {"", "K", "M", "G"};
    struct span rest = span_trim(span_of(text));
    bool hex = rest.length > 2 && span_is((struct span){rest.start, 2}, "0x");

    if (hex)
        rest = (struct span){rest.start + 2, rest.length - 2};
    if (!span_number(&rest, hex ? 16 : 10, value))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (span_is(span_trim(rest), units[i]))
            return !__builtin_mul_overflow(*value, UINT64_C(1) << (10 * i), value);
    return false;
}

static void read_number(const struct number_variable *variable)
{
    const char *name = value_of(variable->name) ? variable->name : variable->old_name;
    const char *text = value_of(name);
    uint64_t value;

    *variable->value = variable->standard;
    if (!text)
        return;
    if (parse_number(text, &value) && value >= variable->least && value <= variable->most)
        *variable->value = value;
    else
        message_say("%s=%s is not a whole number from %lu to %lu (0x, K, M and G are fine); "
                    "using the default",
                    name, text, variable->least, variable->most);
}

/* The value's place in `words`, a list such as "a, b, c" that starts with the default. */
static unsigned read_word(const char *name, const char *words, size_t count)
{
    const char *text = value_of(name);
    struct span rest = span_of(words), word;
    char candidate[16];

    if (!text)
        return 0;
    for (unsigned place = 0; place < count && span_next(&rest, ",", &word); place++) {
        word = span_trim(word);
        text_format(candidate, sizeof candidate, "%.*s", SPAN_ARGUMENTS(word));
        if (span_is(span_trim(span_of(text)), candidate))
            return place;
    }
    message_say("%s=%s is not one of %s; using the first", name, text, words);
    return 0;
}

static void read_mode(const char *name)
{
    static const enum kprf_mode modes[] = {KPRF_MODE_EXACT, KPRF_MODE_AUTO, KPRF_MODE_COUNT,
                                           KPRF_MODE_LIGHT, 0};

    config.mode = modes[read_word(name, "exact, auto, count, light, off", COUNT_OF(modes))];
    config.off = !config.mode;
}

static void read_start(const char *name)
{
    config.paused = read_word(name, "running, paused", 2) == 1;
}

static void read_clock(const char *name)
{
    static const enum kprf_clock clocks[] = {0, ARCH_CLOCK, KPRF_CLOCK_MONOTONIC};

    config.clock = clocks[read_word(name, "auto, counter, monotonic", COUNT_OF(clocks))];
}

static void read_file(const char *name)
{
    const char *pattern = value_of(name);

    for (const char *mark = pattern; mark && (mark = strchr(mark, '%')); mark += 2) {
        if (!mark[1] || !strchr("pehr%", mark[1])) {
            message_say("%s=%s has a %s that is none of %s; using the default", name, pattern, "%",
                        "%p, %e, %h, %r and %%");
            return;
        }
    }
    config.file = pattern ? heap_copy(pattern) : NULL;
}

static void read_patch(const char *name)
{
    config.may_patch = read_word(name, "auto, never", 2) == 0;
}

static const struct {
    const char *name;
    void (*read)(const char *name);
} others[] = {
    {"KPRF_MODE", read_mode}, {"KPRF_START", read_start}, {"KPRF_CLOCK", read_clock},
    {"KPRF_FILE", read_file}, {"KPRF_PATCH", read_patch},
};

static bool sets(const char *entry, const char *name)
{
    return name && strncmp(entry, name, strlen(name)) == 0 && entry[strlen(name)] == '=';
}

static void check_known(const char *entry)
{
    const char *equals = strchr(entry, '=');

    if ((strncmp(entry, "KPRF_", 5) != 0 && strncmp(entry, "KPRF2_", 6) != 0) || !equals ||
        !equals[1])
        return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sets(entry, numbers[i].name) || sets(entry, numbers[i].old_name))
            return;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (sets(entry, texts[i].name))
            return;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (sets(entry, others[i].name))
            return;
    message_say("ignoring the unknown variable %.*s; `man 7 kprf` lists the right ones",
                (int)(equals - entry), entry);
}

static int32_t find_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
    uint64_t rank;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = value_of(names[i]);
        if (text && parse_number(text, &rank) && rank <= INT32_MAX)
            return (int32_t)rank;
    }
    return -1;
}

void config_read(void)
{
    /* Whoever runs a set-uid program must not steer it, nor get a file of its secrets. */
    config.off = getauxval(AT_SECURE) != 0;
    if (config.off)
        return;
    message_start();
    for (char **entry = environ; entry && *entry; entry++)
        check_known(*entry);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        read_number(&numbers[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i].read(others[i].name);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i].value = value_of(texts[i].name) ? heap_copy(value_of(texts[i].name)) : NULL;
    bool needs_samples = config.mode == KPRF_MODE_COUNT || config.mode == KPRF_MODE_LIGHT;
    if (config.sample_hz == UNSET)
        config.sample_hz = needs_samples ? CONFIG_DEFAULT_SAMPLE_HZ : 0;
    config.starts_at_once = config.sample_hz || config.waits || config.calls;
    config.sheds_hooks = config.off && config.may_patch;
    config.rank = find_rank();
    if (!getcwd(config.directory, sizeof config.directory))
        text_format(config.directory, sizeof config.directory, ".");
}
