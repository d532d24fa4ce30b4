"""A turn's updates as two texts that can only grow: the answer, and the other agents' work."""

from collections.abc import Iterable
from dataclasses import dataclass

from turnlog.projections.updates import Update
from turnlog_gateway.problems import Unanswered


@dataclass
class _Work:
    agent: str
    text: str = ""
    sent: str = ""
    done: bool = False


class ChatText:
    """`add` updates, then take what is new with `reasoning` and `content`."""

    def __init__(self) -> None:
        self._work: dict[str, _Work] = {}
        """Steps whose text is not all sent. Only the first is written, so parallel agents never interleave."""
        self._answer = _Work("")
        self._gap = ""

    def add(self, updates: Iterable[Update]) -> None:
        for _, event, data in updates:
            step = self._work.get(data.get("stepId", ""), self._answer)
            if event == "agent-start" and not data["final"]:
                self._work[data["stepId"]] = _Work(data["agent"])
            elif event == "content":
                step.text = data["content"] if data.get("replace") else step.text + data["content"]
            elif event == "agent-complete":
                step.done = True
            elif event in ("plan-final", "clarified"):
                self._answer.text, self._answer.done = data.get("plan") or data["reply"], True
                self._work = {
                    id_: work for id_, work in self._work.items() if work.text != self._answer.text or work.sent
                }
                self._work["notice"] = _Work("notice", data.get("notice", ""), done=True)

    def reasoning(self) -> str:
        parts = []
        for step_id, step in list(self._work.items()):
            if not step.sent.startswith(step.text):
                if not (step.sent and step.text.startswith(step.sent)):
                    parts.append(f"{self._gap}[{step.agent}]\n")
                    step.sent, self._gap = "", "\n\n"
                parts.append(step.text[len(step.sent) :])
                step.sent = step.text
            if not step.done:
                break
            del self._work[step_id]
        return "".join(parts)

    def content(self) -> str:
        text, sent = self._answer.text, self._answer.sent
        if text.startswith(sent):
            self._answer.sent = text
            return text[len(sent) :]
        if sent.startswith(text) and not self._answer.done:
            return ""  # A retry that may yet say the same.
        raise Unanswered("stream.retried", "The model started its answer again after a part was sent. Ask again.")
