"""Spreads the demo, which is played in a few seconds, over the past weeks."""

from bisect import bisect_right
from datetime import datetime, timedelta

from django.apps import apps
from django.db import connection
from django.db.models import DateTimeField
from django.utils import timezone


class Timeline:
    """Notes which moment of the story each real moment stood for, and rewrites the rows' times at the end."""

    def __init__(self) -> None:
        self.real: list[datetime] = []
        self.told: list[datetime] = []

    def go_back(self, ago: timedelta) -> None:
        self.real.append(timezone.now())
        self.told.append(self.real[-1] - ago)

    def wait(self, minutes: float) -> None:
        self.go_back(max(timezone.now() - self.told[-1] - timedelta(minutes=minutes), timedelta()))

    def backdate(self) -> None:
        played = (self.real[0], timezone.now())
        quote, adapt = connection.ops.quote_name, connection.ops.adapt_datetimefield_value
        for model in apps.get_models():
            for field in model._meta.concrete_fields:
                if isinstance(field, DateTimeField):
                    rows = model._base_manager.filter(**{f"{field.name}__range": played}).values_list(field.name, "pk")
                    names = (model._meta.db_table, field.column, model._meta.pk.column)
                    table, column, key = (quote(str(name)) for name in names)
                    with connection.cursor() as cursor:
                        cursor.executemany(
                            f"UPDATE {table} SET {column} = %s WHERE {key} = %s",
                            [(adapt(self._as_told(moment)), pk) for moment, pk in rows],
                        )

    def _as_told(self, moment: datetime) -> datetime:
        at = bisect_right(self.real, moment) - 1
        return self.told[at] + (moment - self.real[at])
