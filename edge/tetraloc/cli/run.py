"""`tetraloc run`."""

from contextlib import ExitStack

from tetraloc.cli.options import Config, Model, settings_path
from tetraloc.errors import UserError


def run(config: Config = None, model: Model = None) -> None:
    """Listen to the microphones and publish the talkers to MQTT."""
    from tetraloc.audio.alsa import alsa
    from tetraloc.service.log import log, start_logging
    from tetraloc.service.node import Node
    from tetraloc.settings import DEFAULT_PATH, Audio, Settings, load, versions

    alsa()
    path = settings_path(config) or DEFAULT_PATH
    versions.recover(path)
    # No card until there are settings: under a mistyped name, the defaults would publish wrong positions.
    settings = Settings(audio=Audio(device="")) if path.parent.is_dir() and not path.exists() else load(path)
    if not settings.audio.device and not settings.web.enabled:
        raise UserError(f'{path} names no sound card. Set [audio] device; "tetraloc doctor" lists the devices.')
    node = Node(settings, model, settings_file=path)
    node.stop_on_signals()
    start_logging()
    with ExitStack() as stack:
        if settings.web.enabled:
            from tetraloc.web.server import serve

            try:
                url = stack.enter_context(serve(node, path))
            except UserError as error:
                if not (settings.audio.device and isinstance(error.__cause__, OSError)):
                    raise
                log.warning("%s", error)  # a port that is taken must not cost the positions
            else:
                log.info(
                    "%s at %s", "The live view is" if settings.audio.device else f"{path} is not set up yet. Do so", url
                )
        node.run()
