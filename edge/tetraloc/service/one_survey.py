"""A survey that is asked for: of recordings, or of a few minutes of listening."""

from collections.abc import Iterator
from dataclasses import replace
from queue import SimpleQueue

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.audio.capture import Capture, Hop, gather
from tetraloc.errors import UserError
from tetraloc.locate.localizer import Localizer
from tetraloc.settings import Settings
from tetraloc.survey.learned import AMBIGUOUS, Learned
from tetraloc.survey.review import RECENT, Review
from tetraloc.survey.surveyor import Surveyor
from tetraloc.track.tracker import Tracker

MORE = "Walk round the room and talk for two minutes, from ten places or so, facing any way."


class OneSurvey:
    def __init__(self, settings: Settings, model: str | None, learned: Learned | None) -> None:
        """Feed `tracker`, then call `finish`."""
        localizer = Localizer.from_settings(settings, model)
        if not localizer.model.is_default_kind:
            raise UserError(f"The model {localizer.model.name} hears no echoes, so it cannot survey. Use the default.")
        if settings.room.corners:
            raise UserError(
                "The survey finds a box, and the settings have a floor plan. Take [room] corners out first."
            )
        if localizer.geometry.array.is_line:
            raise UserError("Microphones in a line hear no elevation, so they cannot survey. Type the room in.")
        self._typed = localizer.geometry
        self._surveyor = Surveyor(self._typed, learned and replace(learned, windows=0), lambda review: None)
        self.tracker = Tracker(localizer, channels=settings.channels, surveyor=self._surveyor)

    def finish(self) -> Learned:
        if len(windows := self._surveyor.windows) < RECENT:
            raise UserError(f"There are only about {len(windows) / 2:.0f} s of clear speech. {MORE}")
        review = Review(self._typed, self._surveyor.learned, windows, refits=True, unchecked=len(windows))
        outcome = review.run()
        if outcome.has_moved and outcome.learned and not outcome.learned.is_ambiguous:
            outcome = replace(review, learned=outcome.learned).run()
        if not outcome.learned:
            raise UserError(f"All the speech came from one or two places. {MORE}")
        if outcome.learned.is_ambiguous:
            raise UserError(AMBIGUOUS)
        if outcome.learned.rivals:
            raise UserError(f"The array may have been moved, and there is too little speech to tell. {MORE}")
        if outcome.learned.state == "learning":
            raise UserError(f"The echoes are sure of only {outcome.learned.sure_surfaces} of the six surfaces. {MORE}")
        return outcome.learned


def live_hops(settings: Settings, seconds: float) -> Iterator[Floats]:
    events: SimpleQueue[Hop | Exception] = SimpleQueue()
    capture = Capture(settings, events.put)
    capture.start()
    try:
        for _ in range(round(seconds / HOP_S)):
            yield gather(events, HOP_S, settings)
            capture.taken()
    finally:
        capture.close()
