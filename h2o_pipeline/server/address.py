"""Where the server listens."""

import errno
import ipaddress
import socket

from h2o_pipeline.errors import SettingError
from h2o_pipeline.settings import ServerSettings

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # each with the way to it from this machine


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def listen(settings: ServerSettings) -> socket.socket:
    host = settings.host.strip("[]")
    if not host:  # which the system would take for every address
        raise SettingError("--host is empty. Give an address, such as 127.0.0.1.")
    try:
        return socket.create_server((host, settings.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise unusable(host, settings.port, error) from error
    except TypeError as error:  # how the socket module refuses a name that it cannot encode
        raise SettingError(f"--host is {host!r}. Give an address, such as 127.0.0.1.") from error


def free_address(settings: ServerSettings) -> tuple[str, int]:
    with listen(settings) as probe:
        return settings.host.strip("[]"), probe.getsockname()[1]


def from_here(listener: socket.socket) -> tuple[str, int]:
    """The host and port by which this machine reaches it."""
    host, port = listener.getsockname()[:2]
    return _EVERY_ADDRESS.get(host, host), port


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def unusable(host: str, port: int, error: OSError) -> SettingError:
    if error.errno in (errno.EADDRINUSE, None):
        return SettingError(f"Port {port} on {host} is in use by another program. Choose another with --port.")
    cause = str(error.strerror).partition(" (while")[0]
    return SettingError(f"Port {port} on {host} fails ({cause}). Check --host, or choose another with --port.")
