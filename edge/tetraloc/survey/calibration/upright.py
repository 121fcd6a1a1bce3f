"""Which channel order stands a solid array upright. The survey can tell only from talkers who are spread all round."""

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.geometry import angle_deg
from tetraloc.settings import Settings

# A tetrahedron's orders put "up" on one of six axes, which are 90 degrees apart.
STRAIGHT_WITHIN_DEG = 35.0


def may_lie_on_its_side(settings: Settings) -> bool:
    """Whether cables in another order would sound like that. In a typed room, the survey finds any order."""
    array = settings.geometry().array
    return not (settings.room.size or array.is_flat) and any(each[2, 2] < 0.9 for each in array.symmetries.values())


def upright_channels(settings: Settings, up: Floats) -> tuple[int, ...]:
    """`up` is where a sound from straight above is heard. Of the orders that do, the nearest to the present one."""
    symmetries = settings.geometry().array.symmetries
    orders = [order for order, each in symmetries.items() if angle_deg(each @ up, [0, 0, 1]) < STRAIGHT_WITHIN_DEG]
    if not orders:
        raise UserError("That came from too far to the side. Get in line with the array's middle, and try again.")
    order = max(orders, key=lambda each: symmetries[each].trace())
    return tuple(settings.channels[microphone] for microphone in np.argsort(order))
