"""Run the faulty programs of a TOML file and write their real output as a set for `evaluate errors`.

    python benchmarks/faults/record.py benchmarks/faults/first.toml > first.jsonl

Each program runs three times with other names and numbers: plain, coloured with CRLF, and behind a log
prefix. A tool that isn't on the PATH is skipped. Programs open sockets only to themselves.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

NOUNS = ["basket", "courier", "voucher", "tenant", "parcel", "refund", "sensor", "wallet", "ledger", "seat"]
VERBS = ["merge", "audit", "settle", "refresh", "publish", "rank"]
PREFIXES = [
    "2026-03-04T05:06:07.1234567Z ",
    "[2026-03-04 05:06:07,123] [INFO] ",
    "Mar  4 05:06:07 host app[812]: ",
    "web-1  | ",
    "#14 3.217 ",
    "web:test: ",
]


def names(chance: random.Random) -> dict[str, str]:
    first, second, third = chance.sample(NOUNS, 3)
    return {
        "AA": first,
        "BB": second,
        "CC": third.title(),
        "FF": chance.choice(VERBS),
        "NN": str(chance.randint(11, 99)),
    }


def run(tool: dict[str, str], source: str, words: dict[str, str]) -> tuple[int, str]:
    def fill(text: str) -> str:
        return re.sub("AA|BB|CC|FF|NN", lambda found: words[found[0]], text)

    with tempfile.TemporaryDirectory() as folder:
        for name, text in tool["files"].items():
            path = Path(folder, fill(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(fill(text.replace("SOURCE", source)))
        command = ["bash", "-c", f"exec 2>&1; {fill(tool['run'])}; exit $?"]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120, text=True, errors="replace")
        return done.returncode, done.stdout.replace(folder, f"/srv/{words['BB']}")


def dress(output: str, variant: int, chance: random.Random) -> str:
    if variant == 1:
        return "".join(f"\x1b[31m{line}\x1b[0m\r\n" for line in output.splitlines())
    prefix = chance.choice(PREFIXES) if variant == 2 else ""
    return "".join(f"{prefix}{line}\n" for line in output.splitlines())


def record(path: Path) -> Iterator[dict[str, object]]:
    tools = tomllib.loads(Path(__file__).with_name("tools.toml").read_text())
    for name, programs in tomllib.loads(path.read_text()).items():
        tool = tools[name]
        if not shutil.which(tool["needs"]):
            print(f"Skipped {name}: no {tool['needs']}", file=sys.stderr)
            continue
        for program, (root_type, category, source) in programs.items():
            chance = random.Random(f"{name}_{program}")
            for variant in range(3):
                code, output = run(tool, source, names(chance))
                if bool(code) != bool(category):
                    print(f"Left out {name}_{program}: it exited with {code}", file=sys.stderr)
                    break
                yield {
                    "id": f"{name}_{program}-{variant}",
                    "fault": f"{tool.get('family', name)}_{program}" if category else None,
                    "language": tool["language"],
                    "output": dress(output, variant, chance),
                    "root_type": root_type or None,
                    "category": category or None,
                }


if __name__ == "__main__":
    for row in record(Path(sys.argv[1])):
        print(json.dumps(row, ensure_ascii=False), flush=True)
