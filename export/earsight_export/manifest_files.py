"""Which files a manifest names."""

from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import Message

FILE_FIELDS = ("graph", "tokenizer", "vocabulary")  # How their names end.
KEPT_SOURCE = "earsight.v1.SoundModel.source"


def file_fields(message: Message) -> Iterator[tuple[Message, str]]:
    """Each field that holds a file's path, at any depth, with the message that has it."""
    for field, value in message.ListFields():
        if field.name.endswith(FILE_FIELDS) or field.full_name == KEPT_SOURCE:
            yield message, field.name
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for each in value if field.is_repeated else [value]:
                yield from file_fields(each)


def named_files(message: Message) -> set[str]:
    return {getattr(owner, field) for owner, field in file_fields(message)}


def keep_only(folder: Path, *messages: Message) -> None:
    """Deletes each file that none of them names."""
    used = {name for message in messages for name in named_files(message)}
    for path in [path for path in folder.iterdir() if path.name not in used]:
        path.unlink()
