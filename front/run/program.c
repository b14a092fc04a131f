#include "run/program.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/problem.h"
#include "front.h"
#include "kprf_note.h"

#define DEFAULT_PATH "/bin:/usr/bin"
#define MOST_INTERPRETERS 4

struct linkage {
    uint32_t runtime_note; /* its type; 0 if the runtime is not linked in */
    bool has_loader, has_musl, is_loader, is_narrow;
};

static int objection_to(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return access(path, X_OK) == 0 ? 0 : errno;
}

/* A file that may not be executed counts only if there is no other. */
static char *search_path(const char *name)
{
    char *folders = copy_text(getenv("PATH") ? getenv("PATH") : DEFAULT_PATH), *found = NULL;
    int objection = ENOENT;

    for (char *rest = folders; rest && objection;) {
        const char *folder = strsep(&rest, ":");
        char *path = format_text("%s/%s", *folder ? folder : ".", name);
        objection = objection_to(path);
        if (!objection || (objection == EACCES && !found && access(path, F_OK) == 0)) {
            free(found);
            found = path;
        } else {
            free(path);
        }
    }
    free(folders);
    return found;
}

static uint32_t runtime_note_in(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name, content;

    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &content));)
        if (note.n_namesz == sizeof KPRF_NOTE_NAME &&
            strcmp((char *)notes->d_buf + name, KPRF_NOTE_NAME) == 0)
            return note.n_type;
    return 0;
}

static bool has_soname(Elf_Data *entries)
{
    GElf_Dyn entry;

    for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

static void read_segment(struct linkage *linkage, Elf *elf, const GElf_Phdr *segment)
{
    int64_t offset = (int64_t)segment->p_offset;

    if (segment->p_type == PT_NOTE) {
        linkage->runtime_note |=
            runtime_note_in(elf_getdata_rawchunk(elf, offset, segment->p_filesz, ELF_T_NHDR));
    } else if (segment->p_type == PT_DYNAMIC) {
        linkage->is_loader =
            has_soname(elf_getdata_rawchunk(elf, offset, segment->p_filesz, ELF_T_DYN));
    } else if (segment->p_type == PT_INTERP) {
        const Elf_Data *path = elf_getdata_rawchunk(elf, offset, segment->p_filesz, ELF_T_BYTE);
        linkage->has_loader = true;
        linkage->has_musl = path && memmem(path->d_buf, path->d_size, "ld-musl", strlen("ld-musl"));
    }
}

/* False if it is no ELF file, or may not be read. */
static bool read_linkage(struct linkage *linkage, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    GElf_Phdr segment;

    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    bool is_elf = elf_kind(elf) == ELF_K_ELF;
    *linkage = (struct linkage){.is_narrow = gelf_getclass(elf) == ELFCLASS32};
    for (int i = 0; is_elf && gelf_getphdr(elf, i, &segment); i++)
        read_segment(linkage, elf, &segment);
    elf_end(elf);
    close(file);
    return is_elf;
}

/* Then the loader ignores LD_PRELOAD, and a runtime that is linked in stays off. */
static bool gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs mount;

    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Replaces a script's path by that on its #! line. False if it is no script. */
static bool follow_interpreter(char path[PATH_MAX])
{
    FILE *file = fopen(path, "re");
    bool is_script = file && fscanf(file, "#!%255s", path) == 1;

    if (file)
        fclose(file);
    return is_script;
}

static void judge(struct program *program)
{
    char path[PATH_MAX];
    struct linkage linkage;

    snprintf(path, sizeof path, "%s", program->path);
    for (int depth = 0; depth < MOST_INTERPRETERS && follow_interpreter(path);)
        depth++;
    if (gains_privileges(path)) {
        program->obstacle = "is set-uid, set-gid or has capabilities, so it cannot be recorded; "
                            "run it as its owner, or run a copy of it";
    } else if (!read_linkage(&linkage, path) || linkage.runtime_note == KPRF_NOTE_TYPE) {
        return;
    } else if (linkage.runtime_note) {
        program->is_foreign = true;
        program->obstacle = "has the runtime of another release of kprf; rebuild it with this one";
    } else if (linkage.is_narrow || linkage.has_musl) {
        program->is_foreign = true;
        program->obstacle = "cannot be recorded: kprf is for 64-bit programs that use glibc";
    } else if (!linkage.has_loader && !linkage.is_loader) {
        program->obstacle = "is statically linked, so the runtime cannot be loaded into it; "
                            "rebuild it with kprf-cc, or link it dynamically";
    }
}

int program_find(struct program *program, const char *name)
{
    *program = (struct program){.path = strchr(name, '/') ? copy_text(name) : search_path(name)};
    if (!program->path) {
        complain("%s: command not found%s", name,
                 objection_to(name) ? "" : "; put ./ before a program in this directory");
        return STATUS_NOT_FOUND;
    }
    int objection = objection_to(program->path);
    if (objection) {
        complain("cannot run %s: %s", program->path, strerror(objection));
        return objection == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    }
    judge(program);
    return 0;
}

/* All three lists take colons. */
static void add_to_list(const char *name, const char *item, bool goes_first)
{
    const char *old = getenv(name);
    char *list = !old || !*old
                     ? copy_text(item)
                     : format_text("%s:%s", goes_first ? item : old, goes_first ? old : item);

    setenv(name, list, true);
    free(list);
}

bool program_preload(const char *library)
{
    char *folder = installed_path("lib"), *path = format_text("%s/%s", folder, library);
    const char *fault = access(path, R_OK) != 0 ? strerror(errno)
                        : strchr(path, ':')     ? "the loader takes no colon in a path"
                                                : NULL;

    if (fault) {
        complain("cannot preload %s: %s", path, fault);
    } else {
        /* A space would split the path in LD_PRELOAD. Ours goes first, to wrap the user's own. */
        bool has_space = strchr(path, ' ');
        if (has_space)
            add_to_list("LD_LIBRARY_PATH", folder, false);
        add_to_list("LD_PRELOAD", has_space ? library : path, true);
        /* AddressSanitizer's library otherwise refuses to start behind a preloaded one. */
        add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    }
    free(folder);
    free(path);
    return !fault;
}
