/* What libkprf-attach.so has beyond the other libraries: the entry point that `kprf attach` calls,
 * and the way back to a runtime that has never run. See base/attached.h. */
#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/attached.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/mapped.h"
#include "base/system.h"
#include "code/next.h"
#include "features/attach/lent_stacks.h"
#include "features/attach/sleepers.h"
#include "features/attach/stay.h"
#include "features/instrument/instrument.h"
#include "threads/threads.h"

/* The linker defines these. */
extern HIDDEN const Elf64_Ehdr __ehdr_start;
extern HIDDEN char __start_lasting[], __stop_lasting[];

/* The library's variables as they were when it had been loaded. The others were zero. */
LASTING static struct {
    char *start, *end;
    const char *copy;
} first_values;

static bool has_begun;

static const Elf64_Phdr *next_segment(const Elf64_Phdr *after, uint32_t type)
{
    const Elf64_Phdr *first = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);

    for (after = after ? after + 1 : first; after < first + __ehdr_start.e_phnum; after++)
        if (after->p_type == type && (type != PT_LOAD || after->p_flags & PF_W))
            return after;
    return NULL;
}

static char *address_of(uint64_t offset)
{
    return (char *)((uintptr_t)&__ehdr_start + offset);
}

static char *variables_in(const Elf64_Phdr *segment)
{
    const Elf64_Phdr *read_only = next_segment(NULL, PT_GNU_RELRO);

    return address_of(MAX(segment->p_vaddr, read_only->p_vaddr + read_only->p_memsz));
}

/* The loader calls this before the constructors, which then start nothing. */
EXPORT void kprf_attach_prepare(void);
EXPORT void kprf_attach_prepare(void)
{
    attached.is_late = true;
    gate.value = GATE_SHUT;
    for (const Elf64_Phdr *segment = NULL; (segment = next_segment(segment, PT_LOAD));) {
        char *end = address_of(segment->p_vaddr + segment->p_filesz);
        if (!first_values.start && variables_in(segment) < end)
            first_values.start = variables_in(segment);
        first_values.end = segment->p_filesz ? end : first_values.end;
    }
    size_t size = (size_t)(first_values.end - first_values.start);
    long copy = system_call(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy != -1)
        first_values.copy = memcpy((void *)copy, first_values.start, size);
}

static bool lasts(const char *at)
{
    return (at >= __start_lasting && at < __stop_lasting) ||
           (at >= gate.page && at < gate.page + sizeof gate);
}

/* Only what has changed is written, so that untouched pages stay so. */
static void reset_variables(void)
{
    static const _Alignas(uint64_t) char zeros[sizeof(uint64_t)];

    for (const Elf64_Phdr *segment = NULL; (segment = next_segment(segment, PT_LOAD));) {
        char *end = address_of(segment->p_vaddr + segment->p_memsz);
        for (char *at = variables_in(segment); at < end; at += sizeof(uint64_t)) {
            const char *first =
                at < first_values.end ? first_values.copy + (at - first_values.start) : zeros;
            if (*(const uint64_t *)at == *(const uint64_t *)first)
                continue;
            for (size_t i = 0; i < sizeof(uint64_t); i++)
                if (!lasts(at + i))
                    at[i] = first[i];
        }
    }
}

static void reset_thread_variables(struct thread *thread)
{
    const Elf64_Phdr *image = next_segment(NULL, PT_TLS);
    size_t offset;

    __asm__("mov $this_lane@dtpoff, %0" : "=r"(offset));
    char *block = (char *)stay_lane_variable(thread) - offset;
    memcpy(block, address_of(image->p_vaddr), image->p_filesz);
    memset(block + image->p_filesz, 0, image->p_memsz - image->p_filesz);
}

/* A loop that was moved to new code may keep a thread there for any time, and so may a handler that
 * has interrupted a hook. */
