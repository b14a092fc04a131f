/* Follows trees of processes while workers come and go, and cuts what they record into windows.
 * Each window begins where the one before ended, so that their counts add up. */
#ifndef FRONT_REMOTE_FOLLOW_H
#define FRONT_REMOTE_FOLLOW_H

#include "base/lookup.h"
#include "load/family.h"
#include "load/window.h"
#include "remote/hold.h"

struct followed {
    struct target target;
    char *path;
    ino_t inode;
    struct image last; /* its settled copy at the latest cut; without bytes before the first */
    struct hold hold;
    uint64_t released_tick; /* if it was paused before its hold; or 0 */
    bool was_paused, needs_guard, was_answered;
    void *data; /* the caller's, from malloc */
};

struct follower {
    const struct roots *roots;
    struct followed *processes;
    size_t count;
    uint64_t held_until_ns; /* or 0 */
    struct newcomers *newcomers;
};

/* The first window begins now, or with `takes_past` where each process did. Call follower_free
 * even if this fails. */
bool follower_start(struct follower *follower, const struct roots *roots, bool takes_past,
                    struct problem *problem);
void follower_free(struct follower *follower);

/* Takes up the processes that were born since the last look, even those that have ended. */
void follower_look(struct follower *follower);
bool follower_is_alive(const struct follower *follower);

/* Makes them record until that time of follower_clock_ns, in place of an earlier one. */
bool follower_hold(struct follower *follower, uint64_t until_ns, struct problem *problem);
void follower_release(struct follower *follower);
uint64_t follower_clock_ns(void);

/* Waits for up to that long, which is below a second, and returns true to give up. */
typedef bool interrupter(uint64_t wait_ns, void *data);

/* Waits until that time, and then looks. False if it was interrupted, or all have ended. */
bool follower_wait(struct follower *follower, uint64_t until_ns, interrupter *is_interrupted,
                   void *data);

/* A process whose `last` copy is not live has ended, and is followed no further. */
typedef void window_taker(struct followed *process, const struct image *window,
                          const struct window_facts *facts, void *data);

/* Ends the window of each process, or only of those that have ended. Complains of a profile that
 * cannot be read, and then returns false. */
bool follower_cut(struct follower *follower, bool only_ended, window_taker *take, void *data);

/* Loads a window and adds it to a sum. Complains if it fails. */
bool add_window(struct profile *sum, const struct image *window, const struct options *options,
                enum split split);

#endif
