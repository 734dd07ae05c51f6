import shlex
import shutil

import pytest

from tests.helpers import FORK, Pack, codes, skill_text


@pytest.fixture
def shop(tmp_path):
    pack = Pack(tmp_path / "shop")
    pack.write("invoices/SKILL.md", skill_text("invoices"))
    pack.write("billing/SKILL.md", skill_text("billing").replace("billing work", "an invoice"))
    pack.write("taxes/SKILL.md", skill_text("taxes", extra="Keep each invoice for the audit.\n"))
    pack.write("travel/SKILL.md", skill_text("travel", extra="旅行の計画\n"))
    pack.commit()
    return pack


def found(project, *arguments):
    return [(it["name"], it["state"]) for it in project.json("search", *arguments)["skills"]]


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("Invoicing", ["invoices", "billing", "taxes"]),
        ("audit the invoices", ["taxes"]),
        ("audit zeppelin", ["taxes"]),
        ("trav", ["travel"]),
        ("旅行", ["travel"]),
        ("zeppelin", []),
        ("?!", []),
        ("", ["billing", "invoices", "taxes", "travel"]),
    ],
)
def test_any_source_is_ranked_with_no_library(empty, shop, words, names):
    assert found(empty, *words.split(), "--in", shop.url) == [(it, "available") for it in names]
    assert list(empty.root.iterdir()) == []


def test_a_skill_that_is_not_installed_comes_with_its_command(empty, shop):
    empty.run("add", shop.url, "--skill", "billing", "--as", "mine")
    shop.root.rename(away := shop.root.with_name("away"))
    expected = [("invoices", "available"), ("billing", "upstream"), ("taxes", "available")]
    assert found(empty, "invoice") == expected
    away.rename(shop.root)
    assert found(empty, "invoice", "--in", "mine") == expected

    for arguments in (["invoice"], ["audit", "--in", shop.url]):
        command = empty.run("search", *arguments).out.rpartition("To install one: skillman ")[2]
        empty.run(*shlex.split(command))

    assert sorted(empty.states()) == ["billing", "invoices", "taxes"]
    assert {it["source"] for it in empty.json("list")["skills"]} == {"mine"}


def test_a_forks_own_words_are_found(forked):
    forked.append(FORK, "\nAsk the zeppelin.\n")
    assert found(forked, "zeppelins") == [("pdf", "fork")]


def test_a_source_out_of_reach_leaves_the_installed_skills(empty, shop, home):
    empty.run("add", shop.url, "--skill", "billing")
    shutil.rmtree(shop.root), shutil.rmtree(home / ".cache")
    assert found(empty, "invoice") == [("billing", "upstream")]
    assert codes(empty.json("search", "invoice")) == ["source-failed"]


def test_a_renamed_or_disabled_skill_is_not_offered_again(empty, shop):
    empty.run("add", shop.url, "--skill", "billing", "--skill", "taxes")
    empty.run("rename", "billing", "money")
    empty.run("disable", "taxes")
    expected = {("invoices", "available"), ("money", "upstream"), ("taxes", "disabled")}
    assert {*found(empty, "invoice")} == {*found(empty, "invoice", "--in", "shop")} == expected


def test_no_number_of_mentions_outweighs_a_name(empty, shop):
    shop.write("taxes/SKILL.md", skill_text("taxes", extra="Travel.\n" * 200))
    shop.write("travel/SKILL.md", "---\nname: travel\ndescription: Trips.\n---\nGo.\n")
    shop.commit()
    assert [name for name, _ in found(empty, "travel", "--in", shop.url)] == ["travel", "taxes"]


def test_an_address_that_several_sources_share(empty, shop):
    empty.run("add", shop.url, "--skill", "billing")
    empty.run("add", shop.url, "--path", "taxes", "--as", "part")
    assert found(empty, "--in", shop.url)[:2] == [
        ("billing", "upstream"),
        ("invoices", "available"),
    ]


def test_a_file_with_a_bom_crlf_and_a_lower_case_name(empty, shop):
    text = skill_text("odd", extra="Zeppelin\n").replace("\n", "\r\n")
    shop.write("odd/skill.md", text.encode("utf-8-sig"))
    shop.commit()
    assert found(empty, "zeppelin", "--in", shop.url) == [("odd", "available")]
    empty.run("add", shop.url)
    assert found(empty, "zeppelin") == [("odd", "upstream")]
