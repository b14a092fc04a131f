/* `top`: the terminal, the keys and the clock. watch.c reads and screen.c draws. */
#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "views/live/batch.h"
#include "views/live/screen.h"
#include "views/views.h"

#define NS_PER_MS 1000000
#define LONGEST_WAIT_MS 60000
/* The first screen shows the whole run so far, so the second follows soon. */
#define FIRST_INTERVAL_NS 250000000

/* Returns false to quit. */
static bool handle_key(struct display *display, struct watch *watch, int key)
{
    switch (key) {
    case 'q':
    case 'Q':
        return false;
    case 'p':
    case ' ':
        display->paused = !display->paused;
        break;
    case 'i':
        watch->shows_idle = !watch->shows_idle;
        break;
    case 's':
        display->order = (display->order + 1) % ORDERS;
        display->scroll = 0;
        break;
    case '\t':
        display->pane = (display->pane + 1) % (ALL_PANES + 1);
        display->scroll = 0;
        break;
    case KEY_DOWN:
    case KEY_UP:
        display->scroll += key == KEY_DOWN ? 1 : -1;
        break;
    case KEY_NPAGE:
    case KEY_PPAGE:
        display->scroll += (key == KEY_NPAGE ? LINES : -LINES) / 2;
        break;
    case KEY_HOME:
        display->scroll = 0;
        break;
    default:
        break;
    }
    return true;
}

/* curses reports that as it does a timeout, so the loop would spin. */
static bool terminal_is_gone(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};

    return poll(&input, 1, 0) > 0;
}

static void run_screen(struct watch *watch)
{
    struct display display = {.order = BY_SELF, .pane = ALL_PANES};
    uint64_t interval_ns = (uint64_t)(watch->options->interval * 1e9);
    uint64_t due = watch_clock_ns() + least(interval_ns, FIRST_INTERVAL_NS);

    do {
        if (watch_clock_ns() >= due) {
            if (!display.paused)
                watch_update(watch);
            due = plus(watch_clock_ns(), interval_ns);
        }
        screen_draw(&display, watch);
        timeout((int)least(minus(due, watch_clock_ns()) / NS_PER_MS + 1, LONGEST_WAIT_MS));
    } while (handle_key(&display, watch, getch()) && !terminal_is_gone());
}

static enum status show(struct watch *watch, FILE *out)
{
    if (!isatty(fileno(out)) || !isatty(STDIN_FILENO)) {
        complain("`top` needs a terminal; `top --batch` does not");
        return STATUS_USAGE;
    }
    /* An exported COLUMNS would otherwise fix the size for good. */
    unsetenv("COLUMNS");
    unsetenv("LINES");
    SCREEN *screen = newterm(NULL, out, stdin);
    if (!screen) {
        complain("`top` does not know this terminal; check TERM");
        return STATUS_FAILED;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    run_screen(watch);
    endwin();
    delscreen(screen);
    return STATUS_DONE;
}

enum status view_top(const struct options *options, FILE *out)
{
    struct watch watch;
    enum status status = watch_open(&watch, options);

    if (status == STATUS_DONE)
        status = options->batch || options->iterations ? batch_run(&watch, out) : show(&watch, out);
    watch_close(&watch);
    return status;
}
