#include "export/export.h"

#define EACH_FORMAT(FORMAT)                                                                        \
    FORMAT(perfetto)                                                                               \
    FORMAT(chrome)                                                                                 \
    FORMAT(pprof)                                                                                  \
    FORMAT(folded)                                                                                 \
    FORMAT(sqlite)                                                                                 \
    FORMAT(parquet)                                                                                \
    FORMAT(timemory)                                                                               \
    FORMAT(html)

#define DECLARE(name) extern const struct export_format name##_format;
#define ADDRESS(name) &name##_format,

EACH_FORMAT(DECLARE)
const struct export_format *const export_formats[] = {EACH_FORMAT(ADDRESS) NULL};
