"""The user's workflow files: when they change, and the last version that was valid."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

Files = dict[Path, bytes]

_SOURCE = (".yaml", ".yml", ".py")


class Sources:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self._scratch = folder, scratch
        self.valid = self._seen = self.read()
        self._reported: Files | None = self.valid

    def read(self) -> Files:
        """Only YAML and Python count, so a tool that writes beside itself causes no reload."""
        paths = list(self.folder.glob("*"))
        for workflow in filter(is_workflow, [self.folder, *paths]):
            for parent, folders, names in os.walk(workflow):
                folders[:] = [name for name in folders if _is_own_folder(Path(parent, name))]
                paths += [Path(parent, name) for name in names]
        files = {}
        for path in paths:
            if path.suffix.lower() in _SOURCE and not path.name.startswith("."):
                with suppress(OSError):  # An editor is replacing it; `check` reports one that stays unreadable.
                    files[path.relative_to(self.folder)] = path.read_bytes()
        return files

    def change(self) -> Files | None:
        """The new files, once they have been the same for two looks: an editor saves in several steps."""
        before, self._seen = self._seen, self.read()
        if self._seen != before or self._seen == self._reported:
            return None
        self._reported = self._seen
        return self._seen

    def overtaken(self, files: Files) -> bool:
        """Whether they have changed again. If so, `change` gives what comes next, even if that is these once more."""
        if self.read() == files:
            return False
        self._reported = None
        return True

    def last_valid(self) -> Path:
        """The folder itself, unless it has changed since it was valid: then a copy of how it was."""
        if self.read() == self.valid:
            return self.folder
        copy = Path(tempfile.mkdtemp(dir=self._scratch), self.folder.name)  # The name may be a workflow's.
        copy.mkdir()
        for path, content in self.valid.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(content)
        for place in {parent for path in self.valid for parent in path.parents}:
            for entry in (self.folder / place).glob("*"):
                # Tools still find their data files. A workflow that was added since stays out.
                is_new_source = entry.suffix.lower() in _SOURCE or is_workflow(entry)
                if not is_new_source and not (copy / place / entry.name).exists():
                    (copy / place / entry.name).symlink_to(entry)
        return copy


def is_workflow(folder: Path) -> bool:
    try:
        return any(name.lower() in ("workflow.yaml", "workflow.yml") for name in os.listdir(folder))
    except OSError:
        return False


def _is_own_folder(folder: Path) -> bool:
    is_installed = folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg")
    return not is_installed and not folder.name.startswith(".")
