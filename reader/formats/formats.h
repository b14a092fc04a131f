/* The formats that hold a whole profile, whichever view was asked for. */
#ifndef READER_FORMATS_FORMATS_H
#define READER_FORMATS_FORMATS_H

#include "print/show.h"

show_function format_folded, format_pprof, format_callgrind, format_trace;

#endif
