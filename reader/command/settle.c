/* What follows from the command line as a whole, and from the terminal. */
#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "command/flags.h"
#include "command/registry.h"
#include "load/load.h"

#define DEFAULT_WIDTH 80
#define NARROWEST 20
#define WIDEST 10000

static bool is_mistyped_view(const char *word)
{
    char *known = NULL;

    if (strpbrk(word, "./") || strcmp(word, "-") == 0 || access(word, F_OK) == 0)
        return false;
    for (size_t i = 0; i < view_count; i++)
        list_append(&known, ", ", views[i].name);
    complain("%s: no such file, directory or view; the views are: %s", word, known);
    free(known);
    return true;
}

static bool check_operands(const struct view *view, const struct options *options)
{
    if (view->operands == TAKES_NAME && !options->subject)
        complain("%s needs the name of a function", view->name);
    else if (view->operands == TAKES_TWO_INPUTS && (options->input_count != 2 || options->pid))
        complain("%s needs two files or directories, or two runs of `kprf run`: %s", view->name,
                 view->usage);
    else if (view->operands == TAKES_OUTPUT && !options->output)
        complain("%s needs %s", view->name, view->usage);
    else if (view->no_thread && options->thread)
        complain("%s takes no --thread, as %s", view->name, view->no_thread);
    else
        return true;
    return false;
}

/* One directory of `kprf run`, or none, stands for the two runs in it. */
static void compare_last_runs(struct options *options)
{
    static char *runs[2];

    runs[1] = options->input_count ? options->inputs[0] : RUN_FOLDER;
    runs[0] = format_text("%s/" PREVIOUS_RUN, runs[1]);
    if (access(runs[0], F_OK) == 0) {
        options->inputs = runs;
        options->input_count = 2;
    }
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static bool settle_view(struct command *command, char **operands, size_t count)
{
    struct options *options = &command->options;
    size_t used = 0;

    for (size_t i = 0; count && i < view_count; i++)
        if (strcmp(operands[0], views[i].name) == 0) {
            command->view = &views[i];
            used = 1;
        }
    if (count && !used && is_mistyped_view(operands[0]))
        return false;
    const struct view *view = command->view;
    if (view->operands == TAKES_NAME && used < count)
        options->subject = operands[used++];
    if (view->operands == TAKES_NUMBER && used < count && is_number(operands[used])) {
        options->number = (uint32_t)least(strtoull(operands[used++], NULL, 10), UINT32_MAX);
        if (!options->number) {
            complain("%s numbers its rows from 1", view->name);
            return false;
        }
    }
    options->view = view->traits;
    options->inputs = operands + used;
    options->input_count = count - used;
    if (view->operands == TAKES_TWO_INPUTS && options->input_count < 2)
        compare_last_runs(options);
    return check_operands(view, options);
}

static enum format format_named(const char *name)
{
    enum format format = 0;

    while (format < FORMAT_COUNT && strcasecmp(formats[format].name, name) != 0)
        format++;
    return format;
}

static bool settle_format(const struct view *view, struct options *options, const char *name)
{
    enum format format = FORMAT_COUNT;
    char *known = NULL;

    if (name)
        format = format_named(name);
    else if (options->output && view->operands != TAKES_OUTPUT)
        format = format_of_file(options->output);
    if (!name && format == FORMAT_COUNT)
        format = (enum format)__builtin_ctz(view->formats);
    options->format = format;
    if (view->formats >> format & 1)
        return true;
    for (enum format each = 0; each < FORMAT_COUNT; each++)
        if (view->formats >> each & 1)
            list_append(&known, ", ", formats[each].name);
    complain("the view %s has no format '%s'; it has: %s%s", view->name,
             name ? name : formats[format].name, known,
             format == FORMAT_PROMETHEUS ? " (try the view stats)"
             : format == FORMAT_MERGED   ? " (try the view merge)"
                                         : "");
    free(known);
    return false;
}

static struct winsize terminal_size(bool is_terminal)
{
    struct winsize size = {0};

    return is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){0};
}

static uint64_t natural_width(const struct options *options, bool is_terminal)
{
    const char *columns = getenv("COLUMNS");
    struct winsize size = terminal_size(is_terminal);

    if (size.ws_col)
        return size.ws_col;
    if (!options->output && columns && isdigit((unsigned char)*columns))
        return strtoull(columns, NULL, 10);
    return is_terminal ? DEFAULT_WIDTH : 0;
}

static bool settle_look(struct command *command)
{
    struct options *options = &command->options;
    const char *when = command->color ? command->color : "auto";
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_terminal = !options->output && isatty(STDOUT_FILENO);
    bool is_dumb = terminal && strcmp(terminal, "dumb") == 0;
    uint64_t width =
        command->width == OPTION_UNSET ? natural_width(options, is_terminal) : command->width;

    if (!pattern_matches("auto,always,never", when)) {
        complain("--color wants auto, always or never, not '%s'", when);
        return false;
    }
    options->color = strcmp(when, "auto") == 0 ? is_terminal && !is_dumb && !(no_color && *no_color)
                                               : strcmp(when, "always") == 0;
    options->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    options->height = terminal_size(is_terminal).ws_row;
    options->width = width ? (unsigned)least(greatest(width, NARROWEST), WIDEST) : 0;
    return true;
}

static void settle_inlining(const struct view *view, struct options *options)
{
    enum format format = options->format;
    bool is_graph = (format == FORMAT_HTML || format == FORMAT_PPROF) && !view->run;

    options->with_inline |= is_graph || (view->traits.inlines && format == FORMAT_TEXT);
    options->skips_locations =
        (format <= FORMAT_JSON || format == FORMAT_FOLDED) && !view->traits.lines &&
        (options->no_inline || (!options->with_inline && !options->name && !options->subject));
}

enum status settle_command(struct command *command, char **operands, size_t count)
{
    struct options *options = &command->options;

    if (!settle_view(command, operands, count) ||
        !settle_format(command->view, options, command->format))
        return STATUS_USAGE;
    if (!options->metric && options->format != FORMAT_TEXT)
        options->metric = command->view->metric;
    settle_inlining(command->view, options);
    if (options->output && strcmp(options->output, "-") == 0)
        options->output = NULL;
    return settle_look(command) ? STATUS_DONE : STATUS_USAGE;
}
