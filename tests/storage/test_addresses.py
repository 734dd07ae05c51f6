import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman import SkillmanError
from skillman._files.layout import Place
from skillman._library.config import Source
from skillman._skill.names import is_key
from skillman._sources.addresses import kind_at, location_of, parse_address, source_named

NOWHERE = Place("/nonexistent/project", None, None)


def parsed(typed):
    return parse_address(typed, NOWHERE, NOWHERE.root)


@pytest.mark.parametrize(
    ("typed", "name", "source", "skills"),
    [
        ("acme/kit", "kit", Source("acme/kit"), ()),
        ("acme/kit/plugins/data/", "data", Source("acme/kit", path="plugins/data"), ()),
        ("acme/kit/skills/pdf/SKILL.md", "pdf", Source("acme/kit", path="skills/pdf"), ()),
        ("acme/kit@PDF Tools", "kit", Source("acme/kit"), ("pdf-tools",)),
        ("acme/kit#feature/x", "kit", Source("acme/kit", "feature/x"), ()),
        ("acme/kit#kit@1.0.0", "kit", Source("acme/kit", "kit@1.0.0"), ()),
        ("acme/kit/a@pdf#v1", "a", Source("acme/kit", "v1", "a"), ("pdf",)),
        (
            "git@git.example:acme/kit.git#v2",
            "kit",
            Source("git@git.example:acme/kit.git", "v2"),
            (),
        ),
        ("github.com/acme/kit", "kit", Source("https://github.com/acme/kit"), ()),
    ],
)
def test_short_forms(typed, name, source, skills):
    address = parsed(typed)
    assert (address.name, address.source, address.skills) == (name, source, skills)
    assert address.other_name == "acme"


@pytest.mark.parametrize(
    ("repository", "page"),
    [
        ("https://github.com/acme/kit", "/blob/main/skills/pdf/SKILL.md#L3"),
        ("https://git.example/acme/kit", "/tree/main/skills/pdf"),
        ("https://gitlab.com/group/acme/kit", "/-/tree/main/skills/pdf?ref_type=heads"),
        ("https://codeberg.org/acme/kit", "/src/branch/main/skills/pdf"),
        ("https://bitbucket.org/acme/kit", "/src/main/skills/pdf/"),
        ("https://git.sr.ht/~acme/kit", "/tree/main/item/skills/pdf"),
    ],
)
def test_a_folders_web_address(repository, page):
    address = parsed(repository + page)
    assert address == ("pdf", Source(repository), None, "main/skills/pdf", (), "acme")
    with_token = repository.replace("//", "//me:secret@")
    assert parsed(with_token + page) == address._replace(secret_url=with_token)


@pytest.mark.parametrize(
    ("typed", "kind", "name"),
    [
        ("https://files.example/dl/kit-1.2.0.tar.gz", "archive", "kit"),
        ("https://files.example/PDF.Skill?signature=1", "archive", "pdf"),
        ("https://github.com/acme/kit/archive/refs/heads/main.zip", "archive", "kit"),
        ("https://github.com/acme/mentor.skill", "git", "mentor.skill"),
        ("acme/mentor.skill", "git", "mentor.skill"),
        ("https://git.example/group/sub/tree/kit.git", "git", "kit"),
        ("https://files.example/kit.tar", "archive", "kit"),
        ("https://files.example/skills/pdf/SKILL.md", "archive", "pdf"),
        ("archive+https://api.example/repos/acme/kit/tarball/main", "archive", "kit"),
        ("https://www.docs.example/", "site", "docs-example"),
        ("https://docs.example/v2/.well-known/skills", "site", "docs-example"),
    ],
)
def test_the_kind_of_source(typed, kind, name):
    address = parsed(typed)
    assert (kind_at(location_of(address.source, NOWHERE)), address.name) == (kind, name)


@pytest.mark.parametrize(
    "start",
    [
        "https://raw.githubusercontent.com/acme/kit",
        "https://raw.githubusercontent.com/acme/kit/refs/heads",
        "https://github.com/acme/kit/raw",
    ],
)
def test_a_raw_skill_file_on_github_stands_for_its_folder(start):
    folder = parsed("https://github.com/acme/kit/tree/main/skills/pdf")
    assert parsed(f"{start}/main/skills/pdf/SKILL.md") == folder


def test_a_folder_may_have_a_hash_in_its_name_or_a_ref_after_it(tmp_path):
    (tmp_path / "c#").mkdir()
    (tmp_path / "kit").mkdir()
    place = Place(str(tmp_path), None, None)
    assert parse_address("c#", place, place.root).source == Source("./c#")
    assert parse_address("kit#v1", place, place.root).source == Source("./kit", "v1")


def test_a_source_is_known_by_any_form_of_its_address():
    sources = {
        "skills": Source("acme/skills"),
        "data": Source("git@github.com:acme/kit.git", path="plugins/data"),
        "legal": Source("acme/kit", path="plugins/legal"),
        "gone": Source("./gone"),
    }
    expected = {
        "Skills": "skills",
        "ACME/skills@pdf": "skills",
        "https://github.com/acme/skills.git": "skills",
        "ssh://git@github.com/acme/skills": "skills",
        "acme/kit/plugins/data": "data",
        "https://github.com/acme/kit/tree/main/plugins/legal": "legal",
        "acme/kit/plugins/sales": None,
        "other/skills": None,
        "nonsense": None,
    }
    assert {text: source_named(text, sources, NOWHERE) for text in expected} == expected
    with pytest.raises(SkillmanError, match="Several sources are at acme/kit: data, legal"):
        source_named("acme/kit", sources, NOWHERE)


PIECES = ["acme", "/", "/", "kit", "#", "@", "-", "..", ":", ".git", ".zip", "/tree/", "/-/tree/"]
PIECES += ["?x=1", "/.well-known/skills", "%2e", "\n", "\0", " ", "é", "[", "--upload-pack=x"]
addresses = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(
    st.sampled_from(["", "acme/", "https://", "https://host/", "archive+http://h/", "git@host:"]),
    addresses,
)
def test_whatever_is_typed_is_refused_or_safe_to_use(start, rest):
    try:
        address = parsed(start + rest)
        location = location_of(address.source, NOWHERE)
    except SkillmanError as error:
        assert error.hint
        return
    assert all(map(is_key, [address.name, address.other_name or "none", *address.skills]))
    assert location.isprintable() and not location.startswith("-")
    assert ".." not in address.source.path.split("/")


@given(st.sampled_from(["SECRET", "SEC#RET"]), addresses)
def test_a_token_is_never_stored_or_shown(token, rest):
    try:
        shown = repr(parsed(f"https://me:{token}@host/{rest}")._replace(secret_url=None))
    except SkillmanError as error:
        shown = error.message
    assert "sec" not in shown.lower().replace("secret_url", "")
