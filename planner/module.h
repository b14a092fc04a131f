/* A program or library as the planner sees it: its code, cut into units. */
#ifndef PLANNER_MODULE_H
#define PLANNER_MODULE_H

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <stdbool.h>

#include "base/memory.h"

/* What is known of each byte of code. */
enum mark {
    MARK_INSTRUCTION = 1 << 0, /* one starts here */
    MARK_FIXED = 1 << 1,       /* control may come here from a place that we cannot change */
    MARK_TAKEN = 1 << 2,       /* code or data holds its address */
    MARK_IN_TABLE = 1 << 3,    /* of a switch */
    MARK_CALLED = 1 << 4,
    MARK_GIVES_FLAGS = 1 << 5, /* a caller reads the flags that the call leaves */
    MARK_DOOR = 1 << 6,        /* a function that was planned earlier has a door here */
    MARK_WANTED = 1 << 7,      /* the one that is being planned would */
};

/* A stretch of code with an unwind entry or a symbol, or what lies between two of those. */
struct unit {
    uint32_t start, end;
    uint32_t padded_end; /* after the no-ops that follow it */
    uint32_t exception_table;
    uint32_t previous_entry; /* the start of the unit whose unwind entry comes before its own */
    const uint8_t *bytes;
    const char **names;
    size_t name_count;
    bool has_unwind_entry, is_decoded, is_plt;
    bool is_tied;             /* it shows signs of being a part of another: see survey.c */
    bool jumps_without_frame; /* to an address that it loads */
    bool runs_on;             /* past its end */
    struct unit *jumper;      /* the unit that jumps to it; itself if there are several */
    struct unit *owner;       /* the function that it is a part of, such as a cold one */
    struct unit *next_part;
    bool is_planned;
};

struct segment {
    uint64_t start, size;
    const uint8_t *bytes;
    bool is_code, is_writable;
};

struct import {
    uint64_t slot;
    const char *name;
};

struct module {
    Elf *elf;
    Dwarf_CFI *cfi;
    bool is_at_fixed_address;
    bool has_restartable_code; /* whose addresses the kernel is told */
    bool names_hooks;          /* those of a compiler's own instrumentation */
    struct segment *segments;
    struct unit *units; /* by address */
    struct import *imports;
    size_t segment_count, unit_count, import_count;
    uint64_t entry;
    uint32_t code_start, code_end;
    uint8_t *marks; /* from `code_start` on */
};

/* Returns why the module cannot be instrumented, or NULL. `root` is where its process sees "/". */
const char *module_open(struct module *module, const char *path, const char *root);

/* NULL unless the file has so many bytes there. */
const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t size);

/* NULL between units. */
struct unit *module_unit_at(const struct module *module, uint64_t address);

static inline unsigned module_marks(const struct module *module, uint64_t address)
{
    return address >= module->code_start && address < module->code_end
               ? module->marks[address - module->code_start]
               : 0;
}

static inline void module_mark(const struct module *module, uint64_t address, unsigned marks)
{
    if (address >= module->code_start && address < module->code_end)
        module->marks[address - module->code_start] |= (uint8_t)marks;
}

/* The name of the import whose address the loader puts there, or "". */
const char *module_import_at(const struct module *module, uint64_t slot);

bool module_is_hook(const char *name);

/* In unwinding.c. */

/* Adds a unit for each unwind entry. */
void unwinding_add_units(struct module *module, Elf_Scn *section);
void unwinding_mark_landing_pads(const struct module *module, const struct unit *unit);

enum frame {
    FRAME_NONE,  /* the return address is on top of the stack */
    FRAME_BY_SP, /* it is at a known distance */
    FRAME_OTHER,
};

enum frame unwinding_frame_at(const struct module *module, uint64_t address);

#endif
