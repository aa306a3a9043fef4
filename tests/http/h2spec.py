"""Runs h2spec against a daemon on loopback, without TLS and with. Usage: h2spec.py H2SPEC"""

import subprocess
import sys
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Daemon, make_certificate  # noqa: E402
from web import Site  # noqa: E402

# docs/http.md says why.
ON_CLOSED_STREAMS = {
    "http2/5.1: closed: Sends a DATA frame",
    "http2/5.1: closed: Sends a DATA frame after sending RST_STREAM frame",
    "http2/5.1: closed: Sends a HEADERS frame",
    "http2/5.1: closed: Sends a HEADERS frame after sending RST_STREAM frame",
    "http2/5.1.1: Sends stream identifier that is numerically smaller than previous",
}
KNOWN_FAILURES = {
    "http": ON_CLOSED_STREAMS | {"http2/3.5: Sends invalid connection preface"},
    "https": ON_CLOSED_STREAMS,
}


def failures(h2spec, url, report):
    flags = ["--tls", "--insecure"] if url.startswith("https") else []
    command = [h2spec, "--host", "127.0.0.1", "--port", url.rpartition(":")[2], "--timeout", "5", *flags]
    summary = subprocess.run([*command, "--junit-report", report], capture_output=True, text=True).stdout
    cases = list(xml.parse(report).iter("testcase"))
    assert cases, summary
    print(url.partition(":")[0], summary.splitlines()[-1])
    failed = [case for case in cases if case.find("error") is not None or case.find("failure") is not None]
    return {f"{case.get('package')}: {case.get('classname')}" for case in failed}, summary


def main(h2spec):
    with tempfile.TemporaryDirectory(prefix="tenure-") as folder:
        home = Path(folder)
        make_certificate(home, "site")
        keys = {"http": ["http://127.0.0.1:0", "https://127.0.0.1:0"]}
        keys["http_tls"] = {"cert_file": "site.crt", "key_file": "site.key"}
        site = Site(lambda **all_keys: Daemon(home, **all_keys).start(), {"hosts": ["127.0.0.1"]}, **keys)
        try:
            site.request(host="127.0.0.1")
            results = {url.partition(":")[0]: failures(h2spec, url, home / "report.xml") for url in site.urls}
        finally:
            status = site.daemon.stop()
    for scheme, (failed, summary) in results.items():
        if unexpected := failed - KNOWN_FAILURES[scheme]:
            print(summary.partition("Failures:")[2], scheme, "fails", unexpected)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
