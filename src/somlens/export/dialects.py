"""From PostgreSQL's SQL, in which queries are drafted, to each database's own.

SQLGlot translates all but the reading of a cell, whose type is unknown until the query runs. A draft calls
READ_NUMBER, READ_LABEL and READ_SECONDS for that, and each dialect says here what they stand for.
"""

from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

DRAFT = "postgres"


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    number: str  # status words and infinities are gaps, and other text with digits stops the query
    label: str
    seconds: str  # from a number, a time or ISO 8601 text; a time with no zone counts as UTC
    most_columns: int
    stored_order: str | None = None  # how to number rows as they were inserted, where that is defined


_SQLITE = Dialect(
    "sqlite",
    "SQLite",
    # SQLite raises no error on request, but quotes a bad JSON path in one.
    number="""CASE WHEN CAST(cell AS REAL) = cell THEN CASE WHEN ABS(CAST(cell AS REAL)) < 9e999 THEN cell + 0.0 END
        WHEN cell GLOB '*[0-9]*' THEN JSON_TYPE('0', 'not a number: ' || cell)
        WHEN LOWER(cell) = 'true' THEN 1.0 WHEN LOWER(cell) = 'false' THEN 0.0 END""",
    label="CAST(cell AS TEXT)",
    seconds="""CASE WHEN CAST(cell AS REAL) = cell THEN cell + 0.0 WHEN cell <> '' THEN COALESCE(
        ROUND((JULIANDAY(cell) - 2440587.5) * 86400000) / 1000,
        JSON_TYPE('0', 'not an ISO 8601 time: ' || cell)) END""",
    most_columns=2000,
    stored_order="ORDER BY given.rowid",
)
_DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    number="""CASE WHEN ISFINITE(TRY_CAST(cell AS DOUBLE)) OR CAST(cell AS TEXT) GLOB '*[0-9]*'
        THEN CAST(cell AS DOUBLE)
        WHEN LOWER(CAST(cell AS TEXT)) = 'true' THEN 1 WHEN LOWER(CAST(cell AS TEXT)) = 'false' THEN 0 END""",
    label="CAST(cell AS TEXT)",
    seconds="""CASE WHEN TRY_CAST(CAST(cell AS TEXT) AS DOUBLE) IS NOT NULL THEN CAST(CAST(cell AS TEXT) AS DOUBLE)
        WHEN REGEXP_MATCHES(CAST(cell AS TEXT), ':.*[-+Z]') THEN EPOCH(CAST(CAST(cell AS TEXT) AS TIMESTAMPTZ))
        ELSE EPOCH(CAST(NULLIF(CAST(cell AS TEXT), '') AS TIMESTAMP)) END""",
    most_columns=100_000,
    stored_order="",
)
_POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    number="""CASE WHEN CAST(cell AS TEXT) ~ '[0-9]' THEN CAST(CAST(cell AS TEXT) AS DOUBLE PRECISION)
        WHEN LOWER(CAST(cell AS TEXT)) = 'true' THEN 1 WHEN LOWER(CAST(cell AS TEXT)) = 'false' THEN 0 END""",
    label="CAST(cell AS TEXT)",
    seconds="""CASE WHEN CAST(cell AS TEXT) ~ '^-?[0-9.]+(e[-+]?[0-9]+)?$' THEN CAST(CAST(cell AS TEXT) AS NUMERIC)
        WHEN CAST(cell AS TEXT) ~ ':.*[-+Z]' THEN EXTRACT(EPOCH FROM CAST(CAST(cell AS TEXT) AS TIMESTAMPTZ))
        ELSE EXTRACT(EPOCH FROM CAST(NULLIF(CAST(cell AS TEXT), '') AS TIMESTAMP)) END""",
    most_columns=1600,
)
_TSQL = Dialect(
    "tsql",
    "SQL Server",
    number="""CASE WHEN CAST(cell AS NVARCHAR(99)) LIKE '%[0-9]%' THEN CAST(cell AS FLOAT)
        WHEN LOWER(cell) = 'true' THEN 1 WHEN LOWER(cell) = 'false' THEN 0 END""",
    label="CAST(cell AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2",
    seconds="""COALESCE(TRY_CAST(NULLIF(CONVERT(VARCHAR(40), cell, 126), '') AS FLOAT),
        DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIMEOFFSET),
        CAST(NULLIF(CONVERT(VARCHAR(40), cell, 126), '') AS DATETIMEOFFSET)) / 1e6)""",
    most_columns=1024,
)
DIALECTS = {dialect.name: dialect for dialect in (_SQLITE, _DUCKDB, _POSTGRES, _TSQL)}


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(DRAFT)


def text(value: str) -> str:
    return exp.Literal.string(value).sql(DRAFT)


def number(value: float) -> str:
    """With an exponent, which makes it a float where it would be a decimal of limited scale."""
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def translate(draft: str, dialect: Dialect) -> str:
    query = sqlglot.parse_one(draft, read=DRAFT)
    for node in list(query.walk()):
        _adapt(node, dialect)
    return query.sql(
        dialect.name, copy=False, pretty=True, max_text_width=110, unsupported_level=sqlglot.ErrorLevel.RAISE
    )


def _adapt(node: exp.Expr, dialect: Dialect) -> None:
    match node, dialect.name:
        case exp.Anonymous(), _ if node.name.startswith("READ_"):
            reader = _reader(getattr(dialect, node.name.removeprefix("READ_").lower()))
            cell = node.expressions[0].sql(dialect.name).replace("\n", sqlglot.Generator.SENTINEL_LINE_BREAK)
            node.replace(exp.var(cell.join(reader)))
        case exp.Ordered(), "sqlite" | "tsql":  # where NULL sorts does not matter, so leave it to each database
            node.set("nulls_first", True)
        case exp.Values(), "sqlite":  # its columns are named by the WITH around it
            node.set("alias", None)
        case exp.CTE(), "tsql":
            node.set("materialized", None)
        case exp.Literal(), "tsql" if node.is_string:
            node.replace(exp.National(this=node.this))


@cache
def _reader(template: str) -> list[str]:
    return " ".join(template.split()).split("cell")
