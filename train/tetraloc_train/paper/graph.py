"""The entry point of a model file that holds one of the paper's networks."""

from tetraloc.acoustics import WINDOW_SAMPLES
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc_train.export.graph import Graph, Signature
from tetraloc_train.paper.runs import PaperRun


def position_graph(run: PaperRun) -> Graph:
    """One of the paper's networks."""
    network = run.trained()
    position = Signature(
        "Half a second at 16 kHz, without DC and with a mean square of 1, to metres from the array's centre.",
        lambda waveform: {"position": network.run(network, waveform)},
        {"waveform": (WINDOW_SAMPLES, len(TETRAHEDRON_M))},
    )
    facts: dict[str, object] = {
        "kind": "position",
        "network": run.network,
        "radius_law": dict.fromkeys(["free", "room"], (1, 0, 0)),
    }
    facts |= {"core_minutes": round(run.minutes, 2)}
    knows = {"array": "tetrahedron", "microphones_m": TETRAHEDRON_M.tolist(), "rooms_m": run.plan.rooms_m}
    return Graph([network], {"position": position}, facts | knows)
