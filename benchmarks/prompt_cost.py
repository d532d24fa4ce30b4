"""Time to load a turn's memory and to build one prompt, as a conversation grows: python -m benchmarks.prompt_cost"""

import asyncio
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.seed_logs import seed
from tests.support.stack import Postgres
from turnlog.context.budget import prompt_tokens
from turnlog.context.recall import recall
from turnlog.context.step_prompt import StepPrompt
from turnlog.context.turn_setup import TurnSetup
from turnlog.engine.commands import Advance, StartTurn
from turnlog.engine.decide import decide
from turnlog.settings import DatabaseSettings
from turnlog.store.database import open_pool
from turnlog.store.queries.completed_turns import StoredTurns
from turnlog.store.read import load
from turnlog.workflow.loading.catalog import read_workflows
from turnlog_migrations.upgrade import upgrade

WORKFLOW = """
history: {tokens: %d}
threads: per_agent
agents:
  writer: {instructions: Write., input: "{{ task }} {{ refinements | join }}", keep: all, remember: true}
steps: [writer]
"""
RUNS = 51


async def row(database, file, budget, turns):
    file.write_text(WORKFLOW % budget)
    [definition] = (found.definition for found in read_workflows(file)[0].values())
    [id_] = await seed(database, "bench", 1, turns, workflow=file)
    state = await load(database, id_)
    setup = TurnSetup(definition, await recall(StoredTurns(database, state), state, definition))
    for command in StartTurn(str(uuid.uuid4()), "Once more.", definition), Advance():
        state = decide(id_, state, command, datetime.now(UTC), setup).state
    loads, builds = [], []
    for _ in range(RUNS):
        start = time.perf_counter()
        await recall(StoredTurns(database, state), state, definition)
        loads.append((loaded := time.perf_counter()) - start)
        prompt = StepPrompt(setup, state, state.turn, *state.turn.steps.values()).messages()
        builds.append(time.perf_counter() - loaded)
    times = (f"{min(each) * 1000:.1f} ms" for each in (loads, builds))
    return [f"{budget:,}", f"{turns:,}", f"{prompt_tokens(prompt):,}", *times]


async def main(directory):
    print("| `history.tokens` | Turns | Tokens in the prompt | Load | Build |\n" + "|---" * 5 + "|")
    with Postgres(directory / "postgres") as postgres:
        await upgrade(settings := DatabaseSettings(database_url=postgres.url))
        async with open_pool(settings) as database:
            for budget in (2000, 32_000):
                for turns in (10, 500, 5000):
                    print("|", " | ".join(await row(database, directory / "notes.yaml", budget, turns)), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
