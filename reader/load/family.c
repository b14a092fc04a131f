#include "load/family.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/load.h"
#include "load/proc.h"

#define SEPARATORS ", \t\r\n"

struct birth {
    int32_t parent, child;
};

/* All of the machine's, in order of parent. */
struct births {
    struct birth *items;
    size_t count;
};

bool pids_have(const struct pids *pids, int32_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

static void add_once(struct pids *pids, int32_t pid)
{
    if (!pids_have(pids, pid))
        APPEND(pids->items, pids->count, pid);
}

bool pids_parse(struct pids *pids, const char *text)
{
    bool has_any = false;

    for (char *end; *(text += strspn(text, SEPARATORS)); text = end) {
        long number = strtol(text, &end, 10);
        if (!isdigit((unsigned char)*text) || number < 1 || number > INT32_MAX)
            return false;
        add_once(pids, proc_program_of_run((int32_t)number));
        has_any = true;
    }
    return has_any;
}

static int compare_births(const void *left, const void *right)
{
    const struct birth *a = left, *b = right;

    return a->parent != b->parent ? COMPARE(a->parent, b->parent) : COMPARE(a->child, b->child);
}

/* By each process's parent, as the kernel's lists of children skip some while others exit. */
static struct births read_births(void)
{
    struct births births = {0};
    DIR *folder = opendir("/proc");

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int32_t child = (int32_t)strtol(entry->d_name, NULL, 10);
        int32_t parent = child && child != getpid() ? proc_parent(child) : 0;
        if (parent)
            APPEND(births.items, births.count, (struct birth){parent, child});
    }
    if (folder)
        closedir(folder);
    if (births.count)
        qsort(births.items, births.count, sizeof *births.items, compare_births);
    return births;
}

static void add_children(struct pids *pids, const struct births *births, int32_t parent)
{
    size_t first = 0;

    for (size_t end = births->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (births->items[middle].parent < parent)
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < births->count && births->items[first].parent == parent; first++)
        add_once(pids, births->items[first].child);
}

static struct pids tree_of(const int32_t *roots, size_t count, const struct births *births)
{
    struct pids tree = {0};

    for (size_t i = 0; i < count; i++)
        add_once(&tree, roots[i]);
    for (size_t i = 0; i < tree.count; i++)
        add_children(&tree, births, tree.items[i]);
    return tree;
}

struct pids family_pids(const struct roots *roots)
{
    struct births births = roots->no_children ? (struct births){0} : read_births();
    struct pids tree = tree_of(roots->pids.items, roots->pids.count, &births);

    free(births.items);
    return tree;
}

static bool is_member(const struct family *family, int32_t pid)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].pid == pid)
            return true;
    return false;
}

/* False if nothing in the tree is being profiled. The problem is then the root's. */
static bool add_tree(struct family *family, int32_t root, const struct births *births,
                     struct problem *problem)
{
    struct pids tree = tree_of(&root, 1, births);
    struct problem of_descendant;
    bool has_any = false;

    for (size_t i = 0; i < tree.count; i++) {
        int32_t pid = tree.items[i];
        bool is_known = is_member(family, pid);
        char *path = is_known ? NULL : find_profile_of_pid(pid, i ? &of_descendant : problem);
        if (path)
            APPEND(family->members, family->count, (struct member){pid, path});
        has_any |= is_known || path;
    }
    free(tree.items);
    return has_any;
}

static bool gather(struct family *family, const struct roots *roots, bool complains)
{
    struct births births = roots->no_children ? (struct births){0} : read_births();
    struct problem problem;
    bool has_all = true;

    *family = (struct family){0};
    for (size_t i = 0; i < roots->pids.count; i++) {
        bool has_any = add_tree(family, roots->pids.items[i], &births, &problem);
        if (!has_any && complains)
            complain("pid %d: %s", roots->pids.items[i], problem.text);
        has_all &= has_any;
    }
    free(births.items);
    return has_all;
}

bool family_find(struct family *family, const struct roots *roots)
{
    return gather(family, roots, true);
}

struct family family_now(const struct roots *roots)
{
    struct family family;

    gather(&family, roots, false);
    return family;
}

void family_free(struct family *family)
{
    for (size_t i = 0; i < family->count; i++)
        free(family->members[i].path);
    free(family->members);
    *family = (struct family){0};
}
