#include "code/patterns.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/heap.h"
#include "base/message.h"
#include "base/text.h"
#include "code/glob.h"
#include "code/plain_name.h"
#include "kprf_format/notices.h"

#define LONGEST_NAME 16384
#define MOST_SAID 5

/* One spelling of a pattern. */
struct glob {
    struct glob *next; /* in the set; for a literal, another with the same text */
    struct pattern *pattern;
    char text[];
};

struct search {
    bool is_use;
    const struct pattern *found;
    uint64_t bits;
};

static struct pattern *first, **last = &first;

static void add_glob(struct patterns *set, struct pattern *pattern, const char *text)
{
    size_t size = strlen(text) + 1;
    struct glob *glob = heap_alloc(sizeof *glob + size);

    if (!glob)
        return;
    memcpy(glob->text, text, size);
    glob->pattern = pattern;
    if (strpbrk(text, GLOB_SPECIALS)) {
        glob->next = set->globs;
        set->globs = glob;
    } else {
        glob->next = (struct glob *)map_get(&set->literals, map_text_key(text));
        map_put(&set->literals, map_text_key(text), (uintptr_t)glob);
    }
}

/* People paste C++ names from reports; a region's name may be any text. */
static void add_pattern(struct patterns *set, struct span pattern)
{
    static char plain[8 * LONGEST_NAME];

    pattern = span_trim(pattern);
    if (pattern.length >= 2 && strchr("\"'", *pattern.start) &&
        pattern.start[pattern.length - 1] == *pattern.start)
        pattern = span_trim((struct span){pattern.start + 1, pattern.length - 2});
    size_t length = MIN(pattern.length, LONGEST_NAME - 1);
    struct pattern *added = length ? heap_alloc(sizeof *added + length + 1) : NULL;
    if (!added)
        return;
    memcpy(added->text, pattern.start, length);
    added->set = set;
    added->bit = UINT64_C(1) << set->count++ % PATTERN_BITS;
    *last = added;
    last = &added->next;
    char *at = set->names_modules ? strrchr(added->text, '@') : NULL;
    if (at)
        *at = '\0';
    add_glob(set, added, added->text);
    plain_glob(added->text, plain);
    if (strcmp(added->text, plain) != 0)
        add_glob(set, added, plain);
    if (at) {
        *at = '@';
        added->modules = at + 1;
    }
}

/* Commas within brackets belong to a C++ name, and so does the # of a lambda. */
static void add_patterns(struct patterns *set, struct span list)
{
    static const char word[] = "operator";
    const char *start = list.start, *at = start, *end = start + list.length;

    for (int depth = 0; at < end && (*at != '#' || depth > 0); at++) {
        if (*at == '\\' && at + 1 < end) {
            at++;
        } else if (at - start >= (long)strlen(word) && strchr("<>-", *at) &&
                   strncmp(at - strlen(word), word, strlen(word)) == 0) {
            while (at + 1 < end && strchr("<>=", at[1]))
                at++;
        } else if (strchr(",;\t\n", *at) && depth <= 0) {
            add_pattern(set, (struct span){start, (size_t)(at - start)});
            start = at + 1;
        } else if (strchr("(<{", *at)) {
            depth++;
        } else if (strchr(")>}", *at) && depth > 0) {
            depth--;
        }
    }
    add_pattern(set, (struct span){start, (size_t)(at - start)});
}

void patterns_add_list(struct patterns *set, const char *list)
{
    add_patterns(set, span_of(list));
}

/* Windows tools write UTF-16. Symbols are ASCII, so dropping its mark and zeros is enough. */
static bool is_encoding_byte(char byte)
{
    return byte == '\0' || byte == '\xfe' || byte == '\xff';
}

struct source {
    struct patterns *set;
    const char *path;
};

