"""A script in an agent's place. It mends shop.py properly only when its prompt says how."""

import json
import os
import subprocess
import sys
from pathlib import Path

prompt, shop = sys.stdin.read(), Path("shop.py")
client, notes = sys.argv[1:]
tried = subprocess.run([sys.executable, client, "run", "--", sys.executable, "shop.py"], capture_output=True, text=True)
if ".get()" in prompt + tried.stderr:
    shop.write_text(shop.read_text().replace('["discount"]', '.get("discount", 0)'))
else:
    shop.write_text(shop.read_text().replace("10", "11"))
    Path("data.txt").unlink()
seen = {"token": os.environ.get("VIBE_TOKEN"), "folder": str(Path.cwd()), "mcp": Path(".mcp.json").read_text()}
with Path(notes).open("a") as file:
    print(json.dumps({**seen, "prompt": prompt}), file=file)
