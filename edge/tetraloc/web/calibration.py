"""The routes for speaking from marks. Audio is borrowed from the running node, and stays in memory."""

import asyncio
import threading
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.files.labels import check_place
from tetraloc.service.calibration import calibrate_apart, check_audio, check_places, load_model
from tetraloc.service.node import Node
from tetraloc.settings import Settings, SettingsError, editing
from tetraloc.settings.versions import EditedMeanwhile
from tetraloc.survey.calibration import marks, report
from tetraloc.survey.calibration.fit import Calibration
from tetraloc.web.saving import geometry_of, save_findings
from tetraloc.web.setup import FileApi

FORGET_AFTER_S = 600
CHANGED = "The marks or the takes have changed meanwhile. Look at them, and calibrate again."

Mark = Annotated[int, Field(ge=0, lt=len(marks.MOUTHS_M))]


class MarksRequest(BaseModel):
    places: dict[Mark, marks.Point]


class TakeRequest(BaseModel):
    mark: Mark


class VersionRequest(BaseModel):
    version: int


class Session:
    """The one calibration in progress, which every browser shows. Each change makes a new version, with no result."""

    def __init__(self) -> None:
        self.version = 0
        self.takes: dict[int, Floats] = {}
        self.forgetting: asyncio.TimerHandle | None = None
        self._geometry: tuple[object, ...] = ()
        self._places: list[marks.Point] = []
        self._result: Calibration | None = None
        self._has_expired = False
        self._checked_model = ""
        self._lock, self._fitting = threading.RLock(), threading.Lock()

    def json(self, settings: Settings) -> dict[str, Any]:
        with self._lock:
            self._follow(settings)
            result = self._result
            return {
                "version": self.version,
                "places": list(self._places),
                "heard": sorted(self.takes),
                "has_expired": self._has_expired,
                "seconds": marks.TAKE_S,
                "fewest": marks.FEWEST_PLACES,
                "result": result
                and {"rows": report.rows(result), "improved": result.improved, "verdict": report.verdict(result)},
            }

    def count_takes(self, settings: Settings) -> int:
        return len(self.takes) if geometry_of(settings) == self._geometry else 0

    def move(self, settings: Settings, places: dict[int, marks.Point]) -> None:
        """A mark keeps its take: the user is saying where they really stood."""
        problems = {}
        for mark, place in places.items():
            try:
                check_place(place, settings)
            except UserError as error:
                problems[f"places.{mark}"] = str(error)
        if problems:
            raise SettingsError(problems)
        with self._lock:
            self._follow(settings)
            self._places = [places.get(mark, place) for mark, place in enumerate(self._places)]
            self._change()

    def listen(self, node: Node, mark: int) -> None:
        """A take that fails leaves the one before."""
        settings = node.settings
        if (model := node.model or settings.model or "default") != self._checked_model:
            load_model(model)  # refuses one that cannot calibrate, before anyone speaks
            self._checked_model = model
        audio = node.borrow(marks.TAKE_S)
        check_audio(audio, settings)
        with self._lock:
            self._follow(settings)
            self.takes[mark], self._has_expired = audio, False
            self._change()

    def fit(self, node: Node, version: int) -> None:
        settings = node.settings
        with self._fitting:  # one process at a time: a Pi has little memory
            with self._lock:
                self._check(settings, version)
                check_places([self._places[mark] for mark in self.takes], settings)
                takes = [marks.Take(i + 1, np.array(self._places[i]), self.takes[i]) for i in sorted(self.takes)]
            result = calibrate_apart(settings, takes, node.model)
            with self._lock:
                self._check(node.settings, version)
                self._change(result)

    def changes(self, version: int, settings: Settings) -> editing.Changes:
        with self._lock:
            self._check(settings, version)
            if not (self._result and self._result.improved):
                raise UserError("There is no improvement to save. Calibrate first.")
            return self._result.changes

    def forget(self, has_expired: bool = False) -> None:
        with self._lock:
            self._has_expired, self.takes = has_expired and bool(self.takes), {}
            self._change()

    def _change(self, result: Calibration | None = None) -> None:
        self.version, self._result = self.version + 1, result

    def _check(self, settings: Settings, version: int) -> None:
        self._follow(settings)
        if version != self.version:
            raise EditedMeanwhile(CHANGED)

    def _follow(self, settings: Settings) -> None:
        """Marks and takes hold only for the geometry that they were made under."""
        if geometry_of(settings) != self._geometry:
            self._places = marks.suggested_places(marks.room_geometry(settings))
            self._geometry = geometry_of(settings)
            self.forget()


class SessionApi(FileApi):
    @property
    def session(self) -> Session:
        self.refuse_in_demo()
        return self.settings["calibration"]

    async def write_session(self) -> None:
        self.write(await self.in_thread(self.session.json, self.node.settings))


class Guide(SessionApi):
    async def get(self) -> None:
        await self.write_session()

    async def post(self) -> None:
        await self.in_thread(self.session.move, self.node.settings, self.body(MarksRequest).places)
        await self.write_session()

    async def put(self) -> None:
        findings = partial(self.session.changes, self.body(VersionRequest).version)
        await self.in_thread(save_findings, self.node, self.settings_path, findings)
        self.session.forget()
        await self.write_file()


class Takes(SessionApi):
    async def post(self) -> None:
        session = self.session
        await self.in_thread(session.listen, self.node, self.body(TakeRequest).mark)
        if session.forgetting:
            session.forgetting.cancel()
        session.forgetting = asyncio.get_running_loop().call_later(FORGET_AFTER_S, session.forget, True)
        await self.write_session()


class Fit(SessionApi):
    async def post(self) -> None:
        await self.in_thread(self.session.fit, self.node, self.body(VersionRequest).version)
        await self.write_session()


ROUTES: list[Any] = [("/api/calibration", Guide), ("/api/calibration/takes", Takes), ("/api/calibration/fit", Fit)]
