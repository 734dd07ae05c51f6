"""Work that is shared among cores gives what `map` gives."""

import subprocess
import sys

SCRIPT = """
from skillman import _process
from skillman._errors import SkillmanError

def work(number):
    if number == {fails_at}:
        raise SkillmanError("It broke.", "Mend it.")
    return [number] * 1000

_process.is_ours = True
try:
    print(_process.on_every_core(work, range(1001)) == [[n] * 1000 for n in range(1001)])
except SkillmanError as error:
    print(error.message, error.hint)
"""


def run(fails_at):
    command = [sys.executable, "-c", SCRIPT.format(fails_at=fails_at)]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True).strip()


def test_the_results_are_whole_and_in_order():
    assert run(None) == "True"


def test_an_error_in_any_share_reaches_the_caller_once():
    assert run(3) == run(1000) == "It broke. Mend it."
