"""Finds what the tasks of a dataflow region share in a way that Vitis refuses.

There a memory has one writer and then one reader, an argument has one user, and an AXI master has one task that reads
and one that writes. Each bank counts alone, and a register may have any number of readers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from itertools import product

from hlsflow.analysis.effects import effects_of
from hlsflow.analysis.task_order import task_accesses
from hlsflow.ir.statements import Call
from hlsflow.ir.storage import Banking, Buffer, Lifetime, Partition, Stream
from hlsflow.ir.values import Value
from hlsflow.support.records import record


@record
class Conflict:
    """The positions of the tasks that share `buffer`, or else the master `bundle` of which it is one array."""

    buffer: Buffer
    readers: tuple[int, ...]
    writers: tuple[int, ...]
    bundle: str | None = None

    @property
    def users(self) -> list[int]:
        return sorted({*self.readers, *self.writers})


def conflicts(
    tasks: list[Call], channels: Container[Buffer | Stream], bundles: Mapping[Buffer, str]
) -> Iterator[Conflict]:
    """`channels` are the locals that only these tasks use. `bundles` has the master of each buffer that is on one."""
    readers: dict[Buffer, list[int]] = defaultdict(list)
    writers: dict[Buffer, list[int]] = defaultdict(list)
    for position, task in enumerate(tasks):
        effects = effects_of((task,))
        for users, buffers in ((readers, effects.reads), (writers, effects.writes)):
            for buffer in buffers:
                users[buffer].append(position)
    for buffer in dict.fromkeys((*writers, *readers)):
        whole = Conflict(buffer, tuple(readers[buffer]), tuple(writers[buffer]))
        if buffer.lifetime is not Lifetime.TABLE and _is_refused(whole, buffer in channels):
            parts = _by_bank(whole, tasks) if buffer.banking and buffer not in bundles else [whole]
            if any(_is_refused(part, buffer in channels) for part in parts):
                yield whole
    for bundle in dict.fromkeys(bundles.values()):
        arrays = [buffer for buffer, name in bundles.items() if name == bundle]
        reading, writing = (tuple(sorted({n for each in arrays for n in users[each]})) for users in (readers, writers))
        if len(reading) > 1:
            yield Conflict(next(each for each in arrays if readers[each]), reading, (), bundle)
        if len(writing) > 1:
            yield Conflict(next(each for each in arrays if writers[each]), (), writing, bundle)


def _is_refused(use: Conflict, is_channel: bool) -> bool:
    users, is_register = use.users, not use.buffer.shape or use.buffer.is_scattered
    if len(users) < 2 or not use.writers:
        return len(users) > 1 and not is_register
    return not is_channel or use.writers != (users[0],) or (len(users) > 2 and not is_register)


def _by_bank(whole: Conflict, tasks: list[Call]) -> list[Conflict]:
    buffer = whole.buffer
    users: dict[tuple[int, ...], tuple[dict[int, None], dict[int, None]]] = defaultdict(lambda: ({}, {}))
    for position in whole.users:
        reaches = {
            (each.writes, tuple(_banks(b, buffer, each.reference.indices[b.dim]) for b in buffer.banking))
            for each in task_accesses(tasks[position], (buffer,))
        }
        for writes, ranges in reaches:
            for bank in product(*ranges):
                users[bank][writes][position] = None
    return [Conflict(buffer, tuple(readers), tuple(writers)) for readers, writers in users.values()]


def _banks(banking: Banking, buffer: Buffer, index: Value) -> range:
    """Those that `index` may fall in."""
    extent, form = buffer.shape[banking.dim], index.affine
    if banking.kind is Partition.Cyclic and banking.banks < extent:
        if any(factor % banking.banks for factor in form.terms.values()):
            return range(banking.banks)
        return range(form.constant % banking.banks, form.constant % banking.banks + 1)
    run = 1 if banking.kind is Partition.Complete else -(-extent // banking.banks)
    return range(max(index.range.low, 0) // run, min(index.range.high, extent - 1) // run + 1)
