"""Gathers windows of speech, and decides when they are worth a review. The reviews are dear, so they grow rare."""

from collections import deque
from collections.abc import Callable
from statistics import fmean

import numpy as np

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry import Geometry
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.locate.model import Model
from tetraloc.settings import Settings
from tetraloc.survey.evidence import Window, places_of
from tetraloc.survey.learned import Learned
from tetraloc.survey.review import RECENT, Outcome, Review

SPEECH_ABOVE = 0.75
EAGER_HOPS, SETTLED_HOPS = 4, 8  # between windows. Four hops make one
FEWEST_WINDOWS, MOST_WINDOWS = 18, 240  # between reviews; and kept
REFIT_GROWTH = 1.7  # a room is fitted again when there is so much more to go by
LONGEST_WAIT = 2000  # windows, between checks for a move
# The echoes of the last few rangings fit this much worse than usual: time to look for a move.
FEW_RANGINGS, USUAL_RANGINGS, DROP, WARIER = 8, 200, 0.7, 0.93
AFTER_A_DROP = 18  # windows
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
        self._windows: list[Window] = []
        self._pending: Review | None = None
        self._hops = self._heard = self._fitted_at = 0
        self._window_hop, self._due = -SETTLED_HOPS, FEWEST_WINDOWS
        self._fits: deque[float] = deque(maxlen=USUAL_RANGINGS)
        self._drop, self._second_looks = DROP, SECOND_LOOKS

    @property
    def windows(self) -> tuple[Window, ...]:
        return tuple(self._windows)

    def hear(self, peak: Peak | None, span: Callable[[], Floats], belief: Belief | None) -> None:
        """Once a hop: its strongest peak if it was looked at, its audio, and the belief if anyone was ranged."""
        self._hops += 1
        if belief and self.geometry.room:
            self._note_fit(belief.evidence)
        is_eager = self._due - self._heard <= RECENT or not self._is_settled
        is_time = self._hops - self._window_hop >= (EAGER_HOPS if is_eager else SETTLED_HOPS)
        if peak and peak.speech > SPEECH_ABOVE and is_time:
            self._window_hop, self._heard = self._hops, self._heard + 1
            self._keep(Window.of(self._hops * HOP_S, span(), peak, self.geometry, self.rotation))
            if self._heard >= self._due and not self._pending:
                self._review(self._is_worth_refitting)

    def _review(self, refits: bool) -> None:
        self._due = self._heard + int(min(max(FEWEST_WINDOWS, (REFIT_GROWTH - 1) * self._heard), LONGEST_WAIT))
        self._fitted_at = self._heard if refits else self._fitted_at
        self._pending = Review(self._typed, self.learned, self.windows, refits)
        self._submit(self._pending)

    def accept(self, review: Review, outcome: Outcome) -> None:
        if review is not self._pending:  # of audio from before the card last opened
            return
        self._pending = None
        if outcome.learned:
            self._adopt(outcome.learned)
        if outcome.has_moved:
            self.start_afresh()
        elif outcome.is_in_doubt and self._second_looks:
            self._due, self._second_looks = min(self._due, self._heard + FEWEST_WINDOWS // 2), self._second_looks - 1
        elif not outcome.is_in_doubt:
            self._second_looks = SECOND_LOOKS

    def _adopt(self, learned: Learned | None) -> None:
        self.learned = learned
        is_news = learned and learned.is_usable and (learned.windows or learned.moves)
        self.geometry = learned.geometry(self._typed) if learned and is_news else self._typed
        self.rotation = learned.box.rotation if learned and is_news else np.eye(3)  # from the array's own axes

    @property
    def _is_settled(self) -> bool:
        return bool(self.learned and REFIT_GROWTH * self.learned.windows > MOST_WINDOWS)

    @property
    def _is_worth_refitting(self) -> bool:
        fitted = self.learned.windows if self.learned else 0
        has_enough = len(self._windows) >= min(max(REFIT_GROWTH * fitted - 1, RECENT), MOST_WINDOWS)
        return has_enough and self._heard >= REFIT_GROWTH * self._fitted_at - 1

    def _note_fit(self, evidence: float) -> None:
        self._fits.append(max(evidence, 0.0))
        if len(self._fits) > 2 * FEW_RANGINGS and self._due > self._heard + AFTER_A_DROP and not self._pending:
            fits = list(self._fits)
            if fmean(fits[-FEW_RANGINGS:]) < self._drop * fmean(fits[:-FEW_RANGINGS]):
                self._due, self._drop = self._heard + AFTER_A_DROP, self._drop * WARIER

    def _keep(self, window: Window) -> None:
        """When full, the most used place loses its oldest, so that a television cannot crowd the others out."""
        self._windows.append(window)
        if len(self._windows) > MOST_WINDOWS + RECENT // 2:
            older = self._windows[:-RECENT]
            places = places_of(np.array([each.direction for each in older])).tolist()
            while len(older) > MOST_WINDOWS - RECENT:
                oldest = places.index(np.bincount(places).argmax())
                del older[oldest], places[oldest]
            self._windows[:-RECENT] = older
