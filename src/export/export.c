#include "export/export.h"

const struct export_format export_formats[] = {
    {"perfetto", "the timeline, for ui.perfetto.dev", DETAIL_NAMES_OF_WORK, .options = EXPORT_FULL,
     .is_binary = true, .write = perfetto_export},
    {"chrome", "the same as Trace Event JSON, which is much larger", DETAIL_NAMES_OF_WORK,
     .options = EXPORT_FULL, .write = chrome_export},
    {"pprof", "GPU time, idle time, samples and counters by call path", DETAIL_PATHS_ELSE_REGIONS,
     .options = EXPORT_FULL | EXPORT_REGIONS | EXPORT_VALUE, .joins_runs = true, .is_binary = true,
     .write = pprof_export},
    {"folded", "one of those as folded stacks, for flame graph tools", DETAIL_PATHS_ELSE_REGIONS,
     .options = EXPORT_FULL | EXPORT_REGIONS | EXPORT_VALUE, .joins_runs = true,
     .write = folded_export},
    {"sqlite", "a database of all events, with views like nsys's tables", DETAIL_PATHS,
     .write_file = sqlite_export, .check_target = sqlite_check_target},
    {"parquet", "the same tables as a folder, for DuckDB and Spark", DETAIL_PATHS,
     .write_folder = parquet_export},
    {"timemory", "PC samples by region, as timemory's cupti_pcsampling JSON", DETAIL_REGIONS,
     .write = timemory_export},
    {"html", "the interactive page, as one file of under 25 MB", DETAIL_PATHS,
     .options = EXPORT_BASE, .joins_runs = true, .write = html_export},
    {0},
};
