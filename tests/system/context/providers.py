"""Answers that the scripted model lacks: exact chunks, and an overflow."""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.support.model import Call, ScriptedModel, Status

OVERFLOW = Status(400, "The request exceeds the available context size.", code="context_length_exceeded")


@dataclass
class Chunks:
    chunks: list


def streamed(delta, finish="stop", **more):
    return Chunks([{"choices": [{"delta": delta, "finish_reason": finish}], **more}])


class ChunkModel(ScriptedModel):
    """Its `default` may also give `Chunks`."""

    def _answer(self, call):
        return self._chosen

    async def _complete(self, request):
        raw = await request.read()
        call = Call(json.loads(raw), dict(request.headers), len(raw))
        answer = self._chosen = super()._answer(call)
        if not isinstance(answer, Chunks):
            return await super()._complete(request)
        self.calls.append(call)
        body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in answer.chunks)
        return web.Response(text=f"{body}data: [DONE]\n\n", content_type="text/event-stream")
