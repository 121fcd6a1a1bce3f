"""Dry speech and noise from the user's folders, split so that no speaker or clip is in two parts."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
import soxr

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.errors import UserError

Part = Literal["train", "validation", "test"]
SUFFIXES = {".wav", ".flac", ".ogg", ".mp3"}
SILENT_BELOW = 0.003  # of the loudest 20 ms, in power: -25 dB
SHORTEST_SAMPLES = 3000
MOST_SAMPLES = 20 * 3600 * RATE_HZ  # 4.6 GB in memory; a larger corpus is sampled
WORD_SAMPLES, PIECE_SAMPLES = 2 * RATE_HZ, 5 * RATE_HZ


@dataclass(frozen=True)
class Corpus:
    """Clips at 16 kHz with a mean square of 1, without leading or trailing silence."""

    words: list[Floats]  # speech of under two seconds
    sentences: list[Floats]
    noises: list[Floats]

    @classmethod
    def load(cls, speech: Sequence[Path], noise: Sequence[Path], part: Part) -> "Corpus":
        voices = _clips(files_of(speech, part))
        if not voices:
            where = ", ".join(map(str, speech))
            raise UserError(f"No speech for the {part} part in {where}. Give audio of at least three speakers.")
        noises = _clips(files_of(noise, part))
        words = [clip for clip in voices if len(clip) < WORD_SAMPLES]
        sentences = [clip for clip in voices if len(clip) >= WORD_SAMPLES]
        return cls(words or sentences, sentences or words, noises)

    def in_pieces(self) -> "Corpus":
        """With long sentences cut up, so that each voice is drawn about as often as it is long."""
        pieces = (np.array_split(clip, math.ceil(len(clip) / PIECE_SAMPLES)) for clip in self.sentences)
        return replace(self, sentences=list(chain.from_iterable(pieces)))

    @property
    def fingerprint(self) -> int:
        """Tells one set of voices from another."""
        return zlib.crc32(repr([len(clip) for clip in self.words + self.sentences]).encode())


def speaker_of(path: Path) -> str:
    """From a Speech Commands or LibriSpeech file name. Any other file counts as a speaker of its own."""
    if "_nohash_" in path.stem:
        return path.stem.split("_nohash_")[0]
    fields = path.stem.split("-")
    return fields[0] if len(fields) == 3 and all(field.isdigit() for field in fields) else path.stem


def _audio_files(folders: Sequence[Path]) -> list[Path]:
    files = []
    for folder in folders:
        found = [
            path
            for path in sorted(folder.rglob("*"))
            # Speech Commands ships its noise among its words.
            if path.suffix.lower() in SUFFIXES and "_background_noise_" not in path.relative_to(folder).parts
        ]
        if not found:
            raise UserError(f"{folder} holds no audio. Name a folder of WAV, FLAC, Ogg or MP3 files.")
        files += found
    return files


def files_of(folders: Sequence[Path], part: Part) -> list[Path]:
    """By a hash of the owner's name, so that adding files moves nobody between parts."""
    files = _audio_files(folders)
    owners = [speaker_of(path) for path in files]
    shares = {owner: zlib.crc32(owner.encode()) / 2**32 for owner in owners}
    parts = {owner: "test" if s < 0.12 else "validation" if s < 0.2 else "train" for owner, s in shares.items()}
    if len(set(parts.values())) < 3:  # too few for chance to fill every part
        parts = dict(zip(sorted(shares, key=shares.__getitem__)[::-1], ["train", "validation", "test"], strict=False))
    return [path for path, owner in zip(files, owners, strict=True) if parts.get(owner, "train") == part]


def _clips(files: list[Path]) -> list[Floats]:
    clips, samples = [], 0
    for index in np.random.default_rng(0).permutation(len(files)):
        clip = trim_silence(read_clip(files[index]))
        if len(clip) >= SHORTEST_SAMPLES:
            clips.append(clip / np.sqrt(np.mean(clip**2)))
            samples += len(clip)
        if samples > MOST_SAMPLES:
            break
    return clips


def read_clip(path: Path) -> Floats:
    try:
        audio, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path} cannot be read as audio ({error.error_string}) Remove or replace it.") from error
    if not np.isfinite(audio).all():
        raise UserError(f"{path} holds samples that are not numbers. Remove or replace it.")
    return soxr.resample(audio[:, 0], rate_hz, RATE_HZ)


def trim_silence(clip: Floats) -> Floats:
    span = RATE_HZ // 50
    if len(clip) <= span:
        return clip[:0]
    clip = clip - clip.mean()
    energy = np.cumsum(np.pad(clip, span // 2).astype(float) ** 2)
    level = energy[span:] - energy[:-span]
    loud = np.flatnonzero(level > level.max() * SILENT_BELOW)
    return clip[loud[0] : loud[-1]] if len(loud) else clip[:0]
