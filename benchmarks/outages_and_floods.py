"""How turns fare while the provider is down, and beside a flood of tool calls. It fails if a target is missed.

python -m benchmarks.outages_and_floods [outage] [flood] [growth]
"""

import argparse
import asyncio
import statistics
import time
import uuid

from benchmarks.deployment import client, model_stats
from benchmarks.faulty_deployment import OUTAGE_SECONDS, begin_outage, effects, faulty_deployment

WAITING_TURNS = 200
FLOOD_CALLS = 1000
SECONDS_IN_THE_FLOOD = 10
"""Of samples once all of its calls block, which they do for 30 s."""
RUNS = 5


async def take_turn(stack, http, workflow, request):
    """Seconds from the message until the turn has completed."""
    url = f"{stack.gateway.url}/api/conversations"
    async with http.post(url, json={"workflow": workflow}) as response:
        conversation = await response.json()
    body, started = {"message": f"turn={uuid.uuid4().hex[:12]} {request}"}, time.monotonic()
    async with http.post(f"{url}/{conversation['id']}/messages", json=body) as response:
        turn = await response.json()
    seconds = time.monotonic() - started
    assert turn["success"], turn["error"]
    errors = [call["result"] for step in turn["steps"] for call in step["toolCalls"] if call["isError"]]
    assert not errors, errors[0]
    return seconds


async def outage(stack, http):
    for status in (503, 429):
        refused_before = model_stats(stack)["refused"]
        end = begin_outage(stack, "bench", status)
        await asyncio.gather(*(take_turn(stack, http, "bench", "route=full") for _ in range(WAITING_TURNS)))
        late, requests = time.time() - end, model_stats(stack)["refused"] - refused_before
        title = f"{WAITING_TURNS} turns in {OUTAGE_SECONDS} s of {status}"
        yield f"{title}: requests to the provider", str(requests), "under 400", requests < 400
        yield f"{title}: from its end until all have completed", f"{late:.1f} s", "within 15 s", late <= 15


def blocking_calls(stack):
    return sum(run["tool"] == "block" for run in effects(stack))


async def samples_beside_a_flood(stack, http, turns):
    """Another owner's one-tool turns: while the flood's calls arrive, while all of them block, and while they end."""

    async def sample_while(condition):
        samples = []
        while not samples or condition():
            samples.append(await take_turn(stack, http, "errands", "tools=quick"))
            await asyncio.sleep(0.05)
        return samples

    all_begun, request = blocking_calls(stack) + FLOOD_CALLS, f"tools=block*{FLOOD_CALLS // turns}"
    async with client(stack, await asyncio.to_thread(stack.new_key, "flooder")) as flooder:
        flood = asyncio.gather(*(take_turn(stack, flooder, "errands", request) for _ in range(turns)))
        arriving = await sample_while(lambda: not flood.done() and blocking_calls(stack) < all_begun)
        end = time.monotonic() + SECONDS_IN_THE_FLOOD
        blocking = await sample_while(lambda: time.monotonic() < end)
        ending = await sample_while(lambda: not flood.done())
        await flood
    assert blocking_calls(stack) == all_begun, "A call of the flood was repeated."
    return {"arrive": arriving, "block": blocking, "end": ending}


async def flood(stack, http):
    for turns, shape in ((1, "one reply"), (FLOOD_CALLS, "as many turns")):
        for phase, samples in (await samples_beside_a_flood(stack, http, turns)).items():
            median, worst = 1000 * statistics.median(samples), 1000 * max(samples)
            title = f"Another owner's one-tool turn while {FLOOD_CALLS:,} calls of {shape} {phase}"
            yield title, f"{median:,.0f} ms, at worst {worst:,.0f} ms of {len(samples)}", "under 1 s", worst < 1000


async def growth(stack, http):
    runs = {100: [], 1000: []}
    for _ in range(RUNS):
        for calls, seconds in runs.items():
            seconds.append(await take_turn(stack, http, "errands", f"tools=quick*{calls}"))
    small, large = (1000 * statistics.median(seconds) for seconds in runs.values())
    figure = f"{small:,.0f} ms and {large:,.0f} ms: {large / small:.1f} times"
    yield "A turn with 100 and with 1,000 calls in a reply", figure, "under 13 times", large < 13 * small


MEASURES = {measure.__name__: measure for measure in (outage, flood, growth)}


async def print_table(stack, names):
    """Returns whether every target was met."""
    all_met = True
    print("| measure | figure | target |\n|---|---|---|")
    async with client(stack) as http:
        await take_turn(stack, http, "errands", "tools=quick")  # Opens the connections.
        for name in names:
            async for title, figure, target, met in MEASURES[name](stack, http):
                print(f"| {title} | {figure} | {target}{'' if met else ': missed'} |", flush=True)
                all_met &= met
    return all_met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", default=list(MEASURES), help="all, by default")
    names = parser.parse_args().measures
    if not set(names) <= set(MEASURES):
        parser.error(f"the measures are {', '.join(MEASURES)}")
    with faulty_deployment(gap_ms=0) as stack:
        raise SystemExit(not asyncio.run(print_table(stack, names)))


if __name__ == "__main__":
    main()
