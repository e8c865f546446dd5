"""NVTX ranges and marks, from programs built with NVTX's own headers."""

import csv
import io

from events import events

NO_HEADERS = "the NVTX headers are missing"
NO_OPENCL = "the NVTX or OpenCL headers are missing"


def record(kp, scenario, **options):
    return kp.record(kp.built("bin/nvtx_ranges", NO_HEADERS), scenario, **options)


def levels(trace):
    return [int(word) for word in trace.stdout.split()]


def regions(trace, key="count"):
    return {tuple(row["path"]): row[key] for row in trace.rows("regions")}


def test_push_and_pop_nest_across_libraries_and_return_the_level(kp):
    trace = record(kp, "nested")
    assert levels(trace) == [-1, 0, 1, 1, 1, 1, 1, 1, 0, -1]
    assert regions(trace) == {("outer",): 1, ("outer", "inner"): 3}
    trace.assert_complete()


def test_each_domain_has_its_own_stack(kp):
    trace = record(kp, "domains")
    assert levels(trace) == [0, 0, 1, -1, 0, 0, 1, 0, 0]
    by_end = sorted(events(trace, "region"), key=lambda region: region.end)
    assert [(region.domain, region.name) for region in by_end] == [
        ("", "default"),
        ("solver", "sweep"),
        ("solver", "solve"),
        ("io", "write"),
    ]


def test_narrow_wide_and_registered_names(kp):
    found = events(record(kp, "every_form"), "mark", "region")
    assert [(event.kind, event.domain, event.name) for event in found] == [
        ("mark", "", "mark"),
        ("mark", "", "mark wide"),
        ("mark", "", "mark attributes"),
        ("mark", "domain", "registered wide"),
        ("region", "", "start"),
        ("region", "", "start wide"),
        ("region", "", "start attributes"),
        ("region", "domain", "registered"),
        ("region", "", "\u00e9\u4e16\U0001f600\ufffd"),
        ("region", "", "push attributes"),
    ]
    assert all(one.end <= following.start for one, following in zip(found, found[1:]))


def test_stacks_are_per_thread_and_a_started_range_can_end_on_another(kp):
    trace = record(kp, "threads")
    assert levels(trace) == [-1, 0, 0, 0]
    main, handed_over, worker = events(trace, "region")
    assert main.thread == handed_over.thread != worker.thread
    assert worker.start <= handed_over.end <= worker.end <= main.end
    assert set(regions(trace)) == {("main",), ("main", "handed over"), ("worker",)}


def test_null_names_wrong_ids_and_a_forked_child_disturb_nothing(kp):
    trace = record(kp, "careless")
    assert levels(trace) == [1, 2, 3, 4]
    whole, *nameless, left_open = events(trace, "region")
    (mark,) = events(trace, "mark")
    assert whole.name == "whole" and whole.end >= mark.start
    assert [region.name for region in nameless] == [""] * 4
    assert (left_open.name, left_open.end) == ("left open", None)


def test_odd_names_stay_text(kp):
    trace = record(kp, "odd_names")
    quoted, invalid, narrow, wide = (region.name for region in events(trace, "region"))
    assert quoted == 'a "b", c\\d\n<e>\033[31m'
    assert invalid.startswith("bad ") and invalid.endswith(" bytes")
    assert (narrow, wide) == ("n" * 4093 + "...", "w" * 4093 + "...")
    assert (quoted,) in regions(trace)
    table = trace.text("regions", "--format", "csv")
    assert len(list(csv.reader(io.StringIO(table), strict=True))) == 5
    assert "\033" not in trace.text("regions")


def test_names_that_never_repeat_cost_the_program_no_memory(kp):
    # The sampler's thread makes its one allocation at a time of its own.
    trace = record(kp, "unique_names", flags=["--host-sampling=0"])
    assert int(trace.stdout) < 20_000
    assert len({region.name for region in events(trace, "region")}) == 20000


def test_registered_names_are_kept_up_to_a_limit_that_is_announced(kp):
    trace = record(kp, "unique_registered_names")
    assert int(trace.stdout) < 18 << 20
    assert [mark.name for mark in events(trace, "mark")] == ["first", "(name not kept)"]
    assert "nvtx-names" in trace.warnings()


def test_nvtx_is_left_alone_when_it_is_not_a_source(kp):
    untraced = kp.execute(kp.built("bin/nvtx_ranges", NO_HEADERS), "nested")
    assert record(kp, "nested", flags=["--sources=opencl"]).stdout == untraced.stdout


def test_work_is_charged_to_the_ranges_open_at_its_launch(kp):
    trace = kp.record(kp.built("bin/nvtx_kernels", NO_OPENCL))
    trace.assert_complete()
    assert regions(trace, "kernels") == {
        ("setup",): 0,
        ("epoch",): 12,
        ("epoch", "step"): 12,
        ("epoch", "step", "update"): 8,
        ("wait",): 0,
    }
    total = {row["name"]: row["total_ns"] for row in trace.rows("kernels")}
    charged = regions(trace, "gpu_ns")
    assert charged["epoch", "step", "update"] == total["twice"]
    assert charged["epoch", "step"] == total["twice"] + total["increment"]
    assert list(trace.by("name", "kernels", "--region", "update")) == ["twice"]


def test_regions_that_are_left_out_make_the_trace_incomplete(kp):
    trace = record(kp, "too_deep")
    assert len(regions(trace)) == 128
    assert list(trace.warnings()) == ["too-many-regions"]
    assert not trace.report("summary")["complete"]


def test_children_forked_while_names_are_registered_record_their_own_ranges(kp):
    trace = record(kp, "forks")
    trace.assert_complete()
    assert regions(trace) == {("parent",): 1, ("child",): 5}


def test_a_worker_keeps_the_range_that_it_opens_before_it_uses_a_gpu(kp):
    trace = kp.record(kp.built("bin/nvtx_workers", NO_OPENCL))
    trace.assert_complete()
    assert regions(trace, "kernels") == {("parent",): 0, ("worker",): 3}


def test_a_worker_that_cannot_be_recorded_is_counted_in_its_parents_trace(kp):
    # This device of PoCL's has no threads, so it works after a fork.
    env = {"POCL_DEVICES": "basic"}
    trace = kp.record(kp.built("bin/nvtx_workers", NO_OPENCL), "after", env=env)
    assert regions(trace, "kernels") == {("parent",): 1}
    assert "forked children: 3." in trace.warnings()["forked-child"]
    assert "was used: 1." in trace.warnings()["forked-regions"]
    assert not trace.report("summary")["complete"]
