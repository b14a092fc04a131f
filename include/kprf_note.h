/* Each copy of the runtime has an ELF note of this name and type. The type changes with the
 * runtime's table of entry points, so that copies of different releases stay apart. */
#ifndef KPRF_NOTE_H
#define KPRF_NOTE_H

#define KPRF_NOTE_NAME "kprf"
#define KPRF_NOTE_TYPE 3

#endif
