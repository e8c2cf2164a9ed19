"""ORM statements compiled once. Building SQL costs ten times what SQLite takes to run it."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.sql import UpdateQuery


class Param(models.Expression):
    """A value of a prepared statement that is given by name on each run."""

    def __init__(self, name: str, output_field: models.Field | None = None) -> None:
        super().__init__(output_field or models.Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Prepared:
    """A queryset with `Param`s in it or, given `changes`, an UPDATE of its rows."""

    def __init__(self, build: Callable[[], models.QuerySet[Any, Any]], **changes: Any) -> None:
        self.build, self.changes = build, changes

    @cached_property
    def _compiled(self) -> tuple[Any, str, tuple[Any, ...], dict[int, Any]]:
        query: Any = self.build().query
        if self.changes:
            query = query.chain(UpdateQuery)
            query.add_update_values(self.changes)
        compiler = query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        return compiler, sql, params, compiler.get_converters([column[0] for column in compiler.select or ()])

    def _execute(self, values: dict[str, Any]) -> Any:
        _, sql, params, _ = self._compiled
        connection = connections[DEFAULT_DB_ALIAS]
        bound = [values[param.name] if isinstance(param, Param) else param for param in params]
        adapt = connection.ops.adapt_datetimefield_value
        cursor = connection.cursor()
        cursor.execute(sql, [adapt(value) if isinstance(value, datetime) else value for value in bound])
        return cursor

    def rows(self, **values: Any) -> list[Any]:
        compiler, _, _, converters = self._compiled
        with self._execute(values) as cursor:
            rows = cursor.fetchall()
        return list(map(tuple, compiler.apply_converters(rows, converters))) if converters else rows

    def objects(self, **values: Any) -> list[Any]:
        """Instances of the queryset's model, with its annotations; `select_related` is not followed."""
        compiler = self._compiled[0]
        fields = [compiler.select[index][0].target.attname for index in compiler.klass_info["select_fields"]]
        start = compiler.klass_info["select_fields"][0]
        found = []
        for row in self.rows(**values):
            instance = compiler.query.model.from_db(DEFAULT_DB_ALIAS, fields, row[start : start + len(fields)])
            vars(instance).update({name: row[index] for name, index in compiler.annotation_col_map.items()})
            found.append(instance)
        return found

    def update(self, **values: Any) -> int:
        """Run the UPDATE and count the rows that it changed."""
        with self._execute(values) as cursor:
            return int(cursor.rowcount)


@cache
def _insertion(model: type[models.Model], count: int) -> tuple[str, list[Any]]:
    quote, meta = connections[DEFAULT_DB_ALIAS].ops.quote_name, model._meta
    fields: list[Any] = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(quote(field.column) for field in fields)
    rows = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    return (
        f"INSERT INTO {quote(meta.db_table)} ({columns}) VALUES {rows} RETURNING {quote(str(meta.pk.column))}",
        fields,
    )


def insert(*instances: models.Model) -> None:
    """Insert a few rows of one model and set their keys. Like `bulk_create`, it skips `save()`."""
    if not instances:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _insertion(type(instances[0]), len(instances))
    values = [field.get_db_prep_save(field.pre_save(row, True), connection) for row in instances for field in fields]
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        for instance, (key,) in zip(instances, cursor.fetchall(), strict=True):
            instance.pk, instance._state.adding, instance._state.db = key, False, DEFAULT_DB_ALIAS
