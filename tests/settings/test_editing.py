import resource
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tetraloc.settings import SettingsError, editing, versions

FILE = """\
# Our living room
name = "living-room"  # shown in Home Assistant

[array]
# measured on Sunday
position = [
    2.50,  # from the window
    1,     # from the door
    1.2,
]

# The box around it
[room]
size = [5.0, 4.0, 2.6]

# Where we sit
[[zones]]
name = "sofa"  # the green one
corners = [[0, 0], [2, 0], [2, 1], [0, 1]]
hold_s = 60

# Where we eat
[[zones]]
name = "table"
azimuth = [10, 80]

# The broker is in the cellar
[mqtt]
host = "cellar"
"""
SOFA = {"was": 0, "name": "sofa", "corners": [[0, 0], [2, 0], [2, 1], [0, 1]], "hold_s": 60}
TABLE = {"was": 1, "name": "table", "azimuth": [10, 80]}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "tetraloc.toml"
    path.write_text(FILE)
    return path


def save(path, changes):
    return editing.save(path, changes, versions.revision(path))


def test_saving_the_same_values_changes_no_byte(path):
    save(path, {"name": "living-room", "array": {"position": [2.5, 1.0, 1.2]}, "audio": {}, "zones": [SOFA, TABLE]})
    assert path.read_text() == FILE


def test_only_the_changed_values_differ(path):
    save(path, {"name": "den", "array": {"position": [2.5, 1.5, 1.2]}, "zones": [SOFA | {"name": "couch"}, TABLE]})
    assert path.read_text() == FILE.replace("living-room", "den").replace("1,  ", "1.5,  ").replace("sofa", "couch")


def test_a_new_key_or_zone_does_not_part_a_comment_from_the_table_below_it(path):
    save(path, {"array": {"rotation": [90, 0, 0]}, "zones": [SOFA, TABLE, {"name": "tv", "azimuth": [0, 9]}]})
    assert "rotation = [90, 0, 0]\n\n# The box around it\n[room]" in path.read_text()
    assert "azimuth = [0, 9]\n\n# The broker is in the cellar\n[mqtt]" in path.read_text()


@pytest.mark.parametrize("zones", [[], [SOFA], [TABLE]])
def test_a_removed_zone_leaves_the_comments_around_it(path, zones):
    assert [zone.name for zone in save(path, {"zones": zones}).zones] == [zone["name"] for zone in zones]
    for comment in ("# Where we sit", "# Where we eat", "# The broker is in the cellar\n[mqtt]"):
        assert comment in path.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        '[mqtt]\nhost = "a"',
        'array.preset = "uma-8"\nmqtt.host = "a"\n',
        'array = {preset = "uma-8"}\nzones = [{name = "old", azimuth = [1, 2]}]\n',
        '[[zones]]\nname = "old"\nazimuth = [1, 2]\n[mqtt]\nport = 5\n[[zones]]\nname = "older"\nazimuth = [1, 2]',
        "\ufeff" + FILE.replace("\n", "\r\n"),
    ],
)
def test_every_way_of_writing_toml_takes_the_changes(path, text):
    path.write_bytes(text.encode())
    zones = [{"name": "new", "azimuth": [3, 4]}]
    changes = {"name": "den", "array": {"position": [1, 2, 1]}, "room": {"size": [3, 3, 3]}, "mqtt": {"host": "b"}}
    save(path, changes | {"zones": zones})
    saved = tomllib.loads(path.read_text("utf-8-sig"))
    assert (saved["name"], saved["array"]["position"], saved["mqtt"]["host"]) == ("den", [1, 2, 1], "b")
    assert (saved["room"], saved["zones"]) == (changes["room"], zones)


TV = {"name": "tv", "azimuth": [0, 9]}
TV_TEXT = '\n[[zones]]\nname = "tv"\nazimuth = [0, 9]\n'
SCATTERED = """\
[[zones]]
name = "sofa"
corners = [
    [0, 0],  # door
    [1, 0],  # lamp
    [2, 0],  # window
    [2, 1],  # plant
]
# hold_s = 60

# --- Broker ---

[mqtt]
host = "cellar"
# Where we eat
[[zones]]
name = "table"
azimuth = [10, 80]
# ignore = true
"""
CORNERS = [[0, 0], [1, 0], [2, 0], [2, 1]]


