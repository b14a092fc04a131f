/* Tells reports why libkprf-alloc.so, though loaded, sees no allocation. */
#ifndef KPRF_UNTRACED_H
#define KPRF_UNTRACED_H

/* The module, "" for the program, has a malloc that comes before ours. Needs the write lock. */
void untraced_note(const char *module);

/* A call has reached our malloc, so any such module passes its calls on. */
void untraced_withdraw(void);

/* A profile has been created. Needs the write lock. */
void untraced_start(void);

#endif
