"""Runs the check on a stream of audio, and puts right what it can."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.audio.channel_check.bass_coherence import Bass
from tetraloc.audio.channel_check.channel_state import CHANGE_AFTER_S, ChannelState, describe
from tetraloc.audio.channel_check.delay_evidence import MOST_SAMPLES
from tetraloc.audio.channel_check.delay_search import Delays, aligned
from tetraloc.audio.channel_check.digital_silence import Silence
from tetraloc.audio.channel_check.hearing import Witnesses
from tetraloc.audio.channel_check.hop_statistics import CONSTANT_POWER, Moments
from tetraloc.audio.channel_check.pairs import Pairs, hops_of
from tetraloc.audio.channel_check.polarity import Polarity

AGREE = 0.65  # correlation of the bass, which unrelated noise does not reach
COMMON = 0.45  # with less in every pair, the room gives nothing to judge by
DISAGREE = 0.45  # of the best pair's correlation, squared. Unrelated noise reaches 0.15 on average over one hop
OPPOSED = -0.2
ALIKE = 0.9999  # one channel may be a copy
STEADY = 2.0  # a change in the bass power from one hop to the next
RESTING_HOPS = 8  # between looks at a steady sound
LEARNED_HOPS = 32  # between looks for a delay, once the first seconds of sound have been heard
FLOOR_HOPS = 256  # between looks at a quiet room, for the floor that a sound must rise from
DOUBT_HOPS = 4  # that a doubt about the polarity lasts, if nothing settles it
FLOOR_DBFS = -120.0

ALL_ZERO = "All channels are zero. Check that the card is not muted (alsamixer) and the microphones have power."


class ChannelWatch:
    """Pure: it counts time in samples."""

    def __init__(self, microphones_m: Floats, numbers: Sequence[int] | None = None) -> None:
        """`microphones_m` is (microphones, 3), in any axes. `numbers` are the card's channels, for messages."""
        self._numbers = numbers or range(len(microphones_m))
        self._pairs = Pairs(microphones_m)
        self._witnesses = Witnesses(self._pairs)
        self._unheard = (None,) * len(microphones_m)
        self.forget()

    def forget(self) -> None:
        """Start afresh, as for a card that is plugged in again."""
        self._channels = [ChannelState() for _ in self._numbers]
        self._polarity, self._delays, self._silence = Polarity(self._pairs), Delays(self._pairs), Silence()
        self._late = self._delays.samples.tolist()
        self._tail: Floats | None = None  # of the audio before, while some channel is late
        self._bass: Bass | None = None
        self._powers = self._bass_powers = [0.0] * len(self._numbers)
        self._is_sound = True  # nothing speaks against any channel
        self._hops = self._rehearsed_hops = self._doubt_hops = 0
        self._unsettled_s = 0.0
        self.fault: str | None = None

    def interrupt(self) -> None:
        """For a gap in the audio, after which two cards may be apart by another amount."""
        self._delays.restart()

    @property
    def all_zero(self) -> bool:
        return self._silence.is_fault

    @property
    def is_at_ease(self) -> bool:
        """Whether nothing is being judged that a hop in every second would be too little for."""
        return self._is_sound and not self.fault and not self._doubt_hops and min(self._powers) > CONSTANT_POWER

    @property
    def suspicion(self) -> str | None:
        """What the newest evidence says, however little of it there is."""
        return self._describe(_with_late([channel.verdict for channel in self._channels], self._delays.suspected))

    @property
    def corrections(self) -> list[str]:
        """A sentence for each channel that `hear` puts right."""
        return list(filter(None, map(_correction, self._numbers, self._polarity.signs, self._delays.known)))

    def hear(self, audio: Floats) -> Floats | None:
        """The next (n, microphones) samples, a hop or more, put right. None if no position may be taken from them."""
        if len(audio) == HOP_SAMPLES:
            is_sound = self._judge(audio)
        else:
            verdicts, powers = zip(*((self._judge(hop), self._powers) for hop in hops_of(audio)), strict=True)
            is_sound, self._powers = all(verdicts), np.mean(powers, 0).tolist()
        corrected = self.corrected(audio)
        if is_sound and not self._doubt_hops and True not in self._delays.suspected and not self.all_zero:
            self.fault = None
            return corrected
        self.fault = self._describe(self._named_states)
        return None

    def rehearse(self, audio: Floats) -> bool:
        """Learn the delays, which takes seconds, from audio that `hear` will get later. Would more of it help?"""
        for hop in hops_of(audio):
            self._rehearsed_hops += 1
            self._delays.hear(hop)
        self._late = self._delays.samples.tolist()
        return self._delays.is_learning

    def report(self) -> list[dict[str, Any]]:
        return [
            {
                "channel": number,
                "level_dbfs": _dbfs(power),
                "state": "dead" if self.all_zero else state,
                "reversed": sign < 0,
                "late_samples": late,
                "correction": _correction(number, sign, late),
            }
            for number, power, state, sign, late in zip(
                self._numbers, self._powers, self._named_states, self._polarity.signs, self._delays.known, strict=True
            )
        ]

    def _judge(self, hop: Floats) -> bool:
        """Whether every channel is above suspicion."""
        seconds, moments = len(hop) / RATE_HZ, Moments(hop)
        self._hops += 1
        self._powers, before, self._bass_powers = moments.powers, self._bass_powers, moments.bass_powers
        is_steady = all(a < STEADY * b and b < STEADY * a for a, b in zip(before, moments.bass_powers, strict=True))
        agreements, lowest = moments.agreements(self._polarity.signs)
        best = max(agreements)
        hears: Sequence[bool | None] = self._unheard
        self._doubt_hops -= self._doubt_hops > 0
        if best > COMMON:
            hears = self._compare(hop, moments, agreements, lowest < OPPOSED, is_steady)
            unlike = DISAGREE * best**2 if best > AGREE else 0.0
            for channel, agreement, known in zip(self._channels, agreements, hears, strict=True):
                channel.disagreed_s = 0.0 if known else channel.disagreed_s + seconds * (agreement < unlike)
        elif self._hops % FLOOR_HOPS == 1:
            self._seek_delays(hop)
        if not (self._is_sound and moments.is_ordinary and best < ALIKE and False not in hears):
            for index, channel in enumerate(self._channels):
                channel.hear(moments.plain_fault(index, bool(hears[index])), hears[index], self._powers[index], seconds)
            self._is_sound = all(channel.is_sound for channel in self._channels)
        self._unsettled_s = self._unsettled_s + seconds if True in self._delays.unsettled else 0.0
        if moments.is_zero:
            self._silence.hear_zeros(seconds)
        else:
            self._silence.hear(seconds, self._is_sound and best > AGREE, is_steady)
        return self._is_sound

    def _compare(
        self, hop: Floats, moments: Moments, agreements: list[float], is_opposed: bool, is_steady: bool
    ) -> list[bool | None]:
        """Whether each channel hears what the others do, and on the way their polarity and delays."""
        hears: list[bool | None] = [agreement > AGREE or None for agreement in agreements]
        is_fresh = not is_steady or self._doubt_hops or any(channel.evidence_s for channel in self._channels)
        is_turn, is_learning = self._hops % RESTING_HOPS == 0, self._delays.is_learning
        if (is_fresh or is_turn) if is_learning else self._hops % LEARNED_HOPS == 0:
            self._seek_delays(hop)
        is_in_question = self._doubt_hops or is_opposed or not all(hears)
        is_due = (is_fresh or is_turn) if is_in_question else is_turn and is_learning
        # The wiring may bring hum to some channels and not to others, and with either sign.
        if is_due and not moments.is_mains(agreements.index(max(agreements))):
            bass = self._bass = Bass(aligned(hop, self._late), self._pairs, self._bass)
            self._seek_polarity(bass)
            hears = [
                known or self._witnesses.hears(bass, index, moments, not channel.is_sound)
                for index, (known, channel) in enumerate(zip(hears, self._channels, strict=True))
            ]
        return hears

    def _seek_polarity(self, bass: Bass) -> None:
        before = self._polarity.signs
        self._doubt_hops = DOUBT_HOPS * self._polarity.hear(bass)
        if self._polarity.signs != before and self._polarity.looks > DOUBT_HOPS and True not in self._delays.suspected:
            self._delays.restart()  # a cable was turned: what came before would cancel what follows

    def _seek_delays(self, hop: Floats) -> None:
        if self._hops > self._rehearsed_hops and self._delays.hear(hop):  # the same sound is no further evidence
            self._late = self._delays.samples.tolist()
            self._polarity = Polarity(self._pairs)  # a long delay turns the bass over too
            self._doubt_hops = DOUBT_HOPS

    def corrected(self, audio: Floats) -> Floats:
        """The next samples, put right and not judged."""
        tail, self._tail = self._tail, audio[-MOST_SAMPLES:].copy() if any(self._late) else None
        audio = aligned(audio, self._late, tail)
        return audio * np.array(self._polarity.signs, np.float32) if -1 in self._polarity.signs else audio

    @property
    def _named_states(self) -> list[str]:
        states = [channel.state for channel in self._channels]
        return _with_late(states, self._delays.unsettled) if self._unsettled_s > CHANGE_AFTER_S else states

    def _describe(self, states: list[str]) -> str | None:
        return ALL_ZERO if self.all_zero else describe(self._numbers, states)


def _with_late(states: list[str], is_late: list[bool]) -> list[str]:
    """Any other fault comes first, because it may be the cause."""
    return ["late" if late else "ok" for late in is_late] if set(states) == {"ok"} else states


def _correction(number: int, sign: int, late: int) -> str | None:
    faults = ["has reversed polarity"] * (sign < 0) + [f"is {late} sample{'s' * (late > 1)} late"] * (late > 0)
    return f"Channel {number} {' and '.join(faults)}, which is put right." if faults else None


def _dbfs(power: float) -> float:
    return round(max(FLOOR_DBFS, 10 * math.log10(max(power, 1e-30))), 1)
