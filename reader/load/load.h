/* From the inputs on the command line to a profile. */
#ifndef READER_LOAD_LOAD_H
#define READER_LOAD_LOAD_H

#include "base/options.h"
#include "model/build.h"

/* The first four bytes of a kProfiler2 dump. */
#define CLASSIC_MAGIC UINT32_C(0x19700101)

/* `kprf run` keeps its profiles in the first, and those of the run before in a folder within. */
#define RUN_FOLDER "kprf.data"
#define PREVIOUS_RUN "previous"

/* True for a regular file with our magic or kProfiler2's. */
bool file_is_profile(const char *path);

struct paths {
    char **items;
    size_t count;
};

/* Appends the file, or the directory's files that have our magic, in order of name. Complains
 * and returns false if there is none. */
bool paths_add(struct paths *paths, const char *input);

/* Appends what the options name: --pid and the inputs, or else the newest profile here. Goes on
 * after a complaint, and then returns false. */
bool paths_add_inputs(struct paths *paths, const struct options *options);
void paths_free(struct paths *paths);

/* Returns one file's profile, with all its threads, to sum or to finish; or NULL. */
struct profile *load_file(const char *path, const struct options *options, struct problem *problem);

/* What --thread, --kind and the view ask of a sum. */
struct sum_options sum_options_for(const struct options *options);

/* Adds one file to a sum. A bad file gets a complaint and sets `partial`. Returns false, after a
 * complaint, only if no sum can be right any more. */
bool load_into(struct profile *sum, const char *path, const struct options *options,
               const struct sum_options *choice);

/* Complains if --thread or --kind chose nothing. */
enum status load_check_choices(const struct profile *sum, const struct options *options);

/* Returns the finished sum of the files, read one at a time, under --raw, --thread and --kind.
 * Complains of each bad file and sets `partial`. Sets `*status` to STATUS_FAILED if one was bad.
 * Returns NULL if none was good, or they cannot be summed. */
struct profile *load_paths(const struct paths *paths, const struct options *options,
                           enum status *status);

/* paths_add_inputs, then load_paths. */
struct profile *load_inputs(const struct options *options, enum status *status);

/* A private copy of a file, aligned to 8 bytes. With our magic, the header's version,
 * `header_size` and `used` have been checked, and `size` is `used`. */
struct image {
    const char *path;
    const unsigned char *bytes;
    size_t size;
    int32_t pid;                 /* of its writer, if the caller knows; it differs in a container */
    bool live;                   /* its writer holds the lock */
    bool ran_out_of_space;       /* its writer said so by the length of the file */
    uint64_t tick, monotonic_ns; /* the processor's counter and the clock, just before the copy */
};

/* Picks the loader by the magic and `content`. */
struct profile *load_image(const struct image *image, const struct options *options,
                           struct problem *problem);

/* Fills a new profile. Must withstand any bytes: the fuzzer calls it. */
typedef bool loader(struct profile *profile, const struct image *image,
                    const struct options *options, struct problem *problem);
loader load_recording, load_merged, load_classic;

/* Returns, from malloc, a path that opens the profile of a running process; or NULL. */
char *find_profile_of_pid(int32_t pid, struct problem *problem);

#endif
