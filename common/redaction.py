"""Replace the secrets in a text with a mark, and leave code, prose and placeholders as they are.

Each row of the table finds a value in its first group and names the test that the value must pass.
The rows run on RE2, and one pass over the text says which of them are worth running.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from common.patterns import PatternTable

MARK = "[REDACTED]"


class Candidate(NamedTuple):
    """A value that may be a secret, with what the pattern matched before it and the text after it."""

    before: str
    value: str
    after: str


# These see one value at a time, cut to a few hundred characters, so backtracking is bounded.
_JUDGED_LENGTH = 300
_PLACEHOLDER = re.compile(
    r"""\[REDACTED|^<|^\$[{(]|^\$(?:[A-Z_][A-Z\d_]*|[A-Za-z_:]+|\d)$|\{\{|^[#%]?\{[^{}]*\}?$|^%(?:\(\w+\))?[sv]$
    |^%\w+%$|^@[\w.]+@$|^ENC\(|^\W*$|\*{3}|\.{3}|…|(?:^|[\W_])(?i:x{3,})(?:[\W_]|$)|(?i:x{8})
    |^(?:~|\.{0,2})/[a-z._-]+(?:/|$)|^(?:[A-Z]+_)+(?:PASSWORD|TOKEN|KEY|SECRET)$
    |(?i:^(?:your|my[_-](?:password|secret|token|api)(?:[_-]key)?$|example(?:$|[_-])|placeholder|change[_-]?(?:me|it)$)
    |[_-]your[_-]|[_-]here$|^(?:pass|passwd|password|pwd|token|none|null|nil|undefined|true|false
    |yes|no|todo|tbd|redacted|hidden|masked|(?:access|api|auth|secret)[_-](?:token|key|value))$)""",
    re.VERBOSE,
)
_EXPRESSION = re.compile(
    r"[&*!]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*(?:!?\(|[\[<{])"
    r"|[&*!]?[A-Za-z_$]+(?:(?:\??\.|->|::)[A-Za-z_]+\d?[A-Za-z_]*)+[!?.]?$|[A-Z][a-z]+\d*(?:[A-Z][a-z]+)*(?:Key|Token)$|[(\[{=>]|[&*:][A-Za-z_]+$"
)
_NAME = re.compile(r"[A-Za-z_-]+[.?!:]?")
_NAMES_A_SECRET = re.compile(r"(?i)pass|pwd|secret|token|credential|[^\x00-\x7f]")
_NOT_A_VALUE = re.compile(
    r"(?i)str(?:ing)?|text|bytes|int|bool(?:ean)?|any|number|object|varchar|char|unknown|required|optional"
    r"|invalid|incorrect|wrong|missing|empty|expired|value|secret|input|default|ok|.*[_.:].*"
)
_SETTING = re.compile(r"(?:[A-Z_]{3}|[.?&;-]\w+)=$")


def _filled_in(found: Candidate) -> bool:
    return not _PLACEHOLDER.search(found.value)


def _random(found: Candidate) -> bool:
    """Generated rather than written: `token` also names a lexer's words, and `Bearer` starts sentences."""
    value = found.value
    if len(value) < 8 or " " in value or not value.isascii() or _EXPRESSION.match(value):
        return False
    mixed = len(re.findall("[a-z][A-Z]", value)) * 5 > len(value) > 15
    return _filled_in(found) and (mixed or any(map(str.isdigit, value)))


def _literal(found: Candidate) -> bool:
    """A quoted value is a password unless it is a label, such as "Enter your password"."""
    label = " " in found.value or not found.value.isascii()
    return _filled_in(found) and not (label and _NAMES_A_SECRET.search(found.value))


def _bare(found: Candidate) -> bool:
    """An unquoted value is a password unless it reads as an expression, a type or a sentence."""
    before, value, after = found
    if not _filled_in(found) or _EXPRESSION.match(value):
        return False
    if not _NAME.fullmatch(value):
        return len(value) > 3 and not re.fullmatch(r"\d+-\d+|\w*(?:[a-z]_pass|_pwd)[a-z]*\d", value)
    if after.startswith((",", ")")):
        return False
    if _SETTING.search(before):
        return True
    if before.endswith("="):
        return not _NAMES_A_SECRET.search(value) or value.isalpha()
    ends_the_line = not after.split("\n")[0].split("#")[0].strip()
    code = "=" in before or _NOT_A_VALUE.fullmatch(value) or re.search("[a-z]Pass|[a-z]Secret", value)
    return ends_the_line and not code


def _token(found: Candidate) -> bool:
    in_environment = re.search(r"[A-Z]{3}=[\"']?$", found.before) and len(found.value) >= 8
    return _bare(found) if in_environment else _random(found)


def _not_a_word(found: Candidate) -> bool:
    return not _NAME.fullmatch(found.value) and _bare(found)


def _argument(found: Candidate) -> bool:
    """What follows a flag is its value, unless the text is a usage line or a sentence about the flag."""
    described = re.fullmatch("[A-Z_]+|option|flag|argument|string|is|to|or|and|for|with", found.value)
    return _filled_in(found) and not described


def _key_material(found: Candidate) -> bool:
    return bool(re.search(r"[A-Za-z0-9+/]{16}", found.value))


_SERVICE_KEYS = "|".join(
    [
        r"vibe_[\w-]{40,}",
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}",  # AWS
        r"LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,}",  # Alibaba Cloud, Tencent Cloud
        r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}|gl(?:pat|rt|dt|ptt)-[\w-]{20,}",
        r"xox[abeprs]-[\w-]{10,}|xapp-\d-[\w-]{10,}",  # Slack
        r"sk-(?:ant|proj|svcacct|or|live|test)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}[\w-]*",  # model providers
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",  # Stripe
        r"(?:npm|hf|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,}",
        r"SG\.[\w-]{20,}\.[\w-]{20,}|hvs\.[\w-]{24,}",  # SendGrid, Vault
        r"eyJ[\w-]{8,}\.[\w-]{3,}\.[\w.-]*[\w-]",  # JWT
    ]
)
_PEM = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_PEM_GAP = r"""(?:\\[rn]|[\s"',>#])"""
_PASSWORD = (
    r"(?:(?i:pass(?:word|wd|phrase)|pwd|[_.-]pass|secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?)|密码|口令|密钥|秘钥)"
)
_TOKEN = (
    r"(?:(?i:token|(?:api|app|access|account|auth|private|signing|encryption|license|master)[_ -]?key"
    r"|credentials?|_auth|sessionid)|令牌)"
)
_IS = r"""(?:\\?["']\]?|\*\*|`)?[ \t]*(?::=|=>|: ?(?:str|[sS]tring) ?=|[:=]|：)(?:\*\* )?[ \t]*"""
# Printable ASCII without quotes, backslash and the marks that end a value in code and in URLs.
_WORD = r"[!#-%(*+\--:<-\[\]-_a-|~]+"
_WHOLE_WORD = rf"{_WORD}(?:&[A-Za-z0-9!#-%*+@^]*[!#-%*+@^][A-Za-z0-9!#-%*+@^]*)*"
_QUOTED = r"""[bu]?(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|\\"([^"\\\n]*)\\"|`([^`\n]*)`|“([ -~]*)”)"""
_ARGUMENT = r"""(?:"([^"\n]*)"|'([^'\n]*)'|([!#-&(-,.-_a-~][!#-&(-_a-~]*))"""
_SAME_COMMAND = r"(?: +[^\s|;&]+){0,12}? +"

_TABLE: list[tuple[str, Callable[[Candidate], bool]]] = [
    (rf"{_PEM}((?:[^-]|-{{1,4}}[^-])*)-+----END", _key_material),
    (rf"{_PEM}{_PEM_GAP}*([A-Za-z0-9+/=]{{16,}}(?:{_PEM_GAP}+-?[A-Za-z0-9+/=]{{16,}})*)", _key_material),
    (rf"(?:\b|_|\\[nt]|\[[\d;]*m)({_SERVICE_KEYS})", _filled_in),
    (r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks|/bot/v2/hook)/([\w/-]{20,})", _filled_in),
    (r"""://[^\s:/@"'\[]*:([^\s/"']+)@""", _filled_in),
    (r"""://[^\s:/@"'\[]*:([^\s\d/"'@$<{][^\s"'@]*)@[\w.-]+[:/]""", _filled_in),
    (r"://([\w-]{20,})@", _random),
    (r"jdbc:oracle:\w+:\w+/([^\s@]+)@", _filled_in),
    (r"\w:([^\s:@]+)@(?:tcp|unix)\(", _filled_in),
    (r"[?&](?i:sig|signature|x-amz-signature|key)=([\w%+/=-]{20,})", _random),
    (rf"(?i:authorization){_IS}[\"']?(?i:bearer|basic|token) +([\w.~+/=-]{{8,}})", _filled_in),
    (rf"(?:(?i:authorization){_IS}[\"']?|\b(?i:bearer) +)([\w.~+/=-]{{8,}})", _random),
    (r"""\b(?i:cookie): *([\w.-]+=[^\s;"']{8,}(?:; *[\w.-]+=[^\s;"']*)*)""", _filled_in),
    (rf"{_PASSWORD}{_IS}{_QUOTED}", _literal),
    (rf"(?:[.?&;-]\w*)?{_PASSWORD}{_IS}({_WHOLE_WORD})", _bare),
    (rf"{_TOKEN}{_IS}(?:{_QUOTED}|({_WORD}))", _token),
    (rf"(?:_KEY{_IS}|(?i:key|token|secret) is )[\"'`]?([\w+/=-]{{20,}})", _random),
    (rf"(?:(?i:password) is |(?:密码|口令|密钥)(?:是|为|改为|改成)?[:：]? ?)[\"'`]?({_WORD})", _not_a_word),
    (rf"<[\w.-]*{_PASSWORD}>([^<\s]+)</", _filled_in),
    (rf'{_PASSWORD}" +value="([^"\n]*)"', _literal),
    (rf"(?:IDENTIFIED BY|@\S+ identified by|(?i:(?:with|encrypted|login) password)) +{_QUOTED}", _literal),
    (rf"(?i:set_?password)\({_QUOTED}", _literal),
    (rf"(?:^|\s)--(?:[a-z]+-)*(?:password|passwd|pass|passphrase|requirepass|secret) {_ARGUMENT}", _argument),
    (rf"(?:^|\s)--(?:[a-z]+-)*(?:token|api-?key|access-key|secret-key) {_ARGUMENT}", _random),
    (rf"\b(?:mysql\w*|mariadb){_SAME_COMMAND}-p{_ARGUMENT}", _filled_in),
    (rf"\b(?:sshpass|(?:docker|podman|az) login|mongo\w*){_SAME_COMMAND}-p +{_ARGUMENT}", _filled_in),
    (rf"\bredis-cli{_SAME_COMMAND}-a +{_ARGUMENT}", _filled_in),
    (rf"""\bcurl{_SAME_COMMAND}(?:-u|--user)[ =]?["']?[^\s:"']+:([^\s"']+)""", _filled_in),
]

_PATTERNS = PatternTable(pattern for pattern, _ in _TABLE)


def redact(text: str) -> str:
    """Return `text` with every secret replaced by `MARK`."""
    data = text.encode(errors="surrogatepass")
    rows = _PATTERNS.rows_matching(data)
    if not rows:
        return text
    for row in rows:
        data = _apply(row, data)
    return data.decode(errors="surrogatepass")


def _apply(row: int, data: bytes) -> bytes:
    pattern, is_secret = _PATTERNS[row], _TABLE[row][1]
    kept, position = [], 0
    for match in pattern.finditer(data):
        start, end = match.span(match.lastindex)
        parts = data[match.start() : start][-40:], data[start:end][:_JUDGED_LENGTH], data[end : end + 20]
        if is_secret(Candidate(*(part.decode(errors="replace") for part in parts))):
            kept.append(data[position:start])
            position = end
    return MARK.encode().join([*kept, data[position:]])
