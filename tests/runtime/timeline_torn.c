/* No kill, live read or damage may give a torn or invented event. */
#include <stdio.h>
#include <stdlib.h>

#include "handmade.h"
#include "kprf_format/timeline.h"
#include "traces.h"

#define TURNS 7

struct file {
    unsigned char bytes[1 << 20];
    size_t size;
};

static struct file *load(const char *path)
{
    static struct file file;
    FILE *in = fopen(path, "r");

    cr_assert(in);
    file.size = fread(file.bytes, 1, sizeof file.bytes, in);
    fclose(in);
    return &file;
}

static void save(const struct file *file, const char *path)
{
    FILE *out = fopen(path, "w");

    cr_assert(out && fwrite(file->bytes, 1, file->size, out) == file->size && fclose(out) == 0);
}

/* The last of its kind. */
static const struct kprf_section *section_of(const struct file *file, uint32_t kind)
{
    const struct kprf_header *header = (const void *)file->bytes;
    const struct kprf_section *found = NULL, *section;

    for (uint64_t at = header->header_size; at < header->used; at = section->end) {
        section = (const void *)(file->bytes + at);
        found = section->kind == kind ? section : found;
    }
    cr_assert(found, "no section of kind %u", kind);
    return found;
}

static bool is_turn(const struct trace_event *event)
{
    return strncmp(event->name, "turn", strlen("turn")) == 0;
}

static bool has_event(struct trace trace, const struct trace_event *event)
{
    for (const struct trace_event *other = trace.events; other < trace.events + trace.count;
         other++)
        if (other->start == event->start && other->end == event->end &&
            strcmp(other->name, event->name) == 0)
            return true;
    return false;
}

/* Returns how many calls have ended. A running thread's open call may be later than its ring. */
static size_t expect_turns_in_order(struct trace trace, bool is_live)
{
    const struct trace_event *last = NULL;
    size_t count = 0;

    for (const struct trace_event *event = trace.events; event < trace.events + trace.count;
         event++) {
        if (!is_turn(event))
            continue;
        if (event->around && is_turn(event->around))
            cr_assert_fail("%s is within %s", event->name, event->around->name);
        if (last && last->tid == event->tid && !(is_live && event->open) &&
            (last->name[4] - '0' + 1) % TURNS != event->name[4] - '0')
            cr_assert_fail("%s follows %s", event->name, last->name);
        count += !event->open;
        last = event;
    }
    return count;
}

/* The clock's rate is refined as a process runs, so it is fixed here to let states be compared. */
static struct trace trace_of_step(int step)
{
    struct file *file = load(text_of("step-%d.kPrf2", step));
    const struct kprf_section *process = section_of(file, KPRF_SECTION_PROCESS);

    ((struct kprf_process *)(file->bytes + process->offset))->ticks_per_second = 1000000000;
    save(file, "state.kPrf2");
    return trace_of("state.kPrf2");
}

Test(runtime_timeline_torn, a_kill_at_any_instruction_leaves_true_events)
{
    enum { CAPACITY = 11, STATES = 100 };

    build_timeline_program("rota");
    /* These states span several calls, and the ring's return to its start. */
    must_run("KPRF_FILE=%%p.kPrf2 KPRF_TIMELINE=%d ./prog steps %d %d", CAPACITY * 24,
             CAPACITY * 100 - 2, STATES);
    struct trace before = trace_of_step(0), first = trace_of_step(0);
    for (int step = 1; step < STATES; step++) {
        struct trace trace = trace_of_step(step);
        size_t unknown = 0;
        expect_between(expect_turns_in_order(trace, false), CAPACITY - 1, CAPACITY);
        cr_assert(trace.events[0].open && !is_turn(&trace.events[0]));
        for (size_t i = 0; i < trace.count; i++)
            unknown += !trace.events[i].open && !has_event(before, &trace.events[i]);
        cr_assert(unknown <= 1, "step %d changed %zu events", step, unknown);
        before = trace;
    }
    cr_expect(!has_event(before, &first.events[4]), "the steps did not go far enough");
}

Test(runtime_timeline_torn, live_reads_give_true_events)
{
    enum { READS = 25 };
    size_t seen = 0;

    build_timeline_program("rota");
    must_run(
        "KPRF_FILE=a.kPrf2 KPRF_TIMELINE=48K timeout 60 ./prog live & "
        "until kprf-report --format csv a.kPrf2 2>/dev/null | grep turn6 >/dev/null; do :; done; "
        "for i in $(seq %d); do kprf-report merge a.kPrf2 -o $i.kprf; done; touch stop; wait $!",
        READS);
    for (int read = 1; read <= READS; read++) {
        struct trace trace = trace_of("%d.kprf", read);
        seen += expect_turns_in_order(trace, true);
        trace_free(trace);
    }
    expect_between(seen, READS * 1000, READS * 2 * 2048);
}

Test(runtime_timeline_torn, damage_loses_events_and_invents_none)
{
    static const uint32_t kinds[] = {KPRF_SECTION_RING_EVENTS, KPRF_SECTION_RINGS,
                                     KPRF_SECTION_KEPT};
    uint64_t random = 13;
    size_t shorter = 0;

    build_timeline_program("rota");
    must_run("KPRF_FILE=a.kPrf2 KPRF_TIMELINE=2400 KPRF_SLOW=1ns ./prog 90");
    struct trace whole = trace_of("a.kPrf2");
    expect_number(whole.count, 91);
    for (size_t round = 0; round < 90; round++) {
        struct file *file = load("a.kPrf2");
        for (size_t kind = 0; kind < 3; kind++) {
            const struct kprf_section *section = section_of(file, kinds[kind]);
            size_t size = (size_t)section->count * section->record_size;
            for (uint64_t flips = next_random(&random) % (kind == 1 ? 2 : 200); flips; flips--)
                file->bytes[section->offset + next_random(&random) % size] ^=
                    (unsigned char)(1 << next_random(&random) % 8);
        }
        save(file, "damaged.kPrf2");
        if (run("kprf-report slow damaged.kPrf2").status > 1)
            cr_assert_fail("round %zu crashed", round);
        /* A reference that leads nowhere makes the report partial, and its status 1. */
        struct trace trace = trace_of("damaged.kPrf2 || test $? = 1");
        for (size_t i = 0; i < trace.count; i++)
            if (!has_event(whole, &trace.events[i]))
                cr_assert_fail("round %zu invented a call of %s", round, trace.events[i].name);
        shorter += trace.count < whole.count;
        trace_free(trace);
    }
    expect_between(shorter, 30, 90);
}
