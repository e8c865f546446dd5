"""What --light adds to GPT-2, beside a client that only has a sampler."""

import estimates
import profilers
from results import Target
from series import Series, end_floor, end_pc_sampled, lined_up, sampler, sampling_floor
from session import Session
from steps import GPU_BOUND, LAUNCH_BOUND

LIMITS = {
    LAUNCH_BOUND: Target("launch-bound GPT-2: slowdown of --light", 0.05, ".1%"),
    GPU_BOUND: Target("GPU-bound GPT-2: slowdown of --light", 0.005, ".2%"),
}
ESTIMATE = estimates.target_for("launch-bound GPT-2 under --light")
TARGETS = [*LIMITS.values(), ESTIMATE]


def judge(session: Session, series: Series) -> None:
    series.time(end_pc_sampled)
    added = series.slowdown(LAUNCH_BOUND).times(series.usual_ns(LAUNCH_BOUND))
    factor = estimates.compare(session, series.workers[-1], LAUNCH_BOUND, added)
    doubt = end_pc_sampled(session, series.workers[-1])
    session.results.judge(ESTIMATE, factor, doubt)
    series.judge(LIMITS, doubt)


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"--light: {why}")
        return
    floors = [] if session.is_judged_only else [sampling_floor(session, "floor of --light")]
    sampled = sampler(session, "--light"), *floors
    with lined_up(session, profilers.untraced(), *sampled) as (light, *others):
        judge(session, light)
        for floor in others:
            floor.time(end_floor)