@pytest.mark.parametrize("ending", ["", "  # last", "\n# last"])
def test_a_zone_is_added_to_a_file_with_no_final_newline(path, ending):
    text = '[[zones]]\nname = "table"\nazimuth = [10, 80]' + ending
    path.write_text(text)
    save(path, {"zones": [TABLE | {"was": 0}, TV]})
    assert path.read_text() == text + "\n" + TV_TEXT


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("corners", "more", "expected"),
    [
        (CORNERS, [TABLE], SCATTERED),
        (CORNERS, [TABLE, TV], SCATTERED + TV_TEXT),
        ([[0, 0], [2, 0], [2, 1]], [TABLE], SCATTERED.replace("    [1, 0],  # lamp\n", "")),
        ([[0, 0], [1, -1], [2, 0], [2, 1]], [TABLE], SCATTERED.replace("[1, 0]", "[1, -1]")),
        ([[0, 1], *CORNERS], [TABLE], SCATTERED.replace("    [0, 0]", "    [0, 1],\n    [0, 0]")),
        ([*CORNERS[:3], [3, 1], [2, 1]], [TABLE], SCATTERED.replace("    [2, 1]", "    [3, 1],\n    [2, 1]")),
        (
            CORNERS,
            [],
            SCATTERED.replace('[[zones]]\nname = "table"\nazimuth = [10, 80]', "# The zone 'table' was here."),
        ),
    ],
    ids=["same", "zone added", "corner removed", "corner moved", "corner first", "corner inserted", "zone removed"],
)
def test_comments_stay_with_their_zone_or_corner_and_line_ends_stay(path, start, newline, corners, more, expected):
    path.write_bytes((start + SCATTERED.replace("\n", newline)).encode())
    save(path, {"mqtt": {"host": "cellar"}, "zones": [{"was": 0, "name": "sofa", "corners": corners}, *more]})
    assert path.read_bytes().decode() == start + expected.replace("\n", newline)


def test_mixed_line_ends_stay(path):
    path.write_bytes(b'name = "a"\n[mqtt]\r\nhost = "a"\r\nport = 1\n')
    save(path, {"mqtt": {"port": 2}})
    assert path.read_bytes() == b'name = "a"\n[mqtt]\r\nhost = "a"\r\nport = 2\n'


def test_what_looks_like_a_header_in_a_string_stays_text(path):
    path.write_text('[mqtt]\nusername = """\n[room]"""\nhost = """\\\n[web]\\\n"""\n')
    assert save(path, {"mqtt": {"host": "b"}}).mqtt.username == "[room]"


names = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="/+#$"), min_size=1, max_size=9)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(names, min_size=4, max_size=4, unique=True), st.sets(st.integers(0, 3)), st.integers(3, 6))
def test_any_zones_read_back_as_given(tmp_path_factory, names, chosen, corners):
    path = tmp_path_factory.mktemp("zones") / "tetraloc.toml"
    path.write_text(FILE)
    zones = [{"name": names[i], "corners": [[k / 2, k * k / 9] for k in range(corners)]} for i in sorted(chosen)]
    save(path, {"zones": [zone | {"was": i if i < 2 else None} for i, zone in zip(sorted(chosen), zones, strict=True)]})
    assert tomllib.loads(path.read_text()).get("zones", []) == zones
    assert all(line in path.read_text() for line in FILE.splitlines() if line.startswith("#"))


def test_an_edit_made_meanwhile_is_not_overwritten(path):
    seen = versions.revision(path)
    path.write_text(FILE + "port = 1884\n")
    with pytest.raises(versions.EditedMeanwhile):
        editing.save(path, {"name": "den"}, seen)
    assert path.read_text() == FILE + "port = 1884\n"


def test_invalid_changes_are_not_saved(path):
    with pytest.raises(SettingsError) as refusal:
        save(path, {"array": {"position": [9, 1, 1]}})
    assert list(refusal.value.problems) == ["array.position"]
    assert path.read_text() == FILE


def test_a_write_that_runs_out_of_space_loses_nothing(path):
    script = (
        "import sys, pathlib, tetraloc.settings.editing as e; p = pathlib.Path(sys.argv[1]); "
        "e.save(p, {'name': 'den'}, e.versions.revision(p))"
    )
    result = subprocess.run(
        [sys.executable, "-Bc", script, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert "Nothing was changed" in result.stderr
    assert path.read_text() == FILE
    assert list(path.parent.iterdir()) == [path]


def test_a_link_and_the_permissions_survive(path):
    path.chmod(0o640)
    link = path.with_name("link.toml")
    link.symlink_to(path)
    save(link, {"name": "den"})
    assert link.is_symlink() and "den" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o640


def test_seats_and_loudspeakers_are_edited_like_zones(tmp_path):
    path = tmp_path / "tetraloc.toml"
    path.write_text('[[seats]]\nname = "a"  # mine\n\n# the radio\n[[loudspeakers]]\nhide = false\n')
    changes = {"seats": [{"was": 0, "name": "b"}, {"name": "c"}], "loudspeakers": []}
    assert editing.edited(path, changes) == (
        '[[seats]]\nname = "b"  # mine\n\n[[seats]]\nname = "c"\n\n# the radio\n# The loudspeaker was here.\n'
    )
