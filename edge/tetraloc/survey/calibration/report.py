"""A calibration in words, the same for the page and the command."""

from collections.abc import Iterable

from tetraloc.survey.calibration.fit import Calibration, Score


def rows(calibration: Calibration) -> list[tuple[str, str, str]]:
    """What, before, after."""
    before, after = _describe(calibration.before), _describe(calibration.after)
    return [(name, before[name], after[name]) for name in before]


def verdict(calibration: Calibration) -> str:
    if calibration.improved:
        return f"The error falls by {calibration.before.position_m - calibration.after.position_m:.2f} m."
    return "This is no better than the present settings, so they stay."


def _describe(score: Score) -> dict[str, str]:
    settings = score.settings
    assert settings.array.position and settings.room.size
    return {
        "Position error": f"{score.position_m:.2f} m",
        "Direction error": f"{score.direction_deg:.1f}°",
        "Channel order": _listed(settings.channels),
        "Reversed channels": _listed(settings.audio.invert) or "none",
        "Heading, pitch, roll": _listed(settings.array.rotation),
        "Array height": f"{settings.array.position[2]:.2f} m",
        "Ceiling": f"{settings.room.height or settings.room.size[2]:.2f} m",
    }


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number + 0:g}" for number in numbers)
