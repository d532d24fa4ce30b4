"""Does for the engine what the services do: keeps events, runs jobs and lets time pass. It has no rules of its own."""

import asyncio
import heapq
import itertools
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import structlog
import uvloop
from msgspec.structs import replace

from turnlog.context.recall import recall
from turnlog.context.turn_setup import TurnSetup
from turnlog.domain import codec
from turnlog.domain.calls import CallKey, CodeKey
from turnlog.domain.digests import tool_set_digest
from turnlog.domain.errors import Invalid
from turnlog.domain.events import TurnAccepted, WaitEnded
from turnlog.domain.jobs import CodeRun, Job, ModelCall, ToolSpec
from turnlog.domain.outcomes import Failed, Outcome
from turnlog.domain.recorded_calls import RecordedCall
from turnlog.engine import commands as c
from turnlog.engine.change import Change
from turnlog.engine.claims import RUNS_USERS_CODE, records_for
from turnlog.engine.code_step import is_saved
from turnlog.engine.decide import decide
from turnlog.engine.jobs import job_for
from turnlog.engine.pending import is_pending, newly_pending
from turnlog.projections.memory_log import MemoryLog
from turnlog.testing.code_host import ScriptedHost
from turnlog.testing.scripted_model import ScriptedModel
from turnlog.testing.stand_ins import StandIn, StandIns
from turnlog.toolbox.code_agents.session import CodeSession, Superseded
from turnlog.toolbox.folder_tools import FolderTools
from turnlog.toolbox.job_runner import run_call
from turnlog.toolbox.toolbox import roles_in
from turnlog.uploads import Upload
from turnlog.workflow.loading.catalog import Workflow
from turnlog.workflow.mistakes import refuse

T = TypeVar("T")
# What crosses NATS in the services is copied here too, so that a tool cannot change the state.
_decode_job = msgspec.json.Decoder(Job).decode
_decode_outcome = msgspec.json.Decoder(Outcome).decode
_decode_record = msgspec.json.Decoder(RecordedCall).decode
_TICK = timedelta(microseconds=1)
logger = structlog.get_logger()


class _Task(NamedTuple):
    due: datetime
    number: int
    run: Callable[[], Coroutine[Any, Any, None]]


