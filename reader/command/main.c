/* kprf-report: load, name, sum, and show in a view or format. */
#include <locale.h>

#include "command/flags.h"
#include "command/output.h"
#include "load/load.h"
#include "model/unmatched.h"

static enum status report(const struct view *view, const struct options *options, FILE *out)
{
    enum status loading = STATUS_DONE;

    if (view->run)
        return view->run(options, out);
    struct profile *profile = load_inputs(options, &loading);
    if (!profile)
        return loading;
    complain_of_unmatched(&(const struct profile *){profile}, 1, options);
    bool is_export = formats[options->format].show != NULL;
    enum status showing =
        (is_export ? formats[options->format].show : view->show)(profile, options, out);
    profile_free(profile);
    return showing != STATUS_DONE ? showing : loading;
}

int main(int argc, char **argv)
{
    static struct command command; /* what it owns lasts until the end */

    /* Only the character set: numbers and the order of names must not depend on the user. */
    setlocale(LC_CTYPE, "");
    enum status status = command_parse(&command, argc, argv);
    if (status != STATUS_DONE)
        return (int)status;
    FILE *out = output_open(&command.options, &status);
    if (!out)
        return (int)status;
    return (int)output_close(out, report(command.view, &command.options, out));
}
