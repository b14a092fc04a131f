#include "attach/x86_64/halt.h"

#include <stdlib.h>

#include "attach/proc_files.h"
#include "base/memory.h"

#define MOST_FRAMES 4096

struct search {
    struct places *standing;
    unsigned frames;
};

/* Other frames go on from a return address, which follows a call. */
static int take_interrupted(Dwfl_Frame *frame, void *data)
{
    struct search *search = data;
    Dwarf_Addr pc;
    bool is_exact;

    if (dwfl_frame_pc(frame, &pc, &is_exact) && is_exact)
        APPEND(search->standing->items, search->standing->count, pc);
    return ++search->frames < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void halt_note_places(const struct tracee *thread, struct places *standing)
{
    APPEND(standing->items, standing->count, thread->own.rip);
    space_unwind(thread->space, thread->tid, take_interrupted, &(struct search){standing, 0});
}

static bool stop_thread(struct halt *halt, struct space *space, int32_t tid)
{
    struct tracee thread;

    if (proc_files_is_kernel_worker(tid))
        return true;
    tracee_prepare(&thread, space);
    if (!tracee_seize(&thread, tid))
        return !proc_files_is_alive(tid);
    APPEND(halt->threads, halt->count, thread);
    return true;
}

/* A thread may start another until it has stopped. */
bool halt_begin(struct halt *halt, const struct tracee *borrowed, struct places *standing)
{
    struct pids seen = {0};
    bool has_all = true;

    *halt = (struct halt){0};
    APPEND(seen.items, seen.count, borrowed->tid);
    for (size_t before = 0; has_all && before != seen.count;) {
        struct pids threads = proc_files_threads(borrowed->space->pid);
        before = seen.count;
        for (size_t i = 0; has_all && i < threads.count; i++) {
            if (pids_have(&seen, threads.items[i]))
                continue;
            APPEND(seen.items, seen.count, threads.items[i]);
            has_all = stop_thread(halt, borrowed->space, threads.items[i]);
        }
        free(threads.items);
    }
    for (size_t i = 0; i < halt->count; i++)
        halt_note_places(&halt->threads[i], standing);
    free(seen.items);
    return has_all;
}

void halt_end(struct halt *halt, struct tracee *borrowed)
{
    for (size_t i = 0; i < halt->count; i++) {
        tracee_let_go(&halt->threads[i]);
        borrowed->keeps_stub |= halt->threads[i].keeps_stub;
    }
    free(halt->threads);
    *halt = (struct halt){0};
}
