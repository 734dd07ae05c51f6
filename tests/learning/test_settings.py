import pytest

from skillman._errors import SkillmanError
from skillman._model.settings import (
    load_settings,
    memory_path,
    settings_from,
    user_config_path,
    workspace_path,
)


def settings(root, user=(), library=(), here=()):
    mine = {"policy": dict(user), "libraries": {str(root): {"policy": dict(here)}}}
    return settings_from(root, mine, {"policy": dict(library)})


def test_by_default_nothing_runs_in_the_background_and_instructions_wait(tmp_path):
    found = load_settings(tmp_path)
    assert (found.policy.scheduled, found.policy.autonomous) == (False, True)
    assert (found.policy.applies_instructions, found.policy.daily_runs) == (False, 12)
    assert found.model.name is found.model.base_url is None


@pytest.mark.parametrize("wanted", [True, False])
def test_a_library_overrides_a_switch_both_ways(tmp_path, wanted):
    found = settings(tmp_path, {"curate": not wanted}, {"curate": wanted})
    assert (found.policy.curate, found.values["curate"].origin) == (wanted, "library")
    assert found.why_off("curate") == ("" if wanted else "curate is off in skillman.toml")


@pytest.mark.parametrize(
    ("name", "mine", "theirs"),
    [
        ("enabled", False, True),
        ("scheduled", False, True),
        ("autonomous", False, True),
        ("hold_instructions", True, False),
        ("spending_limit", 1, 50.0),
        ("daily_runs", 2, 500),
    ],
)
def test_a_library_can_tighten_but_not_loosen(tmp_path, name, mine, theirs):
    found = settings(tmp_path, {name: mine}, {name: theirs})
    assert getattr(found.policy, name) == mine
    assert [(it.name, it.place) for it in found.ignored] == [(name, "skillman.toml")]
    assert getattr(settings(tmp_path, {name: theirs}, {name: mine}).policy, name) == mine


def test_a_library_never_chooses_the_model(tmp_path):
    theirs = {"name": "openai:x", "base_url": "http://x.invalid", "key_file": "k", "input_price": 0}
    found = settings_from(tmp_path, {}, {"model": theirs, "policy": {"model.window": 500}})
    assert found.model == settings_from(tmp_path, {}, {}).model
    assert len(found.ignored) == 5


def test_only_the_user_lifts_the_hold_and_for_one_library(tmp_path):
    lifted = {"policy": {"hold_instructions": False}}
    assert settings_from(
        tmp_path, {"libraries": {str(tmp_path): lifted}}, {}
    ).policy.applies_instructions
    for user in (lifted, {"libraries": {str(tmp_path / "other"): lifted, ".": lifted}}):
        assert not settings_from(tmp_path, user, {}).policy.applies_instructions
    assert settings_from(
        tmp_path, {}, {"libraries": {str(tmp_path): lifted}}
    ).policy.hold_instructions


def test_the_master_switch_is_above_everything(tmp_path):
    found = settings(tmp_path, {"enabled": False}, {"distill": True}, {"enabled": True})
    assert found.why_off("distill").startswith("enabled is off in ")


@pytest.mark.parametrize(
    ("preset", "pace"),
    [("slow", (4, 6, 7, 14)), ("balanced", (2, 12, 3, 7)), ("aggressive", (1, 24, 1, 3))],
)
def test_a_preset_moves_the_schedule_and_the_cap(tmp_path, preset, pace):
    policy = settings(tmp_path, {"preset": preset}).policy
    assert (policy.pace, policy.daily_runs) == (pace, pace[1])


def test_the_environment_wins_and_files_are_read_as_people_save_them(tmp_path, monkeypatch):
    user_config_path().parent.mkdir(parents=True)
    text = '\ufeff[model]\r\nname = "openai:a"\r\nwindow = 4096\r\n\r\n[policy]\r\ncurat = true\r\n'
    user_config_path().write_bytes(text.encode())
    monkeypatch.setenv("SKILLMAN_MODEL", "anthropic:b")

    found = load_settings(tmp_path)

    assert (found.model.name, found.model.window) == ("anthropic:b", 4096)
    assert found.values["model.name"].place == "SKILLMAN_MODEL"
    assert "Did you mean 'curate'" in found.ignored[0].reason


@pytest.mark.parametrize(
    "library",
    [
        {"memory_file": "../notes.md"},
        {"memory_file": "/etc/notes.md"},
        {"memory_file": "Makefile"},
        {"logs_folder": ".git/hooks"},
        {"instruction_files": ["AGENTS.md", "../AGENTS.md"]},
        {"spending_limit": float("nan")},
        {"curate": "no"},
    ],
)
def test_a_wrong_value_names_its_file(tmp_path, library):
    with pytest.raises(SkillmanError, match=f"skillman.toml: {next(iter(library))} has a wrong"):
        settings(tmp_path, library=library)


def test_a_newer_config_is_refused():
    with pytest.raises(SkillmanError, match="newer skillman"):
        settings_from(None, {"format": 4}, {})


def test_no_link_leads_out_and_memory_is_never_an_instruction_file(tmp_path):
    root = tmp_path / "library"
    root.mkdir()
    (root / "out").symlink_to(tmp_path)
    (root / "CLAUDE.md").symlink_to("rules.md")
    (root / "notes.md").symlink_to("AGENTS.md")
    policy = settings(root).policy

    assert workspace_path(root, "CLAUDE.md") == "rules.md"
    assert memory_path(root, policy, "docs/MEMORY.md") == "docs/MEMORY.md"
    for path in ("out/x.md", "skill-library/local/a/x.md", "notes.md", "rules.md", "a/agents.md"):
        with pytest.raises(SkillmanError):
            memory_path(root, policy, path)
