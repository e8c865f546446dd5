/* The instants at which live memory can be told. */
#pragma once

enum moment {
    MOMENT_END,
    /* Each process has its own on each device. */
    MOMENT_PEAK,
    MOMENT_FAILURE,
    MOMENT_COUNT,
};
