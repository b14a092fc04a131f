#include "code/real.h"

#include <dlfcn.h>
#include <threads.h>

#include "base/attached.h"
#include "base/lock.h"
#include "code/binding.h"

#define ONLY_IN_LIBC_A HIDDEN __attribute__((weak))

LASTING struct real real;

/* A static program has no RTLD_NEXT, so there we use libc.a's inner names. A weak reference
 * pulls no member out of an archive; the public functions in `pull_from_libc_a` do. */
extern ONLY_IN_LIBC_A jump_function __libc_siglongjmp;
extern ONLY_IN_LIBC_A mask_function __pthread_sigmask;
extern ONLY_IN_LIBC_A create_function __pthread_create_2_1;
extern ONLY_IN_LIBC_A set_context_function __setcontext;
extern ONLY_IN_LIBC_A int __dlclose(void *handle);
action_function __sigaction;

__attribute__((used)) static void (*const pull_from_libc_a[])(void) = {
    (void (*)(void))thrd_create, (void (*)(void))pthread_exit};

static int swap_by_halves(ucontext_t *from, const ucontext_t *to)
{
    volatile bool is_back = false;

    if (getcontext(from) != 0)
        return -1;
    if (is_back)
        return 0;
    is_back = true;
    return __setcontext(to);
}

struct first {
    const char *name;
    uintptr_t function;
};

static int find_first(struct dl_phdr_info *info, size_t size, void *data)
{
    struct first *first = data;
    struct linkage module;

    (void)size;
    if (linkage_read(&module, image_from_loader(info)) &&
        !linkage_holds(&module, (uintptr_t)runtime_text_start))
        first->function = binding_function(&module, first->name, NULL);
    return first->function != 0;
}

/* dlsym may give a program's PLT stub, which would lead back to us through its slot. */
static void *first_definition(const char *name)
{
    struct first first = {name, 0};

    dl_iterate_phdr(find_first, &first);
    return (void *)first.function;
}

/* Nothing follows us if libc came first. Our wrappers are then reached by plugins at most, and a
 * search that fails would allocate. */
void *real_next(const char *name)
{
    if (attached.is_late)
        return first_definition(name);
    void *found = real.precedes_libc ? dlsym(RTLD_NEXT, name) : NULL;

    return found ? found : dlsym(RTLD_DEFAULT, name);
}

void real_resolve(void)
{
    if (load_acquire(&real.is_resolved))
        return;
    shield_raise();
    const struct image program = image_of_program();
    bool is_static = real.is_static = !image_header(&program, PT_INTERP);
    real.precedes_libc = is_static || image_runtime_precedes_libc();
    real.jump = is_static ? __libc_siglongjmp : (jump_function *)real_next("siglongjmp");
    real.checked_jump = is_static ? __libc_siglongjmp : (jump_function *)real_next("__longjmp_chk");
    real.set_mask = is_static ? __pthread_sigmask : (mask_function *)real_next("pthread_sigmask");
    real.set_action = is_static ? __sigaction : (action_function *)real_next("sigaction");
    real.create_thread =
        is_static ? __pthread_create_2_1 : (create_function *)real_next("pthread_create");
    real.swap = is_static ? swap_by_halves : (swap_function *)real_next("swapcontext");
    real.set_context = is_static ? __setcontext : (set_context_function *)real_next("setcontext");
    real.dlclose = is_static ? __dlclose : (int (*)(void *))real_next("dlclose");
    real.sees_dlclose = is_static || in_runtime((uintptr_t)dlsym(RTLD_DEFAULT, "dlclose"));
    store_release(&real.is_resolved, true);
    shield_lower();
}
