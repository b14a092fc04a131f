#include "views/live/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/filter.h"
#include "views/live/wording.h"

#define BAR_WIDTH 10
#define WIDTH_FOR_BARS 72
#define FIGURE_WIDTH 39 /* with one space, two fit in 80 columns */
#define FIGURE_VALUE_WIDTH 11
#define HEADING_LINES 2
#define LEAST_FUNCTION_LINES 6

/* Takes safe text, and cuts it to fit. */
__attribute__((format(printf, 4, 5))) static void put(int line, int column, int width,
                                                      const char *format, ...)
{
    va_list arguments;

    width = MIN(width, COLS - column);
    if (width <= 0 || line < 0 || line >= LINES)
        return;
    va_start(arguments, format);
    char *text = format_list(format, arguments), *fitted = text_fit(text, (size_t)width);
    va_end(arguments);
    mvaddstr(line, column, fitted);
    free(fitted);
    free(text);
}

static void put_text(int line, int column, int width, const char *text)
{
    char *safe = text_safe(text);

    put(line, column, width, "%s", safe);
    free(safe);
}

static void highlight(int line, int column, int width, attr_t style)
{
    mvchgat(line, column, width, style, 0, NULL);
}

static void draw_heading(const struct display *display, const struct watch *watch)
{
    char *process = wording_process(watch, display->paused), *interval = wording_interval(watch);

    put(0, 0, COLS, "%s", process);
    highlight(0, 0, -1, A_BOLD);
    put(1, 0, COLS, "%s", interval);
    free(process);
    free(interval);
}

static void draw_bar(int line, int column, double share, bool unicode)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int length = (int)(share * BAR_WIDTH * 8 + 0.5);

    for (int cell = 0; cell < BAR_WIDTH && length > 0; cell++, length -= 8)
        mvaddstr(line, column + cell, unicode ? eighths[MIN(length, 8)] : length >= 4 ? "#" : "");
}

static int name_column(void)
{
    return 31 + (COLS >= WIDTH_FOR_BARS ? BAR_WIDTH + 1 : 0);
}

static void draw_function(const struct watch *watch, int line, int index)
{
    const struct activity *activity = &watch->activities[index];
    uint32_t id = activity->function;
    char *numbers = wording_activity(watch, activity);

    put(line, 0, COLS, "%s", numbers);
    free(numbers);
    if (COLS >= WIDTH_FOR_BARS)
        draw_bar(line, 30, share_of(activity->self, watch->time), watch->options->unicode);
    put_text(line, name_column(), COLS, function_title(watch->profile, watch->options, id));
}

/* Once the process is gone, the threads that it left open are the ones of interest. */
static const struct thread *open_thread(const struct watch *watch, int index, int *count)
{
    const struct thread *found = NULL;

    *count = 0;
    for (uint32_t i = 0; i < watch->profile->thread_count; i++)
        if (watch->profile->threads[i].state != KPRF_THREAD_ENDED && (*count)++ == index)
            found = &watch->profile->threads[i];
    return found;
}

static void draw_thread(const struct watch *watch, int line, int index)
{
    int count, column = 8 + THREAD_NAME_WIDTH + 1;
    const struct thread *thread = open_thread(watch, index, &count);

    if (!thread)
        return;
    char *stack = wording_stack(watch, thread, COLS - column);
    put(line, 0, COLS, "%7d", thread->tid);
    put_text(line, 8, THREAD_NAME_WIDTH, thread->name);
    put(line, column, COLS, "%s", stack);
    free(stack);
}

static int figures_per_line(enum pane alone)
{
    return alone == PANE_STATISTICS ? 1 : MAX((COLS + 1) / (FIGURE_WIDTH + 1), 1);
}

/* A line to itself has room for the rate. */
static void draw_figure(const struct watch *watch, int line, int column, uint32_t index, bool wide)
{
    const struct figure *figure = &watch->figures.items[index];
    struct short_text value = figure_text(figure, figure->value);
    int value_width = MAX(FIGURE_VALUE_WIDTH + (wide ? 4 : 0), (int)strlen(value.text));
    int64_t change = watch->figure_changes[index];

    put(line, column, COLS, "%*s", value_width, value.text);
    column += value_width + 1;
    if (wide && change && (figure->only_rises || !watch->is_whole_run)) {
        int64_t rate =
            (int64_t)watch_per_second(watch, change < 0 ? -(uint64_t)change : (uint64_t)change);
        put(line, column, COLS, "%13s/s", figure_text(figure, change < 0 ? -rate : rate).text);
    }
    put_text(line, column + (wide ? 17 : 0), wide ? COLS : FIGURE_WIDTH - value_width - 1,
             figure->name);
}

