"""What a team does with a running install, for the tests that disturb it."""

import io
import itertools
import os
import random
import re
import string
import threading
import time
import zipfile

import httpx

from tests.servers import ToolRefused, wait_for

# CI runs the fault tests at full size. `make test` runs them smaller, to stay quick.
FULL_SIZE = bool(os.environ.get("VIBE_TEST_FULL_SIZE"))

EXPORT_PAGE = """# Exporting invoices

Stream a large invoice export in batches of a thousand rows. Loading every invoice into memory crashes the export.
"""
EXPORT_TASK = "Fix the crash when a large invoice export runs out of memory"
EXPORT_ANCHOR = "batches of a thousand rows"

# One process for the four commands.
SET_UP = """
from django.core.management import call_command
call_command("addline", "{slug}")
call_command("addmember", "{slug}", "{slug}-owner", "--role", "owner")
call_command("addtoken", "{slug}", "{slug}-owner")
call_command("addtoken", "{slug}", "{slug}-owner", "--kind", "api")
"""


def page(number, paragraphs=3):
    """A page that is unlike any other, and that the word `marker<number>` finds."""
    dice = random.Random(number)
    words = ["".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(25 * paragraphs)]
    sections = (f"## {words[at]}\n\n{' '.join(words[at : at + 25])}." for at in range(0, len(words), 25))
    return f"# Page marker{number}\n\n" + "\n\n".join(sections)


def zip_of(numbers):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in numbers:
            archive.writestr(f"page-{number}.md", page(number))
    return buffer.getvalue()


class Team:
    """A line with an owner, tokens and a knowledge base, on an install that is serving."""

    def __init__(self, site, slug="billing"):
        self.site = site
        self.agent_token, self.api_token = site.shell(SET_UP.format(slug=slug)).split()[-2:]
        self.move_to(site)
        self.base = self.api.post("knowledge-bases/", json={"name": "Docs"}).raise_for_status().json()["id"]

    def move_to(self, site):
        self.site, self.api = site, site.api(self.api_token)

    def get(self, route, **query):
        return self.api.get(route, params=query).raise_for_status().json()

    def send(self, name, content):
        return self.api.post("documents/", data={"knowledge_base": self.base}, files={"file": (name, content)})

    def upload(self, name, content):
        """The id of the first document."""
        return self.send(name, content).raise_for_status().json()["documents"][0]["id"]

    def status(self, document):
        return self.get(f"documents/{document}/")["status"]

    def await_status(self, document, status="ready"):
        wait_for(lambda: self.status(document) == status)

    def publish(self, name="export.md", content=EXPORT_PAGE):
        self.await_status(document := self.upload(name, content))
        return document

    def count(self, status):
        return self.get("documents/", status=status)["count"]

    def found(self, query):
        return [hit["filename"] for hit in self.get("search/", q=query)["results"]]

    def call(self, tool, **arguments):
        return self.site.mcp(self.agent_token, tool, **arguments)

    def compose(self, task=EXPORT_TASK, **arguments):
        return self.call("composeVibePrompt", task=task, **arguments)


def run_id(prompt):
    return re.search(r"RUN-\w{6}", prompt)[0]


class Agents:
    """Agents that compose and report for the length of the block, noting each report that was acknowledged."""

    def __init__(self, team, count, pause=0.0):
        self.team, self.pause = team, pause
        self.acknowledged, self.errors = {}, []
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self.work, args=(number,)) for number in range(count)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def call(self, tool, **arguments):
        """Repeats a call that failed, as an agent would."""
        while not self.stopping.wait(self.pause):
            try:
                return self.team.call(tool, **arguments)
            except (httpx.HTTPError, ToolRefused) as error:
                self.errors.append(error)
                time.sleep(0.2)

    def work(self, agent):
        for turn in itertools.count():
            task = f"Fix the export crash number {agent}-{turn}"
            if not (prompt := self.call("composeVibePrompt", task=task, intent="BUG_FIX", workspace=f"w{agent}")):
                return
            run = run_id(prompt)
            for stage in ("reproduce", "diagnose", "fix", "review", "verify", "retrospect"):
                artifact = f"The {stage} notes of {run}."
                if self.call("reportStage", runId=run, stage=stage, status="done", artifact=artifact):
                    self.acknowledged.setdefault(run, []).append(artifact)

    def assert_nothing_lost(self):
        assert self.acknowledged
        for run, artifacts in self.acknowledged.items():
            stored = str([stage["artifacts"] for stage in self.team.get(f"runs/{run}/")["stages"]])
            assert [stored.count(artifact) for artifact in artifacts] == [1] * len(artifacts)
