"""The turnlog that is running, packed as a wheel again.

A project cannot ask for turnlog by name, since a package of that name on a registry would be a stranger's. Nor can it
name where this one came from: an image's build sees no file outside the project, and has no login for a repository.
"""

import csv
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib.metadata import distribution
from importlib.resources import files
from io import BytesIO, StringIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

# An editable install does not record its packages.
PACKAGES = (
    "turnlog",
    "turnlog_cli",
    "turnlog_gateway",
    "turnlog_migrations",
    "turnlog_orchestrator",
    "turnlog_worker",
    "turnlog_workflows",
)
_METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")
_READABLE_FILE = 0o100644


def installed_wheel() -> tuple[str, bytes]:
    """Its file name and its content."""
    installed = distribution("turnlog")
    info = f"turnlog-{installed.version}.dist-info"
    contents = {path: content for package in PACKAGES for path, content in _package_files(package).items()}
    for file in _METADATA:
        contents[f"{info}/{file}"] = Path(str(installed.locate_file(info)), file).read_bytes()
    contents[f"{info}/RECORD"] = _record(contents, f"{info}/RECORD")

    wheel = BytesIO()
    with ZipFile(wheel, "w") as archive:
        for path, content in contents.items():
            entry = ZipInfo(path)  # With no date of today, so that the same code gives the same file.
            entry.external_attr = _READABLE_FILE << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return f"turnlog-{installed.version}-py3-none-any.whl", wheel.getvalue()


def _package_files(package: str) -> dict[str, bytes]:
    folder = Path(str(files(package)))
    contents = {}
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder.parent)
        # A clone may hold a .env.
        is_stray = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
        if file.is_file() and not is_stray:
            contents[path.as_posix()] = file.read_bytes()
    return contents


def _record(contents: dict[str, bytes], own_path: str) -> bytes:
    record = StringIO()
    rows = csv.writer(record)
    for path, content in contents.items():
        digest = urlsafe_b64encode(sha256(content).digest()).rstrip(b"=").decode()
        rows.writerow([path, f"sha256={digest}", len(content)])
    rows.writerow([own_path, "", ""])
    return record.getvalue().encode()
