"""The rule that decides each pass of a breakpoint, and the facts that explain one that never stops."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from types import FrameType

from .engine import Engine
from .evaluation import evaluate
from .gates import Gate, Recording, gate_for
from .previews import SMALL, describe, preview
from .protocol import Json
from .room import require_room


class Rules:
    """Counts and facts belong to a rule's key, so they outlast the breakpoint that carried the rule."""

    def __init__(self, engine: Engine, is_on: Callable[[], bool]) -> None:
        """`is_on` says whether the calling thread's passes count now."""
        self._engine = engine
        self._is_on = is_on
        # Threads share these. Taking the next number of a count needs no lock.
        self._passes: dict[int | None, itertools.count[int]] = {}
        self._sent_facts: set[tuple[int, str]] = set()

    def stops(self, rule: Json, frame: FrameType) -> bool:
        """Judge one pass, and send its record if the rule asks for one."""
        key, condition = rule.get("key"), rule.get("condition")
        if key not in self._passes:
            require_room()
            self.send_fact(rule, "reached")
            self._passes.setdefault(key, itertools.count(1))
        try:
            if condition and not evaluate(condition, frame):
                return False
        except (Exception, SystemExit) as error:  # The user's condition may raise anything.
            require_room()
            self.send_fact(rule, "conditionError", describe(error))
            return False
        require_room()
        count = next(self._passes[key])
        if not admits(rule.get("hitCondition"), count):
            return False
        if "record" not in rule:
            return True
        self._engine.event("mcpRecord", {"key": key, "values": [read(text, frame) for text in rule["record"]]})
        return False

    def gate(self, rule: Json, frame: FrameType, *, is_each_event_a_pass: bool) -> Gate | None:
        """For a rule that has been judged before."""
        condition = rule.get("condition")
        if "record" in rule and not rule.get("hitCondition") and is_each_event_a_pass:
            recording = Recording(rule["record"], self._is_on, self._sender(rule["key"], len(rule["record"])))
            if gate := gate_for(condition or "True", recording, frame):
                return gate
        return gate_for(condition, None, frame) if condition else None

    def _sender(self, key: int, count: int) -> Callable[..., None]:
        passes, record, record_integers = self._passes[key], self._engine.record, self._engine.recorder(key, count)

        def send(*values: object) -> None:
            for value in values:
                if type(value) is not int or not -SMALL < value < SMALL:
                    require_room()
                    record(key, [preview(it) for it in values])
                    break
            else:
                record_integers(values)
            next(passes)

        return send

    def send_fact(self, rule: Json, fact: str, error: str | None = None) -> None:
        key = rule.get("key")
        if key is not None and (key, fact) not in self._sent_facts:
            self._sent_facts.add((key, fact))
            self._engine.event("mcpFact", {"key": key, "fact": fact, "error": error})


def admits(wanted: dict[str, int] | None, count: int) -> bool:
    if wanted is None:
        return True
    if "only" in wanted:
        return count == wanted["only"]
    if "from" in wanted:
        return count >= wanted["from"]
    return count % wanted["every"] == 0


def read(text: str, frame: FrameType) -> Json:
    try:
        return {"value": preview(evaluate(text, frame))}
    except (Exception, SystemExit) as error:  # The user's expression may raise anything.
        return {"error": describe(error)}
