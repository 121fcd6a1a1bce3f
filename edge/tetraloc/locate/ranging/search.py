"""Seeks the point beside a ray on which a room's echoes agree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import Floats
from tetraloc.geometry.room import BOUNCES
from tetraloc.locate.ranging.echoes import Heard, echo_odds
from tetraloc.locate.ranging.names import OF_EACH_SEARCH, SEARCHES

REACH = 32  # half samples to either side of a predicted delay: room for a tape error, and a wrong bearing
AT_ONCE = 43  # a third of the distances. All at once take 5 MB, in blocks that a node would map afresh each time

# Chosen by the error of the search alone, in simulated homes.
_BOUNCES = BOUNCES.astype(np.float32)
_USUAL_SIGMAS = np.repeat(1.8 * 0.65 ** (_BOUNCES[:, None] - 1), 2 * REACH + 1, 1)
_SCATTER, _BLOCKED = 2.8, 0.2
_TRUST = np.array([1, 3, 0.5, 0.5], np.float32)[:, None, None]  # of each of SEARCHES
_LOUDEST_SIGMAS = 30  # keeps the odds within float32


def _probes(count: int) -> Floats:
    """Evenly spread offsets: within one step along the ray, and about normal across it, in spreads. -> (3, count)."""
    index = np.arange(count)
    radius, angle = 1.5 * np.sqrt(-2 * np.log(1 - (index + 0.5) / count)), index * np.pi * (3 - np.sqrt(5))
    return np.array([index * np.sqrt(2) % 1 - 0.5, radius * np.cos(angle), radius * np.sin(angle)], np.float32)


PROBES = _probes(64)
_MOMENTS = np.array([PROBES[0] * 0 + 1, PROBES[1], PROBES[2], PROBES[1] ** 2 + PROBES[2] ** 2]).T


_FOUND = [f"{search}_{finding}" for search in SEARCHES for finding in OF_EACH_SEARCH]


@dataclass(frozen=True, eq=False)
class Findings:
    places: dict[str, Floats]  # (n,) each, about -1 to 1
    echoes: dict[str, Floats]  # (n, images) each, likewise
    evidence: Floats  # (n,): of the last search, in nats


def search(
    traces: Floats, delays: Floats, shift: Floats, nearness: Floats, at_mouth: Floats, visible: NDArray[np.bool_]
) -> Findings:
    """What four searches over PROBES find at each distance, and what each echo says there.

    Two are matched filters, for a room that is true to its box. Two take each echo to be displaced or blocked, as
    in a home; the last also adds `at_mouth`, the (n, probes) log prior of a talker's mouth.

    `delays`: (n, images, mics), in samples: where in the `traces` each echo should be.
    `shift`: (3, n, images), the half samples that a unit of PROBES delays each.
    `nearness`: (n, images), each echo's spreading against the direct sound's. `visible`: (images,), or (n, images).
    """
    parts = [slice(first, first + AT_ONCE) for first in range(0, len(delays), AT_ONCE)]
    heard = list(map(Heard(traces, REACH).around, (delays[part] for part in parts)))
    count = sum(np.count_nonzero(each[..., REACH]) for each in heard) * (2 * REACH + 1)
    scale = np.float32(np.sqrt(count / (sum(np.vdot(each, each) for each in heard) + 1e-9)))
    unseen = np.broadcast_to(~visible, nearness.shape)
    gain = nearness * 0.8**_BOUNCES
    gain /= np.sqrt((gain * gain).sum(1, keepdims=True))
    probed = (
        _probed(each * scale, shift[:, part], gain[part], at_mouth[part], unseen[part])
        for each, part in zip(heard, parts, strict=True)
    )
    best, moments, said = (np.concatenate(each, 1) for each in zip(*probed, strict=True))
    total = moments[..., :1]
    evidence = (best + np.log(total / PROBES.shape[1])) / np.maximum(_TRUST, 1)
    aside, squared = moments[..., 1:3] / total, moments[..., 3:] / total
    doubt = np.sqrt(np.abs(squared - (aside * aside).sum(2, keepdims=True)))
    behind = evidence - evidence.max(1, keepdims=True)
    found = np.concatenate([np.tanh(evidence / 8), 2 * np.tanh(behind / 6) + 1, aside / 3, doubt / 1.5 - 1], 2)
    return Findings(
        dict(zip(_FOUND, found.transpose(0, 2, 1).reshape(len(_FOUND), -1), strict=True)),
        dict(zip(("heard_anywhere", "heard_tolerantly", "heard_sharply"), np.tanh(said / 4), strict=True)),
        evidence[3, :, 0],
    )


def _probed(
    heard: Floats, shift: Floats, gain: Floats, at_mouth: Floats, unseen: NDArray[np.bool_]
) -> tuple[Floats, Floats, Floats]:
    """Each search's best score, the moments of its probes, and what each echo says. The distances are the 2nd axis."""
    odds = echo_odds(np.minimum(heard, _LOUDEST_SIGMAS), _USUAL_SIGMAS, _SCATTER, _BLOCKED)
    heard[..., :: 2 * REACH], odds[..., :: 2 * REACH] = 0, 1  # a probe beyond the reach learns nothing
    heard[unseen], odds[unseen] = 0, 1
    index = _look_ups(shift)
    sharp, odds = (table.take(index, mode="clip") for table in (heard, odds))
    anywhere = np.log(odds @ (_MOMENTS[:, 0] / PROBES.shape[1]))
    tolerant = np.log(odds, out=odds)
    matched, agreed = (gain[:, None] @ sharp)[:, 0], np.ones_like(_BOUNCES) @ tolerant
    scores = np.array([matched, matched, agreed, agreed]) * _TRUST
    scores[3] += at_mouth
    best = scores.max(2, keepdims=True)
    weights = np.exp(np.maximum(scores - best, -30))
    moments = weights @ _MOMENTS
    weights /= moments[..., :1]
    said = [anywhere, (tolerant @ weights[3, ..., None])[..., 0], (sharp @ weights[1, ..., None])[..., 0]]
    return best, moments, np.array(said)


def _look_ups(shift: Floats) -> np.ndarray:
    """Where each probe finds each echo in the flat table of all delays. -> (n, images, probes)."""
    index = shift.reshape(3, -1).T @ PROBES
    np.clip(index, -REACH, REACH, out=index)
    width = 2 * REACH + 1
    index += np.arange(REACH + 0.5, len(index) * width, width, dtype=np.float32)[:, None]
    return index.astype(np.intp).reshape(*shift.shape[1:], -1)
