"""Counts for Prometheus. A label is a route's pattern, never a name that someone chose."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from h2o_pipeline.generation.text_model import Report
from h2o_pipeline.server.models import Models

MEDIA_TYPE = "text/plain; version=0.0.4"
_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._requests = Counter("h2o_requests", "API requests that have ended", ["route", "status"], registry=own)
        self._seconds = Histogram(
            "h2o_request_seconds", "How long they took", ["route"], registry=own, buckets=_SECONDS
        )
        self._tokens = Counter("h2o_tokens", "Tokens of API requests; prompt includes cached", ["kind"], registry=own)
        self._replies = Counter("h2o_generations", "Generations for API requests", ["finish_reason"], registry=own)
        self._ready = Gauge("h2o_model_ready", "1 once the model has loaded", registry=own)
        self._in_line = Gauge("h2o_requests_in_line", "Requests that run or wait, the page's too", registry=own)
        for kind in ("prompt", "cached", "completion"):
            self._tokens.labels(kind)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def generated(self, reports: Iterable[Report]) -> None:
        for report in reports:
            self._replies.labels(report.finish_reason).inc()
            self._tokens.labels("prompt").inc(report.prompt_tokens)
            self._tokens.labels("cached").inc(report.cached_tokens)
            self._tokens.labels("completion").inc(report.completion_tokens)

    def text(self, models: Models) -> bytes:
        self._ready.set(models.ready)
        self._in_line.set(models.queue.length)
        return generate_latest(self._registry)
