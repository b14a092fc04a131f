/* Finds LLVM's bitcode among a linker's inputs. */
#ifndef KPRF_LAUNCHER_BITCODE_H
#define KPRF_LAUNCHER_BITCODE_H

#include "words.h"

enum bitcode { BITCODE_NONE, BITCODE_OBJECT, BITCODE_IN_ARCHIVE };

enum bitcode bitcode_in(const char *path);

/* The paths of an archive's other members. Those that lie within it are copied to the folder. */
struct words bitcode_other_members(const char *archive, const char *folder);

#endif