static void draw_figures(const struct watch *watch, int line, int index, enum pane alone)
{
    int across = figures_per_line(alone), down = ((int)watch->figures.count + across - 1) / across;

    for (int i = 0; i < across && i * down + index < (int)watch->figures.count; i++)
        draw_figure(watch, line, i * (FIGURE_WIDTH + 1), (uint32_t)(i * down + index),
                    alone == PANE_STATISTICS);
}

static void draw_titles(const struct display *display, enum pane pane, int line, int hidden)
{
    static const int starts[ORDERS] = {[BY_CALLS] = 6, [BY_TOTAL] = 16, [BY_SELF] = 25};
    static const int widths[ORDERS] = {
        [BY_CALLS] = 7, [BY_TOTAL] = 5, [BY_SELF] = 4, [BY_NAME] = 8};

    if (pane == PANE_FUNCTIONS)
        mvaddnstr(line, 0, ACTIVITY_TITLES, COLS);
    else if (pane == PANE_THREADS)
        mvaddnstr(line, 0, THREAD_TITLES, COLS);
    else
        mvaddnstr(line, 0,
                  display->pane == pane ? "          value            rate  statistic"
                                        : "      value statistic",
                  COLS);
    if (pane == PANE_FUNCTIONS)
        put(line, name_column(), COLS, "function");
    if (hidden > 0 && COLS >= WIDTH_FOR_BARS)
        put(line, COLS - 18, COLS, "%12d more", hidden);
    highlight(line, 0, -1, A_REVERSE);
    if (pane == PANE_FUNCTIONS)
        highlight(line, display->order == BY_NAME ? name_column() : starts[display->order],
                  widths[display->order], A_BOLD | A_UNDERLINE);
}

static void count_rows(const struct display *display, const struct watch *watch, int rows[PANES])
{
    int across = figures_per_line(display->pane);

    rows[PANE_FUNCTIONS] = (int)watch->activity_count;
    open_thread(watch, 0, &rows[PANE_THREADS]);
    rows[PANE_STATISTICS] = ((int)watch->figures.count + across - 1) / across;
}

/* Heights include the line of titles. The functions get what the other two panes leave. */
static void share_lines(const struct display *display, const int rows[PANES], int heights[PANES])
{
    int lines = LINES - HEADING_LINES - 1;
    int spare = display->pane == ALL_PANES ? MIN(lines * 2 / 3, lines - LEAST_FUNCTION_LINES) : 0;
    int threads = rows[PANE_THREADS] ? rows[PANE_THREADS] + 1 : 0;

    heights[PANE_STATISTICS] =
        MIN(rows[PANE_STATISTICS] + 1, spare - MIN(threads, MAX(spare / 2, 2)));
    heights[PANE_THREADS] = MIN(threads, spare - heights[PANE_STATISTICS]);
    for (enum pane pane = PANE_THREADS; pane < PANES; pane++)
        if (heights[pane] < 2)
            heights[pane] = 0;
    heights[PANE_FUNCTIONS] = 0;
    heights[display->pane == ALL_PANES ? PANE_FUNCTIONS : display->pane] =
        lines - heights[PANE_THREADS] - heights[PANE_STATISTICS];
}

static void draw_panes(struct display *display, const struct watch *watch)
{
    int rows[PANES], heights[PANES], line = HEADING_LINES;

    count_rows(display, watch, rows);
    share_lines(display, rows, heights);
    for (enum pane pane = 0; pane < PANES; pane++) {
        int room = heights[pane] - 1, first = 0;
        if (room < 0)
            continue;
        if (line == HEADING_LINES)
            first = display->scroll = MAX(MIN(display->scroll, rows[pane] - room), 0);
        draw_titles(display, pane, line++, rows[pane] - room);
        for (int row = first; row < MIN(first + room, rows[pane]); row++)
            if (pane == PANE_FUNCTIONS)
                draw_function(watch, line + row - first, row);
            else if (pane == PANE_THREADS)
                draw_thread(watch, line + row - first, row);
            else
                draw_figures(watch, line + row - first, row, display->pane);
        line += room;
    }
}

static void draw_keys(const struct display *display)
{
    char *keys = format_text("q quit   p %s   s sort (%s)   i idle   tab one pane   arrows scroll",
                             display->paused ? "resume" : "pause", order_names[display->order]);

    if (LINES > HEADING_LINES)
        mvaddnstr(LINES - 1, 0, keys, COLS);
    free(keys);
}

void screen_draw(struct display *display, struct watch *watch)
{
    watch_sort(watch, display->order);
    erase();
    draw_heading(display, watch);
    draw_panes(display, watch);
    draw_keys(display);
    refresh();
}
