"""Finds a page's title, and takes its front matter off."""

import re

# A blank line after the dashes makes them a rule, as in Pandoc.
# Read line by line and not as YAML, which Cursor's `globs: *.ts` and many hand-typed titles are not.
FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?!\n)(?:(.{0,8000}?)\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
FIELD = re.compile(r"^([\w.-]+)[ \t]*[:=](.*(?:\n[ \t-].*)*)", re.M)
NOT_A_FIELD = re.compile(r"^(?![\w.:-]+[ \t]*[:=]|[\s#\[\]-]|$)", re.M)
FENCE = re.compile(r" {0,3}(```|~~~)")
LINK = re.compile(r"!\[[^\[\]]*\]\([^()]*\)|\[([^\[\]]*)\]\([^()]*\)|\{#[\w-]+\}|\*\*|`")
LINES_SEARCHED = 40


def split(markdown: str) -> tuple[str, str]:
    """The title, which may be empty, and the text.

    Of the front matter, the text keeps what says when the page applies: `description` and `globs`.
    """
    fields: dict[str, str] = {}
    block = FRONT_MATTER.match(markdown)
    # Prose between two rules looks much the same, and must not be lost.
    if block and (not block[2] or (FIELD.search(block[2]) and not NOT_A_FIELD.search(block[2]))):
        fields = {key.lower(): _scalar(value) for key, value in FIELD.findall(block[2] or "")}
        markdown = markdown[block.end() :].lstrip("\n")
    title = fields.get("title") or _first_heading(markdown)
    lead = [fields.get("description"), fields.get("globs") and f"globs: `{fields['globs']}`"]
    return title, "\n\n".join([*filter(None, lead), markdown])


def _scalar(value: str) -> str:
    value = " ".join(re.sub(r"\A\s*[>|][+-]?\s", "", value).split())
    return value[1:-1] if value[:1] in "\"'" and value[-1:] == value[:1] else value


def _first_heading(markdown: str) -> str:
    lines = [line[:500] for line in markdown.split("\n", LINES_SEARCHED)[:LINES_SEARCHED]]
    in_code = False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if FENCE.match(line):
            in_code = not in_code
        elif not in_code and (line.startswith("# ") or (following.startswith("===") and line.strip("= "))):
            return " ".join(LINK.sub(r"\1", line.removeprefix("# ")).removesuffix(" #").split())
    return ""
