#include "base/config.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/heap.h"
#include "base/message.h"
#include "base/text.h"
#include "kprf_settings.h"

#define UNSET UINT64_MAX

struct config config;

/* kProfiler2's names. If both are set, ours wins. */
static const struct {
    const char *theirs, *ours;
} classic_names[] = {
    {"KPRF2_CFUNCTIONS", "KPRF_MAX_FUNCTIONS"}, {"KPRF2_CTHREADS", "KPRF_MAX_THREADS"},
    {"KPRF2_CSTACKS", "KPRF_MAX_STACKS"},       {"KPRF2_CFRAMES", "KPRF_MAX_FRAMES"},
    {"KPRF2_CBMODSEGS", "KPRF_MAX_MODSEGS"},
};

static char **variables(void)
{
    return attached.is_late ? attached.variables : environ;
}

static bool sets(const char *entry, const char *name)
{
    while (*name && *entry == *name) {
        entry++;
        name++;
    }
    return !*name && *entry == '=';
}

/* NULL if the variable is unset or blank. Not getenv, which programs replace. */
static const char *value_of(const char *name)
{
    for (char **entry = variables(); entry && *entry; entry++) {
        if (sets(*entry, name)) {
            const char *value = *entry + strlen(name) + 1;
            return span_trim(span_of(value)).length ? value : NULL;
        }
    }
    return NULL;
}

bool config_names_libraries(void)
{
    static const char *const names[] = {"KPRF_INSTRUMENT", "KPRF_TIME", "KPRF_ARGS"};
    bool names_any = false;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *globs = value_of(names[i]);

        names_any |= globs && strchr(globs, '@');
    }
    return names_any;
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

static uint64_t listed_number(const char *text)
{
    uint64_t value;

    return parse_number(text, &value) ? value : UNSET;
}

static uint64_t read_number(const char *name, const char *standard, const char *least,
                            const char *most)
{
    const char *text = value_of(name);
    uint64_t value;

    for (size_t i = 0; !text && i < COUNT_OF(classic_names); i++) {
        if (strcmp(classic_names[i].ours, name) == 0) {
            name = classic_names[i].theirs;
            text = value_of(name);
        }
    }
    if (!text)
        return listed_number(standard);
    if (parse_number(text, &value) && value >= listed_number(least) && value <= listed_number(most))
        return value;
    message_say("%s=%s is not a whole number from %s to %s (0x, K, M and G are fine); "
                "using the default",
                name, text, least, most);
    return listed_number(standard);
}

/* The value's place in `words`, a list such as "a|b|c" that starts with the default. */
static unsigned read_word(const char *name, const char *words, size_t count)
{
    const char *text = value_of(name);
    struct span rest = span_of(words), word;
    char candidate[16];

    if (!text)
        return 0;
    for (unsigned place = 0; place < count && span_next(&rest, "|", &word); place++) {
        text_format(candidate, sizeof candidate, "%.*s", SPAN_ARGUMENTS(word));
        if (span_is(span_trim(span_of(text)), candidate))
            return place;
    }
    message_say("%s=%s is not one of %s; using the first", name, text, words);
    return 0;
}

static const char *read_text(const char *name)
{
    const char *text = value_of(name);

    return text ? heap_copy(text) : NULL;
}

#define UNPACK(...) __VA_ARGS__
#define READ_NUMBER(name, field, argument, standard, least, most, ...) \
    config.field = read_number("KPRF_" #name, standard, least, most);
#define READ_WORD(name, field, words, values, ...)                                  \
    {                                                                               \
        const __typeof__(config.field) choices[] = {UNPACK values};                 \
        config.field = choices[read_word("KPRF_" #name, words, COUNT_OF(choices))]; \
    }
#define READ_TEXT(name, field, ...) config.field = read_text("KPRF_" #name);

static void read_settings(void)
{
    KPRF_SETTINGS(READ_NUMBER, READ_WORD, READ_TEXT)
    config.file_prefix = read_text("KPRF2_FILE");
}

static void check_file_pattern(void)
{
    for (const char *mark = config.file; mark && (mark = strchr(mark, '%')); mark += 2) {
        if (!mark[1] || !strchr("pehr%", mark[1])) {
            message_say("KPRF_FILE=%s has a %s that is none of %s; using the default", config.file,
                        "%", "%p, %e, %h, %r and %%");
            config.file = NULL;
            return;
        }
    }
}

#define VARIABLE(name, ...) "KPRF_" #name,

static void check_known(const char *entry)
{
    static const char *const names[] = {KPRF_SETTINGS(VARIABLE, VARIABLE, VARIABLE) "KPRF2_FILE"};
    const char *equals = strchr(entry, '=');

    if ((strncmp(entry, "KPRF_", 5) != 0 && strncmp(entry, "KPRF2_", 6) != 0) || !equals ||
        !equals[1])
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (sets(entry, names[i]))
            return;
    for (size_t i = 0; i < COUNT_OF(classic_names); i++)
        if (sets(entry, classic_names[i].theirs))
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
    config.off = getauxval(AT_SECURE) != 0 && !attached.is_late;
    if (config.off)
        return;
    message_start();
    for (char **entry = variables(); entry && *entry; entry++)
        check_known(*entry);
    read_settings();
    check_file_pattern();
    config.off = !config.mode;
    bool needs_samples = config.mode == KPRF_MODE_COUNT || config.mode == KPRF_MODE_LIGHT;
    if (config.sample_hz == UNSET)
        config.sample_hz = needs_samples ? CONFIG_DEFAULT_SAMPLE_HZ : 0;
    config.starts_at_once = config.sample_hz || config.waits || config.calls || config.instrument ||
                            config.time || config.args;
    config.sheds_hooks = config.off && config.may_patch;
    config.rank = find_rank();
    if (!getcwd(config.directory, sizeof config.directory))
        text_format(config.directory, sizeof config.directory, ".");
}
