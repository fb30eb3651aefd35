"""Random cases: a writer schema, a reader schema evolved from it, and data."""

import base64
import json
import struct
from random import Random
from typing import Any

from tools.differential.columns import integer, sized, varint

Schema = Any

_PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "string", "bytes"]
_PROMOTIONS = {"int": ["long", "float", "double"], "long": ["float", "double"]}
_PROMOTIONS |= {"float": ["double"], "string": ["bytes"], "bytes": ["string"]}
_DEFAULTS: dict[str, object] = {"null": None, "boolean": True, "int": -7, "long": 2**40}
_DEFAULTS |= {"float": 1.5, "double": 3, "string": "é", "bytes": "a\u00ff"}


def _kind(schema: Schema) -> str:
    return "union" if isinstance(schema, list) else schema["type"]


def _distinct(branches: list[Schema]) -> list[Schema]:
    """A union holds no union, and no two branches of one name."""
    flat = [part for each in branches for part in (each if _kind(each) == "union" else [each])]
    return list({each.get("name", each["type"]): each for each in flat}.values())


class Case:
    def __init__(self, random: Random) -> None:
        self._random, self._names = random, 0

    def to_json(self, records: int) -> str:
        writer = self._record(0)
        data = [base64.b64encode(self._datum(writer)).decode() for _ in range(records)]
        schemas = {"writer": writer, "reader": self._evolve_named(writer)}
        texts = {name: json.dumps(each, separators=(",", ":")) for name, each in schemas.items()}
        return json.dumps(texts | {"data": data})

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def _named(self, kind: str, **members: object) -> Schema:
        return {"type": kind, "name": self._name("T"), "namespace": "a", **members}

    def _record(self, depth: int) -> Schema:
        count = self._random.randint(1, 4)
        fields = [{"name": self._name("f"), "type": self._any(depth + 1)} for _ in range(count)]
        return self._named("record", fields=fields)

    def _any(self, depth: int) -> Schema:
        match self._random.randrange(12 if depth < 3 else 7):
            case 0:
                return self._named("enum", symbols=["A", "B", "C"])
            case 1:
                return self._named("fixed", size=self._random.randint(1, 2))
            case 7:
                return self._record(depth)
            case 8:
                return {"type": "array", "items": self._any(depth + 1)}
            case 9:
                return {"type": "map", "values": self._any(depth + 1)}
            case 10 | 11:
                return _distinct([self._any(depth + 1) for _ in range(self._random.randint(1, 3))])
            case _:
                return {"type": self._random.choice(_PRIMITIVES)}

    def _evolve(self, schema: Schema) -> Schema:
        random, kind = self._random, _kind(schema)
        if self._chance(0.02):
            return self._any(2)
        if kind == "union":
            branches = [self._evolve(each) for each in schema if self._chance(0.9)]
            branches += [self._any(2)] if not branches or self._chance(0.3) else []
            branches = _distinct(
                random.sample(branches, len(branches)) if self._chance(0.5) else branches
            )
            return branches[0] if self._chance(0.1) else branches
        if kind in ("array", "map"):
            member = "items" if kind == "array" else "values"
            schema = {"type": kind, member: self._evolve(schema[member])}
        elif "name" in schema:
            schema = self._evolve_named(schema)
        elif kind in _PROMOTIONS and self._chance(0.5):
            schema = {"type": random.choice(_PROMOTIONS[kind])}
        return _distinct(random.sample([schema, self._any(2)], 2)) if self._chance(0.2) else schema

    def _evolve_named(self, old: Schema) -> Schema:
        random, new = self._random, dict(old)
        if self._chance(0.25):
            new |= random.choice([{"name": self._name("T")}, {"namespace": "b"}])
            if self._chance(0.6):
                new["aliases"] = [random.choice([old["name"], f"a.{old['name']}"])]
        if old["type"] == "enum":
            new["symbols"] = random.sample(["A", "B", "C", "D"], random.randint(2, 4))
            if self._chance(0.5):
                new["default"] = random.choice(new["symbols"])
        elif old["type"] == "fixed":
            new["size"] += self._chance(0.05)
        else:
            new["fields"] = self._evolve_fields(old["fields"])
        return new

    def _evolve_fields(self, old: list[Schema]) -> list[Schema]:
        fields = [{"name": field["name"], "type": self._evolve(field["type"])} for field in old]
        fields = [field for field in fields if self._chance(0.85)]
        for field in fields:
            if self._chance(0.15):
                alias = self._random.choice(old) if self._chance(0.1) else field
                field.update(name=self._name("f"), aliases=[alias["name"]])
        while self._chance(0.4):
            fields.append({"name": self._name("f"), "type": self._any(2)})
        for field in fields:
            if self._chance(0.9):
                field["default"] = self._default(field["type"])
        return self._random.sample(fields, len(fields)) if self._chance(0.4) else fields

    def _default(self, schema: Schema) -> object:
        match _kind(schema):
            case "union":
                return self._default(schema[0])
            case "record":
                return {field["name"]: self._default(field["type"]) for field in schema["fields"]}
            case "array":
                return [self._default(schema["items"])]
            case "map":
                return {"k": self._default(schema["values"])}
            case "enum":
                return schema["symbols"][-1]
            case "fixed":
                return "\u00e9" * schema["size"]
            case kind:
                return _DEFAULTS[kind]

    def _datum(self, schema: Schema) -> bytes:
        random = self._random
        match _kind(schema):
            case "union":
                index = random.randrange(len(schema))
                return varint(index) + self._datum(schema[index])
            case "record":
                return b"".join(self._datum(field["type"]) for field in schema["fields"])
            case "array":
                items = [self._datum(schema["items"]) for _ in range(random.randrange(3))]
                return varint(len(items)) + b"".join(items) + b"\0" if items else b"\0"
            case "map":
                # Use at most one entry, since Java would write several back in a different order.
                return random.choice([b"", b"\2\2k" + self._datum(schema["values"])]) + b"\0"
            case "enum":
                return varint(random.randrange(3))
            case "fixed":
                return random.randbytes(schema["size"])
            case "null":
                return b""
            case "boolean":
                return bytes([random.randrange(2)])
            case "int" | "long" as kind:
                return varint(integer(random, 32 if kind == "int" else 64))
            case "float" | "double" as kind:
                return struct.pack(f"<{kind[0]}", random.uniform(-1e6, 1e6))
            case _:
                return sized(random.choice(["", "a", "日本"]).encode())
