"""DBOS: a durable workflow per turn, a step per model call, history in Postgres.

Text reaches the client through an in-process queue, not a DBOS stream (a database write
per chunk), so a turn survives a crash but its stream cannot be resumed.
"""

import asyncio
import os
import uuid
from contextlib import asynccontextmanager

import asyncpg
from calls import client, fare, route, speak, streamed
from dbos import DBOS, SetWorkflowID
from fastapi import FastAPI
from flows import Engine, answer
from workload import POSTGRES_SCHEMA, add_postgres_routes, load_history

STEPS = {function: DBOS.step()(function) for function in (route, speak, fare)}
ENGINE = Engine(lambda function, *arguments: STEPS[function](*arguments), asyncio.gather)


@asynccontextmanager
async def lifespan(app: FastAPI):
    url = os.environ["DATABASE_URL"]
    async with client, asyncpg.create_pool(url, min_size=4, max_size=10) as app.state.pool:
        await app.state.pool.execute(POSTGRES_SCHEMA)
        DBOS(config={"name": "bench", "system_database_url": url, "log_level": "WARNING", "enable_otlp": False})
        DBOS.launch()
        yield
        DBOS.destroy()


app = FastAPI(lifespan=lifespan)


@DBOS.step()
async def save_turn(*row) -> None:
    await app.state.pool.execute("INSERT INTO turns VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", *row)


@DBOS.workflow()
async def run_turn(conversation: uuid.UUID, history: list[dict], message: str) -> None:
    text = await answer(ENGINE, DBOS.workflow_id, history, message)
    await save_turn(conversation, len(history) // 2, message, text)


def turn(conversation: uuid.UUID, message: str):
    async def run(turn_id: str) -> None:
        history = await load_history(app.state.pool, conversation)
        with SetWorkflowID(turn_id):
            await run_turn(conversation, history, message)

    return streamed(run)


add_postgres_routes(app, turn)
