"""Packs and skills that several tests use."""

from tests.helpers import Pack, skill_text

SKIPPED_BY_CODEX = {
    "bare": "# Marked bare\n",
    "bom": "\ufeff---\ndescription: Marked bom.\n---\n",
    "padded": "\n---\ndescription: Marked padded.\n---\n",
    "undescribed": "---\nname: undescribed\n---\nMarked undescribed.\n",
    "listed": "---\ndescription: [Marked listed]\n---\n",
    "twice": "---\ndescription: Marked twice.\ndescription: Marked twice.\n---\n",
    "quoted": '---\ndescription: "Marked quoted" and more\n---\n',
    "wrapped": "---\ndescription: Marked wrapped\n  for this: and that\n---\n",
    "metadata": "---\ndescription: Marked metadata.\nmetadata: text\n---\n",
    "flow": "---\ndescription: Marked: flow.\nmetadata: {a: b}\n---\n",
    "long": f"---\nname: {'n' * 65}\ndescription: Marked long.\n---\n",
}
TAKEN_BY_CODEX = {
    "colon": "---\ndescription: Marked colon: and more\n---\n",
    "crlf": "---\r\ndescription: Marked crlf.\r\n---\r\n",
    "hint": "---\ndescription: Marked hint.\nargument-hint: [a] [b]\ntags: [a, b]\n---\n",
    "wordy": f"---\ndescription: Marked wordy.{' More.' * 200}\n---\n",
}

_RUNNING = """\
---
name: main
description: Use for main work.
allowed-tools: Bash(${CLAUDE_PLUGIN_ROOT}/bin/shared.sh) Bash(sh:*)
hooks:
  PostToolUse:
    - hooks:
        - type: command
          command: ${CLAUDE_PLUGIN_ROOT}/bin/shared.sh > hooked.txt
---

First !`${CLAUDE_PLUGIN_ROOT}/bin/shared.sh`, then !`sh ${CLAUDE_PLUGIN_ROOT}/skills/main/own.sh`.
Third !`sh ${CLAUDE_SKILL_DIR}/../../bin/shared.sh`, fourth !`sh ${CLAUDE_SKILL_DIR}/near.sh`.

```!
sh ${CLAUDE_PLUGIN_ROOT}/skills/other/other.sh
```

Read `${CLAUDE_PLUGIN_ROOT}/bin/shared.sh` first.
"""


def running_pack(folder):
    """A skill that runs scripts as it loads and in a hook, by each kind of path."""
    pack = Pack(folder)
    pack.write("skills/main/SKILL.md", _RUNNING)
    pack.write("skills/other/SKILL.md", skill_text("other"))
    pack.write("skills/main/near.sh", 'sh "$(dirname "$0")/../../bin/shared.sh"\n')
    for path in ("bin/shared", "skills/main/own", "skills/other/other"):
        pack.write(f"{path}.sh", f"#!/bin/sh\necho {path.rpartition('/')[2]}\n", 0o755)
    pack.commit()
    return pack
