import tomllib

import numpy as np
import pytest
from helpers.talk import TYPED

from tetraloc.errors import UserError
from tetraloc.files.memory import recall, remember
from tetraloc.geometry import rotation_matrix
from tetraloc.geometry.installation import Pose
from tetraloc.settings import Settings
from tetraloc.survey.box import Box
from tetraloc.survey.learned import Learned
from tetraloc.survey.report import room_json

TURN, DISTANCES_M = rotation_matrix(31, 2, -1), np.array([1.7, 3.5, 1.3, 2.7, 0.9, 1.7])
BOX = Box(TURN, DISTANCES_M, Box(np.eye(3), DISTANCES_M + 0.1))
LEARNED = Learned(BOX, (0.02, None, 0.03, 0.02, 0.05, 0.02), (Pose(TURN, DISTANCES_M[::2]),), 99, ("turned",))


def settings(text=TYPED):
    return Settings(**tomllib.loads(text))


@pytest.fixture
def path(tmp_path):
    remember(tmp_path / "memory", settings(), LEARNED)
    return tmp_path / "memory"


def test_it_comes_back_whole_whatever_else_the_settings_say(path):
    recalled = recall(path, settings(f'name = "hall"\n{TYPED}[[zones]]\nname = "z"\nazimuth = [0, 90]'))
    assert room_json(recalled) == room_json(LEARNED)
    assert (recalled.windows, recalled.box.anchor.distances_m.tolist()) == (99, (DISTANCES_M + 0.1).tolist())


@pytest.mark.parametrize(
    "text",
    [
        "",
        TYPED.replace("5.2", "5.3"),
        TYPED.replace("[room]", "rotation = [9, 0, 0]\n[room]"),
        f"{TYPED}[audio]\nchannels = [1, 0, 2, 3]",
    ],
)
def test_changed_settings_win(path, text):
    assert recall(path, settings(text)) is None


def test_a_damaged_file_is_never_half_read(path):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for at in rng.integers(whole.index(b'"crc32":'), len(whole), 200):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :]):
            path.write_bytes(content)
            try:
                assert room_json(recall(path, settings())) == room_json(LEARNED)  # a last digit may not count
            except UserError as error:
                assert "damaged" in str(error)


def test_a_newer_file_is_named_as_such(path):
    path.write_text('{"format": 2, "anything": []}')
    with pytest.raises(UserError, match="newer"):
        recall(path, settings())
