"""Read a run directory, finished or not, without changing it."""

from dataclasses import dataclass
from pathlib import Path

from ksvm_exp.store.files import read_shards
from ksvm_exp.store.manifest import Manifest, read_manifest
from ksvm_exp.store.rows import Rows
from ksvm_exp.store.schema import CellInfo, RowRequest


@dataclass(frozen=True)
class StoredRun:
    directory: Path
    manifest: Manifest
    rows: Rows
    damaged: list[str]  # shards whose rows could not be read

    @property
    def cells(self) -> list[CellInfo]:
        """The cells of the latest command."""
        return [CellInfo(**fields) for fields in self.manifest["cells"]]

    def request(self, cell: CellInfo) -> RowRequest:
        """The rows that the cell's tables rest on."""
        return RowRequest.from_json(self.manifest["scopes"].get(cell.id, {}))


def read_run(directory: Path) -> StoredRun:
    manifest = read_manifest(directory)
    rows, damaged = Rows(), []
    for path, shard in read_shards(directory):
        if shard is None:
            damaged.append(f"{path.parent.name}/{path.name}")
        else:
            rows.add_shard(path.parent.name, shard)
    return StoredRun(directory, manifest, rows, damaged)
