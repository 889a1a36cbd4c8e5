"""Loading a CSV file."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Array, Arrays, Stopwatch, peer

SUMMED = ["age", "income", "score", "ratio", "visits"]


@peer("csv-million", "pandas")
@peer("csv-tenth", "pandas")
def read_csv(data: Arrays, watch: Stopwatch) -> Array:
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        data["text"].tofile(path)
        frame = watch.time(lambda: pd.read_csv(path))
    return np.array([frame[name].sum() for name in SUMMED])
