"""The suites, in the order in which they run. Each module has `TARGETS` and `run(session)`."""

from . import (
    calls,
    cluster,
    counters,
    dispatcher,
    endurance,
    host_sampling,
    kills,
    launch,
    level_zero,
    paused,
    sampling,
    size,
    soak,
    sycl,
    torch,
    training,
)

SUITES = {
    "launch": launch,
    "calls": calls,
    "training": training,
    "torch": torch,
    "host-sampling": host_sampling,
    "size": size,
    "sampling": sampling,
    "paused": paused,
    "counters": counters,
    "endurance": endurance,
    "cluster": cluster,
    "soak": soak,
    "kills": kills,
    "dispatcher": dispatcher,
    "sycl": sycl,
    "level-zero": level_zero,
}
