"""Decide which items become bets, and what each of those bets waits for."""

from collections import defaultdict
from collections.abc import Callable

from kata import Bet, Cycle, InvalidInput, KataChoice, KataError, new_bet, title_of, warn
from kata_plugins.importers.backlog import BacklogItem, SkippedItem
from kata_plugins.importers.known import KnownWork
from kata_plugins.importers.statuses import CLOSED


class Sorting:
    """The items of one file, sorted into new bets for `target` and items that are skipped."""

    def __init__(self, target: Cycle, cycles: list[Cycle], choose_kata: Callable[[str], KataChoice]) -> None:
        self._target = target
        self._choose_kata = choose_kata
        self._known = KnownWork()
        self._cycle_of: dict[str, Cycle] = {}
        self._new: list[tuple[BacklogItem, Bet]] = []
        self._existing: list[tuple[BacklogItem, Bet]] = []
        #: The bets that each key stands for. A closed item stands for none.
        self._bets_by_key: dict[str, list[Bet]] = defaultdict(list)
        self._left_out: dict[str, BacklogItem] = {}
        self.skipped: list[SkippedItem] = []
        # The target comes last, so that its bet is the one found when two cycles have the same work.
        for cycle in sorted(cycles, key=lambda cycle: cycle.id == target.id):
            for bet in cycle.bets:
                if bet.outcome != "abandoned":
                    self._known.add(bet)
                    self._cycle_of[bet.id] = cycle

    def take(self, item: BacklogItem) -> None:
        """Make the item a new bet, or note why it is skipped."""
        same_key = self._bets_by_key[item.key]
        if item.skip:
            self._skip(item, item.skip)
            if item.skip != CLOSED:
                self._left_out[item.key] = item
            return
        description = f"{item.title}\n\nListed under: {item.section}" if item.section else item.title
        bet = self._known.find(description, item.issue)
        if bet is None:
            bet = self._new_bet(item, description)
            self._known.add(bet)
            self._new.append((item, bet))
        elif bet.id in self._cycle_of:
            self._skip(item, f"already in cycle {self._cycle_of[bet.id].label}")
            self._existing.append((item, bet))
        else:
            self._skip(item, "repeated in the file")
        same_key.append(bet)

    def new_bets(self) -> list[Bet]:
        """Return the new bets in the file's order, with their prerequisites. A loop is `InvalidInput`."""
        bets = [bet.replace(after=self._prerequisites(item, bet) or None) for item, bet in self._new]
        self._target.replace(bets=[*self._target.bets, *bets]).check_order()
        self._warn_of_new_prerequisites()
        return bets

    def _warn_of_new_prerequisites(self) -> None:
        """An import changes no bet that exists, since a person may have ordered it, or it may have begun."""
        new = {item.key: bet for item, bet in self._new if item.key}
        for item, bet in self._existing:
            if labels := [f"'{new[key].label}'" for key in dict.fromkeys(item.after) if key in new]:
                fix = f"`kata cycle update-bet {bet.id[:8]} --after BET` sets what it waits for"
                warn(f"'{bet.label}' is a bet already, so it will not wait for {', '.join(labels)}. {fix}.")

    def _skip(self, item: BacklogItem, reason: str) -> None:
        self.skipped.append(SkippedItem(title=title_of(item.title), issue=item.issue or None, reason=reason))

    def _new_bet(self, item: BacklogItem, description: str) -> Bet:
        try:
            kata = self._choose_kata(item.kata)
            return new_bet(description, body=item.body, issues=[item.issue], appetite=0, kata=kata)
        except KataError as error:
            raise InvalidInput(f"Cannot import '{title_of(item.title)}': {error.message}", error.hint) from None

    def _prerequisites(self, item: BacklogItem, bet: Bet) -> list[str]:
        ids = []
        for key in dict.fromkeys(filter(None, item.after)):
            if key not in self._bets_by_key:
                warn(f"'{bet.label}' will not wait for {key}, which is not in the file.")
            elif left_out := self._left_out.get(key):
                warn(
                    f"'{bet.label}' will not wait for '{title_of(left_out.title)}', which is skipped: {left_out.skip}."
                )
            for other in self._bets_by_key.get(key, ()):
                cycle = self._cycle_of.get(other.id, self._target)
                if cycle.id == self._target.id:
                    ids.append(other.id)
                else:
                    warn(f"'{bet.label}' will not wait for '{other.label}', which is in cycle {cycle.label}.")
        return list(dict.fromkeys(ids))
