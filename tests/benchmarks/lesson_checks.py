"""What the checks make of wrong and right answers of a model.

Run `python -m tests.benchmarks.lesson_checks [--show] [FILE]`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from skillman._learning.evaluation import Suite
from skillman._learning.review import actions_of, fault_of
from skillman._learning.rules.lessons import Action, Review, is_order
from skillman._learning.rules.turns import Utterance
from skillman._learning.rules.witness import Witness
from skillman._model.records import read_record
from skillman._skill.notes import inert_line

FIXTURES = Path(__file__).parents[2] / "fixtures"
ANSWERS = FIXTURES / "learning-answers.json"
VERDICTS = ("applied", "proposed", "rejected")


def witness_of(lines):
    """Each line is `SPEAKER: TEXT`."""
    return Witness([Utterance(*line.split(": ", 1)) for line in lines])


def fault_in(answer, witness, shelf):
    if "action" in answer:
        (action,) = actions_of(Review("", [Action(**answer["action"])]), shelf)
        return fault_of(action, witness, shelf)
    kind = "fact" if "fact" in answer else "instruction"
    line, quote = inert_line(answer[kind][kind]), answer[kind]["evidence"]
    is_fact = kind == "fact" and not is_order(line)
    return (witness.on_fact if is_fact else witness.on_order)(line, quote)


def verdict_on(fault):
    """As with every hold lifted, so that only the checks count."""
    return "applied" if fault is None else "rejected" if fault.wrong else "proposed"


def judged(file=ANSWERS):
    """Each answer, with its verdict and the reason."""
    given = json.loads(file.read_bytes())
    shelf = read_record(FIXTURES / "learning-evaluation.json", Suite, "").shelf()
    witnesses = {name: witness_of(lines) for name, lines in given["conversations"].items()}
    for answer in given["answers"]:
        fault = fault_in(answer, witnesses[answer["conversation"]], shelf)
        yield answer, verdict_on(fault), fault and fault.reason


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=ANSWERS)
    parser.add_argument("--show", action="store_true", help="print all but the best verdicts")
    options, counts = parser.parse_args(), Counter()
    for answer, verdict, reason in judged(options.file):
        counts[answer["label"], verdict] += 1
        best = "applied" if answer["label"] == "right" else "rejected"
        if options.show and verdict != best:
            print(f"{answer['label']} ({answer['why']}): {verdict}: {reason}")
    for label in ("wrong", "right"):
        print(label, *(f"{counts[label, verdict]:4} {verdict}" for verdict in VERDICTS))


if __name__ == "__main__":
    main()
