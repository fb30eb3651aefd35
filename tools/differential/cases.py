"""Random cases: options, a schema that they mostly fit, and records."""

import base64
import struct
from random import Random

from tools.differential import columns, times
from tools.differential.columns import Column, sized, varint

WRITE = "hoodie.datasource.write."
CLASSES = {
    "SIMPLE": "SimpleAvroKeyGenerator",
    "COMPLEX": "ComplexAvroKeyGenerator",
    "TIMESTAMP": "TimestampBasedAvroKeyGenerator",
    "CUSTOM": "CustomAvroKeyGenerator",
    "NON_PARTITION": "NonpartitionedAvroKeyGenerator",
    "GLOBAL_DELETE": "GlobalAvroDeleteKeyGenerator",
}
# How many of each unit make 1,000 days.
PER_1000_DAYS = {"days": 1000, "HOURS": 24_000, "minutes": 1_440_000, "SECONDS": 86_400_000}
PER_1000_DAYS |= {"milliseconds": 864 * 10**8, "MicroSeconds": 864 * 10**11}
PER_1000_DAYS |= {"NANOSECONDS": 864 * 10**14}
TYPE_UNITS = {"UNIX_TIMESTAMP": "SECONDS", "EPOCHMILLISECONDS": "milliseconds"}
TYPE_UNITS |= {"EPOCHMICROSECONDS": "MicroSeconds"}
BUCKET_RULES = [r"\d{4}-06-(01|18),100; ^2026, 16", r"^\w$,3;[^a-z],5;", "DEFAULT,1", "a{1,2},4"]


