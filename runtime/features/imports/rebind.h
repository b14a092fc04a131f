/* Points modules' slots at the runtime's wrappers. */
#ifndef KPRF_REBIND_H
#define KPRF_REBIND_H

/* A module has been loaded, and its constructors are about to run. */
void rebind_notice_module(void);

#endif
