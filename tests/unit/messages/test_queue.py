"""Messages that come while a turn is unfinished, and those that come later."""

import pytest

from tests.support.harness_turns import BAD_REQUEST, said, text_of
from turnlog.client import Conflict, Forbidden, Invalid, Overloaded
from turnlog.testing import call, hang


def contents(chat):
    return [message.content for message in chat.history()]


def waiting_for_approval(desk, **options):
    desk.script(call("pay", amount=1))
    chat = desk.create(**options)
    return chat, chat.send("first")


def test_queued_messages_run_in_order_and_each_sees_those_before_it(desk):
    chat, first = waiting_for_approval(desk)
    with pytest.raises(Conflict):
        chat.send("refused")
    streams = [chat.stream(message, on_busy="queue") for message in ("second", "third")]
    assert [(turn.status, turn.message) for turn in chat.read().queued_turns] == [
        ("queued", "second"),
        ("queued", "third"),
    ]

    desk.decide(first.approvals[0], True)

    assert contents(chat) == ["first", "helper 1", "second", "helper 2", "third", "helper 3"]
    assert "second" in said(desk.requests[-1]) and chat.read().queued_turns == []
    assert [event.name for event in streams[1]][-2:] == ["plan-final", "complete"]


def test_the_queue_goes_on_however_a_turn_ends_and_skips_a_cancelled_one(desk):
    chat, first = waiting_for_approval(desk)
    desk.script(BAD_REQUEST)
    streams = [chat.stream(message, on_busy="queue") for message in ("fails", "withdrawn", "last")]
    assert [event.name for event in streams[1]] == ["queued"]

    assert streams[1].cancel().status == "cancelled"
    chat.follow(first.turn_id).cancel()

    ended = [(turn.message, turn.status) for turn in chat.turns()]
    assert ended == [("first", "cancelled"), ("withdrawn", "cancelled"), ("fails", "failed"), ("last", "completed")]
    assert [event.name for event in streams[1]] == ["complete"]


def test_twenty_may_wait_and_twenty_more_may_be_delayed(desk):
    chat, _ = waiting_for_approval(desk)
    for options in ({"on_busy": "queue"}, {"delay": "1h"}):
        for _ in range(20):
            chat.stream("more", **options)
        with pytest.raises(Overloaded):
            chat.stream("too many", **options)


def test_queueing_and_cancelling_cannot_make_one_turn_endlessly_long_to_load(desk):
    chat, first = waiting_for_approval(desk)
    for _ in range(100):
        chat.stream("more", on_busy="queue").cancel()
    for options in ({"on_busy": "queue"}, {"delay": "1h"}):
        with pytest.raises(Overloaded, match="during this turn"):
            chat.stream("too many", **options)

    desk.decide(first.approvals[0], True)

    assert chat.send("later", delay="1h").status == "queued"


def test_a_repeated_message_is_queued_once_and_a_stale_version_not_at_all(desk):
    chat, _ = waiting_for_approval(desk)
    ids = {chat.stream("again", on_busy="queue", key="k").turn_id for _ in range(2)}
    with pytest.raises(Invalid):
        chat.stream("other", on_busy="queue", key="k")
    with pytest.raises(Conflict):
        chat.stream("stale", on_busy="queue", expected_version=1)

    assert {turn.turn_id for turn in chat.read().queued_turns} == ids


def test_a_workflow_can_make_queueing_its_default(harness_for):
    harness = harness_for("{on_busy: queue, agents: {helper: {instructions: x}}, steps: [helper]}")
    harness.replies["helper"] = [hang()]
    chat = harness.create()
    chat.stream("first")

    assert chat.stream("second").turn().status == "queued"
    with pytest.raises(Conflict):
        chat.stream("third", on_busy="reject")


def test_a_message_queued_before_a_question_does_not_answer_it(desk):
    chat, first = waiting_for_approval(desk)
    chat.stream("queued earlier", on_busy="queue")
    desk.script(call("ask_user", question="Which?"))
    desk.decide(first.approvals[0], True)

    assert chat.send("This one", on_busy="queue").turn_id == first.turn_id
    assert contents(chat) == ["first", "Which?", "This one", "helper 1", "queued earlier", "helper 2"]


def test_an_interrupt_takes_the_cancelled_messages_along(desk):
    chat, _ = waiting_for_approval(desk)
    chat.stream("second", on_busy="queue")

    chat.send("third", on_busy="interrupt")

    assert said(desk.requests[-1]) == ["first\n\nsecond\n\nthird"]
    assert contents(chat) == ["first", "second", "third", "helper 1"]
    assert chat.read().title == "first"


def test_a_delayed_turn_holds_up_nothing_and_is_not_the_users(desk):
    chat = desk.create(user="ada")
    later = chat.send("SECRET instruction", delay="2h")
    assert (later.status, later.source, chat.read().status) == ("queued", "schedule", "idle")
    chat.send("hello")

    desk.advance("2h")

    assert "not from the user" in said(desk.requests[-1])[-1]
    assert contents(chat) == ["hello", "helper 1", "SECRET instruction", "helper 2"]


