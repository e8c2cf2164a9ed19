"""The Chinese catalogues are complete, and compiled."""

import os
import shutil
import subprocess
import sys

import polib
import pytest

from tests.servers import CHECKOUT, find_program

CATALOGUE = "zh_Hans/LC_MESSAGES/django.po"
PACKAGES = sorted(path.parent.name for path in CHECKOUT.glob("*/locale"))


def translations(entries):
    return {(entry.msgctxt or "", entry.msgid): entry.msgstr_plural or entry.msgstr for entry in entries}


@pytest.mark.parametrize("package", PACKAGES)
def test_every_string_in_the_code_has_a_translation(package, tmp_path):
    find_program("xgettext")
    copy = shutil.copytree(CHECKOUT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "locale" / CATALOGUE).unlink()
    # Without the project's settings, makemessages writes to the copy alone.
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    extract = [sys.executable, "-P", "-m", "django", "makemessages", "--locale", "zh_Hans"]
    subprocess.run(extract, cwd=copy, env=environment, check=True)
    wanted = translations(polib.pofile(copy / "locale" / CATALOGUE))
    translated = translations(polib.pofile(CHECKOUT / package / "locale" / CATALOGUE).translated_entries())
    assert wanted
    assert sorted(wanted.keys() - translated.keys()) == []


@pytest.mark.parametrize("source", sorted(CHECKOUT.glob(f"*/*locale/{CATALOGUE}")), ids=lambda po: po.parents[3].name)
def test_each_compiled_catalogue_matches_its_source(source):
    compiled = polib.mofile(source.with_suffix(".mo"))
    assert translations(compiled) == translations(polib.pofile(source))
