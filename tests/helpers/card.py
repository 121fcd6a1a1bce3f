"""A sound card behind the real libasound: the hardware end of socket_card.c."""

import errno
import secrets
import select
import socket
import threading
import time
from contextlib import suppress

import numpy as np

from helpers.waiting import wait_for

FORMATS = {"S16_LE": 2, "S24_LE": 6, "S32_LE": 10, "FLOAT_LE": 14, "S24_3LE": 32}  # snd_pcm_format_t
SWITCHES, VOLUMES, MAIN_SWITCH, PLAYBACK = range(4)  # the rows of `FakeCard.mixer`


def encode(audio, sample_format):
    bits = int(sample_format[1:3])
    whole = np.clip(np.round(audio.astype(float) * 2 ** (bits - 1)), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    if sample_format == "S24_3LE":
        return whole.astype("<i4").reshape(-1, 1).view("u1")[:, :3].tobytes()
    return whole.astype("<i2" if bits == 16 else "<i4").tobytes()


class FakeCard:
    """The ALSA device "array" in `alsa_config`. One program at a time can open it."""

    def __init__(self, folder, plugin):
        name = f"tetraloc-test-{secrets.token_hex(8)}"
        self.alsa_config = folder / f"{name}.conf"
        self._offer = folder / f"{name}.offer"
        self.mixer = np.memmap(folder / f"{name}.mixer", np.dtype("long"), "w+", shape=(4, 8))
        self.mixer[:] = [[1], [60], [1], [60]]
        self._devices = (
            f'pcm_type.socket_card.lib "{plugin}"\nctl_type.socket_card.lib "{plugin}"\n'
            f'pcm.array {{ type socket_card; socket "{name}"; offer "{self._offer}"; lock "{folder / name}.lock" }}\n'
            f'ctl.array {{ type socket_card; mixer "{self.mixer.filename}" }}\n'
        )
        self.call("Test array")
        self.stalled = self._busy = False
        self.speed = 1.0  # times real time; math.inf goes as fast as the reader
        self.frames_sent = 0
        self.frames_at_once = 512
        self._plugged, self._reader = True, None
        self.offer()
        self.play(np.random.default_rng(0).normal(0, 1e-4, (16000, 4)))
        self._server = socket.create_server(f"\0{name}", family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def call(self, description):
        self.alsa_config.write_text(f'{self._devices}pcm.array.hint.description "{description}"\n')

    def offer(self, rate=16000, format="S16_LE", channels=4):
        """All that the card can do, from its next opening."""
        self.rate, self.format, self.channels = rate, format, channels
        self._write_offer()

    def play(self, audio):
        """Loop (n, channels) audio at the card's rate, from its start."""
        self._tape = [np.asarray(audio), 0]

    def play_once(self, audio):
        """Returns when it has been sent. The tape before it then goes on."""
        before, self._tape = self._tape, [np.asarray(audio), 0, self._tape]
        wait_for(lambda: self._tape is before, "the audio to be read")

    def unplug(self):
        self._plugged = False
        self._write_offer()

    def plug(self):
        self._plugged = True
        self._write_offer()

    @property
    def busy(self):
        return self._busy

    @busy.setter
    def busy(self, busy):
        self._busy = busy
        self._write_offer()

    @property
    def is_open(self):
        if not (reader := self._reader):
            return False
        poll = select.poll()
        with suppress(ValueError):  # closed meanwhile
            poll.register(reader, select.POLLRDHUP)
            return not poll.poll(0)
        return False

    def close(self):
        self.unplug()
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _write_offer(self):
        """A file, because pyalsaaudio holds the GIL while it opens a device: no thread of ours could answer it."""
        error = errno.ENODEV if not self._plugged else errno.EBUSY if self._busy else 0
        draft = self._offer.with_suffix(".draft")
        draft.write_text(f"{error} {self.rate} {FORMATS[self.format]} {self.channels}")
        draft.replace(self._offer)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._reader = self._server.accept()[0]
                threading.Thread(target=self._serve, args=(self._reader,), daemon=True).start()

    def _serve(self, reader):
        with reader, suppress(OSError):
            if not reader.recv(1):  # the start of capture
                return
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**22 if self.speed < np.inf else 2**14)
            due_s = time.monotonic()
            while self._plugged and self._reader is reader:
                # A starved test must not send its arrears in one burst, which no card does.
                due_s = max(due_s + self.frames_at_once / self.rate / self.speed, time.monotonic() - 0.1)
                if (early_s := due_s - time.monotonic()) > 0:
                    time.sleep(early_s)
                if not self.stalled:
                    reader.sendall(self._next_bytes())
                    self.frames_sent += self.frames_at_once

    def _next_bytes(self):
        tape = self._tape
        frames = tape[0].take(np.arange(tape[1], tape[1] + self.frames_at_once), axis=0, mode="wrap")
        if tape[2:] and tape[1] + len(frames) >= len(tape[0]):
            self._tape = tape[2]
        tape[1] = (tape[1] + len(frames)) % len(tape[0])
        is_on = self.mixer[SWITCHES] * self.mixer[VOLUMES] * self.mixer[MAIN_SWITCH, 0] > 0
        return encode(frames if is_on.all() else frames * is_on[: frames.shape[1]], self.format)
