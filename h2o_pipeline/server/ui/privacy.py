"""Tells the page's users what is sent to other machines."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from h2o_pipeline.server.address import is_loopback
from h2o_pipeline.settings import Settings


def what_leaves(settings: Settings, to_owner: bool) -> str:
    """Empty if all stays on this machine. Only the owner is told the others' names."""
    sent = {
        "Questions, chats and passages of your documents": settings.model.engine_urls(),
        "Search vectors, without their text,": [settings.library.chroma_url, settings.labels.redis_url],
    }
    return " ".join(
        f"{what} leave this machine, for {', '.join(hosts) if to_owner else 'a server that its owner chose'}."
        for what, urls in sent.items()
        if (hosts := _other_hosts(urls))
    )


def _other_hosts(urls: Iterable[str]) -> list[str]:
    hosts = (urlsplit(url).hostname for url in urls)
    return list(dict.fromkeys(host for host in hosts if host and not is_loopback(host)))
