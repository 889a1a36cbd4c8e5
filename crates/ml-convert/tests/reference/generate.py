"""Writes a small model of each library, some rows, and the libraries' own predictions."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost

here = Path(__file__).parent
table = pd.read_csv(here.parents[3] / "data/penguins.csv")
x = table[["island", "bill_length_mm", "sex", "body_mass_g"]]
x = x.astype({"island": "category", "sex": "category"})
y = table.species.astype("category").cat.codes

first = lightgbm.LGBMClassifier(n_estimators=2, num_leaves=4, verbose=-1).fit(x, y)
first.booster_.save_model(here / "lightgbm.txt")
second = xgboost.XGBClassifier(n_estimators=2, max_depth=2, enable_categorical=True)
second.fit(x, y).save_model(here / "xgboost.json")

rows = np.r_[0:12, 12 : len(x) : 20]
expected = {
    "versions": [lightgbm.__version__, xgboost.__version__],
    "rows": rows.tolist(),
    "lightgbm": np.asarray(first.predict_proba(x.iloc[rows])).round(9).tolist(),
    "xgboost": second.predict_proba(x.iloc[rows]).astype(float).round(9).tolist(),
}
(here / "expected.json").write_text(json.dumps(expected) + "\n")
