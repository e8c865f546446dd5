"""A trace's single events, for tests of what no view shows."""

import json
from types import SimpleNamespace


def decode(fields):
    if "hex" in fields:
        return bytes.fromhex(fields["hex"]).decode(errors="surrogateescape")
    return SimpleNamespace(**fields)


def events(trace, *kinds, with_repeats=False):
    """Events of these kinds, in order of time. One that a call made has that call as `call`."""
    command = [trace.kp.built("bin/trace_events"), trace.path] + ["repeats"] * with_repeats
    lines = trace.kp.execute(*command).stdout.splitlines()
    everything = [json.loads(line, object_hook=decode) for line in lines]
    calls = {event.id: event for event in everything if event.kind == "call"}
    for event in everything:
        if hasattr(event, "call"):
            event.call = calls.get(event.call)
    return [event for event in everything if event.kind in kinds]
