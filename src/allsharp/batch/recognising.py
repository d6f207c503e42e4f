"""Which earlier record is a stack's own, so that no stack takes the place of another's result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from allsharp.batch.found import Found
from allsharp.batch.records import Record
from allsharp.run.identity import Identity

Hasher = Callable[[list[Found]], list[Identity]]


def recognise(stacks: Sequence[Found], records: Iterable[Record], hasher: Hasher) -> dict[int, str]:
    """The name of its record, for each place in `stacks` that has one."""
    by_place, by_title, by_hash = defaultdict(list), defaultdict(list), defaultdict(list)
    for record in records:
        for key in _places(record.source, record.run.inputs, record.run.part):
            by_place[key].append(record)
        by_title[record.title].append(record)
        for hashed in (record.content, *record.hashes):
            by_hash[hashed, record.run.part].append(record)
    names: dict[int, str] = {}
    claimed: set[str] = set()

    def claim(index: int, candidates: Iterable[Record]) -> None:
        free = (record.name for record in candidates if record.name not in claimed)
        if index not in names and (name := next(free, None)):
            names[index] = name
            claimed.add(name)

    def near(stack: Found) -> Iterable[Record]:
        keys = _places(str(stack.source), stack.inputs, stack.part)
        return (record for key in keys for record in by_place.get(key, ()))

    for index, stack in enumerate(stacks):  # files that nothing has touched need no reading
        claim(index, (record for record in near(stack) if record.stamp == stack.stamp != ""))
    doubtful = [
        index
        for index, stack in enumerate(stacks)
        if index not in names and (stack.title in by_title or any(near(stack)))
    ]
    identities = dict(zip(doubtful, hasher([stacks[index] for index in doubtful]), strict=True))
    for index, own in identities.items():
        claim(index, (record for record in near(stacks[index]) if own.continues(record.identity)))
    for index, own in identities.items():  # moved
        keys = ((hashed, stacks[index].part) for hashed in (own.content, *own.hashes))
        alike = (r for key in keys for r in by_hash.get(key, ()) if r.name not in claimed)
        claim(index, (record for record in alike if own.continues(record.identity)))
    for index in doubtful:  # a failure that left no file has nothing to lose
        claim(index, (record for record in near(stacks[index]) if not record.written))
    return names


def _places(
    source: str, inputs: Sequence[object], part: int | None
) -> list[tuple[str, int | None]]:
    """Its files, and the folder or file that they are in."""
    files = inputs if part is None else inputs[:1]
    return [(str(path), part) for path in (*files, source)]
