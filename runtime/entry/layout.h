/* What fentry.S has to know of the C structures. hooks.c checks each number. */
#ifndef KPRF_LAYOUT_H
#define KPRF_LAYOUT_H

#define GATE_WHEN_SHUT 2
#define REF_UNIT 8
#define QUICK_COPY 1024
#define LARGEST_COPY 8192
#ifdef __x86_64__
#define THROUGH_FIXED 56
#define SAVED_FP_WORD (-12)
#else
#define THROUGH_FIXED 40
#define SAVED_FP_WORD (-2)
#endif
#define TARGET_SIZE_MASK 0x7fffffff

#define IS_FENTRY 0
#define IS_RETURN 1
#define IS_TAIL 2
#define IS_TAIL_LOCAL 3

#define HASH_MULTIPLIER 0x61c88647
#define HASH_SCATTER 0x9e3779b97f4a7c15
#define HASH_STRIDE 8
#define HASH_WAYS 2
#define HASH_EXIT 3

#define EDGE_TARGET 8
#define EDGE_ARC 16
#define EDGE_SITE 24
#define EDGE_SIZE 32

#define SITE_STATE 0
#define SITE_PATIENCE 4

#define ARC_COUNTDOWN 0
#define ARC_CALLS 16

#define LANE_TICKET 0
#define LANE_TOP 8
#define LANE_DEEPEST 16
#define LANE_LOW_WATER 24
#define LANE_EDGES 32
#define LANE_EDGE_MASK 40
#define LANE_BASE 48
#define LANE_RECORD 56
#define LANE_CLOSED_TICKS 64
#define LANE_GATE 72
#define LANE_THROUGH_LIMIT 80
#define LANE_SALT 88
#define LANE_GOES_THROUGH 96
#define LANE_LOCAL_GOES_THROUGH 97
#define LANE_TIMES_ALL 98
#define LANE_COUNTS_FIRST 99
#define LANE_JUMP_SP 320
#define LANE_SPOT_SP 104

#define FRAME_SP 0
#define FRAME_FUNCTION 8
#define FRAME_TAGS 14
#define FRAME_CALL_SITE 16
#define FRAME_HOOK_PC 24
#define FRAME_TARGET 32
#define FRAME_CONTEXT 36
#define FRAME_START 40
#define FRAME_MARK 48
#define FRAME_ARC 80
#define FRAME_TAIL 88
#define FRAME_SIZE 96

#define CONTEXT_CALLS 0
#define CONTEXT_NEXT_TIMED 8
#define CONTEXT_OPENED_AT 24

#define THREAD_CURRENT 0
#define HEADER_IS_ASKED 28

#endif
