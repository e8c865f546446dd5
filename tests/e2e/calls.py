"""A trace's calls, with their arguments as text and as parsed JSON."""

import json

from events import events

OK, FAILED, NOT_READY = range(3)


def calls_of(trace):
    calls = events(trace, "call")
    for call in calls:
        call.args = call.json and json.loads(call.json)
        call.returned = call.returned_json and json.loads(call.returned_json)
    return calls


def named(calls, name, /, **arguments):
    """The calls of a function that had these values among their arguments."""
    return [c for c in calls if c.name == name and arguments.items() <= (c.args or {}).items()]


def only(calls, name, /, **arguments):
    (call,) = named(calls, name, **arguments)
    return call
