/* A module with a plan: maps the new code near it, and writes or removes the jumps that lead
 * there. All need the write lock. */
#ifndef KPRF_PLANNED_H
#define KPRF_PLANNED_H

#include "code/moved.h"
#include "features/instrument/plans.h"

struct planned {
    struct planned *next;
    const struct module *module;
    const struct kprf_plan *plan;
    const char *failure; /* why the whole module is left alone, or NULL */
    struct moved_area area;
    uint8_t *states; /* of each function */
};

enum planned_state {
    PLANNED_WAITING,
    PLANNED_OPEN,
    PLANNED_CLOSING,
    PLANNED_REFUSED, /* by the planner */
    PLANNED_CHANGED, /* its bytes in memory are not those in the file */
};

/* These two return 0 or an errno value. */
int planned_map_code(struct planned *planned);

/* Opens the doors of each waiting function in which none of these addresses lies. */
int planned_open_doors(struct planned *planned, const uintptr_t *standing, size_t count);

/* Whether the module has been loaded afresh since its doors were opened. If so, they wait again. */
bool planned_has_lost_doors(struct planned *planned);

/* Whether all are closed. While other threads run, a function keeps its doors if one of them cannot
 * be changed by a single store. */
bool planned_close_doors(struct planned *planned, bool has_company);

#endif
