"""What the echo network can be shown of each candidate distance, by name. A model file says which names it takes.

A talker who faces away can be louder off a wall than directly. So the candidates go on past the room's surfaces:
there the peak is itself an echo, and the direct sound is sought before it.

A name is a promise to the model files that take it. To change what a feature means, add one with a new name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tetraloc.acoustics import SAMPLES_PER_M, Floats
from tetraloc.geometry import Geometry, Room, tangents
from tetraloc.geometry.installation import MOUTH_HEIGHT_M
from tetraloc.geometry.room import BOUNCES, ECHOES, OFF_ONE_WALL, Reflections
from tetraloc.locate import posterior
from tetraloc.locate.evidence import Peak
from tetraloc.locate.layout import DISTANCE_STEP, DISTANCES_M
from tetraloc.locate.ranging import echoes
from tetraloc.locate.ranging.search import PROBES, Findings, search

SURELY_DIRECT = 0.98  # a peak that is this sure to be a talker is not followed past the surfaces
RULED_OUT = -7.0  # in log odds: the direction network's opinion of a distance that is not worth searching
MOUTHS_WITHIN_M = 0.35  # of MOUTH_HEIGHT_M
CLEAR_OF_WALLS_M = 0.2
_WALL_WEIGHTS = (4 * OFF_ONE_WALL * (3 - BOUNCES)).astype(np.float32)  # back to nats; a first echo counts twice


@dataclass(frozen=True, eq=False)
class Features:
    """All within about -1 to 1."""

    searched: slice  # of DISTANCES_M
    found: dict[str, Floats]  # (searched,): what the search found at each distance. Zero at the others
    places: dict[str, Floats | float]  # (distances,), or one number for all
    echoes: dict[str, Floats]  # (searched, ECHOES)
    evidence: float  # in nats, that a mouth anywhere on the ray made the echoes
    wall_evidence: float  # about the same, of the echoes off the walls alone: near 0 once the array is turned

    def inputs(self, names: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
        """`places`: (distances, features). `echoes`: (distances, ECHOES, features)."""
        places = np.zeros((len(names["places"]), len(DISTANCES_M)), np.float32)
        for row, name in zip(places, names["places"], strict=True):
            if name in self.found:
                row[self.searched] = self.found[name]
            else:
                row[:] = self.places[name]
        per_echo = np.zeros((len(DISTANCES_M), ECHOES, len(names["echoes"])), np.float32)
        per_echo[self.searched] = np.array([self.echoes[name] for name in names["echoes"]]).transpose(1, 2, 0)
        return {"echoes": per_echo, "places": places.T.clip(-1, 1)}


def search_spread_rad(peak: Peak) -> Floats:
    return np.sqrt(peak.spread_rad.clip(max=0.3) ** 2 + (0.7 * posterior.ASKEW_RAD) ** 2)


def features(traces: Floats, peak: Peak, geometry: Geometry) -> Features:
    room = geometry.surroundings
    assert room is not None
    spread_rad, prior = search_spread_rad(peak), posterior.prior_logits(peak)
    ray_m = DISTANCES_M[:, None] * peak.direction
    reflections, source_m = room.reflections(ray_m), room.fold(ray_m)
    bounces = reflections.bounces
    leeway = room.leeway_m(ray_m) / (DISTANCES_M * spread_rad.max() + 0.05)
    stop = 1 + int(np.flatnonzero((bounces <= 2) & ((leeway > -3) | (peak.speech < SURELY_DIRECT))).max(initial=0))
    searched = slice(int((prior[:stop] > prior[:stop].max() + RULED_OUT).argmax()), stop)
    found, paths = _search(
        traces, peak, geometry, DISTANCES_M[searched, None], source_m[searched], reflections[searched]
    )
    to_wall_m, to_level_m = room.clearances_m(source_m)
    places = {
        "prior": prior / 4 + 1,
        "distance": np.log(DISTANCES_M / 1.7) / 2,
        "share_of_ray": np.log(DISTANCES_M / DISTANCES_M[max(int((leeway > 0).sum()) - 1, 0)]) / 1.5,
        "leeway": np.tanh(leeway / 4),
        "wall_clearance": np.tanh(to_wall_m * 2),
        "level_clearance": np.tanh(to_level_m * 2),
        "mouth_height": np.tanh((source_m[:, 2] + geometry.centre_m[2] - MOUTH_HEIGHT_M) * 1.5),
        "bounces": bounces / 2,
        "off_ceiling": reflections.off_ceiling,
        "off_floor": reflections.off_floor,
        "detour": np.tanh((DISTANCES_M - np.linalg.norm(source_m, axis=1)) / 2) * (bounces > 0),
        "spread_sideways": np.log(spread_rad[0] / 0.06) / 1.7,
        "spread_upwards": np.log(spread_rad[1] / 0.06) / 1.7,
        "elevation": peak.direction[2],
        "speech": np.log((peak.speech + 0.005) / (1.005 - peak.speech)) / 5,
        "array_size": np.log(np.linalg.norm(geometry.array.offsets_m) / 0.09),
        "room_volume": np.log(room.volume_m3 / 80) / 2,
        "array_height": np.tanh(geometry.centre_m[2] - 1.2),
        "array_headroom": np.tanh(room.high_m[2] - 1),
    }
    log_odds = found.evidence + prior[searched]
    evidence = np.logaddexp.reduce(log_odds)
    walls = float(np.exp(log_odds - evidence) @ (found.echoes["heard_tolerantly"] @ _WALL_WEIGHTS))
    return Features(searched, found.places | {"searched": np.ones(1)}, places, found.echoes | paths, evidence, walls)


def _search(
    traces: Floats, peak: Peak, geometry: Geometry, distances_m: Floats, source_m: Floats, reflections: Reflections
) -> tuple[Findings, dict[str, Floats]]:
    """Also the features of each echo's path. Where a candidate is an echo, the direct sound takes that echo's slot."""
    room = geometry.surroundings
    assert room is not None
    distances_m = distances_m.astype(np.float32)
    rows, columns = reflections.as_echoes(images := room.images(source_m))
    images.points_m[rows, columns] = source_m[rows]
    delays = echoes.echo_delays(distances_m * peak.direction, images.points_m, geometry.microphones_m)
    images_m = images.points_m.transpose(2, 0, 1)
    length_m = np.maximum(np.sqrt((images_m * images_m).sum(0)), 0.1)
    arrival = images_m / length_m
    pull = images.at_sources(arrival)
    pull[:, rows, columns] = arrival[:, rows, columns]
    pull = reflections.at_points(pull)
    # How many half samples later each echo comes when the candidate moves a step outwards, or a spread across.
    axes = np.array([peak.direction, *tangents(peak.direction)], np.float32)
    strides = np.array([DISTANCE_STEP, *search_spread_rad(peak)], np.float32)
    shift = (axes @ pull.reshape(3, -1)).reshape(pull.shape)
    shift[0] -= 1
    shift *= strides[:, None, None] * (2 * SAMPLES_PER_M * distances_m)
    probes_m = reflections.at_sources(distances_m * ((axes.T * strides) @ PROBES)[:, None])
    probes_m += source_m.T[..., None].astype(np.float32)
    nearness = np.minimum(distances_m / length_m, 1)
    found = search(traces, delays, shift, nearness, at_mouth(probes_m.transpose(1, 2, 0), room), images.visible)
    outwards, sideways, upwards = np.tanh(shift / 8)
    return found, {
        "shift_outwards": outwards,
        "shift_sideways": sideways,
        "shift_upwards": upwards,
        "nearness": 2 * nearness - 1,
        "extra_path": np.tanh((length_m - distances_m) / 3),
        "arrival_along_ray": (axes[0] @ arrival.reshape(3, -1)).reshape(length_m.shape),
        "arrival_elevation": arrival[2],
    }


def at_mouth(points_m: Floats, room: Room) -> Floats:
    """The log prior of a seated or standing talker's mouth."""
    return clear_of_wall(room.clearances_m(points_m)[0]) + at_usual_height(points_m[..., 2] - float(room.low_m[2]))


def clear_of_wall(clearance_m: Floats) -> Floats:
    """The log prior of a mouth that far before a wall."""
    return -25 * (CLEAR_OF_WALLS_M - clearance_m).clip(0, CLEAR_OF_WALLS_M)


def at_usual_height(heights_m: Floats) -> Floats:
    """The log prior of a mouth that far above the floor."""
    return -8 * (np.abs(heights_m - MOUTH_HEIGHT_M) - MOUTHS_WITHIN_M).clip(0, 0.4)
