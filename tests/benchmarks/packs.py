"""Generated packs of real size: each skill has 3 files and about 30 KB."""

from pathlib import Path
from random import Random

TWIN_EVERY = 50


class Author:
    def __init__(self, seed):
        self._random = random = Random(seed)
        letters = "etaoinshrdlcumwfgyp"
        words = ["".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(5000)]
        self._words = [word for rank, word in enumerate(words, 1) for _ in range(1 + 2000 // rank)]

    def phrase(self, length):
        return " ".join(self._random.choices(self._words, k=length))

    def prose(self, size):
        text, phrase = "", self.phrase
        while len(text) < size:
            steps = "".join(f"{n}. {phrase(5)}, `{phrase(2)}` {phrase(4)}.\n" for n in range(1, 5))
            code = f"```sh\n# {phrase(3)}\n{phrase(4)} < {phrase(1)}\n```"
            text += f"## {phrase(3)}\n\n{phrase(22)}. **{phrase(2)}** {phrase(19)}.\n\n"
            text += f"{steps}\n{code}\n\n"
        return text

    def script(self, size):
        text = "#!/usr/bin/env python3\n"
        while len(text) < size:
            text += (
                f'\n\ndef f{len(text)}():\n    # {self.phrase(8)}\n    print("{self.phrase(6)}")\n'
            )
        return text


def write_pack(folder, count):
    """Returns the names. One skill in 50 is a near copy of the one before it."""
    author, names, body = Author(1), [], ""
    for number in range(1, count + 1):
        name = f"{author.phrase(2).replace(' ', '-')}-{number}"
        body = (
            author.prose(10_000) if number % TWIN_EVERY else body[:8000] + "\n" + author.prose(2000)
        )
        intro = f"Read [the guide](references/guide.md), then run skills/{name}/scripts/run.py."
        head = (
            f"---\nname: {name}\ndescription: {author.phrase(20)}\n---\n\n# {name}\n\n{intro}\n\n"
        )
        files = {"SKILL.md": head + body, "references/guide.md": author.prose(14_000)}
        for path, text in (files | {"scripts/run.py": author.script(5000)}).items():
            file = Path(folder, "skills", name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        names.append(name)
    return names
