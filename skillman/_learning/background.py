"""Starting `run` in the background. This imports little, since an agent waits for its hook."""

import os
import subprocess
import sys
from pathlib import Path

from skillman._files.layout import Place
from skillman._model.settings import load_settings


def run_arguments(root: Path) -> list[str]:
    """Return the command of a run that nobody watches, and that therefore commits nothing."""
    # -P keeps a folder named skillman in the working folder from being imported.
    return [sys.executable, "-P", "-m", "skillman", "-C", str(root), "run", "--no-commit"]


def start_detached(place: Place) -> bool:
    """Start a run that outlives this process, if `scheduled` is on. Return whether it is."""
    if load_settings(Path(place.root)).why_off("scheduled") or not place.git_dir:
        return False
    os.makedirs(place.state, exist_ok=True)
    with open(Path(place.state, "run.log"), "ab") as log:
        subprocess.Popen(
            run_arguments(Path(place.root)),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=place.root,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    return True
