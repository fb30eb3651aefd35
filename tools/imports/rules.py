"""The two import rules: no cycles, and the order of folders in ARCHITECTURE.md."""

import re
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from tools.imports.graph import Graph, Module


def circles(graph: Graph) -> Iterator[str]:
    """Within each folder, its `mod.rs`, its other files and its subfolders must form no cycle."""
    folders: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for module, imported in sorted(graph.items()):
        for other in imported:
            depth = _common_depth(module, other)
            folders[module[:depth]][_entry(module, depth)].add(_entry(other, depth))
    for folder, entries in sorted(folders.items()):
        try:
            TopologicalSorter(entries).prepare()
        except CycleError as error:
            circle = " -> ".join(reversed(error.args[1]))
            yield f"{'/'.join(folder) or '.'} imports in a circle: {circle}"


def listed_order(architecture: str, source: str) -> list[str]:
    """The folders and files in the first column of the table that is headed by `source`."""
    table = architecture.split(f"\n| `{source}/` |")[1].split("\n\n")[0]
    cells = (row.split("|")[1] for row in table.splitlines()[2:])
    return [name for cell in cells for name in re.findall(r"`(\w+)(?:/|\.rs)`", cell)]


def out_of_order(graph: Graph, order: list[str]) -> Iterator[str]:
    """Each folder at the top of a crate must be listed, and import only those before it."""
    present = {module[0] for module in graph if module}
    for name in sorted(present - set(order)):
        yield f"{name} is not listed in ARCHITECTURE.md"
    for name in sorted(set(order) - present):
        yield f"{name} is listed in ARCHITECTURE.md, but does not exist"
    for module, imported in sorted(graph.items()):
        if module and module[0] in order:
            later = order[order.index(module[0]) + 1 :]
            for other in sorted(other for other in imported if other and other[0] in later):
                yield f"{'/'.join(module)} imports {'/'.join(other)}, which is listed after it"


def _common_depth(one: Module, other: Module) -> int:
    depth = 0
    while one[depth : depth + 1] == other[depth : depth + 1]:
        depth += 1
    return depth


def _entry(module: Module, depth: int) -> str:
    return module[depth] if depth < len(module) else "mod.rs"
