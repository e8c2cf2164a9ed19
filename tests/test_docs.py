"""The manual's links lead somewhere, and its reference keeps up with the code."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin

from mcp_bridge.tools import TOOLS
from tests.servers import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
MARKDOWN = MarkdownIt().enable("table").use(anchors_plugin, max_level=6)


def attributes(page, *names):
    html = MARKDOWN.render(page.read_text(encoding="utf-8"))
    return [unquote(value) for value in re.findall(rf' (?:{"|".join(names)})="([^"]*)"', html)]


def resolves(page, link):
    path, _, heading = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not heading or heading in attributes(target, "id"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_to_a_file_and_heading(page):
    links = [link for link in attributes(page, "href", "src") if not urlsplit(link).scheme]
    assert [link for link in links if not resolves(page, link)] == []


def test_the_reference_names_every_setting_command_and_tool():
    settings = re.findall(r'"(VIBE_\w+)"', (CHECKOUT / "config/settings.py").read_text(encoding="utf-8"))
    commands = [path.stem for path in CHECKOUT.glob("*/management/commands/[a-z]*.py")]
    named = re.findall(r"`(\w+)", (CHECKOUT / "docs/reference.md").read_text(encoding="utf-8"))
    assert settings and commands
    assert {*settings, *commands, *TOOLS} - set(named) == set()
