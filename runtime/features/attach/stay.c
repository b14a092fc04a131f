#include "features/attach/stay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/attached.h"
#include "base/lock.h"
#include "base/text.h"
#include "code/binding.h"
#include "features/attach/lent_stacks.h"
#include "features/instrument/plans.h"
#include "features/sampler/sampler.h"
#include "file/output.h"
#include "process/finish.h"
#include "process/process.h"
#include "record/lanes.h"
#include "threads/threads.h"

#define MOST_VARIABLES 255

extern HIDDEN struct feature stay_feature;

static char *variables[MOST_VARIABLES + 1];
static char folder[PATH_MAX];
static bool has_ended, has_left;

static int map_order(void *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    struct stat status;
    void *order = MAP_FAILED;

    if (file >= 0 && fstat(file, &status) == 0)
        order = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    int error = order == MAP_FAILED ? errno : 0;
    if (file >= 0)
        close(file);
    attached.order = error ? NULL : order;
    return error;
}

bool stay_begin(const char *order_path)
{
    if (aside_run(map_order, (void *)order_path) != 0)
        return false;
    text_format(folder, sizeof folder, "%.*s", (int)(strrchr(order_path, '/') - order_path),
                order_path);
    char *entry = attached.order->variables;
    for (size_t i = 0; i < MOST_VARIABLES && *entry; entry += strlen(entry) + 1)
        variables[i++] = entry;
    attached.variables = variables;
    plans_folder = folder;
    return process_join() && !mapping_has_no_file();
}

bool stay_is_wanted(void)
{
    return attached.order && !load_relaxed(&has_ended) &&
           load_relaxed(&attached.order->lease) & FUTEX_TID_MASK;
}

/* The thread is only borrowed, so its calls stay open like those of the others. */
static void finish_from_outside(void)
{
    struct lane *own = this_lane;

    this_lane = &no_lane;
    finish_profile(false);
    this_lane = own;
}

bool stay_end(bool finishes_profile)
{
    if (__atomic_exchange_n(&has_ended, true, __ATOMIC_ACQUIRE))
        return false;
    if (finishes_profile)
        finish_from_outside();
    process_leave();
    store_release(&has_left, true);
    return true;
}

bool stay_is_over(void)
{
    return load_acquire(&has_left);
}

/* Leaving takes the loader's lock, whose holder may be waiting for the allocator's. */
static bool may_hold_a_lock(uintptr_t pc)
{
    struct image image;
    struct linkage module;

    return image_find(pc, false, &image) && !image_is_program(&image) &&
           linkage_read(&module, image) &&
           (binding_find(&module, "malloc", NULL) || binding_find(&module, "_rtld_global", NULL));
}

/* The folder goes with the last of the processes that share it. */
static void clear_folder(void)
{
    static const char *const names[] = {KPRF_ATTACH_ORDER, KPRF_ATTACH_EXCLUSIONS,
                                        KPRF_ATTACH_LIBRARY};
    size_t length = strlen(folder);

    shield_raise();
    unlink(output_path());
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        text_append(folder, sizeof folder, "/%s", names[i]);
        unlink(folder);
        folder[length] = '\0';
    }
    syscall(SYS_unlinkat, AT_FDCWD, folder, AT_REMOVEDIR);
    shield_lower();
}

/* kprf and its guard have both been killed, so nobody will come for the profile. */
static void leave_if_abandoned(void)
{
    if (!attached.order || has_ended || stay_is_wanted() ||
        may_hold_a_lock(sampler_interrupted_pc()))
        return;
    if (stay_end(false))
        clear_folder();
}

static void leave_unwanted_child(bool is_running)
{
    if (!attached.order || (is_running && stay_is_wanted() && !attached.order->no_children))
        return;
    lent_stacks_take_back((uintptr_t)__builtin_frame_address(0));
    if (is_running)
        unlink(output_path());
    stay_end(false);
}

struct lane **stay_lane_variable(struct thread *thread)
{
    return *(struct lane ***)thread_state(thread, &stay_feature);
}

static void begin_thread(struct thread *thread)
{
    *(struct lane ***)thread_state(thread, &stay_feature) = &this_lane;
    if (attached.is_late)
        lent_stacks_lend();
}

static void end_thread(struct thread *thread)
{
    if (attached.is_late && thread == threads_own())
        lent_stacks_take_back((uintptr_t)__builtin_frame_address(0));
}

/* The threads that held them are not in the child. */
static void forget_pins(bool is_intact)
{
    (void)is_intact;
    attached.pins = 0;
}

struct feature stay_feature = {.fork = forget_pins,
                               .thread_begin = begin_thread,
                               .thread_end = end_thread,
                               .thread_state_size = sizeof(struct lane **),
                               .tick = leave_if_abandoned,
                               .forked = leave_unwanted_child};
