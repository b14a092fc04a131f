/* `kprf window`: profiles of the next seconds of running processes. */
#include <ctype.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "front.h"
#include "remote/save.h"
#include "remote/series.h"

/* A window that is to be followed by another is held this much longer, while it is written. */
#define HOLD_MARGIN_NS (UINT64_C(60) * NS_PER_SECOND)

static const char usage[] =
    "Usage: kprf window [OPTION]... PID[,PID]... SECONDS -o FILE\n"
    "       kprf window [OPTION]... PID[,PID]... SECONDS --repeat -o DIRECTORY\n"
    "Writes a profile of the next seconds of running processes and their descendants.\n"
    "A paused process records for just that time, and nothing that it has recorded is erased.\n"
    "Ctrl-C ends the window early, and keeps it.\n"
    "\n"
    "  -o, --output FILE  its extension picks the format, as in `kprf report`\n"
    "  --repeat           write one window after another, with no gap, into a directory;\n"
    "                     -o DIRECTORY/NAME.pb.gz picks their names and format\n"
    "  --keep N           remove the oldest of them, so that N stay\n"
    "  --no-children      leave the descendants out\n";

struct request {
    struct roots roots;
    uint64_t length_ns, keep;
    const char *output;
    bool repeats;
};

struct session {
    const struct request *request;
    struct follower follower;
    sigset_t interruptions;
    int interruption; /* a signal, or 0 */
    /* Of the window in hand. */
    struct options options;
    struct profile *sum;
    bool is_whole;
};

static bool parse_keep(const char *text, uint64_t *keep)
{
    char *end;

    *keep = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && *keep)
        return true;
    complain("--keep wants a number of files, from 1, not '%s'", text);
    return false;
}

static bool parse_operands(struct request *request, int count, char **operands)
{
    double seconds;

    for (int i = 0; i < count - 1; i++)
        if (!pids_parse(&request->roots.pids, operands[i])) {
            complain("'%s' is not the number of a process", operands[i]);
            return false;
        }
    if (!parse_seconds(operands[count - 1], &seconds))
        return false;
    request->length_ns = greatest((uint64_t)(seconds * NS_PER_SECOND), 1);
    if (request->keep && !request->repeats)
        complain("--keep works only with --repeat");
    else if (request->repeats && strcmp(request->output, "-") == 0)
        complain("--repeat writes into a directory, not to standard output");
    else
        return true;
    return false;
}

/* Leaves the length 0 if there is nothing to do. */
static enum status parse(struct request *request, int argc, char **argv)
{
    static const struct option flags[] = {
        {"output", required_argument, NULL, 'o'}, {"repeat", no_argument, NULL, 'r'},
        {"keep", required_argument, NULL, 'k'},   {"no-children", no_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},         {0}};
    int flag;

    while ((flag = getopt_long(argc, argv, ":o:h", flags, NULL)) != -1 && !strchr(":?", flag)) {
        if (flag == 'h')
            return fputs(usage, stdout) < 0 ? STATUS_FAILED : STATUS_DONE;
        if (flag == 'k' && !parse_keep(optarg, &request->keep))
            return STATUS_USAGE;
        request->output = flag == 'o' ? optarg : request->output;
        request->repeats |= flag == 'r';
        request->roots.no_children |= flag == 'n';
    }
    if (flag != -1 || argc - optind < 2 || !request->output || !*request->output) {
        complain("window needs PID SECONDS -o FILE, as in: kprf window 1234 5 -o load.kPrf2");
        return STATUS_USAGE;
    }
    return parse_operands(request, argc - optind, argv + optind) ? STATUS_DONE : STATUS_USAGE;
}

