"""Times `ml serve` beside FastAPI with LightGBM, and imported models beside their origins.

    python shipping.py ML_COMMAND DATA_FOLDER

It needs `wrk`, `ml_rs` and requirements.txt. The load comes from the same machine.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

CONNECTIONS = 8


def peer_app() -> Any:
    """The peer at its quickest: no frames, no validation, and one thread in each worker."""
    from fastapi import FastAPI, Request
    from fastapi.responses import JSONResponse

    booster = lightgbm.Booster(model_file="lightgbm.txt")
    levels = json.loads(Path("levels.json").read_text())
    app = FastAPI()

    async def predict(request: Request) -> JSONResponse:
        row = await request.json()
        cells = [
            own.get(row[name], np.nan) if own else row[name] for name, own in levels
        ]
        share = booster.predict(np.array([cells], float), num_threads=1)[0]
        return JSONResponse({"predictions": [{"p": share}]})

    app.post("/predict")(predict)
    return app


@contextmanager
def serving(*command: str) -> Iterator[tuple[int, int]]:
    """The process and its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [*command, "--port", str(port)], stdout=subprocess.DEVNULL
    ) as own:
        try:
            time.sleep(5)
            yield own.pid, port
        finally:
            own.terminate()


def load(port: int, seconds: int) -> tuple[int, str]:
    """The number of requests, and how they went."""
    options = [
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}s",
        "--latency",
        "-s",
        "rows.lua",
    ]
    text = subprocess.check_output(
        ["wrk", *options, f"http://127.0.0.1:{port}"], text=True
    )
    if "Non-2xx" in text or "Socket errors" in text:
        raise RuntimeError(text)
    count, rate, tail = (
        re.findall(pattern, text)[0]
        for pattern in (r"(\d+) requests in", r"Requests/sec:\s*(\d+)", r"99%\s*(\S+)")
    )
    return int(count), f"{rate} requests a second, 99% within {tail}"


def memory(process: int) -> str:
    return " ".join(
        re.findall(r"VmRSS:\s*(.*)", Path(f"/proc/{process}/status").read_text())
    )


def servers(ml: str, table: Path, x: Any, y: Any) -> None:
    rows = [
        json.dumps(json.dumps(row))
        for row in json.loads(x[:1000].to_json(orient="records"))
    ]
    Path("rows.lua").write_text(
        f"local rows, all, at = {{{','.join(rows)}}}, {{}}, 0\n"
        "init = function() for i, row in ipairs(rows) do\n"
        "  all[i] = wrk.format('POST', '/predict', nil, row) end end\n"
        "request = function() at = at % #all + 1 return all[at] end\n"
    )
    lightgbm.LGBMClassifier(verbose=-1).fit(x, y).booster_.save_model("lightgbm.txt")
    codes = [
        (name, {own: code for code, own in enumerate(getattr(kind, "categories", []))})
        for name, kind in x.dtypes.items()
    ]
    Path("levels.json").write_text(json.dumps(codes))
    subprocess.check_output(
        [ml, "train", table, "--target", y.name, "-o", "default.model"]
    )
    subprocess.check_output([ml, "import", "lightgbm.txt", "-o", "imported.model"])
    workers = ["--workers", str(os.cpu_count()), "--log-level", "error"]
    uvicorn = ["-m", "uvicorn", "--app-dir", str(Path(__file__).parent), *workers]
    with serving(sys.executable, *uvicorn, "--factory", "shipping:peer_app") as (
        _,
        port,
    ):
        print("FastAPI with LightGBM:", load(port, 8)[1])
    with serving(ml, "serve", "imported.model") as (_, port):
        print("ml serve, the same trees:", load(port, 8)[1])
    with serving(ml, "serve", "default.model") as (process, port):
        total = 0
        while total < 1_000_000:
            count, verdict = load(port, 8)
            total += count
            print(
                f"ml serve, the default model: {verdict}; {memory(process)} after {total}"
            )


def imports(x: Any, y: Any) -> None:
    import ml_rs
    import xgboost

    numbers = pd.DataFrame(
        np.random.default_rng(0).normal(size=(30_000, 28))
    ).add_prefix("x")
    signal = np.sin(numbers).sum(axis=1) + numbers.x0 * numbers.x1
    for name, rows, target in [("Adult", x, y), ("28 numbers", numbers, signal > 0)]:
        target, many = pd.factorize(target)[0], pd.concat([rows] * 10)
        origins: list[Any] = [
            lightgbm.LGBMClassifier(verbose=-1),
            xgboost.XGBClassifier(enable_categorical=True),
        ]
        for origin in origins:
            getattr(origin.fit(rows, target), "booster_", origin).save_model(
                "origin.json"
            )
            models: list[Any] = [origin, ml_rs.import_model("origin.json")]
            theirs, ours = (
                min(timeit.repeat(partial(own.predict_proba, many), number=1, repeat=3))
                for own in models
            )
            gap = np.abs(
                models[0].predict_proba(many) - models[1].predict_proba(many)
            ).max()
            print(
                f"{type(origin).__name__}, {name}: {theirs:.3f} s, imported {ours:.3f} s, within {gap:.0e}"
            )


if __name__ == "__main__":
    command, adult = (
        str(Path(sys.argv[1]).resolve()),
        Path(sys.argv[2], "adult_train.csv.gz").resolve(),
    )
    features = pd.read_csv(adult)
    income = features.pop("income")
    features = features.astype(
        dict.fromkeys(features.select_dtypes(exclude="number"), "category")
    )
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        imports(features, income)
        servers(command, adult, features, income)
