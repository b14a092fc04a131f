#include "attach/space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "kprf_attach.h"
#include "load/proc.h"

#define CODE_ALIGNMENT 16

/* libdwfl's callbacks get no argument of ours. */
static const struct space *current;

static uint64_t inode_at(const struct space *space, uint64_t start)
{
    for (size_t i = 0; i < space->file_count; i++)
        if (space->files[i].start == start)
            return space->files[i].inode;
    return 0;
}

/* The file may be in a container, or an upgrade may have replaced it. Under the name that it gives
 * the vDSO, libdwfl reads a module from the process's memory. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
                    char **file_name, Elf **elf)
{
    char *path = format_text("/proc/%d/root%s", current->living_thread, name);
    struct stat status;

    if (stat(path, &status) != 0 || status.st_ino != inode_at(current, start)) {
        free(path);
        path = format_text("[vdso: %d]", current->living_thread);
    }
    int file = dwfl_linux_proc_find_elf(module, data, path, start, file_name, elf);
    free(path);
    return file;
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
                              const char *file_name, const char *link, GElf_Word sum, char **found)
{
    (void)module, (void)data, (void)name, (void)start;
    (void)file_name, (void)link, (void)sum, (void)found;
    return -1;
}

static FILE *open_in_proc(const struct space *space, const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", space->living_thread, name);
    return fopen(path, "re");
}

/* The lines of the process's map that one loading of a file has made. */
struct stretch {
    char *name;
    uint64_t start, end, inode;
    uint64_t offset_of_end;
    bool has_code;
};

static bool read_stretch(const struct space *space, char *line, struct stretch *found,
                         uint64_t *offset)
{
    char access[5];
    int name_at = 0;

    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &found->start,
               &found->end, access, offset, &found->inode, &name_at) != 5)
        return false;
    char *name = line + name_at;
    name[strcspn(name, "\n")] = '\0';
    if (*name != '/' && strcmp(name, "[vdso]") != 0)
        return false;
    found->name = *name == '/' ? copy_text(name) : format_text("[vdso: %d]", space->living_thread);
    found->offset_of_end = *offset + found->end - found->start;
    found->has_code = access[2] == 'x';
    return true;
}

static void report_stretch(struct space *space, const struct stretch *stretch)
{
    if (stretch->has_code) {
        APPEND(space->files, space->file_count,
               (struct mapped){.start = stretch->start, .inode = stretch->inode});
        dwfl_report_module(space->modules, stretch->name, stretch->start, stretch->end);
    }
    free(stretch->name);
}

/* libdwfl's own reading would take a view of libc's file, as a symbolizer makes, for libc. Several
 * segments may begin in a file's first page, but none goes back there. */
bool space_refresh(struct space *space)
{
    FILE *maps = open_in_proc(space, "maps");
    struct stretch stretch = {0}, next;
    char *line = NULL;
    size_t size = 0;

    if (!maps)
        return false;
    current = space;
    free(space->files);
    space->files = NULL;
    space->file_count = 0;
    dwfl_report_begin(space->modules);
    for (uint64_t offset; getline(&line, &size, maps) > 0;) {
        if (!read_stretch(space, line, &next, &offset))
            continue;
        if (stretch.name && next.inode == stretch.inode && strcmp(next.name, stretch.name) == 0 &&
            (offset || stretch.offset_of_end <= (uint64_t)getpagesize())) {
            next.start = stretch.start;
            next.has_code |= stretch.has_code;
            free(stretch.name);
        } else {
            report_stretch(space, &stretch);
        }
        stretch = next;
    }
    report_stretch(space, &stretch);
    dwfl_report_end(space->modules, NULL, NULL);
    free(line);
    fclose(maps);
    return true;
}

static uint64_t read_entry(const struct space *space)
{
    FILE *file = open_in_proc(space, "auxv");
    Elf64_auxv_t item = {0};

    while (file && fread(&item, sizeof item, 1, file) == 1 && item.a_type != AT_ENTRY)
        continue;
    if (file)
        fclose(file);
    return item.a_un.a_val;
}

