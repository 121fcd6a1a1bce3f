"""A model file: an int8 LiteRT graph with several entry points, and a description of itself."""

import json
import os
import platform
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.locate.posterior import RadiusLaw
from tetraloc.locate.ranging.names import FORMAT_2_FEATURES, KNOWN_FEATURES

if platform.machine() == "armv7l":  # the same test as pyproject.toml's
    from tflite_runtime.interpreter import Interpreter
else:
    from ai_edge_litert.interpreter import Interpreter

SHIPPED = Path(__file__).parent.parent / "models"
DESCRIPTION = "tetraloc.json"  # in a zip archive after the graph, where LiteRT's own tools put a model's files
FORMAT = 4
OLDEST_FORMAT = 2  # which does not name its features
LARGEST_BYTES = 2**28


class Model:
    def __init__(self, model: str | Path | None = None) -> None:
        """`model` is the name of a shipped model or the path of a file."""
        shipped = {path.stem: path for path in SHIPPED.glob("*.tflite")}
        path = shipped.get(str(model or "default")) or Path(str(model))
        cure = f"Name a file from tetraloc-quantize, or a shipped model: {', '.join(sorted(shipped))}."
        if not path.is_file():
            raise UserError(f"There is no model {model}. {cure}")
        self.name = path.stem
        # Once it has freed a block this large, glibc keeps smaller ones. Else each window pays for fresh pages.
        np.empty(2**23, np.uint8)
        try:
            self._open(path)
        except (OSError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} is not a tetraloc model, or it is damaged. {cure}") from error

    def _open(self, path: Path) -> None:
        if path.stat().st_size > LARGEST_BYTES:
            raise ValueError("too large")
        content = path.read_bytes()
        self.description: dict[str, Any] = json.loads(zipfile.ZipFile(BytesIO(content)).read(DESCRIPTION))
        self.features: Mapping[str, Sequence[str]] = self.description.get("features", FORMAT_2_FEATURES)
        is_known = all(set(self.features[part]) <= set(known) for part, known in KNOWN_FEATURES.items())
        if self.description["format"] > FORMAT or not is_known:
            raise UserError(f"{path} was made by a newer tetraloc. Upgrade this one.")
        if self.description["format"] < OLDEST_FORMAT:
            raise ValueError("no release wrote this format")
        # A flipped bit in a weight would load, and give wrong positions.
        self.graph = content[: self.description["graph_bytes"]]
        if zlib.crc32(self.graph) != self.description["graph_crc32"]:
            raise ValueError("wrong checksum")
        with _without_stderr():
            interpreter = Interpreter(model_content=self.graph, num_threads=1)
            interpreter.allocate_tensors()
        self._runners = {name: interpreter.get_signature_runner(name) for name in self.description["signatures"]}

    @property
    def kind(self) -> str:
        return self.description["kind"]

    @property
    def is_default_kind(self) -> bool:
        """Only that kind finds directions and hears echoes, in any room."""
        return self.kind == "default"

    def inputs_of(self, signature: str) -> Iterable[str]:
        return self.description["signatures"][signature]["inputs"]

    def radius_law(self, with_room: bool, for_line: bool = False) -> RadiusLaw:
        return RadiusLaw(*self.description["radius_law"][("line" if for_line else "room") if with_room else "free"])

    def __call__(self, signature: str, **inputs: Floats) -> dict[str, Floats]:
        """Arrays go in and come out without the batch axis."""
        batched = {name: np.asarray(array, np.float32)[None] for name, array in inputs.items()}
        return {name: array[0] for name, array in self._runners[signature](**batched).items()}


@contextmanager
def _without_stderr() -> Iterator[None]:
    """LiteRT announces its delegate from C, and has no switch for that."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
