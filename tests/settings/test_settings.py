import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tetraloc.errors import UserError
from tetraloc.geometry import Array
from tetraloc.geometry.presets import PRESETS
from tetraloc.settings import Audio, Mqtt, SettingsError, Web, Zone, load, read_password, validate
from tetraloc.settings.tables import ArrayTable, RoomTable

EXAMPLE = """name = "küche"
[array]
preset = "tetrahedron"
position = [2.5, 1.0, 1.2]
rotation = [90, 0, 0]
[room]
size = [5, 4.0, 2.6]
[[zones]]
name = "sofa"
corners = [[-1, 0], [2, 0], [2, 1], [-1, 1]]
"""
IN_A_ROOM = "[array]\nposition = [1, 1, 1]\n[room]\nsize = [5, 4, 2.6]\n"


@pytest.fixture
def loaded(tmp_path):
    def save_and_load(text, encoding="utf-8"):
        (tmp_path / "tetraloc.toml").write_bytes(text.encode(encoding))
        return load(tmp_path / "tetraloc.toml")

    return save_and_load


def test_a_quarter_turn_of_yaw_takes_x_to_y(loaded):
    geometry = loaded(EXAMPLE).geometry()
    assert geometry.microphones_m[0] == pytest.approx(0.1 / np.sqrt(8) * np.array([-1, 1, 1]))
    assert geometry.centre_m.tolist() == [2.5, 1.0, 1.2]
    assert geometry.room.size_m.tolist() == [5, 4, 2.6]


def test_an_empty_file_gives_the_defaults(loaded):
    assert loaded("") == load()
    assert load().geometry().room is None


def test_a_file_saved_by_notepad_reads_the_same(loaded):
    assert loaded(EXAMPLE.replace("\n", "\r\n"), "utf-8-sig") == loaded(EXAMPLE)


def test_a_file_in_another_encoding_is_refused_by_name(loaded):
    with pytest.raises(UserError, match="Save it as UTF-8"):
        loaded(EXAMPLE, "utf-16")


def test_letter_case_of_a_choice_does_not_matter(loaded):
    settings = loaded('[array]\npreset = "ReSpeaker-USB-v2"\n[audio]\nformat = "s32_le"')
    assert (settings.channels, settings.audio.format) == ((1, 2, 3, 4), "S32_LE")


def test_files_are_found_beside_the_settings(loaded, tmp_path):
    settings = loaded('model = "mine.tflite"\n[mqtt]\nusername = "a"\npassword_file = "secret"')
    assert (settings.model, settings.mqtt.password_file) == (str(tmp_path / "mine.tflite"), tmp_path / "secret")
    assert loaded('model = "paper"').model == "paper"


def test_tls_moves_the_default_port(loaded):
    assert (load().mqtt.tcp_port, loaded("mqtt.tls = true").mqtt.tcp_port) == (1883, 8883)


