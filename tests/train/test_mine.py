import numpy as np
import soundfile
from helpers.commands import run
from helpers.speech import dry_speech

from tetraloc_train.simulate.corpus import files_of, speaker_of


def test_only_what_sounds_like_speech_is_kept_and_only_from_the_training_part(tmp_path):
    (noise := tmp_path / "noise").mkdir()
    hiss = np.random.default_rng(0).normal(0, 0.02, 32000)
    for index in range(12):
        soundfile.write(noise / f"hiss{index}.wav", hiss, 16000)
        soundfile.write(noise / f"radio{index}.wav", np.concatenate([hiss / 10, dry_speech(1, 1)]), 16000)
    done = run("tetraloc-train", "mine", tmp_path / "hard", "--noise", noise)
    assert done.returncode == 0, done.stderr
    radios = {path.stem for path in files_of([noise], "train") if "radio" in path.stem}
    kept = list((tmp_path / "hard").iterdir())
    assert {speaker_of(path) for path in kept} == radios and len(radios) < 12
    assert all(soundfile.read(path)[0].std() > hiss.std() / 5 for path in kept)
    again = run("tetraloc-train", "mine", tmp_path / "hard", "--noise", noise)
    assert (again.returncode, "is in use" in again.stderr) == (1, True)
