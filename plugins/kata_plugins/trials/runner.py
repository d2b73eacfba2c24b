"""Make replays within a budget, reusing those that were made before."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event, Lock

from kata import Blocked, KataError
from kata_plugins.trials.cache import ResultCache
from kata_plugins.trials.replay import Replayed, Replayer
from kata_plugins.trials.sides import Side
from kata_plugins.trials.tasks import Task

_TRIES = 2
#: After this many replays in a row could not be made, the environment is broken and the trial stops.
_MOST_FAULTS = 3


@dataclass
class Budget:
    """What one command may still spend. None is no limit."""

    runs: int | None = None
    tokens: int | None = None
    cost: float | None = None

    def take_run(self) -> None:
        for name, left in vars(self).items():
            if left is not None and left <= 0:
                raise budget_error(name)
        self.runs = None if self.runs is None else self.runs - 1

    def spend(self, tokens: int | None, cost: float | None) -> None:
        self.tokens = None if self.tokens is None else self.tokens - (tokens or 0)
        self.cost = None if self.cost is None else self.cost - (cost or 0)


def budget_error(what: str) -> Blocked:
    hint = "The finished replays are kept. Repeat the command to go on, with that budget again."
    return Blocked(f"The budget of {what} is used up, so there is no verdict.", hint, code="over-budget")


class Runner:
    def __init__(self, replayer: Replayer, budget: Budget, jobs: int, say: Callable[[str], None]) -> None:
        self.replayer = replayer
        self.budget = budget
        self.cache = ResultCache(replayer.project)
        self.say = say
        self._jobs = jobs
        self._lock = Lock()
        self._cancel = Event()
        self._faults = 0

    def count_missing(self, replays: Sequence[tuple[Side, Task]]) -> int:
        """Return how many of the replays have no stored result."""
        return sum(self.cache.get(key) is None for key in {self.replayer.key(*replay) for replay in replays})

    def results(self, replays: Sequence[tuple[Side, Task]]) -> list[Replayed | None]:
        """Return each replay's result, or None if a fault of the environment prevented it."""
        keys = [self.replayer.key(*replay) for replay in replays]
        distinct = dict(zip(keys, replays, strict=True))
        pool = ThreadPoolExecutor(self._jobs)
        try:
            made = dict(zip(distinct, pool.map(lambda key: self._result(key, *distinct[key]), distinct), strict=True))
            return [made[key] for key in keys]
        except BaseException:
            self._cancel.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _spend(self, tokens: int | None, cost: float | None) -> None:
        with self._lock:
            self.budget.spend(tokens, cost)

    def _result(self, key: str, side: Side, task: Task) -> Replayed | None:
        if stored := self.cache.get(key):
            return Replayed.model_validate(stored)
        for _ in range(_TRIES):
            with self._lock:
                if self._cancel.is_set():
                    return None
                self.budget.take_run()
                left = {"token_budget": self.budget.tokens, "cost_budget": self.budget.cost}
            try:
                result = self.replayer.replay(side, task, left, self._spend, self._cancel)
            except KataError as error:
                if self._cancel.is_set():
                    return None
                if error.code == "cancelled":
                    raise
                fault = error
                self.say(f"{task.id}, {side.name}: the environment is at fault. {error.message}")
                continue
            if result.run_status == "over-budget":
                raise budget_error("tokens or cost")
            self.cache.put(key, result)
            self._faults = 0
            self.say(f"{task.id}, {side.name}: {'passed' if result.passed else 'failed'}")
            return result
        self._faults += 1
        if self._faults >= _MOST_FAULTS:
            raise KataError(f"{self._faults} replays in a row could not be made. {fault}", code="environment")
        return None
