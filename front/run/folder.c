#include "run/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "load/find.h"
#include "remote/save.h"
#include "run/ledger.h"

/* Only profiles with such names are ever moved or removed. One that the user saved here stays. */
#define OWN_NAME "run-%08x-%%e-%%p.kPrf2"
#define OWN_NAMES "run-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]-*.kPrf2"

static int has_own_name(const struct dirent *entry)
{
    return pattern_matches(OWN_NAMES "," LEDGER_DRAFTS, entry->d_name);
}

static struct paths own_profiles(const char *folder)
{
    struct paths own = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, has_own_name, NULL);

    for (int i = 0; i < count; i++) {
        char *path = format_text("%s/%s", folder, entries[i]->d_name);
        bool is_profile = file_is_profile(path);
        /* A run that was killed has left it, before it had anything to list. */
        if (!is_profile && pattern_matches(LEDGER_DRAFTS, entries[i]->d_name))
            unlink(path);
        if (is_profile && !file_is_anothers(path))
            APPEND(own.items, own.count, path);
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    return own;
}

/* Returns false for a file that is no recording. */
static bool peek(const char *path, struct kprf_process *process, bool *is_running)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return false;
    bool is_recording = file_peek_process(file, process);
    *is_running = file_has_writer(file);
    close(file);
    return is_recording;
}

static bool is_ledger(const char *path)
{
    return pattern_matches(LEDGER_NAMES "," LEDGER_DRAFTS, basename(path));
}

/* A daemon from two runs ago may still be writing its profile. */
static void remove_ended(const char *folder)
{
    struct paths old = own_profiles(folder);
    struct kprf_process process;
    bool is_running;

    for (size_t i = 0; i < old.count; i++)
        if (is_ledger(old.items[i]) || (peek(old.items[i], &process, &is_running) && !is_running))
            unlink(old.items[i]);
    paths_free(&old);
}

