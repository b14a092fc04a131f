/* What fentry.S has to know of the C structures. hooks.c checks each offset. */
#ifndef KPRF_LAYOUT_H
#define KPRF_LAYOUT_H

#define EDGE_MULTIPLIER 0x61c88647
#define EDGE_STRIDE 4 /* so that neighbouring contexts have neighbouring sets */
#define EDGE_TARGET 8
#define EDGE_SIZE 16

#define LANE_TICKET 0
#define LANE_TOP 8
#define LANE_DEEPEST 16
#define LANE_LOW_WATER 24
#define LANE_EDGES 32
#define LANE_EDGE_MASK 40
#define LANE_BASE 48
#define LANE_THREAD 56
#define LANE_CLOSED_TICKS 64
#define LANE_GATE 88

#define FRAME_SP 0
#define FRAME_FUNCTION 8
#define FRAME_CALL_SITE 16
#define FRAME_HOOK_PC 24
#define FRAME_TARGET 32
#define FRAME_START 40
#define FRAME_MARK 48
#define FRAME_SIZE 80

#define CONTEXT_CALLS 0
#define CONTEXT_NEXT_TIMED 8
#define CONTEXT_OPENED_AT 24

#define THREAD_CURRENT 0

#endif
