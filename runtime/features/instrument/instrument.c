#include "features/instrument/instrument.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/attached.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/text.h"
#include "code/exclude.h"
#include "code/linkage.h"
#include "code/patch.h"
#include "code/patterns.h"
#include "code/sites.h"
#include "features/instrument/planned.h"
#include "features/instrument/unwinders.h"
#include "file/store.h"
#include "kprf_format/notices.h"
#include "record/feature.h"
#include "record/gate.h"

static struct patterns globs = {
    .variable = "KPRF_INSTRUMENT",
    .lack =
        "function that has a symbol. For a library's, write NAME@LIBRARY; a stripped file needs "
        "its debug package.",
    .names_modules = true};

/* The write lock guards these. */
static struct planned *first;
static uint64_t loads_seen;
static bool is_on, has_doors_left;

static const char *name_of(const struct module *module)
{
    const char *slash = strrchr(module->path, '/');

    return slash ? slash + 1 : module->path;
}

static void add_notice(const char *text)
{
    if (gate_is_open())
        store_add((enum kprf_section_kind)KPRF_SECTION_NOTICES,
                  &(struct kprf_notice){.text = store_string(text)}, sizeof(struct kprf_notice));
}

static const char *refusal_of(const struct planned *planned, size_t index)
{
    const struct kprf_plan_function *functions = PLAN_PART(planned->plan, functions);

    if (functions[index].refusal)
        return plan_text(planned->plan, functions[index].refusal);
    if (planned->states[index] == PLANNED_WAITING)
        return "a thread stood in the bytes that would change";
    return planned->states[index] == PLANNED_CHANGED ? "its code in memory is not that in the file"
                                                     : NULL;
}

static void list_what_is_left_alone(const struct planned *planned)
{
    enum { LONGEST_NAME = 2048 };
    static char text[LONGEST_NAME + 512];
    const char *module = name_of(planned->module);

    if (planned->failure) {
        text_format(text, sizeof text, "%s cannot be instrumented: %s.", module, planned->failure);
        add_notice(text);
        return;
    }
    if (attached.is_late && planned->module->was_unloaded) {
        text_format(text, sizeof text,
                    "%s was closed. If it was loaded again, those calls are missing, as kprf "
                    "attach hooks only the code that it finds. Start the program with `kprf run`.",
                    module);
        add_notice(text);
    }
    const struct kprf_plan_function *functions = PLAN_PART(planned->plan, functions);
    for (size_t i = 0; i < planned->plan->functions.count; i++) {
        const char *name = plan_text(planned->plan, functions[i].name),
                   *refusal = refusal_of(planned, i);

        if (!refusal)
            continue;
        text_format(text, sizeof text, KPRF_NOTICE_LEFT_ALONE "%.*s (%s): %s.",
                    (int)MIN(strlen(name), LONGEST_NAME), name, module, refusal);
        add_notice(text);
    }
}

static void take_matches(const struct planned *planned)
{
    const struct kprf_plan *plan = planned->plan;
    const struct kprf_plan_function *functions = PLAN_PART(plan, functions);
    const uint32_t *matched = PLAN_PART(plan, matched);

    for (uint32_t i = 0; i < plan->matched.count; i++) {
        const struct pattern *pattern = patterns_foresee_text(&globs, plan_text(plan, matched[i]));

        patterns_use(&globs, pattern ? pattern->bit : 0);
    }
    for (uint32_t i = 0; i < plan->functions.count; i++)
        if (functions[i].pin)
            exclude_pin(planned->module, planned->module->bias + functions[i].start,
                        plan_text(plan, functions[i].pin));
}

static void fail_with(struct planned *planned, int error)
{
    static char text[128];

    if (!error)
        return;
    text_format(text, sizeof text, "its code may not be changed here (%s)", message_cause(error));
    const char *copy = heap_copy(text);
    planned->failure = copy ? copy : text;
}

static void carry_out(struct planned *planned, const char *failure)
{
    const struct kprf_plan *plan = planned->plan;

    planned->failure = plan ? plan_text(plan, plan->refusal) : failure;
    if (plan && !planned->failure) {
        take_matches(planned);
        fail_with(planned,
                  sites_refusal && plan->code.count ? sites_refusal : planned_map_code(planned));
    }
    /* In a running process, the doors wait until its threads are stopped. */
    if (!planned->failure && !attached.is_late)
        fail_with(planned, planned_open_doors(planned, NULL, 0));
    if (planned->failure)
        message_say("%s cannot be instrumented: %s", name_of(planned->module), planned->failure);
    if (!attached.is_late)
        list_what_is_left_alone(planned);
}

static bool was_rebuilt(const struct image *image)
{
    struct linkage module;

    if (image_segment(image, (uintptr_t)runtime_text_start))
        return true;
    if (!linkage_read(&module, *image))
        return false;
    for (struct slot slot = {0}; linkage_next_slot(&module, &slot);)
        if (strncmp(slot.name, "__kprf_", strlen("__kprf_")) == 0 ||
            strcmp(slot.name, "__cyg_profile_func_enter") == 0)
            return true;
    return false;
}

