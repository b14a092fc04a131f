/* Writes recordings by hand, so that a test knows every number in them. The clock runs at 1 GHz,
 * so a tick is a nanosecond, and the hooks cost nothing until the test says so. */
#ifndef TESTS_HANDMADE_H
#define TESTS_HANDMADE_H

#include "kprf_format/samples.h"
#include "report.h"

/* Where the one module, /nowhere/prog, is loaded. */
#define HANDMADE_BASE 0x100000
#define HANDMADE_START_TICK 1000

struct handmade {
    unsigned char *bytes; /* never moves, so pointers to records stay good */
    struct kprf_header *header;
    struct kprf_process *process;
    struct kprf_section *last_section;
    kprf_ref module;
    kprf_ref thread; /* owns the contexts that follow */
    uint64_t next_address;
    uint32_t slot_count;
};

/* A finished process in `exact` mode with one thread, "main". */
struct handmade *handmade_new(void);
void handmade_write(const struct handmade *file, const char *path);

kprf_ref handmade_add(struct handmade *file, uint32_t kind, const void *record, size_t size);
/* Records grow at their end, and a test names only the fields that it cares about. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define ADD_RECORD(file, kind, type, ...) \
    handmade_add(file, KPRF_SECTION_##kind, &(struct type){__VA_ARGS__}, sizeof(struct type))
#define RECORD(file, type, ref) ((struct type *)((file)->bytes + (size_t)(ref)*KPRF_REF_UNIT))

kprf_ref handmade_string(struct handmade *file, const char *text);
kprf_ref handmade_thread(struct handmade *file, const char *name, int32_t tid);

/* A symbol alone gives its address; a function has one too. */
uint64_t handmade_symbol(struct handmade *file, const char *name);
kprf_ref handmade_function(struct handmade *file, const char *symbol);

kprf_ref handmade_context(struct handmade *file, kprf_ref parent, kprf_ref function, uint64_t calls,
                          uint64_t ticks);
/* A context of a new function. */
kprf_ref handmade_call(struct handmade *file, kprf_ref parent, const char *symbol, uint64_t calls,
                       uint64_t ticks);
kprf_ref function_of(const struct handmade *file, kprf_ref context);

/* Charges a context, or the thread if it is 0, and records the address. */
void handmade_samples(struct handmade *file, kprf_ref context, uint64_t address, uint32_t samples);

/* A machine frame below `caller`, which may be 0. */
kprf_ref handmade_frame(struct handmade *file, kprf_ref caller, uint64_t address, uint32_t flags);
/* Samples of 1 ms each in that frame, or in the context's own if it is 0. Returns their record. */
kprf_ref handmade_stack_samples(struct handmade *file, kprf_ref context, kprf_ref frame,
                                uint32_t samples);

/* A count-only frame on the path to something else. */
kprf_ref handmade_counted_frame(struct handmade *file, kprf_ref parent, kprf_ref function);
/* Gives the current thread count-only calls of a function, in a new slot. */
void handmade_count(struct handmade *file, kprf_ref function, uint64_t calls);

/* In whole ticks. */
void handmade_hook_cost(struct handmade *file, uint64_t inner, uint64_t outer, uint64_t untimed);

/* main (10 ms) calls parse (10 calls, 6 ms) and emit (5 calls, 3 ms); they call copy 100 times
 * for 2 ms and 50 times for 1 ms. A second thread, "worker", calls parse twice for 5 ms. */
struct handmade *handmade_sample(void);

/* That, with a record of every other kind. */
struct handmade *handmade_everything(void);

/* xorshift, for seeded tests. The state must not be 0. */
uint64_t next_random(uint64_t *state);

#endif
