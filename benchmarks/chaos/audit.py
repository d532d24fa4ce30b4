"""Judges each call: it is recorded once, and runs again only after a fault that hit it."""

from collections import Counter, defaultdict
from itertools import pairwise

ON_ITS_WAY = 0.5
"""Seconds from a worker's start of a run until the model or the tool sees it."""
REPORTING = 2.0
"""Seconds from the end of a run until its worker has stored the result and acknowledged the job."""


class Audit:
    def __init__(self, calls, faults):
        self._faults = faults
        self._crashes = {run.pid: run.began for call in calls.values() for run in call.runs if run.tool == "crash"}
        self.repeats = Counter()
        """By cause."""
        self.problems = defaultdict(list)
        owners_of_keys = {}
        for name, call in calls.items():
            found = [*self._problems_of_record(call), *self._problems_of_repeats(call)]
            if any(run.key and owners_of_keys.setdefault(run.key, name) != name for run in call.runs):
                found.append("two calls had one key")
            for problem in found:
                self.problems[problem].append(f"{name}: {call}")

    def _problems_of_record(self, call):
        if len(call.recorded) != 1:
            yield "recorded other than once"
        elif not call.runs:
            yield "recorded with no run"
        elif call.runs[-1].began > call.recorded[0]:
            yield "ran after it was recorded"

    def _problems_of_repeats(self, call):
        if len({run.key for run in call.runs}) > 1:
            yield "repeated with another key"
        # A first attempt needs no claim. A tool may run twice in each attempt, if its process dies.
        is_tool = any(run.tool for run in call.runs)
        if len(call.runs) > (1 + call.claims) * (2 if is_tool else 1):
            yield "repeated with no claim"
        for run, repeat in pairwise(call.runs):
            if cause := self._cause(run, repeat):
                self.repeats[cause] += 1
            else:
                yield "repeated with no fault that hit it"

    def _times(self, kind, victim):
        return [(fault.began, fault.ended) for fault in self._faults if (fault.kind, fault.victim) == (kind, victim)]

    def _in_hand_until(self, run):
        """By when its worker must have been rid of it. No result is stored while NATS is away."""
        until = run.ended + REPORTING
        for fault in self._faults:
            if fault.victim == "nats" and fault.began < until and run.ended < fault.ended + REPORTING:
                until = fault.ended + REPORTING
        return until

    def _cause(self, run, repeat):
        """The fault that excuses the repeat, if any. A stop, an outage, or a server's freeze never does."""
        until = min(self._in_hand_until(run), repeat.began) if run.ended else repeat.began

        def in_flight(time):
            return run.began - ON_ITS_WAY < time < until

        if run.pid in self._crashes and in_flight(self._crashes[run.pid]):
            return "its tool process died"
        if any(in_flight(began) for began, _ in self._times("kill", run.worker)):
            return "its worker was killed"
        if any(in_flight(began) or in_flight(ended) for began, ended in self._times("freeze", run.worker)):
            return "its worker was frozen"
        # The attempt that a frozen worker was about to begin can come second.
        if any(
            began < run.began and repeat.began < ended + ON_ITS_WAY
            for began, ended in self._times("freeze", repeat.worker)
        ):
            return "its worker was frozen"
        # A worker hands in again what NATS has lost, so this takes both faults.
        lost_store = any(run.began < began < repeat.began for began, _ in self._times("kill", "nats"))
        ends = self._times("kill", run.worker) + self._times("stop", run.worker)
        if lost_store and any(began < repeat.began and run.began < ended for began, ended in ends):
            return "NATS lost its result, and its worker ended"
        return None
