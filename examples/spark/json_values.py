"""Decodes JSON values with the schema that `lakekey writer-config` prints.

`from_json` alone reads a timestamp's number as seconds, and makes a null of a date's number or of a
decimal in base64. So such values are read as they were written, and converted afterwards.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql import types as kinds

# An object in the JVM.
Java = Any
# Any of Spark's types.
Kind = Any

_AS_TEXT = (kinds.IntegerType, kinds.LongType, kinds.FloatType, kinds.DoubleType, kinds.DateType)
_TIMESTAMPS = (kinds.TimestampType, kinds.TimestampNTZType)


def decode(spark: SparkSession, text: Column, options: Mapping[str, str]) -> Column:
    """The row in `text`, as the options under `lakekey.json` describe it."""
    java = spark._jvm.org.apache
    avro = java.avro.Schema.Parser().parse(options["lakekey.json.schema"])
    converted = java.spark.sql.avro.SchemaConverters.toSqlType(avro).dataType()
    row = kinds.StructType.fromJson(json.loads(converted.json()))
    reading = _Reading(options["lakekey.json.spelling"])

    def parse(kind: kinds.StructType) -> Column:
        if member := options.get("lakekey.json.member"):
            return sql.from_json(text, kinds.StructType().add(member, kind))[member]
        return sql.from_json(text, kind)

    if reading.spelling == "spark":
        return parse(row)
    # A decimal may be a number or base64, and no one type reads both.
    written, packed = (parse(reading.as_written(row, kind)) for kind in (None, kinds.BinaryType()))
    return reading.convert(written, packed, row, avro)


@dataclass(frozen=True)
class _Reading:
    spelling: str

    def as_written(self, kind: Kind, decimal: kinds.DataType | None) -> Kind:
        """The type that loses nothing of a value."""
        if isinstance(kind, kinds.StructType):
            fields = [kinds.StructField(f.name, self.as_written(f.dataType, decimal)) for f in kind]
            return kinds.StructType(fields)
        if isinstance(kind, kinds.ArrayType):
            return kinds.ArrayType(self.as_written(kind.elementType, decimal))
        if isinstance(kind, kinds.MapType):
            return kinds.MapType(kind.keyType, self.as_written(kind.valueType, decimal))
        if isinstance(kind, kinds.DecimalType):
            return decimal or kind
        is_text = isinstance(kind, kinds.BinaryType) and self.spelling == "hudi"
        return kinds.StringType() if is_text or isinstance(kind, _AS_TEXT + _TIMESTAMPS) else kind

    def convert(self, value: Column, packed: Column, kind: Kind, avro: Java) -> Column:
        """`packed` is the same value, with its decimals read as base64."""
        if avro.isUnion():
            avro = next(branch for branch in avro.getTypes() if branch.getName() != "null")
        if isinstance(kind, kinds.StructType):
            fields = [
                self.convert(value[name], packed[name], inner, avro.getField(name).schema()).alias(
                    name
                )
                for name, inner in ((field.name, field.dataType) for field in kind)
            ]
            return sql.when(value.isNotNull(), sql.struct(*fields))
        if isinstance(kind, kinds.ArrayType):
            item = kind.elementType, avro.getElementType()
            return sql.transform(
                value, lambda own, at: self.convert(own, sql.get(packed, at), *item)
            )
        if isinstance(kind, kinds.MapType):
            entry = kind.valueType, avro.getValueType()
            return sql.transform_values(
                value, lambda key, own: self.convert(own, packed[key], *entry)
            )
        if isinstance(kind, kinds.DecimalType) and self.spelling != "plain":
            return sql.coalesce(_unpacked(packed, kind), value)
        count = value.cast("decimal(38, 18)").cast("long")
        if isinstance(kind, kinds.DateType):
            return sql.coalesce(sql.date_from_unix_date(count.cast("int")), value.cast(kind))
        if isinstance(kind, _TIMESTAMPS):
            micros = count * (1000 if avro.getLogicalType().getName().endswith("millis") else 1)
            instant = sql.timestamp_micros(micros)
            if isinstance(kind, kinds.TimestampNTZType):
                instant = sql.convert_timezone(None, sql.lit("UTC"), instant.cast(kind))
            return sql.coalesce(instant, value.cast(kind))
        return (count if isinstance(kind, kinds.IntegralType) else value).cast(kind)


def _unpacked(binary: Column, kind: kinds.DecimalType) -> Column:
    """The decimal whose unscaled value is `binary`, in two's complement."""
    unscaled = sql.when(sql.length(binary) > 0, sql.lit(0).cast("decimal(38, 0)"))
    digits = sql.hex(binary)
    is_negative = sql.substring(digits, 1, 1) >= "8"
    digits = sql.when(
        is_negative, sql.translate(digits, "0123456789ABCDEF", "FEDCBA9876543210")
    ).otherwise(digits)
    for start in range(1, 32, 8):
        word = sql.conv(sql.substring(sql.lpad(digits, 32, "0"), start, 8), 16, 10)
        unscaled = unscaled * 2**32 + word.cast("decimal(10, 0)")
    unscaled = sql.when(is_negative, -unscaled - 1).otherwise(unscaled)
    return sql.concat(unscaled.cast("string"), sql.lit(f"E-{kind.scale}")).cast(kind)
