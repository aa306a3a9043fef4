"""The manual's tables of RPCs and metrics, against the daemon."""

import re

from api import POOL, ROOT


def test_the_metrics_page_lists_what_is_served(daemon):
    daemon.add_tenant("acme", **{"gc.count_barriers": "true"})
    served = set(re.findall(r"^# TYPE (\w+)", daemon.get("/metrics"), re.MULTILINE))
    assert set(re.findall(r"^\| `(tenure_\w+)`", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)) == served


def test_the_api_page_lists_every_rpc():
    sections = (ROOT / "docs/api.md").read_text().split("\n## ")
    for service in ("tenure.v1.Vm", "tenure.v1.Admin"):
        [section] = [each for each in sections if each.startswith(f"`{service}`")]
        listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]+", section, re.MULTILINE)))
        assert sorted(listed) == sorted(method.name for method in POOL.FindServiceByName(service).methods)
