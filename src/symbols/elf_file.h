/* Opens ELF files and finds their separate debug files. elf_end() closes either. */
#pragma once

#include <libelf.h>
#include <stddef.h>
#include <stdint.h>

/* Maps the file and keeps no descriptor. NULL unless it is ELF with that build id, if one is given.
 */
Elf *elf_file_open(const char *path, const uint8_t *build_id, size_t build_id_size);

/* Looks where gdb does: by build id, then by .gnu_debuglink. NULL if no file matches `elf`. */
Elf *elf_file_open_debug(Elf *elf, const char *path);
