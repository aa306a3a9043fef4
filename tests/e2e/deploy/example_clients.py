"""Builds a program of examples/clients against an installed tree."""

import os
import shutil
import subprocess


def output(*words, **options):
    return subprocess.check_output(list(map(str, words)), stdin=subprocess.DEVNULL, text=True, **options)


def build_c(folder, name, prefix):
    flags = output("pkg-config", "--cflags", "--libs", "tenure", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    output("cc", "-Wall", "-Wextra", "-Werror", f"{name}.c", *flags.split(), "-o", name, cwd=folder)
    return [folder / name]


def build_python(folder, name, prefix):
    output("protoc", "-I", prefix / "include/tenure/v1", "--python_out=.", "vm.proto", cwd=folder)
    return ["/usr/bin/python3", folder / f"{name}.py"]


def build_go(folder, name, prefix):
    """With Debian's grpc-go, so that nothing is downloaded."""
    output("protoc", "-I", prefix / "include", "--go_out=.", "--go-grpc_out=.", "tenure/v1/vm.proto", cwd=folder)
    offline = {"GO111MODULE": "off", "CGO_ENABLED": "0", "GOPATH": f"{folder.parents[1]}:/usr/share/gocode"}
    output("go", "build", "-trimpath", "-o", name, ".", cwd=folder, env={**os.environ, **offline})
    return [folder / name]


LANGUAGES = {"c": build_c, "python": build_python, "go": build_go}


def build_client(clients, language, name, prefix, home):
    """The command that runs it."""
    return LANGUAGES[language](shutil.copytree(clients / language, home / "src" / name), name, prefix)
