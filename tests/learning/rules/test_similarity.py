import textwrap
from random import Random

from skillman._learning.rules import similarity
from skillman._learning.rules.similarity import Compared, groups
from tests.benchmarks.similarity import as_skill, twins_among
from tests.rules.releases import needs_pack, releases


def invented(seed, sentences=60):
    random = Random(seed)

    def phrase(length):
        return " ".join("".join(random.choices("bcdfgklmnpaiou", k=6)) for _ in range(length))

    return Compared(phrase(2), phrase(8), "".join(f"{phrase(8)}.\n" for _ in range(sentences)))


def paired(**skills):
    return groups((pair[:2] for pair in twins_among(skills)), largest=4)


def test_a_copy_under_another_name_and_wrapping():
    copy = invented(2)._replace(body=textwrap.fill(invented(1).body, 30))
    assert paired(a=invented(1), b=copy, c=invented(3)) == [["a", "b"]]


def test_the_same_task_written_twice():
    one = Compared(
        "deploy-staging",
        "Deploy the app to staging. Use when asked to deploy.",
        "1. Build the image.\n2. Push the image to the registry.\n3. Restart the service.",
    )
    other = Compared(
        "staging-deploys",
        "Deploys a build to the staging server.",
        "- Build an image\n- Push that image to our registry\n- Check the health page",
    )
    third = Compared("deploy-docs", "Publish the manual.", "1. Build the site.\n2. Upload it.")
    assert paired(a=one, b=other, c=third) == [["a", "b"]]


def test_a_shared_preamble_makes_no_twins_and_hides_none():
    def with_preamble(skill):
        return skill._replace(body=invented(0, sentences=400).body + skill.body)

    skills = {f"s{n}": with_preamble(invented(n, sentences=20)) for n in range(1, 5)}
    twin = invented(9)._replace(body=skills["s1"].body + "One step more.")
    assert paired(**skills, twin=twin) == [["s1", "twin"]]


def test_siblings_from_one_template_differ_but_three_drafts_of_one_skill_do_not():
    def from_template(name, subject, step):
        return Compared(name, f"Build the app for {subject}.", invented(0, 10).body + step)

    systems = ("android", "ios", "linux")
    siblings = {it: from_template(f"build-app-{it}", it, f"Open the {it} tools.") for it in systems}
    assert paired(**siblings) == []
    names = ("app-build", "build-release", "release-app")
    drafts = {it: from_template(it, "release", f"Tell {it}.") for it in names}
    assert paired(**drafts) == [list(names)]


def test_empty_skills_are_not_twins():
    assert paired(a=Compared("pdf", "", ""), b=Compared("csv", "", "")) == []


def test_a_crowd_of_copies_makes_small_groups():
    found = paired(**{f"s{n:02}": invented(1) for n in range(12)})
    assert [len(group) for group in found] == [4, 4, 4]


def test_planted_twins_are_found_without_comparing_all_pairs(monkeypatch):
    skills = {f"s{n}": invented(n) for n in range(300)}
    for n in range(20):
        edited = skills[f"s{n}"].body[500:] + invented(-n - 1000, sentences=9).body
        skills[f"twin{n}"] = invented(n + 500)._replace(body=edited)
    compare, compared = similarity._compare, []
    monkeypatch.setattr(similarity, "_compare", lambda *two: compared.append(1) or compare(*two))
    assert {pair[:2] for pair in twins_among(skills)} == {(f"s{n}", f"twin{n}") for n in range(20)}
    assert len(compared) < len(skills)


@needs_pack
def test_the_real_pack_has_no_twins():
    for release in list(releases().values())[::5]:
        assert twins_among({name: as_skill(name, tree) for name, tree in release.items()}) == []
