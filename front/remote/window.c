/* `kprf window`: a profile of the next seconds of a running process. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "front.h"
#include "load/image.h"
#include "load/window.h"
#include "remote/hold.h"
#include "remote/save.h"

#define LOOK_EVERY_NS 50000000
#define PATIENCE_MS 200

static const char usage[] =
    "Usage: kprf window PID SECONDS -o FILE\n"
    "Writes a profile of the next seconds of a running process, for every view of `kprf report`.\n"
    "A paused process records for just that time, and nothing that it has recorded is erased.\n"
    "Ctrl-C ends the window early, and keeps it.\n";

struct window {
    struct target target;
    double seconds;
    const char *output;
    struct image before, after;
    bool was_paused, was_answered;
    int interruption; /* a signal, or 0 */
};

/* Leaves `output` unset if there is nothing to do. */
static enum status parse(struct window *window, int argc, char **argv)
{
    static const struct option flags[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *output = NULL;
    int flag;

    while ((flag = getopt_long(argc, argv, ":o:h", flags, NULL)) == 'o')
        output = optarg;
    if (flag == 'h')
        return fputs(usage, stdout) < 0 ? STATUS_FAILED : STATUS_DONE;
    if (flag != -1 || argc - optind != 2 || !output || !*output) {
        complain("window needs PID SECONDS -o FILE, as in: kprf window 1234 5 -o load.kPrf2");
        return STATUS_USAGE;
    }
    if (!parse_seconds(argv[optind + 1], &window->seconds))
        return STATUS_USAGE;
    window->output = output;
    return target_open(&window->target, argv[optind]);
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

static void sleep_until(struct window *window, uint64_t end_tick, const sigset_t *interruptions)
{
    const struct target *target = &window->target;

    for (uint64_t left; (left = minus(end_tick, target_now(target))) && target_is_alive(target);) {
        uint64_t ns = scale(left, NS_PER_SECOND, target->process->ticks_per_second);
        int number = sigtimedwait(interruptions, NULL,
                                  &(struct timespec){0, (long)least(ns, LOOK_EVERY_NS)});
        if (number > 0) {
            window->interruption = number;
            return;
        }
    }
}

static bool take_copy(const struct target *target, struct image *image, uint64_t until)
{
    struct problem problem;

    if (!target_copy(target, image))
        return false;
    image->pid = target->pid;
    if (window_settle(image, until, &problem))
        return true;
    complain("cannot make a window of the profile: %s", problem.text);
    return false;
}

static bool take_copies(struct window *window)
{
    const struct target *target = &window->target;
    sigset_t interruptions = block_interruptions();
    uint64_t second = target->process->ticks_per_second;
    struct hold hold;

    window->was_paused = target_is_paused(target);
    if (!take_copy(target, &window->before, UINT64_MAX))
        return false;
    uint64_t end_tick = window->before.tick + (uint64_t)(window->seconds * (double)second);
    if (!hold_begin(&hold, target, end_tick))
        return false;
    sleep_until(window, end_tick, &interruptions);
    window->was_answered = target_await(target, hold.request, 0);
    hold_end(&hold);
    if (!window->was_paused)
        return take_copy(target, &window->after, UINT64_MAX);
    /* Once it has paused again, the copy is of one moment. */
    end_tick = target_now(target);
    target_await(target, hold.request, window->was_answered ? PATIENCE_MS : 0);
    return take_copy(target, &window->after, end_tick);
}

static void explain(const struct window *window, const struct window_facts *facts)
{
    const struct target *target = &window->target;
    double seconds = facts->seconds;

    if (facts->begins_at_reset)
        complain("the process was reset meanwhile, so the window begins there");
    if (facts->lacks_records)
        complain("the window leaves out records that only a newer kprf knows");
    if (!window->after.live)
        complain("pid %d ended, or began another program, after %.2f s of the window", target->pid,
                 seconds);
    else if (window->was_paused && !window->was_answered)
        complain("pid %d %s, so the window holds nothing", target->pid, target_excuse(target));
    else if (window->interruption)
        complain("interrupted: the window holds %.2f s", seconds);
}

int command_window(int argc, char **argv)
{
    struct window window = {0};
    enum status status = parse(&window, argc, argv);
    struct window_facts facts;
    struct image result = {0};
    struct problem problem;

    if (status != STATUS_DONE || !window.output)
        return (int)status;
    bool done = save_is_possible(window.output, window.target.file) && take_copies(&window) &&
                window_between(&result, &window.before, &window.after, &facts, &problem) &&
                save_image(window.output, &result);
    if (done)
        explain(&window, &facts);
    image_free(&result);
    image_free(&window.before);
    image_free(&window.after);
    return !done ? STATUS_FAILED : window.interruption ? 128 + window.interruption : STATUS_DONE;
}
