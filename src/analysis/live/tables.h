/* What `kernpath top` shows of a period. The caller destroys each table. */
#pragma once

#include "analysis/live/live.h"
#include "analysis/table.h"

enum live_grouping {
    LIVE_BY_KERNEL,
    LIVE_BY_LINE,
    /* By call path and kernel. */
    LIVE_BY_PATH,
};

enum live_order {
    LIVE_BY_TIME,
    LIVE_BY_COUNT,
    LIVE_BY_MEAN,
    LIVE_ORDER_COUNT,
};

struct table *live_work_table(const struct live *live, const struct live_period *period,
                              enum live_grouping grouping, enum live_order order);

/* Its note says what limits the figures, if anything does. */
struct table *live_device_table(struct live *live, const struct live_period *period);
