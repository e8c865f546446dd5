#include "export/export.h"

const struct export_format export_formats[] = {
    {"timemory", "PC samples by region, as timemory's cupti_pcsampling JSON", DETAIL_REGIONS,
     .write = timemory_export},
    {"html", "the interactive page, as one file of under 25 MB", DETAIL_PATHS,
     .write = html_export},
    {0},
};
