"""The alerts and the dashboard, on a real Prometheus."""

import json
import math
import re
import subprocess
import urllib.parse
from pathlib import Path

import yaml
from api import fails
from harness import HTTP, PROBE, ROOT, built_guest, free_port, wait_until
from web import Site

MONITORING = ROOT / "deploy/monitoring"


def test_the_alerts_fire_when_they_should():
    tests = Path(__file__).with_name("alerts_test.yaml")
    subprocess.run(["promtool", "test", "rules", tests], check=True)
    for alert in re.findall(r"alert: (\w+)", (MONITORING / "alerts.yaml").read_text()):
        assert f"alertname: {alert}\n" in tests.read_text()


def has_data(address, query):
    try:
        with HTTP.open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}") as page:
            return any(not math.isnan(float(series["value"][1])) for series in json.load(page)["data"]["result"])
    except urllib.error.URLError as error:
        assert getattr(error, "code", 503) == 503, f"{query}: {error.read()}"
        return False


def test_every_query_has_data_on_a_busy_daemon(start_daemon, home, start_server):
    modules = {"proxy": str(built_guest("proxy")), "probe": str(PROBE)}
    site = Site(start_daemon, {"modules": modules, "routes": {"/": "proxy"}, "gc": {"count_barriers": True}})
    daemon, vm = site.daemon, site.vm
    job = {"job_name": "tenure", "scrape_interval": "500ms", "static_configs": [{"targets": [daemon.metrics_address]}]}
    config = home / "prometheus.yml"
    config.write_text(yaml.safe_dump({"rule_files": [str(MONITORING / "alerts.yaml")], "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    start_server(
        "prometheus", f"--config.file={config}", f"--storage.tsdb.path={home}/tsdb", f"--web.listen-address={address}"
    )

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    written = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    queries = {query.replace("$tenant", ".+").replace("$__rate_interval", "1m") for query in written}
    assert len(queries) >= 20
    queries |= {'up{job="tenure"} == 1', *re.findall(r"tenure_\w+", (MONITORING / "alerts.yaml").read_text())}

    vm.CreateInstance(name="kept", module="probe")

    def work_and_look():
        vm.call("churn", 100000, instance="kept")
        vm.Collect(kind="young")
        vm.PutValue(key="k", value=b"v")
        site.request(headers={"X-To": daemon.metrics_address})
        with fails("ABORTED"):
            vm.call("trap")
        queries.difference_update([query for query in queries if has_data(address, query)])
        return not queries

    try:
        wait_until(work_and_look, 90)
    finally:
        print("Without data:", queries)
