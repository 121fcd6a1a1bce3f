"""On PYTHONPATH, this keeps a node with no settings file off the usual ports, which may be a developer's own."""

import os
import socket

PORTS = {1883: int(os.environ["DEAD_PORT"]), 8750: 0}
_getaddrinfo = socket.getaddrinfo
socket.getaddrinfo = lambda host, port, *more, **named: _getaddrinfo(host, PORTS.get(port, port), *more, **named)
