"""On a process's PYTHONPATH, it notes and refuses every connection, datagram and name look-up, its children's too."""

import os
import socket
import sys
from pathlib import Path

_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_SENDINGS = ("socket.connect", "socket.sendto", "socket.sendmsg")


def note(line):
    with Path(os.environ["NETWORK_NOTES"]).open("a") as notes:
        print(line, file=notes)


def refuse(event, arguments):
    if event in _LOOK_UPS or (event in _SENDINGS and arguments[0].family != socket.AF_UNIX):
        note(f"{event} {arguments[:2]}")
        raise OSError("This process may not use the network.")


note("watching")
sys.addaudithook(refuse)
