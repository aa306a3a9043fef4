"""Giving guests files through the API, as a client with stock protobuf would."""

from api import message_class

FileArchive = message_class("tenure.v1.FileArchive")
KIND_NAMES = message_class("tenure.v1.FileEntry").DESCRIPTOR.enum_types_by_name["Kind"].values_by_number


def mount(path, files=None, **fields):
    """Encoded, so that several can be joined. `files` maps paths to contents, or to the fields of their entries."""
    entries = [
        {"path": name, **(value if isinstance(value, dict) else {"data": value})}
        for name, value in (files or {}).items()
    ]
    return FileArchive(entries=[{"kind": "MOUNT", "path": path, **fields}, *entries]).SerializeToString()


def read_folder(folder):
    """For `mount`."""
    return {
        str(path.relative_to(folder)): {
            "modified_unix_ns": path.stat().st_mtime_ns,
            **({"kind": "DIRECTORY"} if path.is_dir() else {"data": path.read_bytes()}),
        }
        for path in folder.rglob("*")
    }


def changes_in(encoded):
    return [(KIND_NAMES[entry.kind].name, entry.path, entry.data) for entry in FileArchive.FromString(encoded).entries]
