"""Writes an install to one zip file, and fills an empty install from it.

The file holds the rows, the uploaded originals and the secret key. The index is left out: it is rebuilt
from the rows, vectors included, with no embedding.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import IntegrityError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from operations import schema, tables

FORMAT = 1
MANIFEST = "manifest.json"
KEY = "secret_key"
UPLOADS = "uploads"


def back_up(target: Path) -> None:
    """The file appears whole or not at all, and only its user can read it."""
    if target.exists():
        raise Conflict(_("%s exists already. Choose another name.") % target)
    applied, _pending = schema.survey()
    if not applied:
        raise Refused(_("There is nothing to back up in %s. Is VIBE_DATA_DIR right?") % settings.DATA_DIR)
    # The tables as they are, so that a new version can back up data that it hasn't upgraded yet.
    models = _tables(MigrationExecutor(connection).loader.project_state(sorted(applied)).apps)
    with TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder, Path(folder, "draft").open("wb") as draft:
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            manifest = {"format": FORMAT, "created": timezone.now().isoformat(), "migrations": sorted(applied)}
            archive.writestr(MANIFEST, json.dumps(manifest))
            archive.writestr(KEY, settings.SECRET_KEY)
            with tables.snapshot():
                for model in models:
                    with archive.open(_entry(model), "w", force_zip64=True) as entry:
                        entry.writelines(tables.dump(model))
            # An original is written before its row, so all that the rows name is there by now, unless purged.
            for path in filter(Path.is_file, Path(settings.MEDIA_ROOT).rglob("*")):
                with suppress(FileNotFoundError):
                    archive.write(path, UPLOADS / path.relative_to(settings.MEDIA_ROOT))
        os.fsync(draft.fileno())
        Path(draft.name).replace(target)


def restore(source: Path) -> None:
    """All or nothing: after a failure the same folder and database can be used for another try."""
    uploads = Path(settings.MEDIA_ROOT)
    with schema.schema_lock():
        if connection.introspection.table_names() or any(uploads.glob("*")):
            raise Conflict(
                _("This install holds data already. Restore into an empty VIBE_DATA_DIR and an empty database.")
            )
        try:
            with ZipFile(source) as archive, TemporaryDirectory(dir=settings.DATA_DIR) as staging:
                archive.extractall(staging, [name for name in archive.namelist() if name.startswith(f"{UPLOADS}/")])
                key = archive.extract(KEY, staging)
                with schema.schema_transaction():
                    _load_rows(archive)
                    with suppress(FileNotFoundError):
                        Path(staging, UPLOADS).replace(uploads)
                    Path(key).replace(settings.DATA_DIR / KEY)
        except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, IntegrityError) as error:
            raise Refused(
                _("%(file)s is damaged or isn't a backup, so nothing was restored: %(reason)s")
                % {"file": source, "reason": error}
            ) from error
        schema.prepare(upgrade=True)


def _load_rows(archive: ZipFile) -> None:
    """Build the tables as they were when the backup was made, and fill them."""
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] != FORMAT:
        raise Conflict(_("This backup was written by a newer version of Vibe Factory. Install that version."))
    applied = [(app, name) for app, name in manifest["migrations"]]
    executor = MigrationExecutor(connection)
    schema.refuse_newer(applied, executor)
    whole_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [(step, False) for step, _backwards in whole_plan if (step.app_label, step.name) in applied]
    models = _tables(executor.migrate(applied, plan).apps)
    # Migrations add rows of their own, and PostgreSQL won't empty a table whose keys await their check.
    connection.check_constraints()
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), [model._meta.db_table for model in models]))
    for model in models:
        with archive.open(_entry(model)) as entry:
            tables.load(model, entry)
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def _tables(registry: Apps) -> list[type[Model]]:
    existing = connection.introspection.table_names()
    models = registry.get_models(include_auto_created=True)
    return [model for model in models if not model._meta.proxy and model._meta.db_table in existing]


def _entry(model: type[Model]) -> str:
    return f"tables/{model._meta.db_table}.jsonl"
