import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from skillman._errors import BusyError, SkillmanError
from skillman._model.asking import Question, ask
from skillman._model.endpoint import Usage, endpoint_of
from skillman._model.errors import LimitReachedError, ModelError
from skillman._model.ledger import Ledger
from skillman._model.records import memory_lock
from skillman._model.session import open_session
from skillman._model.settings import settings_from
from tests.learning.model_server import Refusal

BOOKER = """
import sys
from datetime import UTC, datetime
from skillman._model.errors import LimitReachedError
from skillman._model.ledger import Ledger
from skillman._model.settings import settings_from

ledger = Ledger(settings_from(None, {}, {}), lambda: datetime(2030, 1, 1, tzinfo=UTC))
print("ready", flush=True)
sys.stdin.read()
for _ in range(30):
    try:
        ledger.book(0.25)
        print("booked")
    except LimitReachedError:
        pass
"""


@dataclass
class Verdict:
    word: str


def on(day):
    return lambda: datetime(2030, 1, day, tzinfo=UTC)


def run_once(settings, state, day=1):
    with open_session(settings, state, "test", clock=on(day), capped=True) as session:
        ask(session, Question("try", "Be brief.", "Which?", Verdict))
    return session.run


def test_processes_with_requests_in_flight_cannot_pass_the_limit_together():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", BOOKER], **pipes) for _ in range(3)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
    for process in processes:
        process.stdin.close()
    assert sum(process.stdout.read().count("booked") for process in processes) == 40
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_the_limit_stops_a_request_before_it_is_sent(model, tmp_path):
    prices = {"input_price": 100, "output_price": 1000, "max_output": 100}
    settings = settings_from(tmp_path, {"model": prices, "policy": {"spending_limit": 0.3}}, {})
    model.script = lambda _: {"word": "ok"}
    runs = []
    with pytest.raises(LimitReachedError, match=r"limit of \$0.30"):
        while True:
            runs.append(run_once(settings, tmp_path))

    assert len(model.requests) == len(runs) > 0
    assert runs[0].cost == pytest.approx(model.requests[0].tokens * 100e-6 + 10 * 1000e-6)
    assert Ledger(settings, on(1)).today()[0].total == pytest.approx(runs[0].cost * len(runs))
    assert run_once(settings, tmp_path, day=2).replies


def test_a_librarys_lower_limit_counts_its_own_spending(tmp_path):
    frugal = Ledger(settings_from(tmp_path / "a", {}, {"policy": {"spending_limit": 2}}), on(1))
    other = Ledger(settings_from(tmp_path / "b", {}, {}), on(1))
    other.book(7)
    frugal.book(2)
    for ledger, dollars in ((frugal, 0.5), (other, 1.5)):
        with pytest.raises(LimitReachedError):
            ledger.book(dollars)


def test_the_cap_counts_runs_that_got_a_reply(model, tmp_path):
    settings = settings_from(tmp_path, {"policy": {"daily_runs": 1}}, {})
    model.script = [Refusal(400), {"word": "ok"}, {"word": "ok"}]
    with pytest.raises(ModelError, match="refused"):
        run_once(settings, tmp_path)
    run_once(settings, tmp_path)
    with pytest.raises(LimitReachedError, match="daily cap of 1"):
        run_once(settings, tmp_path)
    assert run_once(settings, tmp_path, day=2).replies


def test_prices_are_published_or_set_or_nothing_on_loopback():
    def endpoint(name, url, **more):
        choice = {"name": name, "base_url": url, **more}
        return endpoint_of(settings_from(None, {"model": choice}, {}).model)

    usage = Usage(1000, 1000)
    listed = endpoint("anthropic:claude-sonnet-4-5", "http://127.0.0.1:1")
    assert listed.worst_cost(1000) > listed.cost(usage) == pytest.approx(0.018)
    assert listed.budget == listed.window * 0.8
    assert endpoint("openai:mine", "http://localhost:1").cost(usage) == 0
    priced = endpoint("openai:mine", "https://a.invalid", input_price=1, output_price=2)
    assert priced.cost(usage) == pytest.approx(0.003)
    with pytest.raises(SkillmanError, match="price of openai:mine is not known"):
        endpoint("openai:mine", "https://a.invalid")


def test_the_memory_lock_has_one_holder(tmp_path):
    with memory_lock(tmp_path), pytest.raises(BusyError), memory_lock(tmp_path):
        pass
    with memory_lock(tmp_path):
        pass
