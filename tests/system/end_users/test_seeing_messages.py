"""Queued and delayed turns, background approvals, edits and files show an end user nothing that is the owner's."""

import pytest

from tests.support.api import Conversation, ok, until
from tests.support.model import Tools
from tests.support.waiting import eventually
from tests.system.end_users.later import OF_INPUTS, OF_TOOLS, OWNERS, SEES
from tests.system.end_users.test_seeing import markers_in, read_everything


def upload(api, name, text):
    return {"fileId": ok(api.post("/api/files", params={"name": name}, content=text), 201)["fileId"]}


@pytest.mark.parametrize("workflow", SEES)
def test_an_end_user_finds_no_marker_and_the_owner_finds_all(api, model, with_jwt, document, workflow):
    customer = with_jwt(workflow).conversation(workflow)
    staff, session_id = Conversation(api, customer.id), customer.read()["sessionId"]
    brief, label = upload(api, "MARK-file-name", "MARK-file-text"), upload(api, "label", "For the customer.")
    seen, owners = [], []

    def look(turn_id):
        """All of its streams end, so the turn must have ended."""
        thread_id = ok(api.get(f"/api/sessions/{session_id}/threads"))[0]["id"]
        ids = {"id": customer.id, "turnId": turn_id, "sessionId": session_id, "threadId": thread_id, "model": workflow}
        answers = read_everything(customer.api, document, ids | brief)
        assert answers.pop("GET /api/files/{fileId}")[0] == 404
        assert {status for status, _ in answers.values()} <= {200, 403}
        answers.pop("GET /api/workflows")  # It has other workflows' markers.
        seen.append(answers)
        owners.append(read_everything(api, document, ids | brief))

    model.on("aide", "Hello.", Tools(("remind", {}), ("refund", {"to": "MARK-argument"})))
    first = customer.say(attachments=[upload(customer.api, "mine", "The customer's.")])
    held = model.hold("aide")
    with customer.stream("edited", replaces=first["turnId"]) as events:
        held.wait()
        queued = staff.start("From staff", onBusy="queue", inputs={"tier": "MARK-queued-input"}, attachments=[label])
        delayed = ok(staff.post("MARK-delayed-instruction", delay="1d", attachments=[brief]), 202)["turnId"]
        for turn_id in (queued, delayed):
            with customer.follow(turn_id) as waiting:
                seen += [until(waiting, "queued"), customer.turn(turn_id)]
        seen += [customer.read(), ok(customer.api.get("/api/approvals"))]
        held.release()
        seen += events
    staff.settled(queued)
    [approval] = ok(api.get(f"/api/approvals?user={workflow}"))
    look(approval["turnId"])
    assert customer.api.get(f"/api/files/{label['fileId']}").text == "For the customer."
    assert customer.post(attachments=[brief]).status_code == 404

    ok(staff.post("MARK-due-instruction", delay=0.01, attachments=[brief]), 202)
    eventually(lambda: customer.history()[-1]["source"] == "schedule")
    edits = {"arguments": {"to": "MARK-edited-argument"}, "feedback": "MARK-feedback", "note": "MARK-note"}
    ok(staff.decide(approval, **edits))
    eventually(lambda: customer.history()[-1]["source"] == "approval")
    assert ok(customer.api.post(f"{customer.path}/turns/{delayed}/cancel"), 403)["code"] == "user.not_allowed"
    seen.append(customer.read())
    staff.cancel(delayed)
    seen += [customer.turn(delayed), customer.post(replaces=first["turnId"]).text]
    fork = Conversation(customer.api, ok(customer.api.post(f"{customer.path}/fork"), 201)["id"])
    seen += [fork.read(), ok(customer.api.get(f"{fork.path}/turns"))]
    for turn in ok(api.get(f"{staff.path}/turns")):
        look(turn["turnId"])
    if workflow != "later":
        threads = f"/api/sessions/{session_id}/threads"
        seen += [ok(customer.api.get(f"{threads}/{thread['id']}")) for thread in ok(api.get(threads))]
        seen += customer.api.pages(f"{customer.path}/events?limit=3")

    assert markers_in(seen) == (OF_TOOLS | OF_INPUTS if workflow == "later_open" else set())
    assert markers_in(owners) >= OWNERS | OF_TOOLS | OF_INPUTS
    for instruction in ("awaits approval no longer", "May aide call refund"):
        assert instruction in repr(owners) and instruction not in repr(seen)
    assert brief["fileId"] not in repr(seen)
    assert "MARK-note" not in markers_in([call.body for call in model.calls])