/* KPRF_TIME has nothing to add to a module that was rebuilt. */
static bool is_wanted(const struct module *module)
{
    bool holds_runtime = image_segment(&module->image, (uintptr_t)runtime_text_start);

    if ((holds_runtime && !module->is_program) || module->start == getauxval(AT_SYSINFO_EHDR))
        return false;
    return patterns_aim(&globs, module->path, module->is_program) ||
           (exclude_pins_in(module, module->is_program) && !was_rebuilt(&module->image));
}

static struct planned *find(const struct module *module)
{
    struct planned *planned = first;

    while (planned && (planned->module->signature != module->signature ||
                       planned->module->bias != module->bias))
        planned = planned->next;
    return planned;
}

/* The loader's lock keeps the module there, and other threads out of this. */
static int visit_module(struct dl_phdr_info *info, size_t size, void *loads)
{
    const struct image image = image_from_loader(info);
    const char *failure;

    (void)size;
    if ((*(uint64_t *)loads = info->dlpi_adds) == load_acquire(&loads_seen))
        return 1;
    lock_write();
    const struct module *module = modules_register(&image);
    struct planned *planned = module ? find(module) : NULL;
    bool is_new =
        module && !planned && is_wanted(module) && (planned = heap_alloc(sizeof *planned));
    if (planned)
        planned->module = module;
    if (planned && !is_new && !planned->failure && !attached.is_late &&
        planned_has_lost_doors(planned))
        fail_with(planned, planned_open_doors(planned, NULL, 0));
    lock_release();
    if (!is_new)
        return 0;
    planned->plan = plans_get(module, &failure);
    lock_write();
    carry_out(planned, failure);
    planned->next = first;
    first = planned;
    lock_release();
    return 0;
}

static int visit_unwinder(struct dl_phdr_info *info, size_t size, void *unused)
{
    const struct image image = image_from_loader(info);

    (void)size, (void)unused;
    lock_write();
    unwinders_enter(&image);
    lock_release();
    return 0;
}

void instrument_new_modules(void)
{
    uint64_t loads = 0;

    if (!load_acquire(&is_on) || shield_is_up())
        return;
    shield_raise();
    dl_iterate_phdr(visit_module, &loads);
    if (first && loads != loads_seen)
        dl_iterate_phdr(visit_unwinder, NULL);
    store_release(&loads_seen, loads);
    shield_lower();
}

static bool is_there(const struct planned *planned)
{
    struct image image;

    return !planned->failure && modules_image(planned->module, &image);
}

bool instrument_open_doors(const uintptr_t *standing, size_t count)
{
    bool has_all = true;

    lock_write();
    store_release(&has_doors_left, first != NULL);
    for (struct planned *planned = first; planned; planned = planned->next) {
        if (!is_there(planned))
            continue;
        fail_with(planned, planned_open_doors(planned, standing, count));
        has_all &= planned->failure ||
                   !memchr(planned->states, PLANNED_WAITING, planned->plan->functions.count);
    }
    lock_release();
    return has_all;
}

static void configure(void)
{
    if (config.instrument)
        patterns_add_list(&globs, config.instrument);
}

static void list_all(void)
{
    lock_write();
    for (const struct planned *planned = first; planned; planned = planned->next)
        list_what_is_left_alone(planned);
    lock_release();
}

/* Nobody will come to close them for a child that is forked as the attach ends. Its parent may even
 * have been halfway through that. */
static void close_doors_in_child(void)
{
    if (gate.value == GATE_SHUT && instrument_has_doors_left())
        instrument_close_doors();
}

static void started(void)
{
    LASTING static bool has_handler;

    if (attached.is_late && !has_handler)
        has_handler = pthread_atfork(NULL, NULL, close_doors_in_child) == 0;
    store_release(&is_on, config.instrument || config.time || config.args);
    instrument_new_modules();
}

static void forked(bool is_running)
{
    if (is_running && first && !attached.is_late)
        list_all();
}

/* Only now is it known which functions of a running process had to be left. */
static void finish(void)
{
    if (attached.is_late)
        list_all();
}

static void close_doors(bool has_company)
{
    bool has_all = true;

    for (struct planned *planned = first; planned; planned = planned->next)
        if (planned->states && modules_image(planned->module, &(struct image){0}))
            has_all &= planned_close_doors(planned, has_company);
    store_release(&has_doors_left, !has_all);
}

bool instrument_has_doors_left(void)
{
    return load_acquire(&has_doors_left);
}

void instrument_close_doors(void)
{
    lock_write();
    close_doors(false);
    lock_release();
}

static void leave(void)
{
    struct image image;

    lock_write();
    is_on = false;
    /* A halt is safer than closing under running threads: one might fork meanwhile. */
    if (first && (patch_is_alone() || !attached.is_asked_to_leave))
        close_doors(!patch_is_alone());
    patch_close();
    for (const struct module *module = first ? modules_first() : NULL; module;
         module = module->next)
        if (modules_image(module, &image))
            unwinders_leave(&image);
    lock_release();
}

struct feature instrument_feature = {
    .configure = configure, .started = started, .forked = forked, .finish = finish, .leave = leave};
