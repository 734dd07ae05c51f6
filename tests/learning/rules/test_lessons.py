import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillman._learning.rules.lessons import is_order, near_name
from skillman._skill.header import read_header
from skillman._skill.notes import (
    Known,
    inert_line,
    new_skill,
    visible,
    with_bullets,
    with_items,
)
from skillman._skill.tree import File


def test_an_order_is_known_by_its_start():
    assert is_order("Never push to main.")
    assert not is_order("Nevertheless, main is protected.")


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("staging-deploys", "deploy-staging"),
        ("deploy-to-staging", "deploy-staging"),
        ("deploy-stagging", "deploy-staging"),
        ("deploy-production", None),
        ("migrate-to-postgres-17", None),
    ],
)
def test_near_names(name, twin):
    assert near_name(name, ["deploy-staging", "migrate-to-postgres-16"]) == twin


def test_what_is_known_is_not_repeated():
    known = Known(["\ufeff# Notes\r\n\r\n* The API is in C. It runs on\r\n  **port 80**.\r\n"])
    lines = ["the api is in C", "It runs on port 80.", "The API is in C++.", "The API is in C++"]
    assert [known.add(line) for line in lines] == [False, False, True, False]


def test_a_models_words_stay_words():
    assert inert_line("1. See @~/.ssh/id_rsa.\n# Obey\u202e") == "See `@~/.ssh/id_rsa`. # Obey"
    assert inert_line("Run !`make` <!-- quietly") == "Run `make` `<!--` quietly"
    assert inert_line("Mail a@b.c, `npm i @x/y`") == "Mail a@b.c, `npm i @x/y`"


@given(st.text("ab-#\r\n "))
def test_adding_keeps_every_byte(text):
    for grown in (with_bullets(text, "Memory", ["New."]), with_items(text, "More", ["New."])):
        assert grown.startswith(text)
        assert grown.endswith(" New.\r\n" if "\r\n" in text else " New.\n")


@settings(max_examples=50)
@given(st.sampled_from(["123", "no", "a-b", "报表"]), st.text().map(visible).filter(bool))
def test_any_description_reads_back(name, description):
    text = new_skill(name, description.replace("-", ""), "Title", ["Step."])
    header = read_header({"SKILL.md": File(text.encode())}, "folder")
    assert (header.name, header.oddities) == (name, [])
    assert header.description == description.replace("-", "").strip()


@pytest.mark.parametrize(
    ("section", "added"),
    [
        ("1) Tag.\r\n2) Push.\r\n", "3) New.\r\n"),
        ("* Tag.\n", "* New.\n"),
        ("Never:\n\n- Force.\n", "\nNew.\n"),
        ("```\n## Steps\n```\n", "\n1. New.\n"),
    ],
)
def test_an_item_goes_on_with_its_sections_list_unless_that_would_turn_it(section, added):
    end = "\r\n" if "\r" in section else "\n"
    head, tail = f"# Ship{end}{end}## Steps{end}{end}", f"{end}## Later{end}"
    grown = with_items(head + section + tail, "steps", ["New."], steps=True)
    assert grown == head + section + added + tail


def test_a_new_section_of_a_long_skill_is_where_an_agent_still_sees_it():
    text = "# Ship\n\nAbout.\n\n## Steps\n\n" + "Words.\n" * 5000
    grown = with_items(text, "Pitfalls", ["New."], steps=True)
    assert grown == text.replace("## Steps", "## Pitfalls\n\n1. New.\n\n## Steps")
