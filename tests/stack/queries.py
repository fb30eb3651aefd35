"""Every query of the dashboard and the alerts, and whether a Prometheus has data for it."""

import json
import math
import re
import time
from collections.abc import Callable
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from tests.stack.project import Document, dashboard, load_yaml

# The values that Grafana gives its variables when the dashboard is first opened.
VARIABLES = {
    "$job": "lakekey",
    "$instance": ".*",
    "$pipeline": ".*",
    "$__rate_interval": "20s",
    "$__range": "15m",
}


def dashboard_queries() -> dict[str, str]:
    queries = {}
    for variable in dashboard()["templating"]["list"]:
        if found := re.fullmatch(r"label_values\((.+), \w+\)", variable["query"]):
            queries[f"variable {variable['name']}"] = found[1]
    for panel in dashboard()["panels"]:
        for target in panel.get("targets", []):
            queries[f"panel {panel['title']} {target['refId']}"] = target["expr"]
    pattern = "|".join(map(re.escape, VARIABLES))
    return {name: re.sub(pattern, lambda m: VARIABLES[m[0]], q) for name, q in queries.items()}


def alert_queries() -> dict[str, str]:
    """Rewrites the alerts so that quiet ones return data: comparisons give 0 or 1, offsets 5s."""
    queries = {}
    for group in load_yaml("deploy/prometheus/alerts.yml")["groups"]:
        for rule in group["rules"]:
            unfiltered = re.sub(r"\s(>|<|==)\s", r" \1 bool ", rule["expr"])
            queries[f"alert {rule['alert']}"] = re.sub(r"offset \w+", "offset 5s", unfiltered)
    return queries


def get(url: str) -> Document:
    try:
        with urlopen(url, timeout=30) as reply:
            return dict(json.load(reply))
    except HTTPError as error:
        if error.code == 400:
            raise AssertionError(f"{url}: {error.read().decode()}") from error
        raise


def values(prometheus: str, query: str) -> list[float]:
    """The query's results, without the NaN that an empty histogram or a 0/0 gives."""
    series = get(f"{prometheus}/api/v1/query?{urlencode({'query': query})}")["data"]["result"]
    return [value for one in series if not math.isnan(value := float(one["value"][1]))]


def wait_until_none(what: str, remaining: Callable[[], list[str]], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            left = remaining()
        except OSError as error:
            left = [str(error)]
        if not left:
            return
        assert time.monotonic() < deadline, f"{what}: {left}"
        time.sleep(1)


def wait_for_data(prometheus: str, queries: dict[str, str]) -> None:
    assert queries
    wait_until_none(
        "no data", lambda: [name for name, q in queries.items() if not values(prometheus, q)]
    )
