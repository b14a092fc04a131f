/* The screen of `top`. */
#ifndef READER_VIEWS_LIVE_SCREEN_H
#define READER_VIEWS_LIVE_SCREEN_H

#include "views/live/watch.h"

/* A pane may have the screen to itself. */
enum pane { PANE_FUNCTIONS, PANE_THREADS, PANE_STATISTICS, PANES, ALL_PANES = PANES };

struct display {
    enum order order;
    enum pane pane;
    int scroll; /* rows of the first pane; drawing keeps it in range */
    bool paused;
};

/* Draws on curses' standard screen, whatever its size. Sorts the watch's activities. */
void screen_draw(struct display *display, struct watch *watch);

#endif
