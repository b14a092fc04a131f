#include "attach/lodging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "attach/lease.h"
#include "attach/proc_files.h"
#include "base/lookup.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "front.h"
#include "load/image.h"
#include "run/folder.h"
#include "run/settings.h"

#define ONLY_A_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define NEW_FILE (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC)

/* Memory comes first, as it cannot fill up under a page that is already there. A container with a
 * read-only root still has its /dev. */
static const char *const places[] = {"/dev/shm", "/tmp", "/var/tmp", "/run", "/dev"};

/* Whatever is done in the process's folders is done with its rights, so no link there can lead us
 * anywhere that it could not go. */
static void act_as(uid_t user, gid_t group)
{
    setfsgid(group);
    setfsuid(user);
}

static void act_as_ourselves(void)
{
    act_as(geteuid(), getegid());
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool copy_in(const struct lodging *lodging, int source, const char *name)
{
    int copy = openat(lodging->folder, name, NEW_FILE, S_IRUSR);
    off_t offset = 0;
    ssize_t sent = -1;

    while (copy >= 0 && (sent = sendfile(copy, source, &offset, INT32_MAX)) > 0)
        continue;
    return copy >= 0 && close(copy) == 0 && sent == 0;
}

/* Takes the descriptor over. */
static void remove_folder(int parent, const char *name, int descriptor)
{
    DIR *folder = fdopendir(descriptor);

    for (struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(descriptor, entry->d_name, 0);
    if (folder)
        closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool is_abandoned(int folder)
{
    int order = openat(folder, KPRF_ATTACH_ORDER, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    uint32_t lease = 0;

    if (order >= 0) {
        (void)!pread(order, &lease, sizeof lease, 0);
        close(order);
    }
    return lease & FUTEX_OWNER_DIED;
}

/* Removes what guards that were killed have left there. */
static void sweep(int parent)
{
    DIR *place = fdopendir(dup(parent));

    for (struct dirent *entry; place && (entry = readdir(place));) {
        if (!pattern_matches("kprf-????????????????", entry->d_name))
            continue;
        int folder = openat(parent, entry->d_name, ONLY_A_FOLDER);
        if (folder >= 0 && is_abandoned(folder))
            remove_folder(parent, entry->d_name, folder);
        else if (folder >= 0)
            close(folder);
    }
    if (place)
        closedir(place);
}

static bool make_folder(struct lodging *lodging, int root, const char *place, bool must_execute)
{
    struct statvfs mount;

    if ((lodging->parent = openat(root, place + 1, ONLY_A_FOLDER)) < 0)
        return false;
    if (fstatvfs(lodging->parent, &mount) == 0 && !(must_execute && mount.f_flag & ST_NOEXEC) &&
        mkdirat(lodging->parent, lodging->name, S_IRWXU) == 0) {
        sweep(lodging->parent);
        lodging->folder = openat(lodging->parent, lodging->name, ONLY_A_FOLDER);
        lodging->path = format_text("%s/%s", place, lodging->name);
        return true;
    }
    close(lodging->parent);
    return false;
}

static void write_variables(const struct lodging *lodging, FILE *order)
{
    char *name = folder_name_pattern();

    fprintf(order, "KPRF_FILE=%s/%s%c", lodging->path, name, '\0');
    free(name);
    if (variable_value("KPRF_EXCLUDE_FILE"))
        fprintf(order, "KPRF_EXCLUDE_FILE=%s/" KPRF_ATTACH_EXCLUSIONS "%c", lodging->path, '\0');
    /* The first of a name counts. */
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "KPRF", strlen("KPRF")) == 0)
            fprintf(order, "%s%c", *entry, '\0');
    fputc('\0', order);
}

static bool write_order(struct lodging *lodging, const struct kprf_order *wishes)
{
    lodging->order_file = openat(lodging->folder, KPRF_ATTACH_ORDER, NEW_FILE, S_IRUSR | S_IWUSR);
    FILE *order = lodging->order_file < 0 ? NULL : fdopen(dup(lodging->order_file), "w");

    if (!order)
        return false;
    fwrite(wishes, offsetof(struct kprf_order, variables), 1, order);
    write_variables(lodging, order);
    lodging->order = format_text("%s/" KPRF_ATTACH_ORDER, lodging->path);
    return fclose(order) == 0 && lease_hold(lodging->order_file);
}

static bool can_reach(int root, const char *path, int library)
{
    struct stat ours, theirs;
    int file = openat(root, path + 1, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    bool is_ours = file >= 0 && fstat(file, &theirs) == 0 && fstat(library, &ours) == 0 &&
                   is_same_file(&ours, &theirs);

    if (file >= 0)
        close(file);
    return is_ours;
}

static bool furnish(struct lodging *lodging, int root, const struct kprf_order *wishes,
                    struct problem *problem)
{
    const char *exclusions_path = variable_value("KPRF_EXCLUDE_FILE");
    int exclusions = exclusions_path ? open(exclusions_path, O_RDONLY | O_CLOEXEC) : -1;
    int library = open(lodging->library, O_RDONLY | O_CLOEXEC);
    size_t place = 0;

    if (library < 0)
        return FAIL(problem, "cannot read %s: %s", lodging->library, strerror(errno));
    act_as(lodging->user, lodging->group);
    bool needs_copy = !can_reach(root, lodging->library, library);
    while (place < LENGTH(places) && !make_folder(lodging, root, places[place], needs_copy))
        place++;
    bool is_done = lodging->path && write_order(lodging, wishes) &&
                   (!needs_copy || copy_in(lodging, library, KPRF_ATTACH_LIBRARY)) &&
                   (!exclusions_path || copy_in(lodging, exclusions, KPRF_ATTACH_EXCLUSIONS));
    if (!lodging->path)
        problem_set(problem,
                    "it needs a folder for its profile, and may %s none of /dev/shm, /tmp, "
                    "/var/tmp, /run and /dev; give it one of them",
                    needs_copy ? "both write and execute in" : "write in");
    else if (!is_done)
        problem_set(problem, "cannot write in its %s: %s", lodging->path, strerror(errno));
    act_as_ourselves();
    if (is_done && needs_copy) {
        free(lodging->library);
        lodging->library = format_text("%s/" KPRF_ATTACH_LIBRARY, lodging->path);
    }
    close(library);
    if (exclusions >= 0)
        close(exclusions);
    return is_done;
}

static bool is_alike(const struct lodging *a, const struct lodging *b)
{
    return a->user == b->user && a->mounts == b->mounts && is_same_file(&a->root, &b->root);
}

struct lodging *lodging_for(struct lodging **list, int32_t tid, const struct kprf_order *wishes,
                            struct problem *problem)
{
    struct lodging wanted = {.next = *list,
                             .user = (uid_t)proc_files_last_number(tid, "Uid:"),
                             .group = (gid_t)proc_files_last_number(tid, "Gid:"),
                             .order_file = -1};
    struct stat mounts = {0};
    uint64_t chance = 0;
    char path[48];

    snprintf(path, sizeof path, "/proc/%d/ns/mnt", tid);
    stat(path, &mounts);
    wanted.mounts = mounts.st_ino;
    snprintf(path, sizeof path, "/proc/%d/root", tid);
    int root = open(path, O_PATH | O_CLOEXEC);
    if (root < 0 || fstat(root, &wanted.root) != 0) {
        problem_set(problem, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    struct lodging *lodging = *list;
    while (lodging && !(lodging->order && is_alike(lodging, &wanted)))
        lodging = lodging->next;
    if (!lodging) {
        (void)!getrandom(&chance, sizeof chance, 0);
        snprintf(wanted.name, sizeof wanted.name, "kprf-%016jx", (uintmax_t)chance);
        wanted.library = installed_path("lib/" KPRF_ATTACH_LIBRARY);
        *list = lodging = copy_array(&wanted, 1, sizeof wanted);
        if (!furnish(lodging, root, wishes, problem)) {
            free(lodging->order);
            lodging->order = NULL;
            lodging = NULL;
        }
    }
    close(root);
    return lodging;
}

void lodging_repeat_messages(const struct lodging *lodging)
{
    struct kprf_order order = {0};
    struct lookup said = {0};

    (void)!pread(lodging->order_file, &order, sizeof order, 0);
    order.messages[sizeof order.messages - 1] = '\0';
    /* Each worker of a server says the same. */
    for (char *rest = order.messages, *line; (line = strsep(&rest, "\n"));) {
        uint32_t id = (uint32_t)(line - order.messages);
        if (*line && lookup_add(&said, line, strlen(line), id) == id)
            complain("%s", line);
    }
    lookup_clear(&said);
}

/* The process could have put anything there. */
static bool take_profile(int file, const char *name, struct lookup *taken)
{
    char *path = format_text("/proc/self/fd/%d", file);
    struct problem problem;
    struct image image;
    bool is_done = true;

    if (file_is_profile(path) && image_read(&image, path, &problem)) {
        is_done = folder_save(name, taken, &image);
        image_free(&image);
    }
    free(path);
    return is_done;
}

static bool vacate(const struct lodging *lodging, struct lookup *taken)
{
    DIR *folder = fdopendir(lodging->folder);
    bool is_done = true;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        act_as(lodging->user, lodging->group);
        int file = openat(lodging->folder, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        bool is_its_own = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                          (status.st_uid == lodging->user || lodging->user == 0);
        act_as_ourselves();
        bool is_saved = !is_its_own || take_profile(file, entry->d_name, taken);
        if (is_saved)
            unlinkat(lodging->folder, entry->d_name, 0);
        else
            complain("it is still in the process's %s", lodging->path);
        is_done &= is_saved;
        close(file);
    }
    if (folder)
        closedir(folder);
    unlinkat(lodging->parent, lodging->name, AT_REMOVEDIR);
    return is_done;
}

bool lodging_vacate_all(struct lodging *list)
{
    struct lookup taken = {0};
    bool is_done = true;

    for (; list; list = list->next)
        if (list->path)
            is_done &= vacate(list, &taken);
    lookup_clear(&taken);
    return is_done;
}
