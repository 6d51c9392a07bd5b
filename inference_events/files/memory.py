"""Results that carry over from one commit to the next, for as long as their files stay the same."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

_T = TypeVar("_T")

# What a result has asked of its commit, and what a commit answers to that.
Question = tuple[str, str]
Answer = Callable[[Question], Hashable]


@dataclass(slots=True)
class _Result:
    value: Any = None
    answers: dict[Question, Hashable] = field(default_factory=dict)
    parts: dict[Hashable, "_Result"] = field(default_factory=dict)


class Memory:
    """It holds what two commits used and no more, however many are read."""

    def __init__(self, answer: Answer, earlier: "Memory | None" = None) -> None:
        self._answer = answer
        self._earlier: dict[Hashable, _Result] = earlier._results if earlier else {}
        self._results: dict[Hashable, _Result] = {}
        self._open: list[_Result] = []

    def note(self, question: Question) -> None:
        """The result that is being worked out depends on this."""
        if self._open and question not in self._open[-1].answers:
            self._open[-1].answers[question] = self._answer(question)

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        result = self._results.get(key) or self._earlier.get(key)
        if result is None or not self._carry_over(key, result):
            result = self._results[key] = self._work_out(compute)
        if self._open:
            self._open[-1].parts[key] = result
        return cast("_T", result.value)

    def _work_out(self, compute: Callable[[], object]) -> _Result:
        self._open.append(result := _Result())
        try:
            result.value = compute()
        except Exception:
            for outer in self._open[-2:-1]:  # Whatever catches a failure depends on its cause.
                outer.answers |= result.answers
                outer.parts |= result.parts
            raise
        finally:
            self._open.pop()
        return result

    def _carry_over(self, key: Hashable, result: _Result) -> bool:
        holds = self._results.get(key) is result or (
            all(self._answer(question) == given for question, given in result.answers.items())
            and all(self._carry_over(*part) for part in result.parts.items())
        )
        if holds:
            self._results[key] = result
        return holds

    def forget(self) -> None:
        self._earlier, self._results = {}, {}
