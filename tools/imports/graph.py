"""Reads which files of a crate import which. Tests are left out."""

import re
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]
Graph = dict[Module, set[Module]]

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|\br(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
_TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}$", re.DOTALL | re.MULTILINE)
_USE = re.compile(r"\buse\s+([\w:{][^;]*);")
_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def read(source: Path) -> Graph:
    """Maps each module under a crate's `src` folder to the modules that it names."""
    files = {_module_of(file.relative_to(source)): file for file in source.rglob("*.rs")}
    modules = {module for module in files if "tests" not in module}
    graph: Graph = {}
    for module in modules:
        paths = _paths(files[module].read_text(encoding="utf-8"))
        named = (_resolve(path, module, modules) for path in paths)
        graph[module] = {other for other in named if other is not None and other != module}
    return graph


def _module_of(file: Path) -> Module:
    if file.name == "mod.rs" or file == Path("lib.rs"):
        return file.parent.parts
    return file.with_suffix("").parts


def _paths(text: str) -> Iterator[list[str]]:
    code = _TEST_MODULE.sub("", _COMMENT_OR_LITERAL.sub("", text))
    for tree in _USE.findall(code):
        yield from _leaves(tree)
    for path in _PATH.findall(_USE.sub("", code)):
        yield path.split("::")


def _leaves(tree: str) -> Iterator[list[str]]:
    """Yields `a::b` and `a::c` for `a::{b, c}`."""
    prefixes: list[list[str]] = [[]]
    path: list[str] = []
    for token in re.findall(r"\w+|[{},]", tree + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = []
        elif token in ",}":
            if path:
                yield prefixes[-1] + path
            if token == "}":
                prefixes.pop()
            path = []
        else:
            path.append(token)


def _resolve(path: list[str], origin: Module, modules: set[Module]) -> Module | None:
    """The innermost module on the path, or None if the path starts outside the crate."""
    if path[0] not in ("crate", "self", "super") and (*origin, path[0]) not in modules:
        return None
    module = origin
    for segment in path:
        if segment == "crate":
            module = ()
        elif segment == "super":
            module = module[:-1]
        elif (*module, segment) in modules:
            module = (*module, segment)
        elif segment != "self":
            break
    return module
