/* Reads the options on the command line. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "command/flags.h"
#include "command/output.h"
#include "command/registry.h"
#include "load/family.h"

/* getopt_long gives a flag's letter, or this plus its index. */
#define FIRST_LONG_CODE 256
#define LONGEST_INTERVAL 86400

static bool parse_count(const char *text, uint64_t *count)
{
    char *end;

    errno = 0;
    *count = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *count <= INT64_MAX;
}

static bool parse_real(const char *text, const char *unit, double *real)
{
    char *end;

    errno = 0;
    *real = strtod(text, &end);
    return (isdigit((unsigned char)*text) || *text == '.') && end != text && !errno &&
           (!*end || strcmp(end, unit) == 0);
}

static _Noreturn void end_after_printing(void)
{
    exit((int)output_close(stdout, STATUS_DONE));
}

/* Returns what the flag wants instead, or NULL if the text will do. */
static const char *store(const struct flag *flag, const char *text, void *field)
{
    double real;

    switch (flag->type) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        return NULL;
    case FLAG_TEXT:
        *(const char **)field = text;
        return *text ? NULL : "a value";
    case FLAG_COUNT:
        return parse_count(text, field) ? NULL : "a whole number";
    case FLAG_PERCENT:
        if (!parse_real(text, "%", &real))
            return "a percentage, such as 5 or 0.5%";
        *(double *)field = real / 100;
        return NULL;
    case FLAG_SECONDS:
        if (!parse_real(text, "s", &real) || real <= 0 || real > LONGEST_INTERVAL)
            return "seconds, such as 2 or 0.5";
        *(double *)field = real;
        return NULL;
    case FLAG_PID:
        return pids_parse(field, text) ? NULL : "a process id, or several";
    case FLAG_HELP:
        print_help(stdout);
        end_after_printing();
    default:
        puts("kprf-report " KPRF_VERSION);
        end_after_printing();
    }
}

static const struct flag *flag_of(int code)
{
    for (size_t i = 0; code && i < flag_count; i++)
        if (code == flags[i].letter || code == FIRST_LONG_CODE + (int)i)
            return &flags[i];
    return NULL;
}

static void complain_of_option(int code, const char *word)
{
    const struct flag *flag = flag_of(optopt);
    const char letter[] = {'-', (char)optopt, '\0'};
    char *known = NULL;

    if (flag) {
        complain("--%s %s", flag->name, code == ':' ? "needs a value" : "takes no value");
        return;
    }
    for (size_t i = 0; i < flag_count; i++)
        list_append(&known, " --", flags[i].name);
    complain("unknown option '%s'; the options are: --%s", optopt ? letter : word, known);
    free(known);
}

/* Sets a bit in `given` for each flag. */
static bool read_flags(struct command *command, int argc, char **argv, uint64_t *given)
{
    struct option *names = allocate(flag_count + 1, sizeof *names);
    char *letters = allocate(2 * flag_count + 2, 1), *end = stpcpy(letters, ":");
    bool good = true;

    for (size_t i = 0; i < flag_count; i++) {
        names[i] =
            (struct option){flags[i].name, flags[i].argument ? required_argument : no_argument,
                            NULL, FIRST_LONG_CODE + (int)i};
        if (flags[i].letter)
            end += sprintf(end, "%c%s", flags[i].letter, flags[i].argument ? ":" : "");
    }
    for (int code; good && (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        const struct flag *flag = flag_of(code);
        const char *wanted = flag ? store(flag, optarg, (char *)command + flag->offset) : NULL;
        if (!flag)
            complain_of_option(code, argv[optind - 1]);
        else if (wanted)
            complain("--%s wants %s, not '%s'", flag->name, wanted, optarg);
        else
            *given |= UINT64_C(1) << (flag - flags);
        good = flag && !wanted;
    }
    free(names);
    free(letters);
    return good;
}

enum status command_parse(struct command *command, int argc, char **argv)
{
    uint64_t given = 0;

    *command =
        (struct command){.view = &views[0], .options = options_default(), .width = OPTION_UNSET};
    if (!read_flags(command, argc, argv, &given))
        return STATUS_USAGE;
    if (command->options.roots.pids.count)
        command->options.pid = command->options.roots.pids.items[0];
    enum status status = settle_command(command, argv + optind, (size_t)(argc - optind));
    for (size_t i = 0; status == STATUS_DONE && i < flag_count; i++)
        if (given >> i & 1 && !pattern_matches(flags[i].views, command->view->name)) {
            complain("--%s works only with the view %s", flags[i].name, flags[i].views);
            status = STATUS_USAGE;
        }
    return status;
}
