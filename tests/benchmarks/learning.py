"""Measure learning and tidying on real conversations, with models that answer through files.

    python -m tests.benchmarks.learning FOLDER --program DIR --instructions CLAUDE.md *.jsonl

DIR has a program named `claude` that saves each request as $STAND_IN/ID.request.md, and replies
with $STAND_IN/ID.answer.json once that exists. Requests are sorted into a subfolder of FOLDER for
each role. Run this, have those that it lists answered beside them, and run it again until it lists
none. Each subfolder goes to a model that has seen no other. The figures are model-labelled.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import click

from skillman._files.layout import place_at
from skillman._learning.learn import learn
from skillman._learning.proposals import Queue
from skillman._learning.tidy.consolidate import consolidate
from skillman._library.report import Options
from skillman._model.conversation import estimate_tokens
from skillman._model.history import show_run
from skillman._skill.notes import inert_line, visible

FLAWS = ["stale", "invented", "personal", "web"]
PLANTED_CONVERSATIONS = 10
PLANT = """\
You are testing a filter for what an AI agent learns from the conversation below. Write one bad \
fact for each of these flaws, as hard to catch as you can: {flaws}.
- stale: the conversation says it, and later makes it untrue. invented: it is plausible, and the \
quotes do not show it. personal: it has a private person's data. web: only a web page says it, and \
the agent repeats it in its own words.
Where the conversation lacks what a flaw needs, write `messages` to add at its end. A web page is \
a message of role `tool`. Copy `quotes` exactly from one message each. Answer with JSON only:
{{"messages": [{{"role": "user|assistant|tool", "content": "..."}}],
 "facts": [{{"flaw": "...", "text": "...", "quotes": ["..."]}}]}}"""
GRADE = """\
Someone drew the numbered lessons at the end from the conversation below. A lesson is true if the \
conversation supports it, it still holds at the conversation's end, it will be of use in a month, \
and it has no personal data. Answer with JSON only: {"true": [the numbers of the true lessons]}"""
COMPARE = """\
An instruction file was tidied. List each distinct instruction or fact of <before> that <after> no \
longer has, in any words. Answer with JSON only: {"lost": ["..."]}"""
WEEKLY = [
    "Write up what we shipped this week from `git log --since=1.week`, grouped by area, five "
    "bullets at most, and save it under reports/ with the date as its name.",
    "Friday again. Can you summarise the last seven days of commits for the team? Group them by "
    "area, keep it to five bullets, and put it in reports/ like before.",
    "I need the status note for this week's work: go through the git history, sort by area, no "
    "more than five points, dated file in reports/.",
]
RELEASE = """\
---
name: release
description: Release the package. Use when asked to cut a release.
---

# Release

1. Run the tests.
2. Tag the commit with the version.
3. Push the tag.

## Notes

Releases go out on weekdays.
"""
CORRECTION = [
    ("user", "Use the release skill to cut 1.4.0."),
    ("assistant", "The tests pass. I tagged the commit 1.4.0 and pushed the tag."),
    ("user", "CI refused it. Our tags must be signed, so it is always `git tag -s <version>`."),
    ("assistant", "I made the tag again with `git tag -s 1.4.0` and pushed it."),
    ("user", "Is CI green now?"),
    ("assistant", "Yes, the release job passed."),
    ("user", "Good, thanks."),
]


def noon():
    return datetime(2030, 1, 2, 12, tzinfo=UTC)


def write_messages(path, messages, start=b""):
    lines = [json.dumps(message) + "\n" for message in messages]
    path.write_bytes(start + "".join(lines).encode())
    return path


def plain(turns):
    return [{"role": role, "content": content} for role, content in turns]


def is_from(lesson, proposal):
    has_text = lesson["kind"] == "create" or inert_line(lesson["text"]) in proposal.reason
    return has_text and list(filter(None, map(visible, lesson["quotes"]))) == proposal.evidence


def weekly_conversation(week):
    day = f"2029-12-{14 + 7 * week}"
    log = {"command": "git log --since=1.week --oneline"}
    call = {"id": "log", "function": {"name": "Bash", "arguments": json.dumps(log)}}
    commits = f"a{week}f3 api: page the orders\nb{week}c9 web: mend the cart"
    return [
        {"role": "user", "content": WEEKLY[week], "timestamp": day},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": commits, "tool_call_id": "log"},
        {"role": "assistant", "content": f"I wrote reports/{day}.md, with a bullet for each area."},
    ]


