#include "run/settings.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "kprf_settings.h"

#define HELP_COLUMN 26

#define NUMBER_ROW(name, field, argument, standard, least, most, summary, details) \
    {"KPRF_" #name, argument, summary, false},
#define WORD_ROW(name, field, words, values, summary, details) \
    {"KPRF_" #name, words, summary, true},
#define TEXT_ROW(name, field, argument, summary, details) {"KPRF_" #name, argument, summary, false},

static const struct variable {
    const char *name, *argument, *summary;
    bool takes_words; /* those in `argument`; other values are the runtime's to judge */
} variables[] = {KPRF_SETTINGS(NUMBER_ROW, WORD_ROW, TEXT_ROW)};

enum { FLAG_ALLOC = 256, FLAG_NO_WAITS, FLAG_NO_CHILDREN, FIRST_VARIABLE_FLAG };

static const struct option own_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {"alloc", no_argument, NULL, FLAG_ALLOC},
    {"no-waits", no_argument, NULL, FLAG_NO_WAITS},
};

/* KPRF_MAX_SIZE has the flag --max-size, and so on. */
static const char *flag_name(const struct variable *variable)
{
    static char names[LENGTH(variables)][32];
    const char *letters = variable->name + strlen("KPRF_");
    char *name = names[variable - variables];

    for (size_t i = 0; letters[i]; i++)
        name[i] = (char)(letters[i] == '_' ? '-' : tolower((unsigned char)letters[i]));
    return name;
}

/* Its flag may stand alone, and then means 1. */
static bool is_switch(const struct variable *variable)
{
    return strcmp(variable->argument, "0|1") == 0;
}

/* Completion reads the flags and their words from these lines. */
static void print_help(const struct command_help *help)
{
    puts(help->usage);
    if (help->is_for_pids)
        puts("  --no-children           leave out their descendants");
    puts("  -o, --output DIRECTORY  keep the profiles there (kprf.data); the run before\n"
         "                          moves to DIRECTORY/previous\n"
         "  -q, --quiet             print no report\n"
         "  --alloc                 also trace allocations\n"
         "  --no-waits              leave out blocking calls and contended locks\n"
         "\n"
         "These set the KPRF_ variable of the same name, which `man 7 kprf` explains.\n"
         "Variables that are already set are passed on.");
    for (const struct variable *each = variables; each < variables + LENGTH(variables); each++) {
        int used = printf("  --%s %s", flag_name(each), is_switch(each) ? "" : each->argument);
        if (used + 2 > HELP_COLUMN) {
            putchar('\n');
            used = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - used, "", each->summary);
    }
}

const char *variable_value(const char *name)
{
    const char *value = getenv(name);

    return value && value[strspn(value, " \t")] ? value : NULL;
}

static bool is_among(const char *words, const char *value)
{
    char *padded_words = format_text("|%s|", words), *padded = format_text("|%s|", value);
    bool found = !strchr(value, '|') && strcasestr(padded_words, padded);

    free(padded_words);
    free(padded);
    return found;
}

static bool set_variable(const struct variable *variable, char **argv)
{
    const char *value = optarg;

    /* A switch takes `--waits 0` as well as `--waits=0`, since every other flag has a value. */
    if (!value)
        value = argv[optind] && is_among(variable->argument, argv[optind]) ? argv[optind++] : "1";
    if (variable->takes_words && !is_among(variable->argument, value)) {
        complain("--%s does not take '%s'; it takes one of %s", flag_name(variable), value,
                 variable->argument);
        return false;
    }
    return setenv(variable->name, value, true) == 0;
}

static bool take_flag(struct settings *settings, int flag, char **argv)
{
    settings->has_choices |= flag >= FLAG_ALLOC && flag != FLAG_NO_CHILDREN;
    switch (flag) {
    case FLAG_NO_CHILDREN:
        settings->no_children = true;
        return true;
    case 'o':
        settings->folder = optarg;
        return true;
    case 'q':
        settings->quiet = true;
        return true;
    case FLAG_ALLOC:
        settings->traces_allocations = true;
        return true;
    case FLAG_NO_WAITS:
        return setenv("KPRF_WAITS", "0", true) == 0;
    case ':':
        complain("%s needs a value", argv[optind - 1]);
        return false;
    case '?':
        complain("cannot make out the option %s; see `kprf %s --help`",
                 optopt && optopt < FLAG_ALLOC ? (char[]){'-', (char)optopt, '\0'}
                                               : argv[optind - 1],
                 argv[0]);
        return false;
    default:
        return set_variable(&variables[flag - FIRST_VARIABLE_FLAG], argv);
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

enum status settings_parse(struct settings *settings, const struct command_help *help, int argc,
                           char **argv)
{
    struct option flags[LENGTH(own_flags) + LENGTH(variables) + 2] = {0};
    const char *letters = help->is_for_pids ? ":o:qh" : "+:o:qh";

    *settings = (struct settings){0};
    memcpy(flags, own_flags, sizeof own_flags);
    for (size_t i = 0; i < LENGTH(variables); i++)
        flags[LENGTH(own_flags) + i] =
            (struct option){flag_name(&variables[i]),
                            is_switch(&variables[i]) ? optional_argument : required_argument, NULL,
                            FIRST_VARIABLE_FLAG + (int)i};
    if (help->is_for_pids)
        flags[LENGTH(flags) - 2] =
            (struct option){"no-children", no_argument, NULL, FLAG_NO_CHILDREN};
    for (int flag; (flag = getopt_long(argc, argv, letters, flags, NULL)) != -1;) {
        if (flag == 'h') {
            print_help(help);
            return STATUS_DONE;
        }
        if (!take_flag(settings, flag, argv))
            return STATUS_USAGE;
    }
    if (!anchor_exclude_file())
        return STATUS_USAGE;
    settings->operands = argv + optind;
    return STATUS_DONE;
}
