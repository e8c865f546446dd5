"""What each scene of tests/programs/level_zero runs on the device and prints."""

from dataclasses import dataclass, field

import pytest

from level_zero import ANY_ORDER, HIDDEN, IMMEDIATE, IN_ORDER, REGULAR, TIMED, VISIBLE

TICKS_PER_US = 25
STEPS = [100, 200, 300, 400, 500]
HELD = "held: not signaled"


@dataclass
class Scene:
    name: str
    number: int
    # Microseconds by kernel.
    work: dict
    output: list = field(default_factory=list)
    # For the double.
    settings: dict = field(default_factory=dict)
    needs_new_loader: bool = False

    def __str__(self):
        return f"{self.name}-{self.number}"

    def prepare(self, ze):
        if self.needs_new_loader and not ze.is_new:
            pytest.skip("the old loader lacks a function of this scene")
        ze.set(**self.settings)
        return self.name, self.number

    @property
    def stdout(self):
        return "".join(f"{line}\n" for line in [*self.output, "done"])


def ticks(label, us, flags):
    return [f"{label}: {us * TICKS_PER_US} ticks"] if flags == TIMED else []


def with_own_events(flags):
    ended, reset = "ended: signaled", "reset: not signaled"
    turns = [[HELD, ended, *ticks("step", us, flags), reset] for us in STEPS]
    yield Scene("reused_event", flags, {"step": STEPS}, sum(turns, []))

    runs = [100] * 3 + [200] * 3
    output = sum(([HELD, *ticks("step", us, flags)] for us in runs), [])
    # Whatever a tool adds behind the last command is then still running when the program goes on.
    yield Scene("event_ends_list", flags, {"step": runs}, output, {"query_ns": 20_000_000})

    work, last = {"step": STEPS, "after": [20]}, ticks("last", 500, flags)
    yield Scene("counter_pool", flags, work, [HELD, *last])
    yield Scene("counter_by_extension", flags, work, [HELD, *last])
    yield Scene("counter_without_pool", flags, work, [HELD, *last], needs_new_loader=True)
    yield Scene("counter_in_regular_list", flags, {"step": sorted(STEPS * 3)}, last * 3)


FIVE_REPLAYS = {"first": [100] * 5, "second": [30] * 5}
COPIES = {"(copy)": [2, 4, 8, 16], "(fill)": [1]}
REUSE = {"reuse_handles": 1}
REFUSE = {"fail": "zeCommandListAppendLaunchKernel", "fail_skip": 1, "fail_count": 1}

SCENES = [
    Scene("no_events", 0, {"brief": [10] * 3, "lengthy": [2000]}),
    *with_own_events(VISIBLE),
    *with_own_events(TIMED),
    Scene("polled_event", 0, {"step": STEPS}, settings=REUSE),
    Scene("hidden_event", 0, {"producer": [3000], "consumer": [20]}),
    Scene("device_resets", 0, {"step": STEPS}, ["at the end: not signaled"]),
    Scene("overlap", 0, {"left": [3000], "right": [1000]}),
    Scene("synchronous", 0, {"odd": [100, 300, 500], "even": [200, 400]}, settings=REUSE),
    Scene("launch_kinds", 0, {"together": [30], "indirect": [30]}),
    Scene("with_arguments", 0, {"direct": [30]}, needs_new_loader=True),
    Scene("every_device", 0, {"step": [100, 200, 300]}, settings={"devices": 3}),
    Scene("contexts", 0, {"brief": [10] * 18, "lengthy": [2000] * 6}, settings=REUSE),
    *(Scene("replays", order, FIVE_REPLAYS) for order in (ANY_ORDER, IN_ORDER)),
    Scene("polled_fence", 0, FIVE_REPLAYS, settings=REUSE),
    *(Scene("list_resets_event", flags, {"step": sorted(STEPS * 3)}) for flags in (HIDDEN, TIMED)),
    Scene("own_query", 0, {"step": [100]}, ticks("step", 100, TIMED)),
    Scene("discarded", 0, {"kept": [100, 200, 300]}, settings=REUSE),
    Scene("batch", 0, {"first": [100] * 2, "second": [30] * 2, "third": [7] * 2}),
    Scene("run_by_immediate_list", 0, FIVE_REPLAYS, needs_new_loader=True),
    *(Scene("copies", kind, COPIES, ["fp"]) for kind in (IMMEDIATE, REGULAR)),
    Scene("peer_and_region", 0, {"(copy)": [3, 8]}, settings={"devices": 2}),
    Scene("increments", 0, {"increment": [10] * 100, "(copy)": [1]}, ["100"]),
    Scene("threads", 0, {"step": [1] * 400 + [2] * 400 + [3] * 400}),
    Scene("forks", 0, {"step": [100]}),
    *(
        Scene("refused_launch", kind, {"step": [100, 200]}, ["refused: not signaled"], REFUSE)
        for kind in (IMMEDIATE, REGULAR)
    ),
]

every_scene = pytest.mark.parametrize("scene", SCENES, ids=str)
