/* Modules, symbols and functions. A stored symbol comes first; the binary supplies the rest. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "load/recording/recording.h"
#include "names/demangle.h"

static struct mapping *mapping_of(struct recording *recording, kprf_ref module)
{
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_MODULES, module);

    return index == NO_ID ? NULL : &recording->mappings[index];
}

struct mapping *mapping_at(struct recording *recording, kprf_ref module, uint64_t address)
{
    if (module)
        return mapping_of(recording, module);
    const struct span *span = spans_find(&recording->loaded, address);
    if (!span)
        span = spans_find(&recording->unloaded, address);
    if (span)
        return (struct mapping *)span->item;
    return spans_find(&recording->generated.symbols, address) ? &recording->generated : NULL;
}

static void add_mapping(struct recording *recording, const struct cursor *at)
{
    const struct kprf_module *record = at->record;
    struct mapping *mapping = &recording->mappings[at->index];
    char *build_id = build_id_text(record->build_id, record->build_id_size);
    struct module module = {records_short_string(&recording->records, record->path), build_id,
                            record->flags, .bias = record->bias};

    mapping->record = record;
    mapping->file_size = RECORD_AT(at, struct kprf_module).file_size;
    mapping->file_time = RECORD_AT(at, struct kprf_module).file_time;
    mapping->module = profile_add_module(recording->profile, &module);
    spans_add(record->flags & KPRF_MODULE_UNLOADED ? &recording->unloaded : &recording->loaded,
              (struct span){record->start, minus(record->end, record->start), mapping, at->index});
    free(build_id);
}

void read_modules(struct recording *recording)
{
    struct records *records = &recording->records;

    recording->mappings =
        allocate(records->sets[KPRF_SECTION_MODULES].count, sizeof(struct mapping));
    for (struct cursor at = records_of(records, KPRF_SECTION_MODULES); cursor_next(&at);)
        add_mapping(recording, &at);
    for (struct cursor at = records_of(records, KPRF_SECTION_SEGMENTS); cursor_next(&at);) {
        const struct kprf_segment *record = at.record;
        const struct mapping *mapping = mapping_of(recording, record->module);
        if (mapping)
            profile_add_segment(recording->profile,
                                &(struct segment){mapping->module, record->permissions,
                                                  record->start - mapping->record->bias,
                                                  record->size, record->file_offset});
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_SYMBOLS); cursor_next(&at);) {
        const struct kprf_symbol *record = at.record;
        struct mapping *mapping = mapping_of(recording, record->module);
        const char *name = records_string(records, record->name);
        if (!record->module && name && *name)
            add_generated(recording, record->address, record->size, name);
        else if (mapping && name && *name)
            spans_add(&mapping->symbols, (struct span){record->address - mapping->record->bias,
                                                       record->size, name, at.index});
    }
    read_perf_map(recording);
}

static bool file_is_as_recorded(const struct mapping *mapping, const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && (uint64_t)status.st_size == mapping->file_size &&
           timespec_ns(status.st_mtim) == mapping->file_time;
}

struct binary *binary_of(struct recording *recording, struct mapping *mapping)
{
    if (!mapping)
        return NULL;
    if (!mapping->was_opened) {
        struct module *module = &recording->profile->modules[mapping->module];
        if (!mapping->file_size || file_is_as_recorded(mapping, module->path))
            mapping->binary = binary_open(module->path, module->build_id,
                                          mapping->file_size ? mapping->file_time
                                                             : recording->process->start_unix_ns,
                                          recording->options);
        mapping->was_opened = true;
        /* A copy of the binary may be younger than the run. */
        module->built_unix_ns =
            least(binary_built_ns(mapping->binary), recording->process->start_unix_ns);
    }
    return mapping->binary;
}

static void warn_of_unnamed(struct recording *recording, const struct mapping *mapping)
{
    const char *path = recording->profile->modules[mapping->module].path;

    profile_warn(recording->profile,
                 "Some functions of %s have no name, as it is %s. Put its debug file, or the "
                 "unstripped binary that ran, in a directory, and give that to --debug-dir.",
                 path, mapping->binary ? "stripped" : "gone or has been rebuilt");
}

bool symbol_at(struct recording *recording, struct mapping *mapping, uint64_t address,
               struct symbol *symbol)
{
    const struct span *stored = mapping ? spans_find(&mapping->symbols, address) : NULL;

    if (!stored) {
        /* The vDSO has no file, and no folder in its name. */
        if (mapping && !binary_of(recording, mapping) &&
            strchr(recording->profile->modules[mapping->module].path, '/'))
            warn_of_unnamed(recording, mapping);
        return binary_symbol(binary_of(recording, mapping), address, symbol);
    }
    *symbol = (struct symbol){stored->item, stored->start, stored->size};
    return true;
}

static uint32_t add_function(struct recording *recording, struct mapping *mapping,
                             struct function function)
{
    struct source_line definition = {0};

    function.module = mapping ? mapping->module : NO_ID;
    if (function.address)
        definition = binary_definition(binary_of(recording, mapping), function.address);
    char *twins = function.symbol ? binary_twins(binary_of(recording, mapping), function.address,
                                                 function.symbol)
                                  : NULL;
    function.twins = twins;
    function.file = definition.file;
    function.line = definition.line;
    uint32_t id = profile_add_function(recording->profile, &function);
    const uint64_t key[] = {function.module, function.address};
    if (function.address)
        lookup_add(&recording->by_address, key, sizeof key, id);
    free(twins);
    return id;
}

