/* Meets new threads before they run. */
#include "base/attached.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "code/real.h"
#include "features/life/life.h"
#include "features/sampler/sampler.h"
#include "features/signals/masks.h"
#include "process/brief.h"
#include "process/process.h"

struct thread_start {
    void *(*function)(void *);
    void *argument;
    uint64_t spared_signals;
};

static void free_start(struct thread_start *start)
{
    lock_write();
    heap_free(start, sizeof *start);
    lock_release();
    attached_pin(false);
}

static void *register_and_run(void *data)
{
    struct thread_start start = *(struct thread_start *)data;

    free_start(data);
    masks_inherit(start.spared_signals);
    sampler_meet_thread();
    life_note_start((uintptr_t)start.function);
    return start.function(start.argument);
}

/* The sampler has to meet threads that make no instrumented call, and a thread inherits the mask
 * that its creator believes in. */
WRAPPER int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*function)(void *), void *argument)
{
    struct thread_start *start = NULL;

    if (brief_is_asleep)
        process_start();
    uint64_t spared = masks_spared();
    if (sampler_is_on() || config.waits || spared) {
        lock_write();
        start = heap_alloc(sizeof *start);
        lock_release();
    }
    if (!start)
        return REAL(create_thread)(thread, attributes, function, argument);
    attached_pin(true);
    *start = (struct thread_start){function, argument, spared};
    int error = REAL(create_thread)(thread, attributes, register_and_run, start);
    if (error)
        free_start(start);
    return error;
}
