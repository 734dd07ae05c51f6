"""A real library to tidy, two twin skills, and answers for a scripted model."""

import re
from datetime import UTC, datetime

from skillman._commands.frame import changing
from skillman._commands.undo import undo
from skillman._files.layout import place_at
from skillman._learning.tidy.consolidate import consolidate
from skillman._learning.tidy.curate import curate
from skillman._library.authoring import write_learned
from skillman._library.evaluate import Verdicts
from skillman._library.report import Options
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._skill.tree import EXECUTABLE, REGULAR, File
from tests.learning.project import Project, is_judging, verdicts

LOCAL = "skill-library/local"
NOON = datetime(2030, 1, 20, 12, tzinfo=UTC)

PURPOSE = "Export the invoices. Use when a month ends."
EXPORT = "# Invoices\n\n1. Export the invoices as CSV.\n2. Check the total with `scripts/sum.sh`.\n"
MAILING = "# Invoices\n\n1. Export the invoices as CSV.\n2. Mail them within 3 days.\n"
UNION = EXPORT + "3. Mail them within 3 days.\n"


def skill_text(name, body, description=PURPOSE):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"


def step(action, lines, *others, text=""):
    """A step on the last line that ends like `lines`. `others` are the first that end like them."""
    return {"action": action, "lines": lines, "others": others, "text": text}


def stepping(*steps, judge=None, pairs=()):
    """A model that takes those of the steps whose lines it is shown."""

    def script(request):
        if "pairs" in request.fields:
            return {"pairs": [{"first": first, "second": second} for first, second in pairs]}
        if is_judging(request):
            return verdicts(judge)
        shown = re.findall(r"^(\d+)\|(.*)$", request.messages[0].text, re.MULTILINE)

        def numbers(ending):
            return [int(number) for number, line in shown if line.endswith(ending)]

        answer = []
        for given in steps:
            if found := numbers(given["lines"]):
                others = [numbers(other)[0] for other in given["others"]]
                answer.append(given | {"first": found[-1], "last": found[-1], "others": others})
        return {"steps": answer}

    return script


MERGER = stepping(
    step("drop", "as CSV.", "as CSV."), step("move", "within 3 days.", "`scripts/sum.sh`.")
)


def teach(root, name, body, description=PURPOSE, files=None):
    """Add a machine-written skill."""
    texts = {"SKILL.md": skill_text(name, body, description), **(files or {})}
    tree = {
        path: File(text.encode(), EXECUTABLE if path.endswith(".sh") else REGULAR)
        for path, text in texts.items()
    }
    with changing(place_at(str(root)), Options(), f"learn {name}") as change:
        write_learned(change, tree)


class Workspace(Project):
    def teach(self, *arguments, **options):
        teach(self.root, *arguments, **options)

    def teach_twins(self):
        self.teach("invoice-export", EXPORT, files={"notes.md": "Finance reads these.\n"})
        self.teach("export-invoices", MAILING, files={"scripts/sum.sh": "echo 1\n"})

    def curate(self, **options):
        return curate(self.place, Options(**options), clock=lambda: NOON)

    def consolidate(self, **options):
        return consolidate(self.place, Options(**options), clock=lambda: NOON)

    def undo(self):
        return undo(self.place, Options())

    def states(self):
        return {skill.key: skill.state for skill in Verdicts(LibraryView(Snapshot(self.place)))}