class Driver:
    """One thing happens at a time, in the order in which it became due, so every run of a test is the same."""

    def __init__(self, workflows: Mapping[str, Workflow], model: ScriptedModel, tools: Mapping[str, StandIn]) -> None:
        self.workflows, self._model = workflows, model
        self.now = datetime.now(UTC)
        self.logs: dict[str, MemoryLog] = {}
        self.files: dict[str, Upload] = {}
        self.senders: dict[str, str | None] = {}
        """By its id, each file and the end user who sent it."""
        self.tool_sets: dict[str | None, Sequence[ToolSpec]] = {}
        self.tools: dict[str, FolderTools] = {}
        """By workflow."""
        self._stand_ins = StandIns(self.tools, workflows)
        self._setups: dict[str, tuple[str, TurnSetup]] = {}
        self._tasks: list[_Task] = []
        self._task_numbers = itertools.count()
        # In a thread, since the test may have a running loop. There uvloop opens no socket, and asyncio's loop does.
        self._thread, self._runner = ThreadPoolExecutor(1), asyncio.Runner(loop_factory=uvloop.new_event_loop)
        with ExitStack() as opened:
            opened.callback(self._thread.shutdown)
            opened.callback(lambda: self._thread.submit(self._runner.close).result())
            opened.callback(lambda: self._wait_for(self._close_tools()))
            self._wait_for(self._load_tools())
            for name, stand_in in tools.items():
                self._stand_ins.put(name, stand_in)
            self._opened: ExitStack | None = opened.pop_all()

    async def _load_tools(self) -> None:
        folders: dict[Path, FolderTools] = {}
        for name, workflow in self.workflows.items():
            if workflow.folder not in folders:
                folders[workflow.folder] = FolderTools(workflow.folder, uvloop.new_event_loop, logger.warning)
            self.tools[name] = folders[workflow.folder]
        uses = [(name, use, role) for name, each in self.workflows.items() for use, role in roles_in(each)]
        found = [await self.tools[name].load(use, role) for name, use, role in uses]
        refuse(mistake for mistake in found if mistake)

    async def _close_tools(self) -> None:
        await asyncio.gather(*(tools.close() for tools in set(self.tools.values())))

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened.close()

    def check_open(self) -> None:
        if self._opened is None:
            raise Invalid("harness.closed", "The harness is closed. Do this inside its `with` block.")

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        return self._thread.submit(self._runner.run, work).result()

    def tick(self) -> datetime:
        """The time of the next event. No two have the same, so that lists by time have one order."""
        self.now += _TICK
        return self.now

    def execute(self, conversation_id: str, command: c.Command) -> Change:
        """What a gateway does. Nothing runs until `run_due`."""
        self.check_open()
        change = self._append(conversation_id, command, None)
        if change.records and isinstance(change.records[-1].event, TurnAccepted | WaitEnded):
            log = self.logs[conversation_id]
            self._schedule(0, partial(self._apply, log, c.Advance(), newly_pending(change)))
        return change

    def run_due(self) -> None:
        """Run all that can run without time passing."""
        self.check_open()
        self._wait_for(self._run_due())

    def run_next(self, until: datetime | None = None) -> bool:
        """Move the clock to the next retry, time-out or expiry, and run on from there. False if there is none."""
        times = [timer for log in self.logs.values() if (timer := log.state.next_timer)]
        times += [task.due for task in self._tasks[:1]]
        if not times or (until is not None and min(times) > until):
            return False
        self.now = max(self.now, min(times))
        for log in self.logs.values():
            if log.state.turn and log.state.turn.next_timer <= self.now:
                self._schedule(0, partial(self._apply, log, c.Advance(), []))
            self._start_next_if_due(log)
        self.run_due()
        return True

    def _schedule(self, seconds: float, run: Callable[[], Coroutine[Any, Any, None]]) -> None:
        heapq.heappush(self._tasks, _Task(self.now + timedelta(seconds=seconds), next(self._task_numbers), run))

    async def _run_due(self) -> None:
        while self._tasks and self._tasks[0].due <= self.now:
            await heapq.heappop(self._tasks).run()

    def _append(self, conversation_id: str, command: c.Command, setup: TurnSetup | None) -> Change:
        log = self.logs.get(conversation_id)
        change = decide(conversation_id, log.state if log else None, command, self.tick(), setup)
        if log:
            log.append(change.records)
            self._start_next_if_due(log)
        else:
            self.logs[conversation_id] = MemoryLog(conversation_id, change.records)
        return change

    def _start_next_if_due(self, log: MemoryLog) -> None:
        async def start_next() -> None:
            if self.logs.get(log.id) is log:
                self.execute(log.id, c.StartNext(self.workflows[log.state.workflow].definition))

        timer = log.state.next_timer
        if log.state.turn is None and timer and timer <= self.now:
            self._schedule(0, start_next)

    async def _recalled(self, log: MemoryLog) -> TurnSetup:
        definition = self.workflows[log.state.workflow].definition
        return TurnSetup(definition, await recall(log, log.state, definition))

    def setup_in(self, log: MemoryLog) -> TurnSetup:
        return self._wait_for(self._recalled(log))

    async def _setup(self, log: MemoryLog, turn_id: str) -> TurnSetup:
        known_turn_id, setup = self._setups.get(log.id, (None, None))
        if setup is None or known_turn_id != turn_id:
            setup = await self._recalled(log)
            self._setups[log.id] = turn_id, setup
        return setup

    async def _apply(self, log: MemoryLog, command: c.FlowCommand, also: list[CallKey]) -> None:
        """What an orchestrator does: queue the calls that the command makes pending, and those in `also`."""
        if self.logs.get(log.id) is not log or log.state.turn is None:
            return
        turn_id = log.state.turn.id
        setup = await self._setup(log, turn_id)
        change = self._append(log.id, command, setup)
        try:
            for call in newly_pending(change, also):
                job = _decode_job(codec.encode(job_for(setup, change.state, call)))
                delay = (job.timing.not_before or self.now) - self.now
                self._schedule(delay.total_seconds(), partial(self._work, log, job))
        except Invalid as error:
            self._append(log.id, c.Fail(turn_id, error.code, error.error), None)

    def _is_wanted(self, log: MemoryLog, job: Job) -> bool:
        turn = log.state.turn
        return self.logs.get(log.id) is log and bool(turn and turn.id == job.turn_id) and is_pending(turn, job.call)

    async def _outcome(self, log: MemoryLog, job: Job, claim: c.Claim, attempt: int) -> Outcome:
        tools = self.tools[job.workflow]
        if not isinstance(job.work, CodeRun):
            outcome, offered = await run_call(job.work, tools, partial(self._model.answer, job.agent))
            self.tool_sets[tool_set_digest(offered)] = offered
            return outcome

        async def save(key: str, recorded: RecordedCall) -> bool:
            assert isinstance(job.call, CodeKey)
            command = c.Save(job.turn_id, job.call, attempt, key, _decode_record(codec.encode(recorded)))
            await self._apply(log, command, [])
            return is_saved(log.state.turn, command)

        host = ScriptedHost(self._model, job.agent, save, self._let_pass, self.files)
        return await CodeSession(job.work, records_for(log.state, claim), host, host).run(tools.run_code)

    def _let_pass(self, seconds: float) -> None:
        self.now += timedelta(seconds=seconds)

    async def _work(self, log: MemoryLog, job: Job) -> None:
        """What a worker does."""
        claim = c.Claim(job.turn_id, job.call, f"claim-{next(self._task_numbers)}")
        if not job.must_be_claimed:
            claim = replace(claim, only_after=job.attempt, only_checks=True)
        if isinstance(job.call, RUNS_USERS_CODE):
            await self._apply(log, claim, [])
        if not self._is_wanted(log, job):
            return
        attempt = log.turns[job.turn_id].attempt(job.call)
        try:
            outcome = await self._outcome(log, job, claim, attempt)
        except Superseded:
            return
        except AssertionError:
            self._schedule(0, partial(self._work, log, job))  # The test may add the missing reply and go on.
            raise
        self._stand_ins.raise_failures()
        report = c.Report(job.turn_id, job.call, attempt, _decode_outcome(codec.encode(outcome)))
        if isinstance(job.work, ModelCall) and isinstance(outcome, Failed) and self._model.hung:
            self._schedule(job.work.timeout, partial(self._apply, log, report, []))
        else:
            await self._apply(log, report, [])
