"""Records what tests run, with probes that are disarmed when hit, and armed again for each test that is recorded."""

from __future__ import annotations

import glob
import os
import re
from functools import cached_property
from typing import TYPE_CHECKING

from . import placing
from .catalog import Routine
from .model import Frame
from .settings import FOLDER, SETTINGS
from .source import line_of, text_of

if TYPE_CHECKING:
    from .observer import Observer, Test

# How often other threads may pass a probe that is kept armed for a test.
MOST_PASSES = 100
# The tests after a failed one are likely to be like it. This many are recorded, on this share of the budget.
NEIGHBOURS, RESERVE = 10, 0.3
# Each test binary has a debugger of its own, which notes its cost in a file whose path starts with this.
SPENT = os.path.join(FOLDER, "spent-")


class Spot:
    """The start of a routine or of one of its lines, in every instance."""

    def __init__(self, routine: Routine, line: int, addresses: set[int]) -> None:
        self.routine = routine
        self.line = line
        self.addresses = addresses
        self.passes = 0


class Coverage:
    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.program = observer.program
        self.probes = observer.probes
        self.disarmed: list[Spot] = []
        # The routines whose lines get probes once they are called.
        self.unopened: set[Routine] = set()
        # What the tests that are being recorded have run.
        self.ran: dict[Test, set[Spot]] = {}
        self.passed_over = self.neighbours = 0

    def add(self, routines: list[Routine]) -> None:
        self.unopened.update(routines)
        self.disarmed += [Spot(each, each.line, each.starts) for each in routines]
        if self.ran:
            self.arm()

    def arm(self) -> None:
        for spot in self.disarmed:
            self.arm_spot(spot)
        self.disarmed = []

    def arm_spot(self, spot: Spot) -> None:
        spot.passes = 0
        for address in spot.addresses:
            self.probes.add(address, spot, lambda top: self.on_spot(spot, top))

    @cached_property
    def allowance(self) -> tuple[float, float]:
        """The seconds that the run's earlier test binaries have left, and this one's share of them."""
        spent = [float(text_of(each) or 0) for each in glob.glob(glob.escape(SPENT) + "*")]
        budget = self.observer.budget - sum(spent)
        return budget, budget / max(SETTINGS["samplers"] - len(spent), 1)

    def sample(self, test: Test) -> None:
        """The tests are not counted beforehand, so ever more are passed over as the budget runs out."""
        budget, share = self.allowance
        left = max(1 - self.probes.spent / max(share * (1 - RESERVE), 0.001), 0)
        self.passed_over, self.neighbours = self.passed_over + 1, self.neighbours - 1
        if self.passed_over * (2 * left) ** 2 >= 1 or (self.neighbours >= 0 and self.probes.spent < budget):
            self.passed_over = 0
            self.begin(test)

    def begin(self, test: Test) -> None:
        self.ran[test] = set()
        self.arm()

    def end(self, test: Test) -> None:
        spots = self.ran.pop(test, None)
        if spots is not None and test is not self.observer.outside:
            self.send(test, spots)
            with open(f"{SPENT}{self.program.pid()}", "w", encoding="ascii") as file:
                file.write(str(self.probes.spent))
        if test.state == "failed":
            self.neighbours = NEIGHBOURS

    def flush(self) -> None:
        for test, spots in list(self.ran.items()):
            self.send(test, set(spots))

    def send(self, test: Test, spots: set[Spot]) -> None:
        places = {self.observer.catalog.place_id(spot.routine, spot.line) for spot in spots}
        self.program.announce("mcpRan", {"test": test.name, "places": sorted(places)})

    def on_spot(self, spot: Spot, top: Frame) -> None:
        observer = self.observer
        if spot.routine in self.unopened:
            self.unopened.remove(spot.routine)
            self.open_lines(spot.routine)
            # Cargo tells of Rust's optimization, which is harder to see in the code.
            if not SETTINGS["rust"]:
                observer.check_code(top.function())
        test = observer.test_of(top) if observer.running else observer.outside
        if test and test in self.ran and spot not in self.ran[test]:
            self.ran[test].add(spot)
            # A signal may end the process unseen. Only a test that is one of many can be run again for that.
            if test in (observer.outside, observer.focus):
                self.send(test, {spot})
        waiting = [each for each, spots in self.ran.items() if spot not in spots]
        spot.passes += 1
        if waiting and observer.is_focused:
            observer.admits(top)
            if self.probes.spent < observer.budget:
                return
            observer.warn("Other tests ran at the same time, and hid some of this test's code. Run it alone.")
        elif waiting and test and spot.passes < MOST_PASSES:
            return
        else:
            # Whether these run the spot will not be known.
            self.ran = {each: spots for each, spots in self.ran.items() if each not in waiting}
        for address in spot.addresses:
            self.probes.remove(address, spot)
        self.disarmed.append(spot)

    def open_lines(self, routine: Routine) -> None:
        if not routine.is_recorded_by_line or self.observer.catalog.owner(routine).is_test:
            return
        lines: dict[int, set[int]] = {}
        for function in filter(None, map(self.program.function_at, routine.starts)):
            own = placing.own_lines(self.program, function).items()
            for line, address in {line: address for address, line in reversed(own)}.items():
                lines.setdefault(line, set()).add(address)
        for line, addresses in lines.items():
            # A closing brace has the code that cleans up after a panic or an exception.
            if line != routine.line and re.search(r"\w", line_of(routine.file, line)):
                self.arm_spot(Spot(routine, line, addresses))