/* Whoever may write to the folder must be able to write to this too, whoever came first. */
static bool make_previous(const char *previous, int folder)
{
    struct stat outer;

    if (fstat(folder, &outer) != 0 || mkdirat(folder, PREVIOUS_RUN, S_IRWXU) != 0)
        return errno == EEXIST;
    int made = open(previous, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (made < 0)
        return false;
    if (fchown(made, outer.st_uid, outer.st_gid) != 0)
        (void)!fchown(made, (uid_t)-1, outer.st_gid);
    fchmod(made, outer.st_mode & ALLPERMS);
    close(made);
    return true;
}

static bool move_last_run_aside(const char *folder, int descriptor)
{
    struct paths last = own_profiles(folder);
    char *previous = format_text("%s/" PREVIOUS_RUN, folder);
    bool done = !last.count || make_previous(previous, descriptor);

    if (done && last.count)
        remove_ended(previous);
    for (size_t i = 0; done && i < last.count; i++) {
        char *path = format_text("%s/%s", previous, basename(last.items[i]));
        /* In a folder like /tmp, another user's file has to stay. */
        done = rename(last.items[i], path) == 0 || errno == EPERM;
        free(path);
    }
    if (!done)
        complain("cannot move the last run to %s: %s", previous, strerror(errno));
    free(previous);
    paths_free(&last);
    return done;
}

/* Sets errno if it fails. */
static bool make_folders(const char *folder)
{
    char *path = format_text("%s/", folder);
    bool exists = true;

    for (char *slash = path; exists && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        exists = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(path);
    return exists;
}

void folder_set_pattern(const char *folder, const char *name)
{
    char *whole = realpath(folder, NULL), *escaped = NULL;

    for (char *rest = whole; rest;)
        list_append(&escaped, "%%", strsep(&rest, "%"));
    char *pattern = format_text("%s/%s", escaped ? escaped : folder, name);
    setenv("KPRF_FILE", pattern, true);
    free(pattern);
    free(escaped);
    free(whole);
}

/* By chance and not by our pid, as runs in two containers may share a folder. */
static void name_profiles(const char *folder)
{
    uint32_t run = 0;

    (void)!getrandom(&run, sizeof run, 0);
    char *name = format_text(OWN_NAME, run);
    folder_set_pattern(folder, name);
    free(name);
}

bool folder_prepare(const char *folder)
{
    /* It stays open until we exit: its shared lock tells other runs that this one is going on. */
    int lock = make_folders(folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (lock < 0 || access(folder, W_OK) != 0) {
        complain("cannot keep profiles in %s: %s; name a directory with -o", folder,
                 strerror(errno));
        return false;
    }
    bool is_alone = flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (is_alone && !move_last_run_aside(folder, lock))
        return false;
    flock(lock, LOCK_SH);
    name_profiles(folder);
    return true;
}

static const char *whole_pattern(void)
{
    const char *pattern = getenv("KPRF_FILE");

    return pattern ? pattern : ".";
}

/* KPRF_FILE is absolute by now. */
static const char *last_part_of_pattern(void)
{
    const char *pattern = whole_pattern();
    struct stat status;

    return stat(pattern, &status) == 0 && S_ISDIR(status.st_mode) ? NULL : basename(pattern);
}

char *folder_name_pattern(void)
{
    return copy_text(last_part_of_pattern() ? last_part_of_pattern() : "%e-%p.kPrf2");
}

/* Takes the pattern over. */
static char *fill_in(char *pattern, const char *program)
{
    char *text = copy_text(""), *rest = pattern;

    for (list_append(&text, "", strsep(&rest, "%")); rest && *rest;) {
        char letter = *rest++;
        list_append(&text, letter == '%' ? "%" : letter == 'e' ? program : "0", strsep(&rest, "%"));
    }
    free(pattern);
    return text;
}

static char *path_of(const char *name)
{
    const char *pattern = whole_pattern(), *last = last_part_of_pattern();
    int length = last ? (int)(last - pattern) - 1 : (int)strlen(pattern);
    char *folder = fill_in(format_text("%.*s", length, pattern), "");
    char *path = format_text("%s/%s", folder, name);

    free(folder);
    return path;
}

char *folder_path_for(const char *program)
{
    char *name = fill_in(folder_name_pattern(), program), *path = path_of(name);

    free(name);
    return path;
}

/* Processes in two containers may have the same name and number. */
bool folder_save(const char *name, struct lookup *taken, const struct image *image)
{
    const char *dot = strrchr(name, '.') ? strrchr(name, '.') : strchr(name, '\0');
    char *unique = copy_text(name);

    for (unsigned copy = 2; lookup_find(taken, unique, strlen(unique)) != LOOKUP_MISSING; copy++) {
        free(unique);
        unique = format_text("%.*s-%u%s", (int)(dot - name), name, copy, dot);
    }
    lookup_add(taken, unique, strlen(unique), 0);
    char *path = path_of(unique);
    bool is_saved = save_image(path, image);
    free(path);
    free(unique);
    return is_saved;
}

/* The runtime fills in %p and its like, and may add a suffix before the extension. */
static char *glob_for(const char *pattern)
{
    const char *dot = strrchr(basename(pattern), '.');
    char *text = allocate(2 * strlen(pattern) + sizeof "*/*", 1), *end = text;
    struct stat status;

    for (const char *at = pattern; *at; at++) {
        if (at == dot)
            *end++ = '*';
        if (at[0] == '%' && at[1] && *++at != '%') {
            *end++ = '*';
            continue;
        }
        if (strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = *at;
    }
    if (stat(pattern, &status) == 0 && S_ISDIR(status.st_mode))
        *end++ = '/';
    *end = '*';
    return text;
}

struct recordings folder_find_recordings(const char *names, uint64_t since_unix_ns)
{
    struct recordings found = {0};
    char *pattern = glob_for(names);
    glob_t matches = {0};

    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct kprf_process process;
        bool is_running = false;
        if (is_ledger(path) || (file_is_profile(path) && peek(path, &process, &is_running) &&
                                process.start_unix_ns >= since_unix_ns)) {
            APPEND(found.paths.items, found.paths.count, copy_text(path));
            found.running += is_running;
        }
    }
    globfree(&matches);
    free(pattern);
    return found;
}

/* For a file that file_peek_process has accepted. */
static uint64_t process_offset(int file)
{
    struct kprf_header header;
    struct kprf_section first;

    return pread(file, &header, sizeof header, 0) == sizeof header &&
                   pread(file, &first, sizeof first, header.header_size) == sizeof first
               ? first.offset
               : 0;
}

void folder_note_kill(const struct paths *paths, uint64_t monotonic_ns)
{
    for (size_t i = 0; i < paths->count; i++) {
        int file = open(paths->items[i], O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
        struct kprf_process process;
        if (file < 0)
            continue;
        if (file_peek_process(file, &process) && process.parent_pid == getpid() &&
            process.state == KPRF_STATE_RUNNING && !file_has_writer(file) && process_offset(file)) {
            uint64_t lived = scale(minus(monotonic_ns, process.start_monotonic_ns),
                                   process.ticks_per_second, NS_PER_SECOND);
            uint64_t tick = greatest(process.last_tick, plus(process.start_tick, lived));
            (void)!pwrite(file, &tick, sizeof tick,
                          (off_t)(process_offset(file) + offsetof(struct kprf_process, last_tick)));
        }
        close(file);
    }
}
