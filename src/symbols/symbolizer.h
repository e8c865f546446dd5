/* Names for the addresses of one ELF file, from its symbols and its DWARF. Not thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct symbolizer;

/*
 * Never fails: a file that is missing, unreadable or has another build id gives a symbolizer that
 * knows no names. Separate debug files are found on this machine only, never over a network.
 */
struct symbolizer *symbolizer_open(const char *path, const uint8_t *build_id, size_t build_id_size);
void symbolizer_close(struct symbolizer *symbolizer);

struct source_frame {
    /* Demangled, with namespaces and without parameters. Each is NULL when unknown. */
    const char *function, *file;
    /* 0 when unknown. */
    uint32_t line;
};

/*
 * The frames at an address of the file, outermost first; all but the first were inlined. Returns
 * their count, 0 when nothing is known. They are valid until the next call.
 */
size_t symbolizer_lookup(struct symbolizer *symbolizer, uint64_t address,
                         const struct source_frame **frames);
