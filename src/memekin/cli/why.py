"""`memekin why`."""

from collections.abc import Mapping
from pathlib import Path

from memekin.cli.terminal import with_store
from memekin.config.loading import load_settings
from memekin.core.clock import Clock
from memekin.memory.display_names import Names, with_name
from memekin.memory.rooms import Rooms
from memekin.runtime.records.traces import TRACES, Outcome, Trace
from memekin.store import Store


def why(path: Path | None, room: str | None, count: int) -> None:
    async def read(store: Store, _: Clock) -> tuple[list[Trace], dict[str, str]]:
        traces = await store.newest(TRACES, ("room", room) if room else None, limit=count)
        known = Names(Rooms(store), store)
        rooms = await known.of_groups(trace.room for trace in traces)
        return traces, rooms | await known.of_people(trace.person for trace in traces)

    traces, names = with_store(load_settings(path), read)
    for trace in reversed(traces):
        print(_line(trace, names))
    if not traces:
        print(f"No message has been dealt with{f' in {room}' if room else ''} in the last week.")


def _line(trace: Trace, names: Mapping[str, str]) -> str:
    decision = trace.decision
    stayed = "stayed" if decision.character and decision.outcome is Outcome.SILENT else None
    outcome = " ".join(filter(None, (decision.character, stayed, decision.outcome)))
    cost = (
        f" ({len(decision.recalled)} recalled, {decision.tokens} tokens)" if decision.tokens else ""
    )
    ran = f"; ran {', '.join(decision.actions)}" * bool(decision.actions)
    when = f"{trace.received.astimezone():%Y-%m-%d %H:%M:%S}"
    room, person = (with_name(id_, names.get(id_)) for id_ in (trace.room, trace.person))
    return f"{when}  {room}  {person}  {decision.after(outcome)}{ran}{cost}"
