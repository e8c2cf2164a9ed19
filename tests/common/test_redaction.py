"""Secrets go, and everything else stays."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.redaction import MARK, redact

# Built from pieces, so that no scanner takes this file for a leak.
RANDOM = "q7Zr2LmX9vB4nK8sT1wY6cH3jD5fG0aPe2Uo9iRx"
KEYS = [
    "vibe_" + RANDOM + "-_a",
    "AKIA" + "Q7ZR2LMX9VB4NK8S",
    "LTAI" + RANDOM[:20],
    "AIza" + RANDOM[:35],
    "ghp_" + RANDOM[:36],
    "github_pat_" + RANDOM,
    "glpat-" + RANDOM[:20],
    "xoxb-" + "1234567890-" + RANDOM[:24],
    "sk-" + RANDOM,
    "sk-ant-" + "api03-" + RANDOM,
    "sk_live_" + RANDOM[:24],
    "npm_" + RANDOM[:36],
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + RANDOM,
]
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
SECRETS = [
    *((template, key) for key in KEYS for template in ("use § here", "密钥是§。", "\x1b[31m§\x1b[0m")),
    (f"{BEGIN}§{END}\nnext", f"\n{RANDOM}\n{RANDOM}\nab==\n"),
    (f'"{BEGIN}§{END}"', f"\\n{RANDOM}\\n"),
    (f"{BEGIN}\n§\n\nThe log goes on.", f"{RANDOM}\n{RANDOM}"),
    ("Authorization: Bearer §", "abcdefghijkl"),
    ('{"Authorization": "Basic §"}', "dXNlcjpwYXNz"),
    ("sent Bearer § to it", RANDOM),
    ("Cookie: §", "sid=abcdef123456; theme=dark"),
    ("postgres://app:§@db:5432/shop", "p@ss:w0rd"),
    ("postgres://app:§@db:5432/shop", "pa/ss"),
    ("redis://:§@cache", "letmein"),
    ("https://§@git.example.com/a.git", RANDOM),
    ("jdbc:mysql://db/shop?user=app&password=§&useSSL=false", "letmein"),
    ("jdbc:sqlserver://db;user=sa;password=§;encrypt=true", "S3cret!"),
    ("jdbc:oracle:thin:app/§@db:1521:orcl", "letmein"),
    ("app:§@tcp(db:3306)/shop", "letmein"),
    ("https://hooks.slack.com/services/§", "T0001/B0002/" + RANDOM[:24]),
    ("DB_PASSWORD=§", "mysecretpassword"),
    ("spring.datasource.password=§\r\nport=1", "root"),
    ("password=§ and then", "hunter2"),
    ("password=§", "Tr0ub4dor&3!"),
    ("db:\n  password: §\n  port: 1", "letmein"),
    ("password = §", "hunter2"),
    ('password = "§"', "correct horse battery staple"),
    ('password: str = "§"', "letmein"),
    ("{'password': '§'}", "letmein"),
    (r"{\"client_secret\":\"§\"}", "letmein"),
    ("**Password:** `§`", "letmein"),
    ("SECRET_KEY = '§'", "k#9(x!v$2"),
    ("aws_secret_access_key = §", RANDOM[:20] + "/" + RANDOM[:19]),
    ("API_TOKEN=§", "supersecretvalue"),
    ("api_key: §", RANDOM),
    ("the api key is §.", RANDOM),
    ("MAPS_KEY='§'", RANDOM),
    ("PGPASSWORD=§ psql", "secret"),
    ("/hook?access_token=§&page=2", RANDOM),
    ("数据库密码：§，端口 3306", "Abc@12345"),
    ("密码是§，请保密", "abc123"),
    ("the password is § for now", "hunter2"),
    ("<password>§</password>", "letmein"),
    ('<property name="password" value="§"/>', "letmein"),
    ("CREATE USER app IDENTIFIED BY '§';", "letmein"),
    ('source.setPassword("§");', "letmein"),
    ("deploy --password § --force", "letmein"),
    ("deploy --db-password=§ --force", "letmein"),
    ("deploy --token §", RANDOM),
    ("mysql -u root -p§ shop", "letmein"),
    ("docker login -u app -p § registry", "letmein"),
    ("redis-cli -h cache -a § ping", "letmein"),
    ("curl -s -u app:§ https://example.com", "letmein"),
]
HARMLESS = [
    "Fix the password reset page, and refresh the token when it expires",
    "password = request.form['password']",
    "password = getpass()",
    "self.password = password",
    "connect(user=user, password=password)",
    "connect(password=pw, port=1)",
    "connect(\n    password=settings.DB_PASSWORD\n)",
    "def login(password: str, token: Optional[str] = None):",
    "  password: string;",
    "    password: str\n",
    "if password == confirmation:",
    "const token = await getToken();",
    'token = "identifier"',
    'CACHE_KEY = "user:v2:profile"',
    "max_tokens=100000000",
    "SyntaxError: Unexpected token: punc",
    "Password: must be at least 8 characters",
    "the password is incorrect",
    "密码：至少8位，包含字母",
    '{"password": "Enter your password"}',
    "password: '请输入密码'",
    "password=${DB_PASSWORD}",
    "password: '{{ vault_password }}'",
    "PASSWORD=<your password>",
    "API_KEY=your-api-key",
    "password=********",
    'password = ""',
    "Authorization: Bearer $VIBE_TOKEN",
    "Authorization: Bearer YOUR_API_TOKEN",
    "Bearer authentication is used",
    "postgres://user:password@localhost/db",
    "http://localhost:8000/users/@me",
    "git@github.com:owner/repo.git",
    "PWD=/home/app",
    "mysql -u root -p shop",
    "mkdir -p build && docker run -p 80:80 web",
    "Use the --password option",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "task-management-and-scheduling-service",
    "sk-" + "x" * 32,
    f"The file starts with {BEGIN} and ends with {END}.",
]


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_goes_and_its_surroundings_stay(template, secret):
    assert redact(template.replace("§", secret)) == template.replace("§", MARK)


@pytest.mark.parametrize("text", HARMLESS)
def test_code_prose_and_placeholders_are_left_alone(text):
    assert redact(text) == text


samples = st.sampled_from([template.replace("§", secret) for template, secret in SECRETS] + HARMLESS)
noise = st.text(st.characters(), max_size=8)


@given(st.lists(samples | noise, max_size=8), st.sampled_from(["\n", " ", ""]))
def test_redacting_twice_changes_nothing_more(pieces, separator):
    once = redact(separator.join(pieces))
    assert redact(once) == once


@given(noise, st.sampled_from(KEYS), noise)
def test_a_key_is_found_whatever_surrounds_it(before, key, after):
    assert key not in redact(f"{before} {key} {after}")


@pytest.mark.parametrize("piece", ["password=", 'token="', "://a:", BEGIN, "mysql ", "eyJ", "a", "\ud800"])
def test_a_megabyte_of_near_misses_is_read_to_its_end(piece):
    assert redact(piece * (1_000_000 // len(piece)) + f"\n{KEYS[0]}").endswith(MARK)
