"""The suites, in the order in which they run. Each module has `TARGETS` and `run(session)`."""

from . import dispatcher, endurance, launch, size, training

SUITES = {
    "launch": launch,
    "training": training,
    "size": size,
    "endurance": endurance,
    "dispatcher": dispatcher,
}
