"""All that a node learns: the room, by reviews in another process, and its seats and loudspeakers."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from tetraloc.errors import UserError
from tetraloc.files.memory import Memory
from tetraloc.locate.model import Model
from tetraloc.service.apart import run_apart
from tetraloc.service.log import log
from tetraloc.service.remembering import AXES_LOST, Remembering
from tetraloc.settings import Settings, Zone
from tetraloc.survey import axes
from tetraloc.survey.learned import Learned
from tetraloc.survey.places import Places
from tetraloc.survey.report import progress_json, room_json
from tetraloc.survey.review import Outcome, Review
from tetraloc.survey.surveyor import Surveyor, can_learn

NICENESS = 19


class Surveying:
    """Methods run on the node's thread, which is where `post` sends its argument. Any thread may read."""

    def __init__(
        self, settings: Settings, model: Model, settings_file: Path | None, post: Callable[[Callable[[], None]], None]
    ) -> None:
        self._remembering, self._post = Remembering(settings_file), post
        self._hides: bool | None = None
        self._has_said_so = False  # that the zones are off
        self._listed: tuple[object, ...] = ()
        self._begin(settings, model, self._recall(settings) or Memory())
        self._remembering.take_as_stored(self._memory)

    @property
    def learned(self) -> Learned | None:
        return self.surveyor.learned if self.surveyor else None

    @property
    def progress(self) -> dict[str, Any] | None:
        surveyor = self.surveyor
        return progress_json(surveyor.learned, surveyor.progress) if surveyor else None

    @property
    def fault(self) -> str | None:
        return self._remembering.fault

    @property
    def zones_fault(self) -> str | None:
        return AXES_LOST if self._lacks_memory(self.settings) and not self.settings.room.size else None

    @property
    def zones(self) -> tuple[Zone, ...]:
        """Those that are known to lie where they were drawn."""
        return () if self.zones_fault else self.settings.zones

    def suits(self, settings: Settings, model: Model) -> bool:
        """Whether what is being learned still holds under these."""
        is_same = self._is_same_geometry(settings) and settings.room.mouth_height == self.settings.room.mouth_height
        return is_same and can_learn(settings, model) == bool(self.surveyor)

    def follow(self, settings: Settings, model: Model) -> None:
        """Under another geometry the room is learned afresh, and the seats and loudspeakers stay where they are."""
        if self.suits(settings, model):
            self.settings = settings
            return self._take_up_settings()
        self.store(at_once=True)
        if self.surveyor and can_learn(settings, model) and self._is_same_geometry(settings):
            return self._begin(settings, model, self._memory)
        self._begin(settings, model, self._recall(settings) or Memory(None, self._carried_to(settings)))

    def set_hiding(self, hides: bool | None) -> None:
        """None leaves it to the settings."""
        self._hides = hides
        self._take_up_settings()

    def keeping_places(self, changes: Mapping[str, Any], after: Settings) -> dict[str, Any]:
        """For any thread. `changes`, with all that keeps their places put, and says what those depend on."""
        before, learned, own_id = self.settings, self.learned, self._id
        kept = axes.keeping_places(changes, before, after, learned)
        if self._lacks_memory(after):  # and the user has not vouched for the zones
            return kept
        needed = own_id if self._is_same_geometry(after) and axes.needs_memory(after, learned) else None
        return kept if needed == after.room.memory else kept | {"room": {**kept.get("room", {}), "memory": needed}}

    def forget_seat(self, number: int) -> None:
        self.places.seats.forget(number)
        self._forgot()

    def forget_loudspeaker(self, number: int) -> None:
        self.places.loudspeakers.forget(number)
        self._forgot()

    def forget_room(self, model: Model) -> None:
        self._begin(self.settings, model, Memory(None, self._carried_to(self.settings)))
        self._forgot()

    def _forgot(self) -> None:
        self.store(at_once=True)
        self.list_room()

    def store(self, at_once: bool = False) -> None:
        if self.settings.room.learn:
            self._remembering.store(self.settings, self._memory, at_once)

    def list_room(self) -> None:
        """Brings `room` up to date."""
        if (listed := (self.surveyor, self.learned, self.places.revision)) != self._listed:
            state = {} if self.surveyor else {"state": "off"}
            self._listed, self.room = listed, room_json(self.learned) | state | self.places.json()

    @property
    def _memory(self) -> Memory:
        learned = self.learned if self.surveyor else self._unused
        is_news = learned and learned.is_usable and (learned.windows or learned.moves)
        return Memory(learned if is_news else None, self.places, self._id)

    def _lacks_memory(self, settings: Settings) -> bool:
        """Whether they depend on one that is lost, or that nothing is reading."""
        return settings.room.memory is not None and not (self.surveyor and settings.room.memory == self._id)

    def _is_same_geometry(self, settings: Settings) -> bool:
        return axes.typed_geometry(settings) == axes.typed_geometry(self.settings)

    def _recall(self, settings: Settings) -> Memory | None:
        return self._remembering.recall(settings) if settings.room.learn else None

    def _begin(self, settings: Settings, model: Model, memory: Memory) -> None:
        self.settings, self.places, self._id = settings, memory.places, memory.id
        self._unused = memory.learned  # kept for another day, if this model cannot survey
        learns = can_learn(settings, model)
        self.surveyor = Surveyor(settings.geometry(), memory.learned, self._review_apart) if learns else None
        self._take_up_settings()

    def _carried_to(self, after: Settings) -> Places:
        before = self.settings
        change, turn = axes.change_of_axes(before, after, self.learned), axes.turn_between(before, after)
        return self.places.carried(change, turn if before.channels == after.channels else None)

    def _take_up_settings(self) -> None:
        settings = self.settings
        if self.zones_fault:
            settings = settings.model_copy(update={"seats": (), "loudspeakers": ()})
        self.places.follow(settings, self._hides)
        if self.zones_fault and not self._has_said_so:
            log.warning("%s", self.zones_fault)
        self._has_said_so = bool(self.zones_fault)
        self._record_dependence()
        self.list_room()

    def _record_dependence(self) -> None:
        """The settings go first: should the memory not follow, the zones are off, and not misplaced."""
        settings = self.settings
        is_due = axes.needs_memory(settings, self.learned) and settings.room.memory is None
        if is_due and self._remembering.record_dependence(self._memory):
            room = settings.room.model_copy(update={"memory": self._id})
            self.settings = settings.model_copy(update={"room": room})
            self.store(at_once=True)

    def _review_apart(self, review: Review) -> None:
        def work() -> None:
            try:
                outcome = run_apart("The survey", Review.run, review, niceness=NICENESS)
            except (UserError, OSError) as error:
                log.warning("%s", error)
                outcome = Outcome()
            self._post(partial(self._accept, review, outcome))

        threading.Thread(target=work, name="survey", daemon=True).start()

    def _accept(self, review: Review, outcome: Outcome) -> None:
        if not self.surveyor:
            return
        self.surveyor.accept(review, outcome)
        has_moved = outcome.has_moved and outcome.learned is self.learned
        if has_moved and outcome.learned:
            log.warning("%s", outcome.learned.notice)
            self.places.void()
            self._record_dependence()
        self.store(at_once=has_moved)
        self.list_room()
