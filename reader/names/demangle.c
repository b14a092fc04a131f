#include "names/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "names/shorten.h"

/* The demangler's stack grows with a symbol, and a short one can spell an endless name. */
#define LONGEST_SYMBOL 8192
#define LONGEST_NAME (1 << 18)

struct name_buffer {
    char *text;
    size_t length;
    jmp_buf too_long;
};

/* This form of the demangler allocates nothing, so it can be left by a jump. */
static void collect(const char *piece, size_t length, void *data)
{
    struct name_buffer *buffer = data;

    if (buffer->length + length > LONGEST_NAME)
        longjmp(buffer->too_long, 1);
    buffer->text = reallocate(buffer->text, buffer->length + length + 1, 1);
    memcpy(buffer->text + buffer->length, piece, length);
    buffer->length += length;
    buffer->text[buffer->length] = '\0';
}

typedef int demangler(const char *symbol, int flags, demangle_callbackref collect, void *data);

static bool run_demangler(demangler *run, const char *symbol, int flags, struct name_buffer *buffer)
{
    if (setjmp(buffer->too_long))
        return false;
    return run(symbol, flags, collect, buffer);
}

/* NULL unless the symbol is of that demangler's language. */
static char *demangle_with(demangler *run, const char *symbol, int flags)
{
    struct name_buffer buffer = {0};

    if (strlen(symbol) <= LONGEST_SYMBOL && run_demangler(run, symbol, flags, &buffer))
        return buffer.text;
    free(buffer.text);
    return NULL;
}

static char *demangle_cxx(const char *symbol, enum name_detail detail)
{
    static const unsigned levels[NAME_WHOLE] = {[NAME_WITH_TEMPLATES] = 1,
                                                [NAME_WITH_NESTED_TEMPLATES] = 2,
                                                [NAME_WITH_DEEP_TEMPLATES] = 4,
                                                [NAME_WITH_ALL_TEMPLATES] = ALL_LEVELS};
    int flags = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

    if (detail == NAME_WITH_PARAMETERS)
        flags |= DMGL_PARAMS | DMGL_RET_DROP;
    if (detail == NAME_WHOLE)
        flags |= DMGL_PARAMS;
    char *name = demangle_with(cplus_demangle_v3_callback, symbol, flags);
    if (!name || detail == NAME_WHOLE)
        return name;
    if (detail != NAME_BARE && detail != NAME_WITH_ALL_TEMPLATES)
        shorten_wrappers(name);
    shorten_templates(name, levels[detail]);
    return name;
}

/* gfortran spells a module's procedure __grid_MOD_relax, and flang _QMgridPrelax. Both write the
 * programmer's names in small letters. */
static char *demangle_fortran(const char *symbol)
{
    bool is_flang = strncmp(symbol, "_QM", strlen("_QM")) == 0;
    const char *mark = is_flang ? "P" : "_MOD_";

    if (!is_flang && strncmp(symbol, "__", strlen("__")) != 0)
        return NULL;
    const char *module = symbol + strlen(is_flang ? "_QM" : "__"), *end = strstr(module, mark);
    int length = end ? (int)(end - module) : 0;
    if (!length || (int)strspn(module, "abcdefghijklmnopqrstuvwxyz0123456789_.") < length)
        return NULL;
    return format_text("%.*s::%s", length, module, end + strlen(mark));
}

char *demangle(const char *symbol, enum name_detail detail)
{
    size_t length = symbol_stem_length(symbol), before_at = strcspn(symbol, "@");
    const char *suffix = symbol + (before_at < length ? before_at : length);
    char *stem = format_text("%.*s", (int)(suffix - symbol), symbol);
    bool keeps_suffix = *suffix == '@' || symbol_clone_kind(symbol) == CLONE_PART;
    /* Rust comes first, as its older symbols are valid C++ ones too. */
    char *name = demangle_with(rust_demangle_callback, stem, 0);

    if (!name)
        name = demangle_cxx(stem, detail);
    if (!name)
        name = demangle_fortran(stem);
    char *result = format_text("%s%s", name ? name : stem, keeps_suffix ? suffix : "");
    free(name);
    free(stem);
    return result;
}

char *demangle_inlined(const char *symbol, enum name_detail detail)
{
    char *name = demangle(symbol, detail);

    if (strcmp(name, symbol) == 0 && detail < NAME_WITH_TEMPLATES)
        shorten_templates(name, 0);
    return name;
}
