"""What the engine needs of Parquet, from pyarrow. It is imported only when a file needs it."""

import os
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq


def open_batches(content: bytes) -> Any:
    """A stream of batches, or else the reason why there is none."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        return pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
    except (pa.ArrowException, OSError) as error:
        return str(error)


class Writer:
    def __init__(self, path: bytes) -> None:
        self._path = os.fsdecode(path)
        self._writer: Any = None

    def append(self, columns: list[tuple[str, list[str] | bytearray]]) -> None:
        arrays = [
            pa.array(cells, pa.string())
            if isinstance(cells, list)
            else pa.array(memoryview(cells).cast("f").tolist(), pa.float32(), from_pandas=True)
            for _, cells in columns
        ]
        batch = pa.record_batch(arrays, names=[name for name, _ in columns])
        self._writer = self._writer or pq.ParquetWriter(self._path, batch.schema)
        self._writer.write_batch(batch)

    def finish(self) -> None:
        self._writer.close()
