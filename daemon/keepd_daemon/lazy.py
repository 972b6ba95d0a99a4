"""Values that are made at their first use."""

import threading
from collections.abc import Callable, Hashable
from typing import cast


class Memo:
    """Answers that hold for as long as this object lives. An error is not remembered."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, object] = {}

    def once[T](self, question: Hashable, answer: Callable[[], T]) -> T:
        if question not in self._answers:
            self._answers[question] = answer()
        return cast(T, self._answers[question])


class OnDemand[T]:
    """A long-lived part that is made at its first use, since loading it costs time or memory."""

    def __init__(self, create: Callable[[], T]) -> None:
        self.made: T | None = None
        self._create = create
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            if self.made is None:
                self.made = self._create()
            return self.made
