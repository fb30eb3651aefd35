from pathlib import Path

import pytest

from tools.imports import graph, rules


def crate(root: Path, files: dict[str, str]) -> graph.Graph:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return graph.read(root)


@pytest.mark.parametrize(
    "back",
    [
        "use super::a::A;",
        "use crate::{kafka::{a::{self, A}}, time};",
        "fn f() { crate::kafka::a::g() }",
        'fn f() { let quote = \'"\'; super::a::g("") }',
    ],
)
def test_two_files_that_name_each_other_are_a_circle(tmp_path: Path, back: str) -> None:
    files = {"kafka/mod.rs": "", "kafka/a.rs": "use super::b::B;", "kafka/b.rs": back}
    assert list(rules.circles(crate(tmp_path, files))) == ["kafka imports in a circle: a -> b -> a"]


@pytest.mark.parametrize(
    "back",
    [
        "// use super::a::A;",
        'const TEXT: &str = r#"" super::a::A "#;',
        "#[cfg(test)]\nmod tests {\n    use crate::kafka::a::A;\n}\n",
    ],
)
def test_comments_strings_and_tests_import_nothing(tmp_path: Path, back: str) -> None:
    files = {"kafka/mod.rs": "", "kafka/a.rs": "use super::b::B;", "kafka/b.rs": back}
    assert list(rules.circles(crate(tmp_path, files))) == []


def test_a_circle_through_a_mod_file_is_found(tmp_path: Path) -> None:
    files = {"kafka/mod.rs": "pub use a::A;", "kafka/a.rs": "use super::Shared;"}
    assert len(list(rules.circles(crate(tmp_path, files)))) == 1


def test_folders_form_a_circle_even_where_their_files_do_not(tmp_path: Path) -> None:
    files = {"x/a.rs": "use crate::y::c;", "x/b.rs": "", "y/c.rs": "", "y/d.rs": "use crate::x::b;"}
    imports = crate(tmp_path, files | {"x/mod.rs": "", "y/mod.rs": ""})
    assert list(rules.circles(imports)) == [". imports in a circle: x -> y -> x"]


def test_folders_are_held_against_the_listed_order(tmp_path: Path) -> None:
    page = "\n| `src/` | Job |\n|---|---|\n| `time.rs`, `gone/` | Not `cli/` |\n| `kafka/` | |\n\n"
    files = {"time.rs": "use crate::kafka::Client;", "kafka/mod.rs": "", "cli/mod.rs": ""}
    assert list(rules.out_of_order(crate(tmp_path, files), rules.listed_order(page, "src"))) == [
        "cli is not listed in ARCHITECTURE.md",
        "gone is listed in ARCHITECTURE.md, but does not exist",
        "time imports kafka, which is listed after it",
    ]