class Case:
    def __init__(self, random: Random, zones: times.Zones) -> None:
        self.random = random
        self.zones = zones
        self.options: dict[str, str] = {}
        self.fields: dict[str, Column] = {}
        self.tame = False
        self.jvm_zone = random.choice(times.JVM_ZONES)
        self.clock = times.Clock(random, zones, [self.jvm_zone])

        kind = self.kind = random.choices(list(CLASSES), [3, 4, 9, 5, 2, 1])[0]
        single = kind in ("SIMPLE", "TIMESTAMP")
        time = self._time_column() if kind in ("TIMESTAMP", "CUSTOM") else None
        keys = [self._field() for _ in range(1 if single else random.choice([1, 1, 2, 2, 3]))]
        if kind == "TIMESTAMP":
            keys = ["id"]
            self.fields["id"] = Column("int", lambda: varint(random.randrange(100)))
        path = [self._field(time)] if single else self._path(time)
        self.options[WRITE + "recordkey.field"] = self._spell_list(keys)
        if self._chance(0.98):
            self.options[WRITE + "partitionpath.field"] = self._spell_list(path)
        self._choose(kind)
        self._flags()
        if self._chance(0.1 if kind == "TIMESTAMP" else 0.4):
            self._buckets(keys)

    def to_json(self, name: str, release: str, records: int) -> dict[str, object]:
        avro = columns.container(columns.record("Event", self.fields), records)
        return {
            "name": name,
            "version": release,
            "jvm_timezone": self.jvm_zone,
            "options": self.options,
            "avro": base64.b64encode(avro).decode(),
        }

    def through_spark(self, operation: str) -> None:
        """Sets an operation that takes the same route as `operation`, and often Spark's class."""
        random, options = self.random, self.options
        row_writer = WRITE + "row.writer.enable"
        if operation == "bulk_insert":
            options[WRITE + "operation"] = random.choice(["bulk_insert"] * 5 + ["BULK_INSERT"])
            if self._chance(0.2):
                options[row_writer] = "true"
        elif self._chance(0.15):
            options |= {WRITE + "operation": "bulk_insert", row_writer: "false"}
        elif self._chance(0.8):
            others = ["insert", "insert_overwrite", "insert_overwrite_table", "delete"]
            options[WRITE + "operation"] = random.choice(["upsert"] * 4 + others)
        name = WRITE + "keygenerator.class"
        # Spark ignores the type, so half of the cases that have only that get a class too.
        if name not in options and WRITE + "keygenerator.type" in options and self._chance(0.5):
            options[name] = f"org.apache.hudi.keygen.{CLASSES[self.kind]}"
        if name in options and self._chance(0.7):
            options[name] = options[name].replace("Avro", "")
        # Spark unites some unions into one type, which no other case has.
        spare = [name for name in self.fields if name != "id"]
        if self._chance(0.05):
            self.fields[random.choice(spare)] = columns.widening_union(
                random, 32 if self.tame else 64
            )

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _field(self, column: Column | None = None) -> str:
        """Adds a field, and returns a name that usually finds it."""
        random = self.random
        name = path = f"f{len(self.fields)}"
        leaf = column or columns.scalar(random, f"Named{name}", self.clock.instant)
        column = columns.maybe_in_union(random, leaf)
        while self._chance(0.15):
            column = columns.record(f"Parent{path.replace('.', '_')}", {"x": column})
            column = columns.maybe_in_union(random, column)
            path += ".x"
        self.fields[name] = column
        return (
            random.choice([f"{path}.", f"{path}.y", "absent", path.upper()])
            if self._chance(0.05)
            else path
        )

    def _path(self, time: Column | None) -> list[str]:
        entries = [self._field() for _ in range(self.random.choice([0, 1, 1, 1, 2, 3]))]
        if time is None:
            return entries
        spellings = [":SIMPLE"] * 30 + [":simple"] * 10 + ["", ": simple", " :Simple", ":simple:"]
        entries = [entry + self.random.choice(spellings) for entry in entries]
        if self._chance(0.7):
            entries.append(self._field(time) + self.random.choice([":TIMESTAMP", ":timestamp"]))
            self.random.shuffle(entries)
        return entries

    def _spell_list(self, entries: list[str]) -> str:
        if self._chance(0.85):
            return ",".join(entries)
        edges = ["", "", "", "", " ", ","]
        between = self.random.choice([", ", ", ", " ,\t", ",,"])
        return self.random.choice(edges) + between.join(entries) + self.random.choice(edges)

    def _choose(self, kind: str) -> None:
        way = self.random.choices(["class", "type", "both", "inferred"], [4, 4, 1, 2])[0]
        if way in ("class", "both"):
            self.options[WRITE + "keygenerator.class"] = f"org.apache.hudi.keygen.{CLASSES[kind]}"
        if way == "type" or (way == "inferred" and kind == "TIMESTAMP"):
            self.options[WRITE + "keygenerator.type"] = self.random.choice([kind, kind.lower()])
        if way == "both":
            self.options[WRITE + "keygenerator.type"] = self.random.choice(list(CLASSES))

    def _flags(self) -> None:
        for name in [
            WRITE + "hive_style_partitioning",
            WRITE + "partitionpath.urlencode",
            WRITE + "slash.separated.date.partitioning",
            WRITE + "keygenerator.consistent.logical.timestamp.enabled",
            "hoodie.write.complex.keygen.new.encoding",
        ]:
            if self._chance(0.45):
                self.options[name] = self.random.choice(
                    [*["true"] * 6, "TRUE", "false", "true ", "1"]
                )
        if self._chance(0.4):
            self.options["hoodie.write.table.version"] = self.random.choice("689")

    def _buckets(self, keys: list[str]) -> None:
        random = self.random
        self.options["hoodie.index.type"] = "BUCKET"
        if self._chance(0.8):
            counts = [1, 7, 8, 1000, 65_521, 2**31 - 1] * 5 + [0]
            self.options["hoodie.bucket.index.num.buckets"] = str(random.choice(counts))
        if self._chance(0.5):
            hashed = random.sample(keys, random.randint(1, len(keys)))
            self.options["hoodie.bucket.index.hash.field"] = self._spell_list(hashed)
        if self._chance(0.3):
            self.options["hoodie.bucket.index.partition.expressions"] = random.choice(BUCKET_RULES)

    def _set_time(self, suffix: str, value: str) -> None:
        prefix = "hoodie.deltastreamer." if self._chance(0.15) else "hoodie."
        self.options[f"{prefix}keygen.timebased.{suffix}"] = value
        if prefix == "hoodie." and self._chance(0.05):
            self.options[f"hoodie.deltastreamer.keygen.timebased.{suffix}"] = "overridden"

    def _time_column(self) -> Column:
        random = self.random
        names = [self.jvm_zone]
        for suffix, probability in [
            ("timezone", 0.3),
            ("input.timezone", 0.4),
            ("output.timezone", 0.5),
        ]:
            if self._chance(probability):
                names.append(self.zones.pick(random))
                self._set_time(suffix, names[-1])
        clock = times.Clock(random, self.zones, names)
        # Hudi prints a null with the first input format, and lakekey cannot print region names, so
        # note whether any zone has one.
        nameless = all(name == "UTC" or name.startswith("GMT+") for name in names)
        exact = "yyyy-MM-dd HH:mm:ss.SSS ZZZ"
        kind = random.choices([*TYPE_UNITS, "SCALAR", "DATE_STRING", "MIXED"], [2, 3, 1, 3, 10, 1])[
            0
        ]
        self._set_time("timestamp.type", kind)
        output = times.pattern(random, zone_names=nameless and kind not in ("DATE_STRING", "MIXED"))
        self._set_time("output.dateformat", exact if self._chance(0.35) else output)
        # Joda-Time's weeks overflow at the extremes of a long, so week formats get smaller numbers.
        tame = self.tame = any(letter in output for letter in "xweE")
        if self._chance(0.1) and not tame:
            return columns.scalar(random, "Time", clock.instant)
        if kind in ("DATE_STRING", "MIXED"):
            return self._text_column(clock, nameless=nameless)
        return self._number_column(kind, clock, tame=tame)

    def _text_column(self, clock: times.Clock, *, nameless: bool) -> Column:
        random = self.random
        patterns = [
            times.pattern(random, zone_names=nameless or i > 0)
            for i in range(random.choice([1, 1, 1, 2, 3]))
        ]
        regex, between = random.choice(
            [("", ","), ("", ", "), (";", ";"), (r"\|", " | "), (r" \s*#+ ", "##")]
        )
        if regex or self._chance(0.1):
            self._set_time("input.dateformat.list.delimiter.regex", regex)
        self._set_time("input.dateformat", between.join(patterns))
        return Column("string", lambda: sized(clock.text(random.choice(patterns)).encode()))

    def _number_column(self, kind: str, clock: times.Clock, *, tame: bool) -> Column:
        random = self.random
        unit = TYPE_UNITS.get(kind, "SECONDS")
        if kind == "SCALAR" and self._chance(0.9):
            unit = random.choice(list(PER_1000_DAYS))
            self._set_time("timestamp.scalar.time.unit", unit)

        def count(bits: int = 64) -> int:
            number = clock.instant() * PER_1000_DAYS[unit] // (1000 * times.DAY_MS)
            fits = abs(number) < 1 << bits - 1 and self._chance(0.95)
            return number if fits else columns.integer(random, 32 if tame else bits)

        logical = random.choice(["timestamp-millis", "timestamp-micros", "local-timestamp-micros"])
        return random.choice(
            [
                *[Column("long", lambda: varint(count()))] * 4,
                Column({"type": "long", "logicalType": logical}, lambda: varint(count())),
                Column("int", lambda: varint(count(32))),
                Column({"type": "int", "logicalType": "date"}, lambda: varint(count(32))),
                Column("double", lambda: struct.pack("<d", count() + random.random())),
                Column("float", lambda: struct.pack("<f", count())),
                columns.decimal(
                    random, "Time", lambda scale: count() * 10**scale + random.randrange(10**scale)
                ),
            ]
        )