static int add_lines(void *data)
{
    static char block[4096], line[LONGEST_NAME];
    const struct source *source = data;
    struct patterns *set = source->set;
    int file = open(source->path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    ssize_t got;

    if (file < 0)
        return errno;
    while ((got = read(file, block, sizeof block)) > 0) {
        for (const char *byte = block; byte < block + got; byte++) {
            if (*byte == '\n' || *byte == '\r') {
                add_patterns(set, (struct span){line, length});
                length = 0;
            } else if (!is_encoding_byte(*byte) && length < sizeof line - 1) {
                line[length++] = *byte;
            }
        }
    }
    int error = got < 0 ? errno : 0;
    add_patterns(set, (struct span){line, length});
    close(file);
    return error;
}

int patterns_add_file(struct patterns *set, const char *path)
{
    return aside_run(add_lines, &(struct source){set, path});
}

/* Several threads may do this at once, under the read lock. */
static void use(struct pattern *pattern)
{
    struct kprf_notice *notice = pattern->notice;

    if (load_relaxed(&pattern->is_used))
        return;
    store_release(&pattern->is_used, true);
    if (notice)
        store_release(&notice->text, 0);
}

static void note_match(struct search *search, struct pattern *pattern)
{
    if (pattern->is_elsewhere)
        return;
    search->found = pattern;
    search->bits |= pattern->bit;
    if (search->is_use)
        use(pattern);
    else
        pattern->is_foreseen = true;
}

static void search_name(struct search *search, const struct patterns *set, const char *name)
{
    for (const struct glob *glob = set->globs; glob; glob = glob->next)
        if (glob_matches(glob->text, name))
            note_match(search, glob->pattern);
    for (const struct glob *same = (struct glob *)map_get(&set->literals, map_text_key(name)); same;
         same = same->next)
        note_match(search, same->pattern);
}

static struct search search_symbol(const struct patterns *set, const char *symbol, bool is_use)
{
    static char name[LONGEST_NAME];
    struct search search = {.is_use = is_use};

    if (!patterns_exist(set))
        return search;
    search_name(&search, set, symbol);
    plain_name(symbol, name, sizeof name);
    if (strcmp(name, symbol) != 0)
        search_name(&search, set, name);
    /* The compiler's clones of a function go with it. */
    if (strchr(symbol, '.')) {
        text_format(name, sizeof name, "%.*s", (int)strcspn(symbol, "."), symbol);
        search_name(&search, set, name);
    }
    return search;
}

const struct pattern *patterns_match(const struct patterns *set, const char *name)
{
    struct search search = {.is_use = true};

    search_name(&search, set, name);
    return search.found;
}

const struct pattern *patterns_match_symbol(const struct patterns *set, const char *symbol)
{
    return search_symbol(set, symbol, true).found;
}

uint64_t patterns_foresee(const struct patterns *set, const char *symbol)
{
    return search_symbol(set, symbol, false).bits;
}

void patterns_use(const struct patterns *set, uint64_t bits)
{
    for (struct pattern *pattern = first; pattern && bits; pattern = pattern->next)
        if (pattern->set == set && pattern->is_foreseen && pattern->bit & bits)
            use(pattern);
}

/* A library may be named without its version, or without all from ".so" on. */
static bool is_module(const char *glob, const char *path)
{
    static char name[256];
    const char *slash = strrchr(path, '/');

    text_format(name, sizeof name, "%s", slash ? slash + 1 : path);
    for (char *end = name + strlen(name); end; end = strrchr(name, '.')) {
        *end = '\0';
        if (glob_matches(glob, name))
            return true;
    }
    return strchr(glob, '/') && glob_matches(glob, path);
}

bool patterns_aim(const struct patterns *set, const char *path, bool takes_bare)
{
    bool has_any = false;

    for (struct pattern *pattern = first; pattern; pattern = pattern->next) {
        if (pattern->set != set)
            continue;
        pattern->is_elsewhere = pattern->modules ? !is_module(pattern->modules, path) : !takes_bare;
        has_any |= !pattern->is_elsewhere;
    }
    return has_any;
}

const struct pattern *patterns_foresee_text(const struct patterns *set, const char *text)
{
    struct pattern *pattern = first;

    while (pattern && (pattern->set != set || strcmp(pattern->text, text) != 0))
        pattern = pattern->next;
    if (pattern)
        pattern->is_foreseen = true;
    return pattern;
}

struct pattern *patterns_first(void)
{
    return first;
}

void pattern_describe(const struct pattern *pattern, char *text, size_t size)
{
    enum { MOST_QUOTED = 200 };
    const struct patterns *set = pattern->set;

    text_format(text, size, "%s: \"%.*s%s" KPRF_NOTICE_UNMATCHED "%s", set->variable,
                (int)MIN(strlen(pattern->text), MOST_QUOTED), pattern->text,
                set->suffix ? set->suffix : "", set->lack);
}

void patterns_say_unknown(const struct patterns *set)
{
    static char text[512];
    int count = 0;

    for (struct pattern *pattern = first; pattern && count < MOST_SAID; pattern = pattern->next) {
        if (pattern->set != set || pattern->is_foreseen || pattern->is_used || pattern->is_said)
            continue;
        pattern->is_said = true;
        count++;
        pattern_describe(pattern, text, sizeof text);
        message_say("%s", text);
    }
}
