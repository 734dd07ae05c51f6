import gzip
import tarfile
import zipfile
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman import SkillmanError
from skillman._skill import limits
from skillman._skill.names import is_inner_path
from skillman._skill.tree import EXECUTABLE, LINK, REGULAR, File
from skillman._sources.archives import unpack, unwrapped
from tests.archiving import tarred, zipped

either = pytest.mark.parametrize("packed", [zipped, tarred])
paths = st.lists(st.sampled_from(["a", "b c", "é", "SKILL.md"]), min_size=1, max_size=3)
files = st.builds(File, st.binary(max_size=40), st.sampled_from([REGULAR, EXECUTABLE]))
trees = st.dictionaries(paths.map(lambda parts: "/".join(parts) + ".x"), files, min_size=1)
SMALL = {"pdf/SKILL.md": File(b"text " * 30), "pdf/to": File(b"SKILL.md", LINK)}


@either
@given(trees)
def test_what_is_packed_is_unpacked(packed, tree):
    assert unpack(packed(tree), "it") == tree


@either
@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), max_size=4), st.integers(1))
def test_damage_is_an_error_and_never_a_crash(packed, changes, length):
    data = bytearray(gzip.decompress(it) if (it := packed(SMALL))[0] == 0x1F else it)
    for place, byte in changes:
        data[place % len(data)] = byte
    try:
        assert all(map(is_inner_path, unpack(bytes(data[: 50 * length]), "it")))
    except SkillmanError as error:
        assert error.message.startswith("it is ") and error.hint


@either
@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        *(({path: b""}, "not safe") for path in ("../x", "a/../../x", "/etc/x", "C:/x", "..\\x")),
        ({"a/link": File(b"../../x", LINK)}, "leads out"),
        ({"link": File(b"/etc/passwd", LINK)}, "leads out"),
        ({"a": File(b"b", LINK), "a/x": b""}, "both a file and a folder"),
        ({"a/" * 41 + "x": b""}, "40 nested folders"),
    ],
)
def test_an_unsafe_archive_is_refused_whole(packed, tree, reason):
    with pytest.raises(SkillmanError, match=reason):
        unpack(packed({"SKILL.md": b"fine", **tree}), "it")


@either
@pytest.mark.parametrize(
    ("limit", "reason"),
    [("FILE_BYTES", "for a file"), ("SKILL_BYTES", "MiB for a skill"), ("SKILL_FILES", "files")],
)
def test_the_limits_hold(packed, limit, reason, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(SkillmanError, match=reason):
        unpack(packed(SMALL), "it")


def test_a_bomb_is_not_inflated_past_the_limit():
    with pytest.raises(SkillmanError, match="over the limit of 128 MiB"):
        unpack(gzip.compress(bytes(limits.MIB)) * 20_000, "it")


def test_a_hard_link_is_a_copy_of_a_file_in_the_archive():
    def with_link_to(target):
        with tarfile.open(fileobj=(out := BytesIO()), mode="w") as archive:
            archive.addfile(tarfile.TarInfo("./a"))
            link = tarfile.TarInfo("b")
            link.type, link.linkname = tarfile.LNKTYPE, target
            archive.addfile(link)
        return unpack(out.getvalue(), "it")

    assert with_link_to("./a") == {"a": File(b""), "b": File(b"")}
    with pytest.raises(SkillmanError, match="leads out"):
        with_link_to("/etc/passwd")


def test_as_windows_and_macos_save_it():
    with zipfile.ZipFile(out := BytesIO(), "w") as archive:
        for name in ("pdf\\", "pdf\\SKILL.md", "__MACOSX/pdf/._SKILL.md", "pdf/.git/HEAD"):
            archive.writestr(name, "")
    assert unpack(out.getvalue(), "it") == {"pdf/SKILL.md": File(b"")}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("kit-1.0/skills/pdf/SKILL.md", "skills/pdf/SKILL.md"),
        *((it, it) for it in ("skills/pdf/SKILL.md", "pdf/SKILL.md", "SKILL.md")),
    ],
)
def test_only_a_releases_own_folder_is_taken_off(path, expected):
    assert list(unwrapped({path: File(b"")})) == [expected]


@either
@pytest.mark.parametrize("folder", [".venv", "pdf/.venv", "pdf/env311", "pdf/node_modules"])
def test_installed_packages_are_left_out_and_not_counted(packed, folder, monkeypatch):
    monkeypatch.setattr(limits, "SKILL_FILES", 2)
    packages = {f"{folder}/lib/{number}.py": b"" for number in range(5)}
    packages[f"{folder}/bin/python"] = File(b"/usr/bin/python3", LINK)
    packages[f"{folder}/pyvenv.cfg"] = b""
    assert unpack(packed(packages | SMALL), "it") == SMALL


@either
def test_a_skill_about_virtual_environments_is_not_one(packed):
    tree = dict.fromkeys(["venv/SKILL.md", "venv/pyvenv.cfg", "venv/docs/a.md"], File(b""))
    assert unpack(packed(tree), "it") == tree


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_zip_that_does_not_say_how_its_names_are_encoded(encoding):
    name = "café.md".encode(encoding)
    data = zipped({"x" * len(name): b""}).replace(b"x" * len(name), name)
    assert list(unpack(data, "it")) == ["café.md"]


@either
def test_accents_as_macos_packs_them(packed):
    apart, composed = "cafe\u0301.md", "caf\u00e9.md"
    tree = {apart: File(b"1"), "link": File(apart.encode(), LINK)}
    expected = {composed: File(b"1"), "link": File(composed.encode(), LINK)}
    assert unpack(packed(tree), "it") == expected
    both = {apart: File(b"1"), composed: File(b"2")}
    assert unpack(packed(both), "it") == both
