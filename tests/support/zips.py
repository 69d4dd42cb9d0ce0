"""Zips whose stored entries begin on pages, as an APK's libraries do."""

import io
import struct
import zipfile
from unittest import mock

from support.binaries import PAGE

ALIGNMENT_FIELD = 0xD935


def aligned_zip(entries, *, prefix=b"", zip64=False, comment=b""):
    """Returns the bytes, and where each entry's begin. The zip's offsets leave the prefix out."""
    data, offsets = io.BytesIO(), {}
    limit = mock.patch.object(zipfile, "ZIP64_LIMIT", 0 if zip64 else zipfile.ZIP64_LIMIT)
    with limit, zipfile.ZipFile(data, "w") as archive:
        archive.comment = comment
        archive.writestr("classes.dex", "deflated " * 99, zipfile.ZIP_DEFLATED)
        for name, contents in entries.items():
            start = len(prefix) + data.tell() + 30 + len(name) + 4 + (20 if zip64 else 0)
            entry = zipfile.ZipInfo(name)
            entry.extra = struct.pack("<HH", ALIGNMENT_FIELD, -start % PAGE) + bytes(-start % PAGE)
            archive.writestr(entry, contents)
            offsets[name] = start + -start % PAGE
    return prefix + data.getvalue(), offsets
