#include "jumps.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

static const char *const loader_functions[] = {"dlopen", "dlmopen",         "dlsym",
                                               "dlvsym", "dl_iterate_phdr", NULL};

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct jumps jumps_prepare(const struct assembly *assembly)
{
    struct jumps jumps = {assembly, .libm = dlopen(LIBM_SO, RTLD_LAZY)};
    struct words *names = &jumps.instrumented;

    for (size_t i = 0; i < assembly->function_count; i++)
        if (assembly->functions[i].is_instrumented)
            ADD(names, assembly->functions[i].name);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    return jumps;
}

/* The symbol that the jump names, be it through the PLT, the GOT or a local alias. For a jump
 * through a register or a variable, it is empty or no function's name. */
static const char *target_of(const struct assembly *assembly, const struct line *jump)
{
    const char *operand = line_operands(jump);

    if (line_mentions(jump, "@GOTPCREL")) {
        operand = strstr(operand, "@GOTPCREL");
        while (!strchr(" \t*[", operand[-1]))
            operand--;
    } else if (*operand == '*' || !LINE_IS(jump, "j*") ||
               (assembly->is_intel && MATCHES(operand, "QWORD *", "qword *", "[*"))) {
        return "";
    }
    char *name = symbol_at(operand);
    if (MATCHES(name, "*$local")) {
        *strrchr(name, '$') = 0;
        return after(name, ".L") ? after(name, ".L") : name;
    }
    if (MATCHES(name, "*.localalias"))
        *strrchr(name, '.') = 0;
    return name;
}

/* In the large code model, and with retpolines, a jump takes its target from a register. */
static bool takes_loader_address(const struct assembly *assembly, const struct function *function)
{
    for (size_t i = function->label; i < function->end; i++)
        for (const char *const *name = loader_functions; *name; name++)
            if (line_mentions(&assembly->lines[i], *name) && !LINE_IS(&assembly->lines[i], "call*"))
                return true;
    return false;
}

static bool is_in_libc(const struct jumps *jumps, const char *name)
{
    /* These take any number of arguments. */
    if (strstr(name, "printf") || strstr(name, "scanf") || MATCHES(name, "execl*", "*syslog"))
        return false;
    return MATCHES(name, "_Znwm*", "_Znam*", "_ZdlPv*", "_ZdaPv*") || dlsym(jumps->libm, name);
}

enum jump_kind jumps_classify(const struct jumps *jumps, const struct function *function,
                              const struct line *jump)
{
    const struct words *names = &jumps->instrumented;
    const char *target = target_of(jumps->assembly, jump);

    /* gcc's inline thunks start with a jump to a label. The rest return twice or list frames. */
    if (MATCHES(target, "__x86_return_thunk", ".LIND*", "*setjmp", "vfork", "getcontext",
                "swapcontext", "backtrace", "_Unwind_*"))
        return JUMP_AS_RETURN;
    if (bsearch(&target, names->items, names->count, sizeof *names->items, compare_names))
        return JUMP_TO_INSTRUMENTED;
    if (matches_any(target, loader_functions))
        return JUMP_TO_LOADER;
    if (is_in_libc(jumps, target))
        return JUMP_TO_LIBC;
    bool is_indirect = !*target || MATCHES(target, "__x86_indirect_thunk*", "__llvm_retpoline*") ||
                       (jumps->assembly->is_intel && target[0] == 'r' && strlen(target) <= 3);
    return is_indirect && takes_loader_address(jumps->assembly, function) ? JUMP_AS_RETURN
                                                                          : JUMP_TO_UNKNOWN;
}
