"""The list of bugs, and how a bug becomes a folder in which its command fails."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from servers import ENV

LIST = Path(__file__).with_name("bugs.json")
SETUP_SECONDS = 900

# The first is the runner's own. The second would make each run compile the tests again.
BASE_ENV = {name: value for name, value in ENV.items() if name not in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")}


@dataclass(frozen=True)
class Project:
    repository: str
    language: str
    setup: str
    held_out: bool

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]


@dataclass(frozen=True)
class Function:
    name: str
    first: int
    last: int


@dataclass(frozen=True)
class Bug:
    project: Project
    commit: str
    file: str
    command: str
    functions: list[Function]

    @property
    def name(self) -> str:
        return f"{self.project.name}-{self.commit[:8]}"


def load(path: Path) -> list[Bug]:
    listed = json.loads(path.read_text())
    projects = {
        one["repository"]: Project(one["repository"], one["language"], one["setup"], one["heldOut"])
        for one in listed["projects"]
    }
    bugs = []
    for one in listed["bugs"]:
        functions = [Function(function["name"], *function["lines"]) for function in one["functions"]]
        bugs.append(Bug(projects[one["repository"]], one["commit"], one["file"], one["command"], functions))
    return bugs


@dataclass(frozen=True)
class Workshop:
    """Makes environments and buggy trees beside the clones, each once."""

    clones: Path
    python: Path

    @property
    def folder(self) -> Path:
        return self.clones.with_name(f"{self.clones.name}-work")

    def environment(self, project: Project) -> Path:
        recipe = f"{project.setup} {self.python if project.language == 'python' else ''}"
        folder = self.folder / project.name / f"env-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            env = {**BASE_ENV, "PYTHON": str(self.python)}
            subprocess.run(["sh", "-ec", project.setup], cwd=folder, env=env, check=True, timeout=SETUP_SECONDS)
            (folder / "ready").touch()
        return folder

    def path(self, project: Project) -> str:
        return f"{self.environment(project)}/bin:{BASE_ENV['PATH']}"

    def buggy_tree(self, bug: Bug) -> Path:
        tree = self.folder / bug.project.name / bug.commit[:8]
        if not tree.exists():
            partial = tree.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            self.export(bug, partial, fixed=False)
            partial.rename(tree)
        self.link_modules(bug.project, tree)
        return tree

    def export(self, bug: Bug, tree: Path, fixed: bool) -> None:
        """Writes all files in one step and without `.git`, so neither a diff nor a file's time gives the bug away."""
        with tempfile.TemporaryDirectory() as scratch:
            env = {**os.environ, "GIT_INDEX_FILE": f"{scratch}/index"}
            steps = [["read-tree", bug.commit]]
            if not fixed:
                steps.append(["restore", "--staged", f"--source={bug.commit}^", "--", bug.file])
            steps.append(["checkout-index", "--all", f"--prefix={tree}/"])
            for step in steps:
                subprocess.run(["git", "-C", self.clones / bug.project.name, *step], env=env, check=True)

    def link_modules(self, project: Project, tree: Path) -> None:
        modules, link = self.environment(project) / "node_modules", tree / "node_modules"
        if modules.exists() and link.resolve() != modules:
            link.unlink(missing_ok=True)
            link.symlink_to(modules)
