"""Writes emotions.json: scikit-learn's Hamming loss on the tables in ML_RS_DATA."""

import json
import os
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import hamming_loss
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def main() -> None:
    folder = Path(os.environ["ML_RS_DATA"])
    train, test = (
        np.loadtxt(folder / f"emotions_{side}.csv", delimiter=",", skiprows=1)
        for side in ["train", "test"]
    )
    logistic = MultiOutputClassifier(LogisticRegression(max_iter=1000))
    learners = {
        "logistic": make_pipeline(StandardScaler(), logistic),
        "forest": RandomForestClassifier(n_estimators=500, random_state=0),
    }
    losses = {}
    for name, learner in learners.items():
        predicted = learner.fit(train[:, :-6], train[:, -6:]).predict(test[:, :-6])
        losses[name] = hamming_loss(test[:, -6:], predicted)
    Path(__file__).with_name("emotions.json").write_text(json.dumps(losses) + "\n")


if __name__ == "__main__":
    main()
