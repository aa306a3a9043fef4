"""Tokens with a lifetime."""

import pytest
from api import fails
from harness import wait_until

DAY_MS = 86_400_000


def test_expiry_ends_open_calls_each_at_its_own_time(daemon, vm):
    lifetimes = (DAY_MS, 5000, 4000)
    lasting, *brief = (
        daemon.vm(token=daemon.admin().CreateToken(tenant="acme", lifetime_ms=ms).secret) for ms in lifetimes
    )
    vm.call("warn")
    streams = [client.GetLogs(follow=True) for client in (lasting, *brief)]
    for stream in streams:
        next(stream)
    for client, stream in zip(brief, streams[1:], strict=True):
        with fails("UNAUTHENTICATED", "expired"):
            list(stream)
        with fails("UNAUTHENTICATED", "expired"):
            client.call("add", 1, 2)
    lasting.call("warn")
    assert next(streams[0]).text
    streams[0].cancel()


def test_expiry_outlasts_a_restart(daemon, vm):
    expired, lasting = (daemon.admin().CreateToken(operator=True, lifetime_ms=ms) for ms in (1, DAY_MS))
    daemon.restart()
    with fails("UNAUTHENTICATED", "expired"):
        wait_until(lambda: not daemon.admin(expired.secret).GetDaemon())
    listed = {token.id: token for token in daemon.admin(lasting.secret).ListTokens().tokens}
    assert listed == {made.token.id: made.token for made in (expired, lasting)}
    assert lasting.token.expires_unix_ms == lasting.token.created_unix_ms + DAY_MS


def test_vmctl_sets_a_lifetime(daemon, vm):
    daemon.vmctl("token", "create", "acme", "--expires-in", "90d")
    daemon.vmctl("token", "create", "acme")
    expiring, lasting = daemon.admin().ListTokens().tokens
    assert (expiring.expires_unix_ms - expiring.created_unix_ms, lasting.expires_unix_ms) == (90 * DAY_MS, 0)
    assert b"EXPIRES" in daemon.vmctl("token", "list").stdout


@pytest.mark.parametrize(("lifetime", "message"), [("0", b"--expires-in"), ("36501d", b"36500 days")])
def test_a_lifetime_out_of_range_is_refused(daemon, vm, lifetime, message):
    done = daemon.vmctl("token", "create", "acme", "--expires-in", lifetime, check=False)
    assert done.returncode and message in done.stderr
    assert not daemon.admin().ListTokens().tokens