/* From malloc. A cold part may have to stand for a function whose other parts have no symbol. */
static char *name_of(const char *symbol)
{
    const char *cold = strstr(symbol + symbol_stem_length(symbol), ".cold");

    return format_text("%.*s", (int)(cold ? (size_t)(cold - symbol) : strlen(symbol)), symbol);
}

/* A function's address is a stub's when a program at a fixed address takes that of an inline
 * function whose one real copy lies in a library. */
static uint32_t add_instrumented(struct recording *recording, const struct cursor *at)
{
    const struct kprf_function *record = at->record;
    struct mapping *mapping = mapping_at(recording, record->module, record->address);
    struct function function = {.address = record->address - (mapping ? mapping->record->bias : 0)};
    struct symbol symbol;
    char *name = NULL;

    if (symbol_at(recording, mapping, function.address, &symbol)) {
        struct symbol origin = origin_of(recording, mapping, symbol);
        recording->pieces[at->index].is_part = symbol_clone_kind(symbol.name) == CLONE_PART;
        if (origin.address != symbol.address)
            function.address = origin.address;
        function.symbol = name = name_of(origin.name);
        name[strcspn(name, "@")] = '\0';
    }
    if (mapping) {
        mapping->has_instrumented = true;
        mapping->has_unnamed |= !name;
    }
    uint32_t id = add_function(recording, mapping, function);
    free(name);
    return id;
}

static uint32_t add_unhooked(struct recording *recording, const struct kprf_function *record)
{
    struct mapping *mapping = mapping_at(recording, record->module, record->address);
    uint64_t address = mapping ? record->address - mapping->record->bias : 0;
    struct symbol symbol;

    if (symbol_at(recording, mapping, address, &symbol))
        return add_uninstrumented(recording, mapping, &symbol);
    return mapping ? function_without_symbol(recording, mapping, address)
                   : add_uninstrumented(recording, NULL, NULL);
}

/* A wait, an imported function or a region. */
static uint32_t add_named(struct recording *recording, const struct kprf_function *record,
                          const char *name)
{
    const struct mapping *mapping = mapping_of(recording, record->module);
    struct function function = {.symbol = name, .module = mapping ? mapping->module : NO_ID};

    if (record->flags & KPRF_FUNCTION_WAIT)
        function.flags |= FUNCTION_WAIT;
    if (record->flags & KPRF_FUNCTION_IMPORTED)
        function.flags |= FUNCTION_IMPORTED;
    if (!function.flags)
        function.flags = FUNCTION_REGION;
    return profile_add_function(recording->profile, &function);
}

void read_functions(struct recording *recording)
{
    struct records *records = &recording->records;

    recording->functions = allocate(records->sets[KPRF_SECTION_FUNCTIONS].count, sizeof(uint32_t));
    recording->pieces = allocate(records->sets[KPRF_SECTION_FUNCTIONS].count, sizeof(struct piece));
    for (struct cursor at = records_of(records, KPRF_SECTION_FUNCTIONS); cursor_next(&at);) {
        struct kprf_function record = RECORD_AT(&at, struct kprf_function);
        const char *name = records_string(records, record.name);
        uint32_t id = name                                    ? add_named(recording, &record, name)
                      : record.flags & KPRF_FUNCTION_UNHOOKED ? add_unhooked(recording, &record)
                                                              : add_instrumented(recording, &at);
        if (record.flags & KPRF_FUNCTION_PINNED)
            recording->profile->functions[id].flags |= FUNCTION_PINNED;
        if (record.flags & KPRF_FUNCTION_INLINED)
            note_inlined(recording, mapping_at(recording, record.module, record.address), id);
        recording->functions[at.index] = id;
    }
    for (uint32_t i = 0; i < records->sets[KPRF_SECTION_MODULES].count; i++)
        if (recording->mappings[i].has_unnamed)
            warn_of_unnamed(recording, &recording->mappings[i]);
}

uint32_t function_of_symbol(struct recording *recording, struct mapping *mapping,
                            const struct symbol *symbol)
{
    const uint64_t key[] = {mapping->module, origin_of(recording, mapping, *symbol).address};

    return lookup_find(&recording->by_address, key, sizeof key);
}

uint32_t function_without_symbol(struct recording *recording, struct mapping *mapping,
                                 uint64_t address)
{
    const uint64_t key[] = {mapping->module, address};
    uint32_t id = lookup_find(&recording->by_address, key, sizeof key);

    return id != NO_ID ? id
                       : add_function(recording, mapping,
                                      (struct function){.address = address,
                                                        .flags = FUNCTION_UNINSTRUMENTED});
}

uint32_t add_placeholder(struct recording *recording, const char *name, uint32_t flags)
{
    return add_function(
        recording, NULL,
        (struct function){.symbol = name, .flags = FUNCTION_UNINSTRUMENTED | flags});
}

uint32_t add_uninstrumented(struct recording *recording, struct mapping *mapping,
                            const struct symbol *symbol)
{
    struct function function = {.flags = FUNCTION_UNINSTRUMENTED};
    char *name = NULL;

    if (symbol) {
        struct symbol origin = origin_of(recording, mapping, *symbol);
        function.symbol = name = name_of(origin.name);
        /* A runtime may compile one function many times, to other addresses. */
        function.address = mapping == &recording->generated ? 0 : origin.address;
    }
    uint32_t id = add_function(recording, mapping, function);
    free(name);
    return id;
}
