"""The live text of a code agent's step."""

from typing import Protocol

from turnlog.domain.reply_limits import MAX_REPLY_CHARS


class Screen(Protocol):
    def write(self, text: str) -> object: ...

    def clear(self) -> None: ...


class ShownText:
    """It is what the function emits. Until it does, it is what its model writes, one call at a time."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._shown: list[str] = []
        self._earlier = ""
        """What was shown when the current writer began. It clears nothing while it says the same."""
        self._written = 0
        """The current writer's characters."""
        self._model_call: str | None = None
        self._emits = False

    def function_began(self) -> None:
        """It emits all of its text again. A model call that is under way goes on."""
        if self._emits:
            self._begin_writer()

    def emit(self, text: str) -> None:
        if not self._emits:
            self._emits = True
            self._begin_writer()
        self._write(text)

    def model_wrote(self, key: str, text: str, is_first: bool) -> None:
        if self._emits:
            return
        if is_first and self._model_call is None:
            self._model_call = key
            self._begin_writer()
        if self._model_call == key:
            self._write(text)

    def model_ended(self, key: str) -> None:
        if self._model_call == key:
            self._model_call = None

    def _begin_writer(self) -> None:
        self._earlier, self._written = "".join(self._shown), 0

    def _write(self, text: str) -> None:
        if self._written > MAX_REPLY_CHARS:
            return
        held = self._earlier[self._written : self._written + len(text)]
        if text.startswith(held):
            new = text[len(held) :]
        else:
            self._screen.clear()
            new = self._earlier[: self._written] + text
            self._shown, self._earlier = [], ""
        self._written += len(text)
        if new:
            self._shown.append(new)
            self._screen.write(new)