static sigset_t block_interruptions(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action;
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static bool is_interrupted(uint64_t wait_ns, void *data)
{
    struct session *session = data;
    int number = sigtimedwait(&session->interruptions, NULL, &(struct timespec){0, (long)wait_ns});

    session->interruption = number > 0 ? number : 0;
    return number > 0;
}

static bool hold_until(struct session *session, uint64_t until_ns)
{
    struct problem problem;

    if (follower_hold(&session->follower, until_ns, &problem))
        return true;
    complain("pid %d: %s", session->request->roots.pids.items[0], problem.text);
    return false;
}

static void explain(const struct session *session, const struct followed *process,
                    const struct window_facts *facts)
{
    const struct target *target = &process->target;

    if (facts->lacks_records)
        complain("the window leaves out records that only a newer kprf knows");
    if (!pids_have(&session->request->roots.pids, target->pid))
        return;
    if (facts->begins_at_reset)
        complain("pid %d was reset meanwhile, so its window begins there", target->pid);
    if (!process->last.live)
        complain("pid %d ended, or began another program, after %.2f s of the window", target->pid,
                 facts->seconds);
    else if (process->released_tick && !process->was_answered && session->follower.count == 1)
        complain("pid %d %s, so the window holds nothing", target->pid, target_excuse(target));
    else if (session->interruption)
        complain("interrupted: the window holds %.2f s", facts->seconds);
}

/* A lone window stays a recording, so that names can still be looked up. Those of a series are
 * merged files, which outlive the program's binaries. */
static void take_window(struct followed *process, const struct image *window,
                        const struct window_facts *facts, void *data)
{
    struct session *session = data;
    enum format format = session->options.format;
    bool keeps_threads = format == FORMAT_MERGED || format == FORMAT_HTML;

    explain(session, process, facts);
    if (format == FORMAT_MERGED && session->follower.count == 1 && !session->request->repeats)
        session->is_whole &= save_image(session->request->output, window);
    else
        session->is_whole &= add_window(session->sum, window, &session->options,
                                        keeps_threads ? SPLIT_BY_THREAD : SPLIT_NONE);
}

static bool write_window(struct session *session, const char *path)
{
    session->options = save_options(path);
    session->sum = profile_new();
    session->is_whole = true;
    if (!follower_cut(&session->follower, false, take_window, session))
        session->is_whole = false;
    if (session->sum->process_count)
        session->is_whole &= save_sum(&session->options, session->sum);
    else
        profile_free(session->sum);
    return session->is_whole;
}

static bool write_one(struct session *session)
{
    const struct request *request = session->request;
    uint64_t due = follower_clock_ns() + request->length_ns;

    if (!save_is_possible(request->output, &session->follower) || !hold_until(session, due))
        return false;
    follower_wait(&session->follower, due, is_interrupted, session);
    follower_release(&session->follower);
    return write_window(session, request->output);
}

static char *next_name(const struct series *series)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return series_name(series, timespec_ns(now));
}

/* The windows keep to their beat, unless writing one takes longer than the next should. */
static bool write_series(struct session *session, struct series *series)
{
    struct follower *follower = &session->follower;
    uint64_t length = session->request->length_ns, due = follower_clock_ns() + length;
    char *path = next_name(series);
    bool is_good = save_is_possible(path, follower), goes_on = is_good;

    while (goes_on && (is_good = hold_until(session, due + HOLD_MARGIN_NS))) {
        goes_on = follower_wait(follower, due, is_interrupted, session);
        if (!goes_on)
            follower_release(follower);
        char *next = next_name(series);
        goes_on &= is_good = write_window(session, path);
        series_add(series, path);
        free(path);
        path = next;
        due = greatest(due + length, follower_clock_ns());
    }
    free(path);
    return is_good;
}

static enum status take_windows(struct session *session)
{
    const struct request *request = session->request;
    struct series series = {0};
    struct problem problem;
    bool is_done = follower_start(&session->follower, &request->roots, false, &problem);

    if (!is_done)
        complain("pid %d: %s", request->roots.pids.items[0], problem.text);
    else if (request->repeats)
        is_done =
            series_open(&series, request->output, request->keep) && write_series(session, &series);
    else
        is_done = write_one(session);
    series_free(&series);
    follower_free(&session->follower);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

int command_window(int argc, char **argv)
{
    struct request request = {0};
    enum status status = parse(&request, argc, argv);
    struct session session = {.request = &request};
    struct family family = {0};

    if (status == STATUS_DONE && request.length_ns) {
        session.interruptions = block_interruptions();
        status = family_find(&family, &request.roots) ? take_windows(&session) : STATUS_FAILED;
    }
    family_free(&family);
    free(request.roots.pids.items);
    /* A signal is how a series is meant to end. */
    if (status == STATUS_DONE && session.interruption && !request.repeats)
        return 128 + session.interruption;
    return (int)status;
}
