"""A real library to tidy, two twin skills, and answers for a scripted model."""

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
from tests.learning.project import Project

LOCAL = "skill-library/local"
NOON = datetime(2030, 1, 20, 12, tzinfo=UTC)

PURPOSE = "Export the invoices. Use when a month ends."
EXPORT = "# Invoices\n\n1. Export the invoices as CSV.\n2. Check the total with `scripts/sum.sh`.\n"
MAILING = "# Invoices\n\n1. Export the invoices as CSV.\n2. Mail them within 3 days.\n"
UNION = EXPORT + "3. Mail them within 3 days.\n"
MERGER = {"same_job": True, "reason": "", "name": "invoice-export", "description": PURPOSE}
MERGER |= {"body": UNION, "files": []}


def skill_text(name, body, description=PURPOSE):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"


def regrouped(files, contradictions=()):
    rewritten = [{"path": path, "content": content} for path, content in files.items()]
    return {"files": rewritten, "contradictions": list(contradictions)}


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
        self.teach("export-invoices", EXPORT, files={"scripts/sum.sh": "echo 1\n"})
        self.teach("invoice-export", MAILING, files={"notes.md": "Finance reads these.\n"})

    def curate(self, **options):
        return curate(self.place, Options(**options), clock=lambda: NOON)

    def consolidate(self, **options):
        return consolidate(self.place, Options(**options), clock=lambda: NOON)

    def undo(self):
        return undo(self.place, Options())

    def states(self):
        return {skill.key: skill.state for skill in Verdicts(LibraryView(Snapshot(self.place)))}
