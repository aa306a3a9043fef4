"""Files of tokens and of variables, as people save them, and at their limits."""

import pytest
from api import fails
from harness import PROBE

MIB = 1 << 20


@pytest.fixture
def load(daemon, home):
    """Reloads the daemon with this as acme's `token_file` or `env_file`."""

    def load(key, content):
        (home / "acme.txt").write_bytes(content)
        daemon.reload(tenants={"acme": {key: "acme.txt", "modules": {"probe": str(PROBE)}}})

    return load


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_any_line_end_will_do(daemon, home, load, ending):
    load("env_file", ending.join([b"# secrets", b"A=1", b"", b"B=2"]))
    assert daemon.vm("acme").call("environment").stdout == b"A=1\0B=2\0"
    load("token_file", ending.join([b"\xef\xbb\xbf# tokens", b" first-token ", b"second-token", b""]))
    assert len(daemon.admin().ListTokens().tokens) == 2
    assert daemon.vmctl("--token-file", home / "acme.txt", "exec", "probe", "add", 1, 2).stdout == b"3\n"
    with fails("INVALID_ARGUMENT", "acme.txt:3: a token is"):
        load("token_file", ending.join([b"first-token", b"", b"short"]))


def test_quotes_and_comments_around_a_value(daemon, load):
    values = {
        '"a b"  # why': "a b",
        "'a' # it's so, really": "a",
        '"a # b"': "a # b",
        '"say "hi" #1"': 'say "hi" #1',
        "a # b": "a # b",
        '"a"#b': '"a"#b',
        '""': "",
    }
    load("env_file", "".join(f"K{number}={text}\n" for number, text in enumerate(values)).encode())
    entries = daemon.vm("acme").call("environment").stdout.decode().split("\0")[:-1]
    assert [entry.partition("=")[2] for entry in entries] == list(values.values())
    with fails("INVALID_ARGUMENT", "acme.txt:2: the value's quote is not closed"):
        load("env_file", b'A=1\nKEY="Zmlyc3Q=\nc2Vjb25k="\n')


def test_the_last_value_of_a_variable_counts(daemon, load):
    load("env_file", b"A=1\nAB=2\nA=3\nB=\nA=4=4\nC=5\n")
    assert daemon.vm("acme").call("environment").stdout == b"AB=2\0B=\0A=4=4\0C=5\0"
    flags = [word for pair in ("D=7", "DE=", "D=8") for word in ("--env", pair)]
    output = daemon.vmctl("-t", "acme", "exec", *flags, "probe", "environment").stdout
    assert output == b"AB=2\0B=\0A=4=4\0C=5\0DE=\0D=8\0"


def test_a_created_token_that_a_file_lists_is_revoked_by_taking_it_out(daemon, vm, load):
    listed, other = (daemon.admin().CreateToken(tenant="acme").secret for _ in range(2))
    load("token_file", listed.encode())
    assert sorted(token.declared for token in daemon.admin().ListTokens().tokens) == [False, True]
    assert daemon.vm(token=listed).number("next") == 1
    load("token_file", b"")
    for _ in range(2):
        with fails("UNAUTHENTICATED"):
            daemon.vm(token=listed).call("next")
        assert daemon.vm(token=other).number("next") == 1
        daemon.restart()


def test_a_token_is_8_to_256_characters(daemon, load):
    load("token_file", b"a" * 8 + b"\n" + b"b" * 256)
    for token in ("a" * 8, "b" * 256):
        assert daemon.vm(token=token).number("next") == 1
    for size in (7, 257):
        with fails("INVALID_ARGUMENT", "8 to 256"):
            load("token_file", b"a" * size)


@pytest.mark.parametrize("key", ["token_file", "env_file"])
def test_such_a_file_is_utf8_and_at_most_1_mib(load, key):
    load(key, b"KEY=value\n".ljust(MIB))
    with fails("RESOURCE_EXHAUSTED", "acme.txt is larger than 1MiB"):
        load(key, b"KEY=value\n".ljust(MIB + 1))
    with fails("INVALID_ARGUMENT", "save it as UTF-8"):
        load(key, "KEY=value\n".encode("utf-16"))


def test_the_configuration_is_at_most_16_mib(daemon):
    text = daemon.config.read_bytes() + b"#"
    daemon.config.write_bytes(text.ljust(16 * MIB))
    daemon.admin().Reload()
    daemon.config.write_bytes(text.ljust(16 * MIB + 1))
    with fails("RESOURCE_EXHAUSTED", "larger than 16MiB"):
        daemon.admin().Reload()
