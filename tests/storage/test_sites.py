"""Reading a site's index, however it was saved and whatever it holds."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman._skill.names import is_inner_path, is_key
from skillman._sources.sites import SCHEMA, Listing, parse_index

URL = "https://docs.example/.well-known/skills/index.json"

texts = st.sampled_from(["pdf", "archive", "../x", "a/b", "\ud800", "//[", "sha256:" + "0" * 64])
values = st.one_of(texts, st.text(max_size=5), st.none(), st.integers(), st.lists(texts))
entries = st.fixed_dictionaries(
    {"name": values}, optional=dict.fromkeys(["type", "url", "digest", "files"], values)
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_index_as_editors_save_it(encoding):
    index = {"skills": [{"name": "pdf", "files": ["./SKILL.md", "café.md"]}]}
    text = json.dumps(index, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    folder = URL.replace("index.json", "pdf/")
    listing = Listing("pdf", "files", folder, files=("SKILL.md", "café.md"))
    assert parse_index(text.encode(encoding), URL) == ([listing], {})


@given(st.sampled_from([{}, {"$schema": SCHEMA}]), st.lists(entries | values, max_size=4))
def test_no_entry_takes_a_good_one_down_with_it(version, others):
    good = {"name": "good-one", "type": "archive", "url": "a.zip", "files": ["SKILL.md"]}
    good["digest"] = "sha256:" + "1" * 64

    index = parse_index(json.dumps(version | {"skills": [*others, good]}).encode(), URL)

    assert index.listings[-1].key == "good-one"
    for listing in index.listings:
        assert is_key(listing.key) and listing.key not in index.refused
        assert all(is_inner_path(file) and quote(file) for file in listing.files)
