"""The rules of docs/idle.md, applied in the plainest way: to each shortest stretch of time in turn.

It takes the calls and work that events.py gives, and host samples with `line` set. It knows nothing
of nested calls, streams that wait, windows or other processes.
"""

from collections import Counter

from scripted import ALLOCATE, COMPILE, COPY, COPYING, FREE, KERNEL, MS, WAIT

BLOCKING = {WAIT: "wait", ALLOCATE: "allocation", FREE: "allocation", COMPILE: "compile"}


def stretches(start, end, spans):
    edges = {time for span in spans for time in (span.start, span.end) if start < time < end}
    edges = sorted(edges | {start, end})
    return zip(edges, edges[1:])


class Oracle:
    """`charges` has the idle time of one device by cause and line."""

    def __init__(self, calls, work, start, end, samples=(), never_block=()):
        self.calls = [call for call in calls if call.function_class]
        self.samples = samples
        self.blocking = {
            call.id: BLOCKING.get(call.function_class)
            for call in self.calls
            if call.id not in never_block
        }
        self.charges = Counter()
        self.lead, self.drain = 0, None
        self.sweep(sorted(work, key=lambda piece: piece.start), start, end)

    def sweep(self, work, start, end):
        self.start_up(start, work[0].start)
        latest, seen = work[0], set()
        for piece in work:
            call = piece.call
            waited = piece.end <= call.end and piece.direction != "d2d"
            if piece.work_kind == COPY and call.function_class == COPYING:
                if piece.pageable or waited:
                    self.blocking[call.id] = "blocking-copy"
            is_first = piece.work_kind == KERNEL and not piece.graph and piece.name not in seen
            seen.add(piece.name)
            if piece.start > latest.end:
                issued = min(max(call.start, latest.end), piece.start)
                self.host(latest.end, issued, {latest.thread, piece.thread}, call)
                self.device(latest.end, issued, piece, is_first)
            if piece.end >= latest.end:
                latest = piece
        self.charges["exit", None] = end - latest.end
        self.charges = +self.charges

    def start_up(self, start, end):
        builds = [call for call in self.calls if call.function_class == COMPILE]
        for low, high in stretches(start, end, builds):
            inside = [("compile", call.line) for call in builds if call.start <= low < call.end]
            self.charges[inside[0] if inside else ("start-up", None)] += high - low

    def charge(self, cause, line, length, refills=False):
        hidden = min(self.lead, length) if refills else 0
        self.lead -= hidden
        self.charges[self.drain] += hidden
        self.charges[cause, line] += length - hidden

    def host(self, start, end, threads, issuer):
        calls = [c for c in self.calls if c.thread in threads and c.start < end and c.end >= start]
        for call in calls:
            if self.blocking.get(call.id) and call.start < start < end:
                self.lead, self.drain = start - call.start, (self.blocking[call.id], call.line)
        for low, high in stretches(start, end, calls) if start < end else ():
            inside = [call for call in calls if call.start <= low < call.end]
            blocked = [call for call in inside if self.blocking.get(call.id)]
            if blocked:
                self.charge(self.blocking[blocked[0].id], blocked[0].line, high - low)
            elif inside:
                self.charge("launch-latency", inside[0].line, high - low, refills=True)
            else:
                self.pause(low, high, next((c for c in calls if c.start >= high), issuer))

    def pause(self, start, end, following):
        hidden = min(self.lead, end - start)
        self.lead -= hidden
        if end - start < MS:
            self.charges[self.drain] += hidden
            start += hidden
        samples = [s for s in self.samples if s.thread == following.thread]
        samples = [s for s in samples if s.start < end and s.end > start]
        for low, high in stretches(start, end, samples):
            begun = [sample for sample in samples if sample.start <= low]
            self.charge("host", (begun[-1] if begun else following).line, high - low)

    def device(self, idle_from, start, piece, is_first):
        call = piece.call
        returned = max(start, min(call.end, piece.start))
        own_cause = self.blocking.get(call.id) or (is_first and "first-launch")
        if own_cause:
            self.charge(own_cause, call.line, returned - start)
            start = returned
        if call.end <= idle_from:
            self.charge("queued", call.line, piece.start - start)
        else:
            self.charge("launch-latency", call.line, piece.start - start, refills=True)
