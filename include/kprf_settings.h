/* The one list of settings. A row is the variable KPRF_NAME and the flag --name. The runtime reads
 * the variables from it, `kprf` gets its flags, help and completion, and kprf(7) its text.
 *
 *   NUMBER(NAME, field, argument, default, least, most, summary, details)
 *   WORD(NAME, field, words, their values, summary, details)    the first word is the default
 *   TEXT(NAME, field, argument, summary, details)
 *
 * `field` is a member of the runtime's struct config. `summary` fits on a line of the help, and
 * `details` follow it in the manual. A default of "" depends on other settings. */
#ifndef KPRF_SETTINGS_H
#define KPRF_SETTINGS_H

/* clang-format off */
#define KPRF_SETTINGS(NUMBER, WORD, TEXT) \
    TEXT(FILE, file, "PATTERN", "where profiles go: a path or a directory", \
         "%p is the pid, %e the program, %h the host, %r the MPI or Slurm rank and %% a percent " \
         "sign. Later forks and execs of a run add a suffix before the extension. The default " \
         "is kPrf2-PID.kPrf2, with the pid in hex, in the starting directory.") \
    WORD(MODE, mode, "light|exact|count|auto|off", \
         (KPRF_MODE_LIGHT, KPRF_MODE_EXACT, KPRF_MODE_COUNT, KPRF_MODE_LIGHT, 0), \
         "what is timed, and what is only counted", \
         "light only counts hot, short functions, and takes their time from samples. exact times " \
         "every call. count reads no clock, and takes CPU time from samples. With auto, kprf " \
         "chooses, and it chooses light. off records nothing.") \
    WORD(START, paused, "running|paused", (false, true), "whether recording begins at once", \
         "paused records nothing until kprf start, kprf window or kprf_start().") \
    TEXT(INSTRUMENT, instrument, "GLOBS", "functions to record with no rebuild, on x86-64", \
         "A glob means the program's own functions, and GLOB@MODULE those of the modules whose " \
         "file name matches, with or without its version. kprf report info lists those that had " \
         "to be left alone.") \
    TEXT(TIME, time, "GLOBS", "functions that light always times", \
         "Name those whose percentiles or slow calls you want. It instruments them as " \
         "KPRF_INSTRUMENT does, if they were not rebuilt.") \
    WORD(WAITS, waits, "0|1", (false, true), "record blocking calls and contended locks", \
         "kprf run turns this on, unless it is given --no-waits.") \
    TEXT(LEDGER, ledger, "off", "give even the briefest processes a profile", \
         "Once a run has had 48 processes, kprf run only lists most runs of a program that keeps " \
         "ending within 5 ms of CPU time with no instrumented call. It sets this variable to " \
         "the file for that list.") \
    TEXT(CALLS, calls, "GLOBS", "library functions to count and time", \
         "GLOB@MODULE counts only the calls from the modules whose file name matches.") \
    TEXT(EXCLUDE, exclude, "GLOBS", "functions to leave out", "Their time goes to their callers.") \
    TEXT(EXCLUDE_FILE, exclude_file, "FILE", "a file of such globs", \
         "It has one to a line, as kprf report suggest writes it. # starts a comment.") \
    TEXT(SLOW, slow, "DURATION", "keep the slowest calls above this, such as 5ms", \
         "Each is kept with what ran inside it. The unit is ns, us, ms, s or min.") \
    TEXT(ARGS, args, "GLOBS", "functions whose slow calls keep their arguments", \
         "They are timed as KPRF_TIME has it, and KPRF_SLOW defaults to 1ms. Names and types " \
         "come from debug information. Without it, give the types, as in handle(int,str)->long: " \
         "int, uint, long, ulong, short, char, bool, float, double, ptr, str or string.") \
    NUMBER(TIMELINE, timeline_bytes, "BYTES", "0", "0", "1G", \
           "keep this much of each thread's latest calls", \
           "A timed call takes 24 bytes. With KPRF_SLOW, the default is 1M.") \
    TEXT(COUNTERS, counters, "EVENTS", "events to charge to each path", \
         "Any of cycles, instructions, cache-references, cache-misses, branch-instructions, " \
         "branch-misses, bus-cycles, page-faults, major-faults, context-switches and " \
         "cpu-migrations, separated by commas.") \
    NUMBER(SAMPLE_HZ, sample_hz, "N", "", "0", "100000", "CPU samples a second, for each thread", \
           "The default is 1000 in light and count, and otherwise 0.") \
    NUMBER(ALLOC_INTERVAL, alloc_interval, "BYTES", "512K", "1", "1G", \
           "mean bytes between sampled allocations", "1 records every block.") \
    WORD(CLOCK, clock, "auto|counter|monotonic", (0, ARCH_CLOCK, KPRF_CLOCK_MONOTONIC), \
         "the clock that times calls", \
         "counter is the TSC or aarch64's virtual counter, and monotonic is CLOCK_MONOTONIC. " \
         "auto takes the counter if the kernel trusts it.") \
    WORD(PATCH, may_patch, "auto|never", (true, false), "whether the program's code may be changed", \
         "light and off rewrite hooks in memory. Choose never for a program that checksums its " \
         "own code.") \
    NUMBER(LIGHT_AFTER, light_after, "CALLS", "0", "1", "1G", \
           "for tests: only count a function after so many", \
           "In light, every function becomes count-only for good after this many calls in one " \
           "thread, whatever they cost.") \
    NUMBER(MAX_SIZE, limits[KPRF_LIMIT_SIZE], "BYTES", "256M", "16K", "16G", \
           "the cap on each profile's size", \
           "At a half, threads share each new function's histogram. At three quarters the tree " \
           "stops growing, and is marked where it was cut. Each function's count and time stay " \
           "exact. Samples and their stacks may each take an eighth.") \
    NUMBER(MAX_FUNCTIONS, limits[KPRF_LIMIT_FUNCTIONS], "N", "1M", "1", "1G", \
           "the cap on functions and regions", \
           "The calls of later ones are lost, and their time goes to the nearest recorded frame.") \
    NUMBER(MAX_FRAMES, limits[KPRF_LIMIT_FRAMES], "N", "4M", "1", "1G", \
           "the cap on a stack's depth", "Deeper calls count as the deepest frame.") \
    NUMBER(MAX_THREADS, limits[KPRF_LIMIT_THREADS], "N", "1K", "0", "1G", \
           "the cap on threads with a tree of their own", "Later threads show as one.") \
    NUMBER(MAX_STACKS, limits[KPRF_LIMIT_STACKS], "N", "1M", "1", "1G", \
           "the cap on live stacks, coroutines included", "Calls on further stacks are lost.") \
    NUMBER(MAX_MODSEGS, limits[KPRF_LIMIT_MODSEGS], "BYTES", "16M", "1", "1G", \
           "the cap on module records", "Later modules' functions have addresses but no names.") \
    NUMBER(MAX_SAMPLES, limits[KPRF_LIMIT_SAMPLES], "N", "512K", "1", "64M", \
           "the cap on distinct pairs of path and address", \
           "Past it, a sample keeps its path and loses its line.")
/* clang-format on */

#endif
