"""Runs the echo network, and turns its answer into a belief."""

from dataclasses import replace

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry, tangents
from tetraloc.locate import posterior
from tetraloc.locate.evidence import Belief, Echoes, Peak
from tetraloc.locate.layout import DISTANCE_STEP, DISTANCES_M
from tetraloc.locate.model import Model
from tetraloc.locate.ranging.features import at_usual_height, features, search_spread_rad
from tetraloc.locate.ranging.traces import echo_traces

MISFIT_M = 0.5  # when no echo is where it should be. Chosen on simulated homes with a 10 cm tape error
UNSEEN_M, UNSEEN_FROM = 1.5, 0.05  # more, where such a share of the floor is round a corner: the talker may be there
SIDE_TRUST = 0.5  # in the search's evidence for one side of a flat array. Fitted to simulated homes
TWO_SIDED_SPREAD = 1.35  # the networks learned from talkers in front, and are too sure of those near the plane


def by_echoes(model: Model, span: Floats, peak: Peak, geometry: Geometry) -> Belief:
    traces = echo_traces(span, geometry.array, peak)
    front = _on_one_side(model, traces, peak, geometry)
    if not geometry.is_two_sided:
        return front
    mirrored = replace(peak, direction=geometry.mirrored(peak.direction))
    behind = _on_one_side(model, traces, mirrored, geometry)
    log_odds = (
        SIDE_TRUST * (front.evidence - behind.evidence) + _usual_on(peak, geometry) - _usual_on(mirrored, geometry)
    )
    share = 0.5 + 0.5 * float(np.tanh(log_odds / 2))
    return Belief(
        np.concatenate([share * front.probability, (1 - share) * behind.probability]),
        np.concatenate([front.points_m, behind.points_m]),
        np.concatenate([front.spread_m, behind.spread_m]) * TWO_SIDED_SPREAD,
        share * front.speech + (1 - share) * behind.speech,
        share * front.misfit_m + (1 - share) * behind.misfit_m,
        evidence=max(front.evidence, behind.evidence),
        echoes=Echoes(peak, traces, max(side.echoes.wall_evidence for side in (front, behind) if side.echoes)),
    )


def _on_one_side(model: Model, traces: Floats, peak: Peak, geometry: Geometry) -> Belief:
    shown = features(traces, peak, geometry)
    out = model("range", **shown.inputs(model.features))
    spread_rad = search_spread_rad(peak)
    rays = peak.direction + (out["turn"] * spread_rad) @ np.array(tangents(peak.direction))
    points_m = rays * (DISTANCES_M / np.linalg.norm(rays, axis=1))[:, None]
    spread_m = DISTANCES_M * np.sqrt(((out["spread"] * spread_rad) ** 2).mean(1) + DISTANCE_STEP**2 / 24)
    probability = posterior.softmax(out["distance"])
    agreement = float(probability[shown.searched] @ shown.found["tolerant_evidence"])
    assert geometry.surroundings is not None
    unseen_m = UNSEEN_M * min(geometry.surroundings.unseen_share / UNSEEN_FROM, 1)
    misfit_m = (MISFIT_M + unseen_m) * (1 - max(agreement, 0)) ** 2
    speech, echoes = float(out["speech"][0]), Echoes(peak, traces, shown.wall_evidence)
    return Belief(probability, points_m, spread_m, speech, misfit_m, evidence=shown.evidence, echoes=echoes)


def _usual_on(peak: Peak, geometry: Geometry) -> float:
    """The log prior of a mouth anywhere on a peak's ray, before it leaves the room."""
    ray_m = DISTANCES_M[:, None] * peak.direction
    in_room = np.linalg.norm(geometry.fold(ray_m) - ray_m, axis=1) < 0.1
    usual = np.exp(at_usual_height(ray_m[:, 2] + geometry.centre_m[2]))
    return float(np.log((posterior.softmax(posterior.prior_logits(peak)) * usual) @ in_room + 1e-4))