static bool may_be_in_new_code(const struct kprf_standing *standing)
{
    for (size_t i = 0; standing && i < standing->count; i++)
        if (mapped_holds(standing->places[i]) || in_runtime(standing->places[i]))
            return true;
    return !standing && (config.instrument || config.time || config.args);
}

static enum kprf_answer release(const struct kprf_standing *standing)
{
    if (!has_begun)
        return KPRF_ANSWER_DONE;
    if (stay_is_wanted())
        return KPRF_ANSWER_TAKEN;
    /* Slots and code may lead here until all of it has been undone. */
    if (!stay_is_over() || instrument_has_doors_left())
        return KPRF_ANSWER_UNRELEASED;
    if (may_be_in_new_code(standing))
        return KPRF_ANSWER_AGAIN;
    if (load_acquire(&attached.pins) || !threads_dismiss(reset_thread_variables))
        return KPRF_ANSWER_UNRELEASED;
    atomic_add(&attached.departures, 1);
    attached.order = NULL;
    mapped_release_all();
    reset_variables();
    return KPRF_ANSWER_DONE;
}

static enum kprf_answer join(const char *order_path)
{
    if (stay_is_wanted())
        return KPRF_ANSWER_TAKEN;
    if (has_begun) {
        stay_end(false);
        return KPRF_ANSWER_UNRELEASED;
    }
    has_begun = true;
    attached.is_asked_to_leave = false;
    next_resolve();
    if (first_values.copy && stay_begin(order_path))
        return KPRF_ANSWER_DONE;
    stay_end(false);
    return KPRF_ANSWER_FAILED;
}

static enum kprf_answer change_code(const struct kprf_standing *standing)
{
    /* A thread that is stopped would never release it. */
    if (!lock_is_free())
        return KPRF_ANSWER_TAKEN;
    if (stay_is_over())
        instrument_close_doors();
    else if (stay_is_wanted() && !instrument_open_doors(standing->places, standing->count))
        return KPRF_ANSWER_AGAIN;
    return KPRF_ANSWER_DONE;
}

static enum kprf_answer leave(void)
{
    if (!has_begun)
        return KPRF_ANSWER_DONE;
    attached.is_asked_to_leave = true;
    stay_end(true);
    return instrument_has_doors_left() ? KPRF_ANSWER_AGAIN : KPRF_ANSWER_DONE;
}

static void note_sleep(const struct kprf_stopped *stopped)
{
    ucontext_t context = {0};

    memcpy(context.uc_mcontext.gregs, stopped->registers, sizeof stopped->registers);
    if (stopped->system_call >= 0 && stay_is_wanted())
        sleepers_note(&context, stopped->system_call, (long)stopped->registers[REG_RDI]);
}

EXPORT kprf_visit_function kprf_attach_visit;
EXPORT enum kprf_answer kprf_attach_visit(int protocol, enum kprf_request request,
                                          const void *order)
{
    const struct kprf_standing *standing = order;
    const struct kprf_stopped *stopped = order;

    if (protocol != KPRF_ATTACH_PROTOCOL)
        return KPRF_ANSWER_OTHER_PROTOCOL;
    if (request == KPRF_REQUEST_JOIN)
        return join(order);
    if (request == KPRF_REQUEST_RELEASE)
        return release(standing);
    if (request == KPRF_REQUEST_CHANGE_CODE)
        return change_code(standing);
    if (request == KPRF_REQUEST_LEND_STACK) {
        lent_stacks_lend();
        return KPRF_ANSWER_DONE;
    }
    if (request == KPRF_REQUEST_NOTE_SLEEP) {
        note_sleep(stopped);
        return KPRF_ANSWER_DONE;
    }
    if (request == KPRF_REQUEST_RETURN_STACK) {
        lent_stacks_take_back(stopped->registers[REG_RSP]);
        return lent_stacks_are_out() ? KPRF_ANSWER_UNRELEASED : KPRF_ANSWER_DONE;
    }
    return leave();
}
