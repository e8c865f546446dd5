#include "export/export.h"

const struct export_format export_formats[] = {
    {"timemory", "PC samples by region, as timemory's cupti_pcsampling JSON", DETAIL_REGIONS,
     .write = timemory_export},
    {0},
};
