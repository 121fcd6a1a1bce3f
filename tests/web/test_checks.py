from itertools import permutations

import numpy as np
import pytest

from tetraloc.errors import UserError
from tetraloc.geometry import rotation_matrix
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.presets import PRESETS
from tetraloc.settings import Settings, validate
from tetraloc.survey.box import Box
from tetraloc.survey.calibration.accepting import disagreements, may_be_upside_down, mirrored, stood_up
from tetraloc.survey.calibration.upright import upright_channels
from tetraloc.survey.learned import Learned
from tetraloc.survey.report import as_settings
from tetraloc.web.wording import beside_fields, plain


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "kinect"])
def test_mirroring_turns_the_sound_of_every_place_into_that_of_its_image(preset, tmp_path):
    array = {"preset": preset, "position": [1.5, 1.0, 0.9], "rotation": [20, 0, 0]}
    array |= {"facing": "+x"} if preset == "ps3-eye" else {}
    zones = [{"name": "sofa", "corners": [[3, 2], [4, 2], [4, 3]]}]
    before = Settings(array=array, room={"size": [5, 4, 2.6]}, zones=zones)
    changes = as_settings(mirrored(Learned.of_typed(before.geometry())), before)
    after = validate({"array": array | changes["array"], "audio": changes["audio"], "room": changes["room"]}, tmp_path)

    def paths_m(settings, mouth_m):
        geometry = settings.geometry()
        by_microphone = np.linalg.norm(geometry.centre_m + geometry.microphones_m - mouth_m, axis=1)
        return by_microphone[np.argsort(settings.channels)]

    np.testing.assert_allclose(paths_m(after, (1.5, 2.5, 1.4)), paths_m(before, (3.5, 2.5, 1.4)), atol=0.002)
    np.testing.assert_allclose(changes["zones"][0]["corners"], [[2, 2], [1, 2], [1, 3]])
    assert "mirror image" in disagreements(changes, before)[-1]


def test_a_sound_from_above_stands_up_a_tetrahedron_in_any_order_of_its_cables():
    true_m, above = PRESETS["tetrahedron"].microphones_m, np.array([0.3, -0.2, 1])
    for cables in permutations(range(4)):
        leads_m = (true_m @ above)[list(cables)]  # how much earlier each channel hears it
        channels = upright_channels(Settings(), np.linalg.lstsq(true_m, leads_m, rcond=None)[0])
        assert np.linalg.lstsq(true_m, leads_m[list(channels)], rcond=None)[0][2] == pytest.approx(1)
    assert upright_channels(Settings(), above) == (0, 1, 2, 3)
    with pytest.raises(UserError, match="too far to the side"):
        upright_channels(Settings(), np.ones(3))


def test_a_flat_array_that_was_taken_to_hang_can_be_stood_on_its_table():
    settings = Settings(array={"preset": "respeaker-usb-v2"})
    hanging = Box(rotation_matrix(30, 0, 180), np.array([1, 3, 1.5, 2.5, 2.0, 0.05]))
    learned = Learned(hanging, (0.01,) * 6, (Pose(np.eye(3), np.zeros(3)),), 100)
    assert may_be_upside_down(learned, settings) and not may_be_upside_down(learned, Settings())
    changes = as_settings(stood_up(learned), settings)
    assert changes["array"] == {"position": [1, 2.5, 0.75], "rotation": [-30, 0, 0]}
    assert changes["room"]["size"] == [4, 4, 2.75] and "audio" not in changes


def test_only_what_a_tape_would_show_counts_as_a_disagreement():
    typed = Settings(array={"position": [1, 1, 1]}, room={"size": [5, 4, 2.6]})
    found = {"room": {"size": [5.6, 4.1, 2.6]}, "array": {"position": [1.05, 1, 1], "rotation": [3, 1, 0]}}
    assert disagreements(found, typed) == ["They make the length 5.60 m, not 5.00 m."]


def test_the_files_key_names_do_not_reach_the_page():
    assert beside_fields({"array.position": "is needed with [room] size: say where the array stands."}) == {
        "array.position": "The array's place is needed with the room's size: say where the array stands."
    }
    assert "[" not in plain("Check that it runs, and [mqtt] port and tls. Check [audio] channels, and its firmware.")
