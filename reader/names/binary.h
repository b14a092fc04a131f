/* Symbols and source lines from ELF files and their separate debug files. Each is opened once,
 * and it and all texts from it live until the program ends. Addresses are the ELF file's. */
#ifndef READER_NAMES_BINARY_H
#define READER_NAMES_BINARY_H

#include "base/options.h"

struct binary;

struct symbol {
    const char *name;
    uint64_t address, size;
};

struct source_line {
    const char *file; /* NULL if unknown */
    uint32_t line;
};

/* Returns NULL unless the file at `path`, or a debug file, has this build-id (in hex). With the
 * build-id "", the file must have none, and must not have changed since `unchanged_since_ns`
 * (Unix time). With NULL, any file will do. */
struct binary *binary_open(const char *path, const char *build_id, uint64_t unchanged_since_ns,
                           const struct options *options);

/* Returns a build-id in hex, from malloc. */
char *build_id_text(const uint8_t *bytes, size_t size);

/* The following take a NULL binary, and then find nothing. */

/* Finds the function or PLT stub ("name@plt") that covers the address. */
bool binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);

/* Whether this is one of the symbols of the function that starts at the address. */
bool binary_has_name(struct binary *binary, uint64_t address, const char *name);

/* Finds the variable that covers the address. */
bool binary_object(struct binary *binary, uint64_t address, struct symbol *symbol);

/* Replaces the symbol of a compiler's copy or part of a function with the one that stands for the
 * whole family: the original, if that was kept. False if the binary does not have the symbol. */
bool binary_origin(struct binary *binary, struct symbol *symbol);

/* Identical code folding gives several functions one address. Returns, from malloc, the symbols of
 * the others there, parted by spaces; or NULL if there are none. */
char *binary_twins(struct binary *binary, uint64_t address, const char *symbol);

/* The line that the instruction came from. */
struct source_line binary_line(struct binary *binary, uint64_t address);

/* Where the function that starts at the address is defined. */
struct source_line binary_definition(struct binary *binary, uint64_t address);

/* When the file was last written, in Unix time; 0 if it is gone. */
uint64_t binary_built_ns(const struct binary *binary);

/* The address of the first loadable segment: 0 unless the file is linked at a fixed place. */
uint64_t binary_base(struct binary *binary);

#endif