def test_facing_overrides_the_side_of_a_flat_array(loaded):
    flat = '[array]\npreset = "uma-8"\n'
    assert loaded(flat).geometry().front == pytest.approx([0, 0, 1])
    assert loaded(flat + 'facing = "down"').geometry().front == pytest.approx([0, 0, -1])


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_would_be_accepted_if_typed_in(preset, tmp_path):
    facing = {"facing": "+x"} if Array(PRESETS[preset].microphones_m).is_line else {}
    typed = validate({"array": {"microphones": PRESETS[preset].microphones_m.tolist(), **facing}}, tmp_path)
    assert typed.array.microphones_m == pytest.approx(PRESETS[preset].microphones_m)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[array]\npostion = [1, 1, 1]", 'array.postion: .* Did you mean "position"'),
        ("[Array]", 'Did you mean "array"'),
        ('[array]\nname = "a"', "top of the file"),
        ("size = [5, 4, 3]", r"under \[room\]"),
        ('[array]\npreset = "tetra"', 'Did you mean "tetrahedron"'),
        ("[array]\nposition = [1, 2]", r"must be \[x, y, z\]"),
        ("[array]\nposition = [1,5, 2, 1]", r"must be \[x, y, z\]"),
        ("[array]\nposition = [nan, 1, 1]", "finite"),
        ("[array]\nposition = [6, 1, 1]\n[room]\nsize = [5, 4, 2.6]", "outside the 5 x 4 x 2.6 m room"),
        ("[array]\nposition = [1, 1, 1]\n[room]\nsize = [500, 400, 260]", "not centimetres"),
        ("[array]\nposition = [0, 0, 0]\n[room]\nsize = [5, 0, 2]", "at least 1 m"),
        ("[room]\nmouth_height = [2, 1]", "low under high"),
        ("[room]\nmouth_height = [30, 205]", "not centimetres"),
        ("[room]\nsize = [5, 4, 2.6]", "array.position: is needed"),
        ("array.microphones = [[3, 3, 3], [3, -3, -3], [-3, 3, -3], [-3, -3, 3]]", "not centimetres"),
        ("array.microphones = [[0.16, 0, 0], [-0.16, 0, 0], [0, 0.05, 0], [0, 0, 0.05]]", "0.32 m apart"),
        ("array.microphones = [[0, 0, 0], [0.03, 0.03, 0], [0.06, 0.06, 0], [0.09, 0.09, 0]]", "is needed for a line"),
        ("array.microphones = [[0, 0, 0], [0, 0, 0], [0.05, 0, 0], [0, 0.05, 0]]", "same place"),
        ("array.microphones = [[2, 1, 1], [2.1, 1, 1], [2, 1.1, 1], [2, 1, 1.1]]", "from the array's centre"),
        ("array.microphones = [[0, 0, 0], [0.05, 0, 0], [0, 0.05, 0]]", "must be 4 to 8"),
        ('[array]\npreset = "uma-8"\nfacing = "+x"', "along the array's plane"),
        ('name = "up/stairs"', "not safe in an MQTT topic"),
        ('name = "$SYS"', "not safe in an MQTT topic"),
        ('name = "a\\nb"', "printable"),
        ('name = ""', "1 to 64"),
        ('mqtt.prefix = "home/#"', "not safe in an MQTT topic"),
        ('mqtt.host = "mqtt://me:hunter2@broker"', "only a name or an address"),
        ('mqtt.host = "a..b"', "mqtt.host"),
        ('mqtt.password = "hunter2"', 'Did you mean "password_file"'),
        ('mqtt.password_file = "secret"', "mqtt.username: is needed"),
        ('mqtt.ca_file = "ca.pem"', "not encrypted"),
        ("mqtt.port = 70000", "less than or equal to 65535"),
        ("audio.channels = [0, 1, 1, 2]", "different channels"),
        ("audio.invert = [5]", "among the channels"),
        ("audio.rate = 8000", "16000"),
        ('[[zones]]\nname = "a"', "either corners or azimuth"),
        ('[[zones]]\nname = "a"\ncorners = [[0, 0], [1, 1]]', "enclose nothing"),
        ('[[zones]]\nname = "a"\nazimuth = [0, 9]\nheight = [2, 1]', "low under high"),
        ('[[zones]]\nname = "a"\nazimuth = [0, 9]\n' * 2, "zones.1.name: 'a' is used twice"),
        (IN_A_ROOM + '[[zones]]\nname = "a"\ncorners = [[6, 0], [7, 0], [7, 1]]', "outside the room"),
        ('[zones]\nname = "a"', "must be a list"),
        ("name = “a”", "line 1 .* straight quotes"),
        ("#" * 200_000, "characters long"),
    ],
    ids=lambda value: value[:40],
)
def test_impossible_settings_get_one_line(loaded, text, message):
    with pytest.raises(UserError, match=message) as error:
        loaded(text)
    assert "tetraloc.toml" in str(error.value)
    assert "\n" not in str(error.value)
    assert "hunter2" not in str(error.value)


def test_each_bad_field_is_named(tmp_path):
    with pytest.raises(SettingsError) as error:
        validate({"name": "+", "mqtt": {"port": 0}, "zones": [{"name": "a"}]}, tmp_path)
    assert set(error.value.problems) == {"name", "mqtt.port", "zones.0.corners"}


def test_a_password_is_the_first_line_as_typed(tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf open sesame \r\nmore")
    assert read_password(tmp_path / "secret") == " open sesame "
    (tmp_path / "secret").write_text("\n")
    with pytest.raises(UserError, match="no password"):
        read_password(tmp_path / "secret")


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text("a./~+ \0é", max_size=4), lambda v: st.lists(v, max_size=4)
)


def tables(model):
    return st.dictionaries(st.sampled_from(list(model.model_fields)), VALUES, max_size=2)


@hypothesis_settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.fixed_dictionaries(
        {},
        optional={m.__name__.lower(): tables(m) for m in (ArrayTable, RoomTable, Audio, Mqtt, Web)}
        | {"name": VALUES, "model": VALUES, "zones": st.lists(tables(Zone), max_size=2)},
    )
)
def test_any_document_is_either_usable_or_explained(tmp_path_factory, document):
    try:
        settings = validate(document, tmp_path_factory.getbasetemp())
    except SettingsError as error:
        assert all(error.problems.values())
    else:
        assert np.isfinite(settings.geometry().microphones_m).all()
