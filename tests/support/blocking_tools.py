"""The source of tools that block in every way that a tool can."""

SOURCE = """
import asyncio, threading

entered, released, cancelled = threading.Semaphore(0), threading.Event(), threading.Event()
loops = set()

def hang():
    entered.release()
    released.wait()

async def hang_without_await():
    hang()

async def hang_after_await():
    await asyncio.sleep(0)
    hang()

async def hang_in_executor():
    await asyncio.to_thread(hang)

async def sleep():
    entered.release()
    try:
        await asyncio.sleep(1000)
    finally:
        cancelled.set()

async def quick():
    loops.add(asyncio.get_running_loop())
    return await asyncio.to_thread(len, loops)

def await_entered(calls: int):
    return all(entered.acquire(timeout=30) for _ in range(calls))

def await_cancelled():
    return cancelled.wait(30)

def release():
    released.set()
"""
HANGS = ["hang", "hang_without_await", "hang_after_await", "hang_in_executor"]
