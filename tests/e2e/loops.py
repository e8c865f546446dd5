"""Scripted programs in which the host's clock and the device's move as they would."""

from scripted import COPY, COPYING, LAUNCH, US, WAIT, Process, python


def at(line, function="main", file="train.py"):
    return [python(function, file, line)]


def line_of(stack):
    return stack[-1]["line"] if stack else None


class Program:
    """A call takes 4 µs. Its work starts 2 µs after it, or 1 µs after the queue's last."""

    def __init__(self, now=100 * US, **identity):
        self.process = Process(**identity)
        self.now = now
        self.busy_until = {}
        self.tid = 1
        self.regions = ()
        self.device = {}

    def where(self, line):
        path = at(line) if isinstance(line, int) else line
        return dict(path=path, regions=self.regions, thread=self.process.thread(self.tid))

    def queue(self, stream=7):
        return self.process.queue(stream, **self.device)

    def call(self, kind, line, duration=4 * US):
        call = self.process.call(f"call {kind}", self.now, duration, kind, **self.where(line))
        self.now += duration
        return call

    def run(self, call, name, line, duration, stream=7, not_before=0, **more):
        queue = self.queue(stream)
        start = max(self.now + 2 * US, self.busy_until.get(queue, 0) + US, not_before)
        self.process.work(name, start, duration, call=call, queue=queue, **self.where(line), **more)
        self.busy_until[queue] = start + duration

    def launch(self, name, line, duration, **more):
        self.run(self.call(LAUNCH, line), name, line, duration, **more)

    def copy(self, direction, line, duration, **more):
        call = self.call(COPYING, line)
        self.run(call, None, line, duration, kind=COPY, direction=direction, **more)

    def wait(self, line):
        """Returns 3 µs after the device has finished."""
        self.call(WAIT, line, max(self.finished() - self.now, 0) + 3 * US)

    def depend(self, function_class, kind, line, event, stream):
        start, call = self.now, self.call(function_class, line)
        more = dict(call=call, kind=kind, event=event, queue=self.queue(stream))
        self.process.event("dependency", start, 0, **self.where(line), **more)

    def sleep(self, duration, sampled_at=None):
        if sampled_at:
            self.process.event("host_sample", self.now, duration, **self.where(sampled_at))
        self.now += duration

    def finished(self):
        return max(self.busy_until.values(), default=0)

    def end(self, **more):
        return self.process.end(max(self.now, self.finished()) + 50 * US, **more)
