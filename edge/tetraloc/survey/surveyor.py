"""Gathers windows of speech, and decides when they are worth a review. The reviews are dear, so they grow rare."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry import Geometry
from tetraloc.geometry.room import SURFACES
from tetraloc.locate.evidence import Belief, Echoes, Peak
from tetraloc.locate.layout import HOPS
from tetraloc.locate.model import Model
from tetraloc.locate.ranging.traces import echo_traces
from tetraloc.settings import Settings
from tetraloc.survey.evidence import Window, places_of
from tetraloc.survey.learned import Learned
from tetraloc.survey.progress import Progress
from tetraloc.survey.review import FEWEST_WINDOWS, RECENT, Outcome, Review
from tetraloc.survey.sentinel import Sentinel

SPEECH_ABOVE = 0.75
MOST_WINDOWS, MOST_AT_A_PLACE = 240, 36  # that are kept
GROWTH, SLOW_GROWTH = 1.5, 2.2  # a room is reviewed again when so much more has been heard. Slow once all is sure
NEWS = 1.2  # and fitted again if so many more windows are kept, which takes new places
LONGEST_WAIT, SUSPECTING_WAIT = 10_000, 150  # windows between checks for a move; and while one is suspected
SETTLED_WAIT = 50_000  # between fits of a settled room
MOST_UNCHECKED = 2 * RECENT
SECOND_LOOKS = 4  # in a row, at a doubt that does not clear up


def can_learn(settings: Settings, model: Model) -> bool:
    """The survey finds a box. And a line hears no elevation, without which the echoes cannot be told apart."""
    is_possible = model.is_default_kind and not settings.room.corners and not settings.geometry().array.is_line
    return settings.room.learn and is_possible


class Surveyor:
    """`submit` gets each review, and must see that `accept` gets its outcome. By default that is done at once."""

    def __init__(
        self, typed: Geometry, learned: Learned | None = None, submit: Callable[[Review], None] | None = None
    ) -> None:
        self._typed = typed
        self._submit = submit or (lambda review: self.accept(review, review.run()))
        self._adopt(learned or (Learned.of_typed(typed) if typed.room else None))
        self.start_afresh()

    def start_afresh(self) -> None:
        """For a card that opens: its channels may come in another order, and the array may stand elsewhere."""
        self.progress = Progress()
        self._pending: Review | None = None
        self._hops = self._fitted_at = self._reviewed_at = self._checked_at = self._calm_at = 0
        self._window_hop, self._due = -HOPS, FEWEST_WINDOWS
        self._sentinel, self._second_looks = Sentinel(), SECOND_LOOKS
        self._is_alarmed = False  # since the last review began

    @property
    def windows(self) -> tuple[Window, ...]:
        return self.progress.windows

    def hear(self, peak: Peak | None, span: Callable[[], Floats], belief: Belief | None) -> None:
        """Once a hop: its strongest peak if it was looked at, its audio, and the belief if anyone was ranged."""
        self._hops += 1
        if echoes := belief and belief.echoes:
            peak = echoes.peak
        if not peak or peak.speech <= SPEECH_ABOVE:
            return
        if echoes and self.learned and self.learned.is_known:
            self._watch(echoes)
        if self._hops - self._window_hop >= HOPS and (echoes or self._is_eager):  # ranging's traces are free
            self._window_hop = self._hops
            traces = echoes.traces if echoes else echo_traces(span(), self.geometry.array, peak)
            self._keep(Window.of(self._hops * HOP_S, traces, peak, self.geometry, self.rotation))
            if self._heard >= self._due and not self._pending:
                self._review()

    def accept(self, review: Review, outcome: Outcome) -> None:
        if review is not self._pending:  # of audio from before the card last opened
            return
        self._pending = None
        if outcome.learned:
            self._adopt(outcome.learned)
        if outcome.has_moved:
            return self.start_afresh()
        self._due = self._due if self._is_alarmed else self._usually_due
        if outcome.is_in_doubt and self._second_looks:
            self._due, self._second_looks = min(self._due, self._heard + FEWEST_WINDOWS // 2), self._second_looks - 1
        elif not outcome.is_in_doubt:
            self._second_looks, self._checked_at = SECOND_LOOKS, self._reviewed_at

    def _watch(self, echoes: Echoes) -> None:
        if self._sentinel.is_alarmed_by(echoes):
            self._is_alarmed = True
            self._due = min(self._due, max(self._calm_at + FEWEST_WINDOWS, self._reviewed_at + FEWEST_WINDOWS // 2))
        elif self._sentinel.is_calm:
            self._calm_at = self._heard

    def _review(self) -> None:
        heard, refits = self._heard, self._is_worth_refitting
        self._reviewed_at, self._fitted_at = heard, heard if refits else self._fitted_at
        self._due, self._is_alarmed = self._usually_due, False
        # What came just before the last check may have been too little to tell by.
        unchecked = min(heard - self._checked_at + FEWEST_WINDOWS // 2, MOST_UNCHECKED)
        windows = self.windows if refits else self.windows[-unchecked:]
        if refits or (self.learned and self.learned.is_known):
            self._pending = Review(self._typed, self.learned, windows, refits, unchecked)
            self._submit(self._pending)

    def _adopt(self, learned: Learned | None) -> None:
        self.learned = learned
        is_news = learned and learned.is_usable and (learned.windows or learned.moves or learned.rivals)
        self.geometry = learned.geometry(self._typed) if learned and is_news else self._typed
        self.rotation = learned.box.rotation if learned and is_news else np.eye(3)  # from the array's own axes

    @property
    def _heard(self) -> int:
        return self.progress.heard

    @property
    def _is_all_sure(self) -> bool:
        return bool(self.learned and self.learned.sure_surfaces == len(SURFACES))

    @property
    def _is_settled(self) -> bool:
        return bool(self._is_all_sure and self.learned and SLOW_GROWTH * self.learned.windows > MOST_WINDOWS)

    @property
    def _is_eager(self) -> bool:
        """For every window, and not only those that ranging looked at."""
        is_filling = self._heard < MOST_WINDOWS and not self._is_settled
        return is_filling or self._due - self._heard <= FEWEST_WINDOWS or not self.geometry.room

    @property
    def _growth(self) -> float:
        return SLOW_GROWTH if self._is_all_sure or self._heard > MOST_WINDOWS else GROWTH

    @property
    def _usually_due(self) -> int:
        """At the next fit, or for a check if that is not ahead."""
        due = max(round(self._growth * self._fitted_at), RECENT)
        due = due if due > self._reviewed_at else round(self._growth * self._reviewed_at)
        return min(due, self._reviewed_at + (SUSPECTING_WAIT if self.learned and self.learned.rivals else LONGEST_WAIT))

    @property
    def _is_worth_refitting(self) -> bool:
        if self._is_settled:
            return self._heard >= self._fitted_at + SETTLED_WAIT
        fitted = self.learned.windows if self.learned else 0
        has_enough = len(self.windows) >= min(max(NEWS * fitted, RECENT), MOST_WINDOWS - RECENT)
        return has_enough and self._heard >= self._growth * self._fitted_at - 1

    def _keep(self, window: Window) -> None:
        windows = (*self.windows, window)
        if self._heard % FEWEST_WINDOWS == 0 and len(windows) > MOST_UNCHECKED:
            windows = _thinned(windows)
        self.progress = Progress(windows, self._heard + 1)


def _thinned(windows: Sequence[Window]) -> tuple[Window, ...]:
    """The most used place loses its oldest, so that a television cannot crowd the others out. The newest all stay."""
    places = places_of(np.array([each.direction for each in windows]))
    counts = np.bincount(places)
    most = max(each for each in range(MOST_AT_A_PLACE + 1) if counts.clip(max=each).sum() <= MOST_WINDOWS)
    newer = np.triu(places[:, None] == places, 1).sum(1)  # at the same place
    is_kept = (newer < most) | (np.arange(len(windows)) >= len(windows) - MOST_UNCHECKED)
    return tuple(compress(windows, is_kept))
