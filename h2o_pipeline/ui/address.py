"""Where the page may listen. It has no login, so only this machine may reach it."""

import errno
import ipaddress
import os
import socket

from h2o_pipeline.errors import SettingError
from h2o_pipeline.settings import ServerSettings


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def free_address(settings: ServerSettings) -> tuple[str, int]:
    host = settings.host.strip("[]")
    if not is_loopback(host):
        raise SettingError(
            f"The page has no login, so it does not listen on {settings.host}. "
            "Use 127.0.0.1, and an SSH tunnel to reach it from another machine."
        )
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            if os.name == "posix":  # as the server does, so that a port that was just closed counts as free
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, settings.port))
            return host, probe.getsockname()[1]
    except OSError as error:
        raise unusable(host, settings.port, error) from error


def unusable(host: str, port: int, error: OSError) -> SettingError:
    cause = "is in use by another program" if error.errno in (errno.EADDRINUSE, None) else f"fails ({error.strerror})"
    return SettingError(f"Port {port} on {host} {cause}. Choose another with --port.")
