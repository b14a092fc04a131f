#include "load/recording/waiters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "names/demangle.h"

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* The code of libc and of C++'s library says how a thread waited, and not who did. `exit` is the
 * exception, as it flushes the streams when the program's own functions may all have returned. */
static bool is_plumbing(const struct profile *profile, uint32_t id)
{
    static const char *const modules[] = {"libc.so",   "libpthread.so", "libstdc++.so",
                                          "libc++.so", "libgomp.so",    "libomp.so"};
    static const char *const symbols[] = {"_ZSt", "_ZNSt", "_ZNKSt", "_ZZNSt", "_ZN9__gnu_cxx"};
    const struct function *function = &profile->functions[id];
    bool is_found = function->flags & (FUNCTION_WAIT | FUNCTION_IMPORTED) ||
                    (function->symbol && (strstr(function->symbol, "__gthread_") ||
                                          strstr(function->symbol, "__glibcxx_rwlock")));

    for (size_t i = 0; i < LENGTH(modules); i++)
        is_found |= starts_with(module_name(profile, function->module), modules[i]);
    for (size_t i = 0; i < LENGTH(symbols); i++)
        is_found |= starts_with(function->symbol, symbols[i]);
    return is_found && !(function->symbol && strcmp(function->symbol, "exit") == 0);
}

/* The innermost of the program's own functions from a context up, or NO_ID. */
static uint32_t own_function_at(const struct profile *profile, uint32_t context)
{
    enum { DEEPEST_PLUMBING = 32 };

    for (unsigned depth = 0; context != NO_ID && depth < DEEPEST_PLUMBING; depth++) {
        if (!is_plumbing(profile, profile->contexts[context].function))
            return profile->contexts[context].function;
        context = profile->contexts[context].parent;
    }
    return NO_ID;
}

static uint32_t function_at(struct recording *recording, const struct kprf_wait_caller *caller)
{
    struct mapping *mapping =
        caller->address ? mapping_at(recording, caller->module, caller->address) : NULL;
    struct symbol symbol;

    if (!mapping)
        return NO_ID;
    uint64_t address = caller->address - mapping->record->bias;
    if (!symbol_at(recording, mapping, address, &symbol))
        return function_without_symbol(recording, mapping, address);
    uint32_t known = function_of_symbol(recording, mapping, &symbol);
    return known != NO_ID ? known : add_uninstrumented(recording, mapping, &symbol);
}

/* A context knows of inlined functions and regions, so it comes first unless it may lack frames. */
uint32_t waiter_function(struct recording *recording, const struct kprf_wait_caller *caller,
                         bool may_lack_frames)
{
    uint32_t by_path =
        own_function_at(recording->profile, place_of(recording, caller->context).context);

    if (by_path != NO_ID && !may_lack_frames)
        return by_path;
    uint32_t by_code = function_at(recording, caller);
    return by_path != NO_ID && (by_code == NO_ID || is_plumbing(recording->profile, by_code))
               ? by_path
               : by_code;
}

static bool variable_at(struct recording *recording, struct mapping *mapping, uint64_t address,
                        struct symbol *symbol)
{
    if (spans_find(&mapping->symbols, address))
        return symbol_at(recording, mapping, address, symbol);
    return binary_object(binary_of(recording, mapping), address, symbol);
}

char *waiter_object(struct recording *recording, const struct kprf_wait *record)
{
    const char *text = record->flags & KPRF_WAIT_OTHERS
                           ? "(others)"
                           : records_short_string(&recording->records, record->name);
    struct symbol symbol;

    if (text || !record->object)
        return text ? copy_text(text) : NULL;
    struct mapping *mapping =
        record->object_module ? mapping_at(recording, record->object_module, record->object) : NULL;
    if (!mapping)
        return format_text("0x%" PRIx64, record->object);
    uint64_t address = record->object - mapping->record->bias;
    if (!variable_at(recording, mapping, address, &symbol))
        return format_text("%s+0x%" PRIx64, module_name(recording->profile, mapping->module),
                           address);
    char *name = demangle(symbol.name, NAME_BARE);
    char *whole = address == symbol.address
                      ? format_text("%.900s", name)
                      : format_text("%.900s+0x%" PRIx64, name, address - symbol.address);
    free(name);
    return whole;
}
