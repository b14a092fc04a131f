/* Tells the runtime where functions' arguments are: see kprf_signatures.h. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "signature.h"
#include "table.h"

#define NO_DEBUG_INFORMATION \
    "it has no debug information; build with -g, or give its types, as in 'handle(int,str)'"

struct search {
    Dwfl_Module *module;
    Dwarf_Addr bias, debug_bias;
    struct lookup wanted; /* requests, by their address in the debug information */
    struct kprf_signature *signatures;
};

static int visit_function(Dwarf_Die *function, void *data)
{
    struct search *search = data;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        uint32_t request = lookup_find(&search->wanted, &start, sizeof start);
        if (request != LOOKUP_MISSING)
            search->signatures[request] = signature_from_dwarf(
                function, start, dwfl_module_addrname(search->module, start + search->debug_bias));
    }
    return DWARF_CB_OK;
}

static bool has_any(Dwarf_Die *unit, const Dwarf_Addr *addresses, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (dwarf_haspc(unit, addresses[i]) > 0)
            return true;
    return false;
}

/* Debug information wins, as a C++ name that was pasted with its parameters has no `this`. */
static void search_module(const char *path, Dwarf_Addr *addresses, uint32_t count,
                          struct kprf_signature *signatures)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    Dwfl *session = dwfl_begin(&callbacks);
    struct search search = {dwfl_report_offline(session, path, path, -1), .signatures = signatures};
    Dwarf *dwarf = search.module && dwfl_module_getelf(search.module, &search.bias)
                       ? dwfl_module_getdwarf(search.module, &search.debug_bias)
                       : NULL;
    Dwarf_CU *unit = NULL;
    Dwarf_Die top, split;
    uint8_t type;

    for (uint32_t i = 0; i < count; i++) {
        addresses[i] += search.bias - search.debug_bias;
        lookup_add(&search.wanted, &addresses[i], sizeof addresses[i], i);
    }
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &split) == 0)
        if (top.addr && has_any(&top, addresses, count))
            dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : &top, visit_function,
                           &search, 0);
    lookup_clear(&search.wanted);
    dwfl_end(session);
}

int main(int count, char **words)
{
    if (count < 3) {
        fputs("This is part of kprf, which runs it for KPRF_ARGS.\n", stderr);
        return 2;
    }
    uint32_t requests = (uint32_t)count - 2, refusal = table_text(NO_DEBUG_INFORMATION);
    struct kprf_signature *signatures = allocate(requests, sizeof *signatures);
    Dwarf_Addr *addresses = allocate(requests, sizeof *addresses);

    for (uint32_t i = 0; i < requests; i++) {
        char *types;
        addresses[i] = strtoull(words[i + 2], &types, 16);
        signatures[i] =
            *types ? signature_from_words(types) : (struct kprf_signature){.refusal = refusal};
    }
    /* The program is waiting, so nothing is downloaded. */
    unsetenv("DEBUGINFOD_URLS");
    search_module(words[1], addresses, requests, signatures);
    for (uint32_t i = 0; i < requests; i++)
        signatures[i].address = strtoull(words[i + 2], NULL, 16);
    bool is_written = table_write(signatures, requests, stdout);
    free(addresses);
    free(signatures);
    return is_written ? 0 : 1;
}
