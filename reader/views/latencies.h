/* `threads --name`: how long the calls of some functions took, thread by thread. */
#ifndef READER_VIEWS_LATENCIES_H
#define READER_VIEWS_LATENCIES_H

#include "print/show.h"

show_function view_latencies;

#endif