def test_an_end_user_neither_delays_nor_reads_instructions(desk):
    chat = desk.create(user="ada", view="user")
    with pytest.raises(Forbidden):
        chat.send("later", delay=60)
    desk.conversation(chat.id).send("SECRET", delay=60)
    before = chat.read()

    desk.advance(60)

    seen = [before, chat.read(), *chat.turns(), *chat.history(), *chat.events()]
    assert "SECRET" not in "".join(each.model_dump_json() for each in seen)
    assert contents(chat) == ["helper 1"]


@pytest.mark.parametrize(("unless_replied", "runs"), [(True, False), (False, True)])
def test_a_tools_follow_up_may_give_way_to_the_user(desk, unless_replied, runs):
    desk.script(call("remind", note="Check back.", unless_replied=unless_replied))
    chat = desk.create()
    chat.send("first")
    chat.send("I wrote first")

    desk.advance("1h")

    assert ("Check back." in contents(chat)) == runs


@pytest.mark.parametrize("replies", [[call("remind", note="x"), BAD_REQUEST], [call("remind", note="x", fail=True)]])
def test_a_follow_up_counts_only_if_its_call_returns_and_its_turn_completes(desk, replies):
    desk.script(*replies)
    chat = desk.create()
    list(chat.stream("first"))

    assert chat.read().queued_turns == []


def test_the_model_is_told_when_no_more_can_be_scheduled(desk):
    desk.script([call("remind", note="x")] * 21)
    chat = desk.create()
    chat.send("first")

    assert len(chat.read().queued_turns) == 20
    assert text_of(desk.requests[-1]).count("Nothing was scheduled") == 1


def test_a_code_agent_schedules_also_from_a_recorded_function(harness_for):
    python = """
        from turnlog import AgentContext, ToolContext

        def remind(context: ToolContext) -> None:
            context.schedule("inner", 60)

        async def work(context: AgentContext) -> str:
            await context.step(remind)
            context.schedule("outer", "2m")
            return "Done."
    """
    chat = harness_for("{agents: {coder: {run: 'tools:work'}}, steps: [coder]}", python).create()
    chat.send("go")

    assert [turn.message for turn in chat.read().queued_turns] == ["inner", "outer"]


@pytest.fixture
def scheduler(harness_for):
    """Its code agent schedules a turn on the route that the message names."""
    workflow = """
        agents: {coder: {run: "tools:work"}}
        routes: {work: {when: a, steps: [coder]}, nudge: {when: b, reply: Well?}}
    """
    python = """
        from turnlog import AgentContext

        async def work(context: AgentContext) -> str:
            context.schedule("Ask again.", "1h", route=context.message)
            return "Done."
    """
    return harness_for(workflow, python)


def test_a_follow_up_that_names_its_route_does_not_ask_the_router(scheduler):
    chat = scheduler.create()
    chat.send("nudge", route="work")

    scheduler.advance("1h")

    _, later = chat.turns()
    assert (later.route, later.assistant_reply, scheduler.requests) == ("nudge", "Well?", [])


def test_scheduling_on_an_unknown_route_fails_at_once_and_names_the_routes(scheduler):
    chat = scheduler.create()

    turn = chat.stream("nuge", route="work").turn()

    assert "no route 'nuge'. It has: " in turn.error and "nudge" in turn.error
    assert chat.read().queued_turns == []


def test_a_fork_runs_nothing_that_its_source_still_has_to(desk):
    desk.script(call("refund", amount=5))
    chat = desk.create()
    chat.send("first")
    chat.send("later", delay=60)

    fork = chat.fork()

    assert [turn.status for turn in fork.turns()] == ["completed", "cancelled"]
    assert [approval.conversation_id for approval in desk.approvals()] == [chat.id]
    assert next(fork.turns()).approvals[0].status == "closed"


@pytest.mark.parametrize(
    "options",
    [
        {"delay": 0},
        {"delay": "soon"},
        {"unless_replied": True},
        {"delay": 5, "on_busy": "interrupt"},
        {"delay": 5, "replaces": "x"},
    ],
)
def test_options_that_make_no_sense_are_refused(desk, options):
    with pytest.raises(Invalid):
        desk.create().send("hello", **options)


def test_an_end_user_takes_only_their_own_messages_out_of_the_queue(desk):
    chat, _ = waiting_for_approval(desk, user="ada", view="user")
    staffs = desk.conversation(chat.id)
    theirs = chat.stream("mine", on_busy="queue")

    for stream in staffs.stream("Chase the bill.", delay="2d"), staffs.stream("Please pay.", on_busy="queue"):
        with pytest.raises(Forbidden, match="only their own"):
            chat.follow(stream.turn_id).cancel()
        assert stream.cancel().status == "cancelled"
    assert theirs.cancel().status == "cancelled"
