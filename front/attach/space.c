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

static void list_files(struct space *space)
{
    FILE *maps = open_in_proc(space, "maps");
    char *line = NULL;
    size_t size = 0;
    struct mapped file;

    free(space->files);
    space->files = NULL;
    space->file_count = 0;
    while (maps && getline(&line, &size, maps) > 0)
        if (sscanf(line, "%" SCNx64 "-%*x %*s %*x %*s %" SCNu64, &file.start, &file.inode) == 2 &&
            file.inode)
            APPEND(space->files, space->file_count, file);
    free(line);
    if (maps)
        fclose(maps);
}

bool space_refresh(struct space *space)
{
    current = space;
    list_files(space);
    dwfl_report_begin(space->modules);
    int error = dwfl_linux_proc_report(space->modules, space->living_thread);
    dwfl_report_end(space->modules, NULL, NULL);
    errno = error > 0 ? error : ESRCH;
    return !error;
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
