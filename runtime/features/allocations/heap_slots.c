#include "features/allocations/heap_slots.h"

#include <string.h>

#include "base/attached.h"
#include "base/map.h"
#include "features/allocations/libraries.h"
#include "features/allocations/untraced.h"

#define TEXT(word) #word
#define NAME_OF(macro) TEXT(macro)

enum { MOST_REDIRECTS = 56 };

struct redirect {
    const char *name;
    uintptr_t from, to;
    /* Whether a slot that is not bound yet is sure to lead to the same heap as `from` does. */
    bool is_sure;
};

static struct redirect redirects[MOST_REDIRECTS];
static size_t redirect_count;
static struct map redirects_by_name;

static int find_library(struct dl_phdr_info *info, size_t size, void *unused)
{
    struct linkage module;

    (void)size, (void)unused;
    return linkage_read(&module, image_from_loader(info)) &&
           binding_find(&module, NAME_OF(HEAP_SLOTS_TABLE), NULL);
}

bool heap_slots_are_wanted(void)
{
    return dl_iterate_phdr(find_library, NULL);
}

/* The first module from `first` on that defines the name, or NULL. */
static const struct linkage *definer(const struct scope *scope, const struct linkage *first,
                                     const char *name)
{
    for (; first < scope->modules + scope->count; first++)
        if (binding_find(first, name, NULL))
            return first;
    return NULL;
}

static void add_redirect(struct redirect redirect)
{
    if (!redirect.from || !redirect.to || redirect_count == MOST_REDIRECTS)
        return;
    redirects[redirect_count] = redirect;
    map_put(&redirects_by_name, map_text_key(redirect.name),
            (uintptr_t)&redirects[redirect_count++]);
}

static const struct redirect *redirect_for(const char *name)
{
    return (const void *)map_get(&redirects_by_name, map_text_key(name));
}

/* An allocator's operator new may call malloc or the like, which must not count the block again. */
static void bind_to_itself(const struct linkage *allocator)
{
    for (struct slot slot = {0}; linkage_next_slot(allocator, &slot);)
        if (!slot.is_import && slot.use != SLOT_DATA && strcmp(slot.name, "free") != 0 &&
            redirect_for(slot.name))
            linkage_write(allocator, slot.place, load_relaxed(slot.place),
                          binding_function(allocator, slot.name, NULL));
}

static void list_redirects(const struct scope *scope, const struct linkage *library,
                           const struct linkage *allocator)
{
    static const char *const standard[] = {"malloc",        "calloc",         "realloc",
                                           "free",          "memalign",       "valloc",
                                           "aligned_alloc", "posix_memalign", "pvalloc"};
    const struct allocator_function *own =
        (const void *)binding_function(library, NAME_OF(HEAP_SLOTS_TABLE), NULL);
    bool is_libc = binding_find(allocator, "gnu_get_libc_version", NULL);

    /* Under another allocator, a deeply bound plugin may be using libc's heap, and must go on. */
    for (size_t i = 0; i < sizeof standard / sizeof *standard; i++)
        add_redirect((struct redirect){standard[i], binding_function(allocator, standard[i], NULL),
                                       binding_function(library, standard[i], NULL), is_libc});
    /* libc's own functions call malloc, and so reach us. */
    if (is_libc)
        return;
    bind_to_itself(allocator);
    for (; own->name; own++) {
        if (definer(scope, scope->modules, own->name) == allocator) {
            *own->real = binding_function(allocator, own->name, NULL);
            add_redirect((struct redirect){own->name, *own->real, (uintptr_t)own->wrapper, true});
        }
    }
}

static void list_mapping_redirects(const struct scope *scope, const struct linkage *library)
{
    const struct allocator_function *own =
        (const void *)binding_function(library, NAME_OF(MAPPING_SLOTS_TABLE), NULL);

    for (; own && own->name; own++) {
        const struct linkage *first = definer(scope, scope->modules, own->name);
        uintptr_t real = first ? binding_function(first, own->name, NULL) : 0;
        /* mmap64 shares mmap's wrapper, and may have another definer. */
        if (!*own->real)
            *own->real = real;
        if (real == *own->real)
            add_redirect((struct redirect){own->name, real, (uintptr_t)own->wrapper, true});
    }
}

/* An attached runtime stands behind the allocator, and all calls come to it through slots. The
 * program calls an allocator of its own directly. */
static void prepare(const struct scope *scope)
{
    const struct linkage *library = definer(scope, scope->modules, NAME_OF(HEAP_SLOTS_TABLE));
    const struct linkage *first = definer(scope, scope->modules, "malloc");
    const struct linkage *allocator = library ? definer(scope, library + 1, "malloc") : NULL;

    if (attached.is_late)
        allocator = first;
    if (library && (attached.is_late ? first == scope->modules : first != library))
        untraced_note(first->image.name);
    else if (allocator)
        list_redirects(scope, library, allocator);
    if (library)
        list_mapping_redirects(scope, library);
}

static void rebind_module(const struct linkage *module, bool is_late)
{
    for (struct slot slot = {0}; linkage_next_slot(module, &slot);) {
        const struct redirect *redirect = redirect_for(slot.name);
        uintptr_t old = load_relaxed(slot.place);
        bool is_unbound = slot.use == SLOT_CALL && linkage_holds(module, old);

        if (redirect && (old == redirect->from || (is_unbound && (redirect->is_sure || !is_late))))
            linkage_write(module, slot.place, old, redirect->to);
    }
}

/* libc calls malloc through its slots too, which lead to a preloaded library by themselves. */
static bool needs_rebinding(const struct linkage *module)
{
    if (attached.is_late && binding_find(module, "gnu_get_libc_version", NULL))
        return true;
    return libraries_role_at(module->start) != LIBRARY_C &&
           !(attached.is_late && linkage_holds(module, (uintptr_t)runtime_text_start));
}

void heap_slots_rebind(const struct scope *scope, size_t first_new)
{
    static bool is_prepared;

    libraries_list(scope, first_new);
    if (!is_prepared)
        prepare(scope);
    is_prepared = true;
    /* A plugin may bring an allocator of its own, and only the loader knows who will use it. */
    for (size_t i = MAX(first_new, scope->first_late); i < scope->count; i++)
        for (size_t row = 0; row < redirect_count; row++)
            redirects[row].is_sure &= linkage_holds(&scope->modules[i], redirects[row].to) ||
                                      !binding_find(&scope->modules[i], redirects[row].name, NULL);
    for (size_t i = first_new; redirect_count && i < scope->count; i++)
        if (needs_rebinding(&scope->modules[i]))
            rebind_module(&scope->modules[i], i >= scope->first_late);
}
