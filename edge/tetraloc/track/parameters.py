"""Every number that decides what the tracker makes of its evidence.

`tetraloc-train tune` can fit those that have a range, and the values from the direction filter on are its own. The
others are rules that the docs state, or were chosen by hand on simulated homes. Evidence is in log odds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any


def tuned(value: float, low: float, high: float) -> Any:
    return field(default=value, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Parameters:
    # The schedule: when to look for further peaks, and when to range.
    another_above: float = tuned(0.3, 0.15, 0.7)  # the chance of a further talker that is worth a look,
    wary_another_above: float = tuned(0.8, 0.3, 0.98)  # and the same just after a look in vain
    range_every_s: float = tuned(0.5, 0.25, 1.0)
    range_slowing_s: float = tuned(0.25, 0.03, 0.5)  # a still talker has less to tell each time, so each wait grows,
    range_longest_wait_s: float = tuned(4.0, 1.0, 5.0)  # up to this,
    range_unsure_wait_s: float = tuned(0.8, 0.4, 2.0)  # or this while the radius is over the next
    sure_radius_m: float = tuned(0.5, 0.2, 1.5)
    range_hurried_s: float = 0.25  # for a newcomer who is not yet that well placed,
    hurried_rangings: float = 3  # until they have had so many
    settled_rangings: float = 4  # at one place, after which a voice is looked at once a window
    ranged_within_deg: float = tuned(6.0, 3.0, 15.0)  # the distances along another bearing say little about this one
    steady_below: float = tuned(0.25, 0.1, 0.5)  # the probability of walking

    # What a peak counts for. Windows overlap and share their mistakes, so each counts for less than it claims. A
    # sharp peak that is not surely speech is suspect; a vague one is only unsure of its direction.
    surest: float = tuned(0.005, 0.001, 0.02)  # no window is believed beyond this chance of being wrong
    sharp_deg: float = tuned(2.0, 1.0, 3.5)
    vague_deg: float = tuned(7.0, 4.0, 14.0)
    sharp_discount: float = tuned(1.6, 0.5, 3.0)
    vague_discount: float = tuned(0.4, 0.1, 1.5)
    sharp_most_against: float = tuned(3.0, 1.0, 6.0)
    vague_most_against: float = tuned(0.4, 0.1, 2.0)

    # Births.
    first_evidence: float = tuned(1.8, 0.8, 4.0)  # less gives false talkers, and more is late
    rival_evidence: float = tuned(3.0, 1.5, 8.0)  # while someone else speaks, whose echo it may be
    leap_evidence: float = tuned(2.0, 0.8, 5.0)  # that a known talker has moved there
    rival_s: float = tuned(0.5, 0.2, 1.5)
    speech_memory: float = tuned(0.9, 0.7, 0.98)  # the share of the evidence for a talker that is kept each hop,
    noise_memory: float = tuned(0.98, 0.95, 0.995)  # and of that against one: a dog barks again after some seconds
    most_against: float = tuned(6.0, 3.0, 12.0)
    forgotten_below: float = 0.2
    same_source_deg: float = tuned(15.0, 8.0, 30.0)

    # Association.
    same_talker_deg: float = 15.0
    shadow_deg: float = tuned(25.0, 15.0, 35.0)  # a weaker peak this near to a stronger one is what was left of it
    known_above: float = tuned(0.3, 0.1, 0.5)  # the probability of speech that will do where a talker is known to be
    gate_deg: float = 17.0  # plus two standard deviations. These four decide who keeps an id, which is not scored
    widest_gate_deg: float = 35.0
    widest_leap_deg: float = 50.0
    shift_deg: float = 25.0  # how far a still talker may move in a pause
    listening_s: float = 0.4
    restless_above: float = tuned(0.3, 0.1, 0.7)  # they were walking lately if the probability of it was over this,
    restless_memory: float = tuned(0.95, 0.85, 0.99)  # fading by this much each hop

    # A change of talker. These decide turns, so they were chosen on simulated meetings.
    fastest_m_s: float = 1.5  # in a pause; and a mouth may be
    lean_m: float = 0.5  # this much further
    seated_below: float = 0.3  # the probability that they were walking lately
    # By bearing.
    sway_m: float = 0.04  # a seated head, which with the next makes the least scatter about a seat
    sway_rad: float = 0.012
    seated_looks: float = 8  # at one bearing, before a peak can be said to stray from it
    stray_sigmas: float = 2.5
    change_looks: float = 3  # that stray to one place,
    change_sigmas: float = 3.5  # which is this far off after a pause,
    unbroken_change_sigmas: float = 5.0  # or this far without one
    sudden_share: float = 0.7  # of the way from the seat, that lies after the last peak at it
    # By distance.
    elsewhere_m: float = 0.45
    elsewhere_share: float = 0.6  # of a belief that must lie near its best distance, for that to count as sure
    overlap_below: float = 0.1  # of the new one that lies near the old distance
    # By room response.
    signature_slowing_s: float = 0.3  # between frames, for each that has shown them to sit
    least_frame_weight: float = 0.15
    least_signature_weight: float = 1.0  # of someone who is not yet known to sit, for another voice to be a change
    frames_alike: float = 0.1
    seated_matches: float = 2

    # Ends. Credit is the evidence that a track is speech; with none left, it ends.
    first_credit: float = tuned(4.0, 2.0, 8.0)
    settled_credit: float = tuned(15.0, 8.0, 30.0)
    most_credit: float = 40.0
    pause_s: float = 3.0
    pause_per_credit_s: float = 0.2  # so a noise that was taken for a word is soon gone

    # The direction filter.
    lag_s: float = tuned(0.283, 0.1, 0.35)  # a window's direction is about that of its middle
    still_drift_rad: float = tuned(0.00616, 0.001, 0.01)  # in a hop
    swerve_m_s: float = tuned(0.101, 0.02, 0.2)  # the change in a walker's velocity in a hop
    start_m_s: float = tuned(0.485, 0.25, 1.0)
    sets_off: float = tuned(0.0133, 0.004, 0.05)  # the chance of each change, in a hop
    stops: float = tuned(0.00906, 0.008, 0.1)
    walks_at_first: float = tuned(0.326, 0.1, 0.6)
    walks_after_leap: float = tuned(0.95, 0.3, 0.95)
    coasting: float = tuned(1.0, 0.7, 1.0)  # of the speed that is kept through a hop with no speech
    least_scatter_rad: float = tuned(0.0203, 0.003, 0.03)
    outlier_sigmas: float = tuned(1.62, 1.2, 5.0)
    walking_trust: float = tuned(0.565, 0.2, 1.0)  # windows overlap, so each says less about walking than it seems to

    # The distance filter.
    still_m_s: float = tuned(0.262, 0.08, 0.6)  # not zero: someone who walks straight at the array keeps their bearing
    walking_m_s: float = tuned(0.522, 0.3, 1.2)
    height_drift_m: float = tuned(0.0298, 0.02, 0.15)  # a mouth keeps its height, so elevation tells the distance
    height_gain: float = tuned(0.363, 0.15, 0.9)
    scatter: float = tuned(0.816, 0.3, 1.5)  # of a belief's spread: the part that changes from window to window
    jump_per_m3: float = tuned(0.0748, 0.005, 0.5)  # the chance that everything so far was wrong
    least_probability: float = 1e-4  # no window rules a distance out altogether
    memory_windows: float = tuned(9.1, 4.0, 20.0)  # of the averages
    walking_forgets: float = tuned(2.79, 1.0, 10.0)  # of the averages, each second
    # A still talker's errors repeat from window to window, so the product of windows is sure and wrong. So their
    # plain average, which never sharpens, makes up a growing share of the answer, up to this.
    repeated: float = 0.6

    # The answer.
    steep: float = tuned(
        0.26, 0.03, 0.5
    )  # the squared sine of the elevation at which a constant height is half trusted
    walker_radius_m: float = tuned(0.35, 0.1, 0.9)  # for the way since the window,
    strays_m_s: float = tuned(1.1, 0.4, 2.0)  # and for that since the last ranging
    unranged_radius: float = 0.82  # with no room, an average of windows is that much surer than one
    spread_gain: float = 0.3

    # How likely a mouth is outside the usual heights, against one within them. People fall more often than they climb.
    below_mouths: float = 0.6
    above_mouths: float = 0.05
    doubtful_rad: float = 0.3  # how far off the bearing may be when the echoes do not bear a talker out

    # A voice on the bearing of a zone to ignore is presumed to come from it,
    ignore_presumption: float = 12.0  # until a metre outside is this much likelier than one inside,
    ignore_firmness: float = 4.0  # times this for a voice that is new or already ignored
    ignore_blur: float = 0.1  # of the distance: echoes are often that far out
    ignore_widening: float = 1.5  # spreads, to each side of the bearing,
    ignore_most_widening_rad: float = 0.1  # up to this

    @classmethod
    def ranges(cls) -> dict[str, tuple[float, float]]:
        return {each.name: each.metadata["range"] for each in fields(cls) if each.metadata}

    @classmethod
    def of(cls, description: Mapping[str, Any]) -> "Parameters":
        """With what was tuned for a model, if its file says. Names that this release no longer has are left out."""
        tuned = description.get("tracking", {})
        return cls(**{each.name: float(tuned[each.name]) for each in fields(cls) if each.name in tuned})
