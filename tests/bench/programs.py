"""The programs that the benchmark debugs: the scenario table's, running their loop."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

from servers import ENV, Json, Server

FOLDER = Path(__file__).resolve().parent.parent / "programs"
SCENARIOS = FOLDER / "scenario"


def line_of(source: Path, marker: str) -> int:
    return next(number for number, text in enumerate(source.read_text().split("\n"), 1) if marker in text)


@dataclass(frozen=True)
class Program:
    title: str
    language: str
    source: Path
    # How many times faster than the TypeScript server a launch and a step should be.
    targets: tuple[int, int]
    # The compiler's command, up to the folder or file that it writes.
    build: tuple[str, ...] = ()

    def line(self) -> int:
        return line_of(self.source, "@call")

    def compile(self, source: Path, scratch: Path) -> Path:
        """Builds a source in this language, where it needs that, and gives what is to be run."""
        if not self.build:
            return source
        built = scratch / f"{source.stem}-{self.title}"
        subprocess.run([*self.build, built, source], env=ENV, cwd=source.parent, check=True)
        return built

    def prepare(self, scratch: Path) -> Json:
        """Builds the program, and gives the arguments of start_debugging."""
        built = self.compile(self.source, scratch)
        script, options = built, {}
        if self.language == "java":
            script, options = self.source, {"mainClass": "Scenario", "classpath": str(built)}
        launch = {"stopOnEntry": False, **options}
        return {"scriptPath": str(script), "args": ["squares", "1000"], "dapLaunchArgs": launch}

    def launch(self, server: Server, start: Json) -> str:
        return server.launch(self.language, self.source, self.line(), start)


PROGRAMS = {
    "python": Program("Python", "python", SCENARIOS / "python/scenario.py", (25, 50)),
    "javascript": Program("JavaScript", "javascript", SCENARIOS / "javascript/scenario.js", (5, 50)),
    "go": Program("Go", "go", SCENARIOS / "go/scenario.go", (10, 2), ("go", "build", "-gcflags=all=-N -l", "-o")),
    "rust": Program("Rust", "rust", SCENARIOS / "rust/scenario.rs", (3, 20), ("rustc", "--edition=2021", "-g", "-o")),
    "c": Program("C", "cpp", SCENARIOS / "c/scenario.c", (3, 10), ("cc", "-g", "-O0", "-o")),
    "ruby": Program("Ruby", "ruby", SCENARIOS / "ruby/scenario.rb", (3, 15)),
    "java": Program(
        "Java", "java", SCENARIOS / "java/Scenario.java", (3, 15), ("javac", "-g", "-encoding", "UTF-8", "-d")
    ),
}
