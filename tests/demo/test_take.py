import pytest
import soundfile

from tetraloc import Tracker
from tetraloc.demo.take import EVENING, EVENING_SETTINGS, LESSON_S, RECORDING, Player, true_room_m

LAST_HOP_ENDS_S = soundfile.info(RECORDING).frames // 2048 * 0.128


@pytest.mark.parametrize("jitter_s", [-0.002, 0, 0.002])
def test_the_end_of_the_recording_is_never_taken_for_its_start(jitter_s):
    with Player() as player:
        end_s = player.started_s + LAST_HOP_ENDS_S + jitter_s
    assert player.played_s(end_s, repeat=False) == pytest.approx(LAST_HOP_ENDS_S)
    assert player.played_s(end_s + 0.128, repeat=False) is None
    assert player.played_s(end_s + LAST_HOP_ENDS_S, repeat=True) == pytest.approx(LAST_HOP_ENDS_S)
    assert player.played_s(end_s + 0.128, repeat=True) == pytest.approx(0.128)


def test_a_wait_is_left_out_of_the_recordings_time(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with Player() as plain, Player(wait_at_s=0.256) as player:
        expected = [plain.read() for _ in range(3)]
        hops = [player.read() for _ in range(5)]
        player.waits = False
        hops.append(player.read())
    assert all((hops[ours] == expected[theirs]).all() for ours, theirs in [(0, 0), (1, 1), (5, 2)])
    played_s = [player.played_s(player.started_s + 0.128 * hop, repeat=False) for hop in range(1, 7)]
    assert played_s == pytest.approx([0.128, 0.256, None, None, None, 0.384])


def test_the_evenings_lesson_gives_its_room_and_its_table_is_not_taken_for_a_low_ceiling():
    tracker = Tracker.from_config(EVENING_SETTINGS)
    tracker.feed(soundfile.read(EVENING, round(LESSON_S * 16000))[0])
    learned = tracker.surveyor.learned
    assert learned.state == "surveyed" and [each.kind for each in learned.furniture] == ["table"]
    assert sorted(learned.box.size_m) == pytest.approx(sorted(true_room_m()), abs=0.1)
