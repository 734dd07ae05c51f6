import re

from tests.learning.test_transcripts import claude, codex, jsonl


def test_uses_are_counted_from_both_agents_and_once_each(installed, home):
    def on(day, record):
        return record | {"timestamp": f"2030-01-0{day}T12:00:00Z", "cwd": str(installed.root)}

    def loading(name):
        return claude(
            "assistant", [{"type": "tool_use", "name": "Skill", "input": {"skill": name}}]
        )

    def shell(command):
        return codex("response_item", type="function_call", name="exec_command", arguments=command)

    typed = claude(
        "user", "<command-message>pdf</command-message><command-name>/pdf</command-name>"
    )
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(installed.root))
    folder.mkdir(parents=True)
    (folder / "one.jsonl").write_bytes(jsonl(on(1, loading("pdf")), on(1, loading("kit:notes"))))
    (folder / "forked.jsonl").write_bytes(jsonl(on(1, loading("pdf")), on(2, typed)) + b"{SKILL.md")
    (home / ".codex/sessions").mkdir(parents=True)
    (home / ".codex/sessions/rollout-1.jsonl").write_bytes(
        jsonl(
            on(3, shell("sed -n 1,200p .agents/skills/pdf/SKILL.md")),
            on(4, shell("git add .agents/skills/notes/SKILL.md")),
        )
    )

    report = installed.json("list", "--usage")

    assert report["transcripts"] == 3
    assert [(it["name"], it["uses"], it["last_used"]) for it in report["skills"]] == [
        ("notes", 0, None),
        ("pdf", 3, "2030-01-03T12:00:00+00:00"),
    ]
    assert re.search(r"pdf +2030-01-0\d +3 .*\nnotes +never", installed.run("list", "--usage").out)