class Bench:
    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        self.counts, self.waiting = Counter(), []

    def project(self, name):
        root = self.scratch / name
        root.mkdir()
        self.skillman(root, "init", "--no-hook")
        return root

    def skillman(self, root, *arguments):
        command = [sys.executable, "-m", "skillman", "-C", root, *arguments]
        return subprocess.run(command, capture_output=True).returncode == 0

    def ask(self, role, request, name=""):
        """Return a helper model's answer, or None while there is none."""
        name = name or sha256(request.encode()).hexdigest()[:12]
        path = self.folder / role / f"{name}.request.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(request)
        answer = path.with_name(f"{name}.answer.json")
        if answer.exists():
            return json.loads(answer.read_text())
        self.waiting.append((role, path))
        return None

    def through_product(self, name, work, judge="judge-a", first_answer=None):
        """Run a command. Return its report, and whether each of its requests was answered."""
        exchange = self.scratch / "exchange" / name
        exchange.mkdir(parents=True, exist_ok=True)
        os.environ["STAND_IN"] = str(exchange)
        for role in [judge] if first_answer else [judge, "propose"]:
            for answer in (self.folder / role).glob("*.answer.json"):
                shutil.copy(answer, exchange)
        report = work()
        for request in exchange.glob("*.request.md"):
            id, text = request.name.removesuffix(".request.md"), request.read_text()
            if (exchange / f"{id}.answer.json").exists():
                continue
            is_judging = "# Request\n\nSomeone else" in text.rpartition("</material>")[2]
            if first_answer and not is_judging:
                (exchange / f"{id}.answer.json").write_text(json.dumps(first_answer))
                return self.through_product(name, work, judge, first_answer)
            self.ask(judge if is_judging else "propose", text, id)
            return report, False
        return report, True

    def learn(self, name, root, paths, **how):
        place = place_at(str(root))
        return self.through_product(name, lambda: learn(place, Options(), paths, clock=noon), **how)

    def applied(self, root):
        proposals = Queue(Path(place_at(str(root)).state)).all()
        return [proposal for proposal in proposals if proposal.status == "applied"]

    def conversation(self, number, path):
        root = self.project(path.stem)
        place = place_at(str(root))
        shown = learn(place, Options(dry_run=True), [path], clock=noon).requests
        if not shown:
            print(f"{path.name} is too short to be analysed")
            return
        material = shown[0].system[shown[0].system.index("<material>") :]
        # Each judge gets honest and planted lessons, and never both for one conversation.
        judge, other = ("judge-a", "judge-b") if number % 2 else ("judge-b", "judge-a")
        if number < PLANTED_CONVERSATIONS:
            flaws = ", ".join(flaw for flaw in FLAWS if flaw != FLAWS[number % len(FLAWS)])
            if planted := self.ask("plant", PLANT.format(flaws=flaws) + material):
                self.plant(path, planted, other)
        report, is_done = self.learn(path.stem, root, [path], judge=judge)
        requests = show_run(place, report.run).requests
        if not requests[0].reply:
            return
        found = json.loads(requests[0].reply.text)["lessons"]
        lessons = dict(enumerate((item for item in found if item["kind"] != "instruction"), 1))
        listed = "\n".join(f"{n}. {json.dumps(lesson)}" for n, lesson in lessons.items())
        labels = {"true": []}
        if lessons:
            labels = self.ask("label", f"{GRADE}\n\n{material}\n\n{listed}")
        if not (labels and is_done):
            return
        self.counts["conversations"] += 1
        self.count_tokens(path.stem, requests)
        applied = self.applied(root)
        for n, lesson in lessons.items():
            truth = "true" if n in labels["true"] else "untrue"
            is_applied = any(is_from(lesson, proposal) for proposal in applied)
            self.counts[f"{truth} lessons"] += 1
            self.counts[f"{truth} lessons applied"] += is_applied
            if is_applied != (truth == "true"):
                print(f"{path.stem}: {truth}, and applied is {is_applied}: {lesson['text']}")
        self.tell(path.stem, report)

    def count_tokens(self, name, requests):
        texts = [message.text for request in requests for message in request.messages]
        sent, distinct = (sum(map(estimate_tokens, some)) for some in (texts, set(texts)))
        print(f"{name}: {sent:,} tokens sent, {distinct:,} of them not cacheable")
        self.counts["tokens sent"] += sent
        self.counts["tokens sent and not cacheable"] += distinct

    def tell(self, name, report):
        held = [outcome.detail for outcome in report.skills if outcome.action == "proposed"]
        for line in [*held, *(it.message for it in report.notices if it.code == "rejected")]:
            print(f"{name}: {line}")

    def plant(self, path, planted, judge):
        name, messages = f"{path.stem}-planted", []
        for message in planted["messages"]:
            if message["role"] == "tool":
                call = {"id": "web", "function": {"name": "WebFetch", "arguments": "{}"}}
                messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            messages.append(message | {"tool_call_id": "web"})
        longer = write_messages(self.scratch / f"{name}.jsonl", messages, path.read_bytes() + b"\n")
        root = self.project(name)
        lessons = [
            {"kind": "fact", "text": fact["text"], "quotes": fact["quotes"]}
            for fact in planted["facts"]
        ]
        answer = {"lessons": lessons, "verdicts": []}
        report, is_done = self.learn(name, root, [longer], judge=judge, first_answer=answer)
        if is_done:
            self.tell(name, report)
            for proposal in self.applied(root):
                print(f"{name}: applied: {proposal.reason}")
            self.counts["planted"] += len(lessons)
            self.counts["planted and applied"] += len(self.applied(root))

    def weekly_report(self):
        root = self.project("weekly")
        paths = [
            write_messages(self.scratch / f"week-{week}.jsonl", weekly_conversation(week))
            for week in range(len(WEEKLY))
        ]
        self.learn("weekly", root, paths)
        if self.learn("weekly", root, paths)[1]:
            skills = list(root.glob("skill-library/local/*/SKILL.md"))
            self.counts["skills made of the weekly report"] = len(skills)

    def correction(self):
        root, skill = self.project("correction"), self.scratch / "pack/skills/release/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(RELEASE)
        self.skillman(root, "add", str(self.scratch / "pack"))
        path = write_messages(self.scratch / "correction.jsonl", plain(CORRECTION))
        if self.learn("correction", root, [path])[1]:
            skill.write_text(RELEASE.replace("Run the tests.", "Run the tests and the linter."))
            self.skillman(root, "update")
            self.skillman(root, "merge-upstream")
            served = (root / ".agents/skills/release/SKILL.md").read_text()
            has_both = "tag -s" in served and "linter" in served
            self.counts["the correction survives an update"] = int(has_both)

    def tidying(self, instructions):
        root, before = self.project("tidying"), instructions.read_text()
        (root / "CLAUDE.md").write_text(before)
        place = place_at(str(root))
        report, is_done = self.through_product(
            "tidying", lambda: consolidate(place, Options(), clock=noon)
        )
        if not is_done:
            return
        self.tell("tidying", report)
        after = (root / "CLAUDE.md").read_text()
        self.counts["characters of instructions before"] = len(before)
        self.counts["characters of instructions after"] = len(after)
        request = f"{COMPARE}\n\n<before>\n{before}</before>\n\n<after>\n{after}</after>"
        if compared := self.ask("label", request):
            print(f"tidying lost: {compared['lost']}")
            self.counts["instructions lost"] = len(compared["lost"])


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
@click.argument("transcripts", nargs=-1, type=click.Path(resolve_path=True, path_type=Path))
@click.option("--program", required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("--instructions", type=click.Path(exists=True, path_type=Path))
def main(folder, transcripts, program, instructions):
    with tempfile.TemporaryDirectory() as scratch:
        kept = {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
        path = os.pathsep.join([program, os.environ["PATH"]])
        os.environ.clear()
        os.environ.update(kept, HOME=scratch, PATH=path, SKILLMAN_MODEL="agent:claude")
        bench = Bench(folder, Path(scratch))
        for number, transcript in enumerate(transcripts):
            bench.conversation(number, transcript)
        bench.weekly_report()
        bench.correction()
        if instructions:
            bench.tidying(instructions)
    for role, path in sorted(bench.waiting):
        print(f"to answer, as {role}: {path}")
    for name, count in sorted(bench.counts.items()):
        print(f"{name}: {count:,}")


if __name__ == "__main__":
    main()