bool space_open(struct space *space, int32_t pid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                             .find_debuginfo = find_no_debug_file};
    struct proc_status status = {0};
    char path[64];

    proc_read(pid, &status);
    *space = (struct space){.pid = pid, .living_thread = status.living_thread};
    snprintf(path, sizeof path, "/proc/%d/mem", space->living_thread);
    if ((space->memory = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return false;
    space->entry = read_entry(space);
    if (!(space->modules = dwfl_begin(&callbacks)))
        out_of_memory();
    return space_refresh(space);
}

void space_close(struct space *space)
{
    dwfl_end(space->modules);
    free(space->files);
    if (space->memory >= 0)
        close(space->memory);
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

struct search {
    const char *globs;
    Dwfl_Module *module;
};

/* A deleted file's name ends with a remark. */
static bool has_name(const char *path, const char *globs)
{
    char *name = copy_text(basename(path));

    name[strcspn(name, " ")] = '\0';
    bool matches = pattern_matches(globs, name);
    free(name);
    return matches;
}

static int match_name(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
                      void *argument)
{
    struct search *search = argument;

    (void)data, (void)start;
    if (has_name(name, search->globs))
        search->module = module;
    return search->module ? DWARF_CB_ABORT : DWARF_CB_OK;
}

Dwfl_Module *space_module(const struct space *space, const char *globs)
{
    struct search search = {.globs = globs};

    current = space;
    dwfl_getmodules(space->modules, match_name, &search, 0);
    return search.module;
}

Dwfl_Module *space_libc(const struct space *space)
{
    return space_module(space, "libc.so.6,libc-2.*.so");
}

uint64_t space_start_of(Dwfl_Module *module)
{
    Dwarf_Addr start = 0;

    dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    return start;
}

uint64_t space_symbol(Dwfl_Module *module, const char *name)
{
    int count = module ? dwfl_module_getsymtab(module) : 0;
    size_t length = strlen(name);

    for (int i = count > 0 ? dwfl_module_getsymtab_first_global(module) : 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        /* A full symbol table spells out the version. */
        if (found && symbol.st_shndx != SHN_UNDEF && strncmp(found, name, length) == 0 &&
            (!found[length] || found[length] == '@'))
            return address;
    }
    return 0;
}

bool space_is_in_runtime(const struct space *space, uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(space->modules, address);

    return module && module == space_module(space, KPRF_ATTACH_LIBRARY);
}

static enum role find_role(const struct space *space, Dwfl_Module *module)
{
    static const char *const system[] = {"malloc", "dlopen", "pthread_create", "__vdso_getcpu"};

    if (space_symbol(module, "_rtld_global"))
        return ROLE_LOADER;
    for (size_t i = 0; i < LENGTH(system); i++)
        if (space_symbol(module, system[i]))
            return module == dwfl_addrmodule(space->modules, space->entry) ? ROLE_MIXED
                                                                           : ROLE_SYSTEM;
    return ROLE_PLAIN;
}

enum role space_role(const struct space *space, uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(space->modules, address);
    void **known;

    if (!module)
        return ROLE_PLAIN;
    current = space;
    dwfl_module_info(module, &known, NULL, NULL, NULL, NULL, NULL, NULL);
    if (!*known)
        *known = (void *)(uintptr_t)find_role(space, module);
    return (enum role)(uintptr_t)*known;
}

void space_unwind(const struct space *space, int32_t tid,
                  int (*take)(Dwfl_Frame *frame, void *data), void *data)
{
    current = space;
    if (dwfl_pid(space->modules) <= 0)
        dwfl_linux_proc_attach(space->modules, space->pid, true);
    dwfl_getthread_frames(space->modules, tid, take, data);
}

static uint64_t padding_in(Dwfl_Module *module, size_t size)
{
    uint64_t page = (uint64_t)getpagesize();
    Dwarf_Addr bias;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    GElf_Phdr segment;

    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t end = bias + segment.p_vaddr + segment.p_memsz;
        uint64_t start = end + -end % CODE_ALIGNMENT;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && -start % page >= size)
            return start;
    }
    return 0;
}

/* Only modules that are never unloaded will do. */
uint64_t space_padding(const struct space *space, size_t size)
{
    Dwfl_Module *const modules[] = {space_libc(space), space_module(space, "ld-*.so*"),
                                    dwfl_addrmodule(space->modules, space->entry)};
    uint64_t address = 0;

    for (size_t i = 0; !address && i < LENGTH(modules); i++)
        address = padding_in(modules[i], size);
    return address;
}
