#include "run/settings.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

#define HELP_COLUMN 26

/* The flag --max-size sets KPRF_MAX_SIZE, and so on. */
static const struct variable_flag {
    const char *name, *argument;
    const char *words; /* all that it takes; NULL leaves the judging to the runtime */
    const char *help;
} variable_flags[] = {
    {"mode", "MODE", "light exact auto count off",
     "light (the default), exact, auto, count or off"},
    {"start", "STATE", "running paused", "paused records nothing until `kprf start`"},
    {"time", "GLOBS", NULL, "functions that light mode always times"},
    {"calls", "GLOBS", NULL, "library functions to count and time"},
    {"exclude", "GLOBS", NULL, "functions to leave out"},
    {"exclude-file", "FILE", NULL, "a file of such globs"},
    {"slow", "DURATION", NULL, "keep the slowest calls above it, such as 5ms"},
    {"timeline", "BYTES", NULL, "keep this much of each thread's latest calls"},
    {"counters", "EVENTS", NULL, "such as cycles,page-faults"},
    {"sample-hz", "N", NULL, "CPU samples a second"},
    {"alloc-interval", "BYTES", NULL, "between sampled allocations; 1 records all"},
    {"clock", "CLOCK", "auto counter monotonic", "auto, counter or monotonic"},
    {"patch", "WHEN", "auto never", "never leaves the program's code unwritten"},
    {"light-after", "CALLS", NULL, "for tests: only count a function after so many"},
    {"max-size", "BYTES", NULL, "the cap on each profile's size"},
    {"max-functions", "N", NULL, "the cap on functions and regions"},
    {"max-frames", "N", NULL, "the cap on a stack's depth"},
    {"max-threads", "N", NULL, "the cap on threads with a tree of their own"},
    {"max-stacks", "N", NULL, "the cap on live stacks"},
    {"max-modsegs", "BYTES", NULL, "the cap on module records"},
    {"max-samples", "N", NULL, "the cap on distinct samples"},
};

enum { FLAG_ALLOC = 256, FLAG_WAITS, FLAG_NO_WAITS, FLAG_FILE, FIRST_VARIABLE_FLAG };

static const struct option own_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {"alloc", no_argument, NULL, FLAG_ALLOC},
    {"waits", optional_argument, NULL, FLAG_WAITS},
    {"no-waits", no_argument, NULL, FLAG_NO_WAITS},
    {"file", required_argument, NULL, FLAG_FILE},
};

static void print_help(void)
{
    puts("Usage: kprf run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
         "Records a program and its children, and prints a report on standard error.\n"
         "Input, output, signals and the exit status are the program's.\n"
         "\n"
         "  -o, --output DIRECTORY  keep the profiles there (kprf.data); the run before\n"
         "                          moves to DIRECTORY/previous\n"
         "  -q, --quiet             print no report\n"
         "  --alloc                 also trace allocations\n"
         "\n"
         "These set the KPRF_ variable of the same name, which `man 7 kprf` explains.\n"
         "Variables that are already set are passed on.\n"
         "  --waits, --no-waits     record blocking calls and contended locks (on)\n"
         "  --file PATTERN          name the profiles yourself, in place of -o");
    for (size_t i = 0; i < LENGTH(variable_flags); i++) {
        const struct variable_flag *flag = &variable_flags[i];
        int used = printf("  --%s %s", flag->name, flag->argument);
        printf("%*s%s\n", HELP_COLUMN - used, "", flag->help);
    }
}

const char *variable_value(const char *name)
{
    const char *value = getenv(name);

    return value && value[strspn(value, " \t")] ? value : NULL;
}

static bool is_among(const char *words, const char *value)
{
    char *padded_words = format_text(" %s ", words), *padded = format_text(" %s ", value);
    bool found = !strchr(value, ' ') && strcasestr(padded_words, padded);

    free(padded_words);
    free(padded);
    return found;
}

static bool set_variable(const struct variable_flag *flag, const char *value)
{
    if (flag->words && !is_among(flag->words, value)) {
        complain("--%s does not take '%s'; it takes one of: %s", flag->name, value, flag->words);
        return false;
    }
    char *name = format_text("KPRF_%s", flag->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    setenv(name, value, true);
    free(name);
    return true;
}

/* Takes `--waits 0` as well as `--waits=0`, since every other variable's flag has a value. */
static bool set_waits(char **argv)
{
    static const struct variable_flag waits = {.name = "waits", .words = "0 1"};

    if (!optarg && argv[optind] && is_among(waits.words, argv[optind]))
        return set_variable(&waits, argv[optind++]);
    return set_variable(&waits, optarg ? optarg : "1");
}

static bool take_flag(struct settings *settings, int flag, char **argv)
{
    switch (flag) {
    case 'o':
        settings->folder = optarg;
        return true;
    case 'q':
        settings->quiet = true;
        return true;
    case FLAG_ALLOC:
        settings->traces_allocations = true;
        return true;
    case FLAG_WAITS:
        return set_waits(argv);
    case FLAG_NO_WAITS:
        return setenv("KPRF_WAITS", "0", true) == 0;
    case FLAG_FILE:
        return setenv("KPRF_FILE", optarg, true) == 0;
    case ':':
        complain("%s needs a value", argv[optind - 1]);
        return false;
    case '?':
        complain("cannot make out the option %s; see `kprf run --help`",
                 optopt && optopt < FLAG_ALLOC ? (char[]){'-', (char)optopt, '\0'}
                                               : argv[optind - 1]);
        return false;
    default:
        return set_variable(&variable_flags[flag - FIRST_VARIABLE_FLAG], optarg);
    }
}

/* The program's children may start in other directories. */
static bool anchor_exclude_file(void)
{
    const char *path = variable_value("KPRF_EXCLUDE_FILE");
    char *whole = path ? realpath(path, NULL) : NULL;

    if (path && !whole) {
        complain("cannot read the exclusions in %s: %s", path, strerror(errno));
        return false;
    }
    if (whole)
        setenv("KPRF_EXCLUDE_FILE", whole, true);
    free(whole);
    return true;
}

enum status settings_parse(struct settings *settings, int argc, char **argv)
{
    struct option flags[LENGTH(own_flags) + LENGTH(variable_flags) + 1] = {0};

    *settings = (struct settings){0};
    memcpy(flags, own_flags, sizeof own_flags);
    for (size_t i = 0; i < LENGTH(variable_flags); i++)
        flags[LENGTH(own_flags) + i] = (struct option){variable_flags[i].name, required_argument,
                                                       NULL, FIRST_VARIABLE_FLAG + (int)i};
    for (int flag; (flag = getopt_long(argc, argv, "+:o:qh", flags, NULL)) != -1;) {
        if (flag == 'h') {
            print_help();
            return STATUS_DONE;
        }
        if (!take_flag(settings, flag, argv))
            return STATUS_USAGE;
    }
    if (optind == argc) {
        complain("run needs a command to record, as in: kprf run ./prog");
        return STATUS_USAGE;
    }
    if (!anchor_exclude_file())
        return STATUS_USAGE;
    settings->command = argv + optind;
    return STATUS_DONE;
}
