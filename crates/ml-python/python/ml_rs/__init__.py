"""Fast classical machine learning.

Its modules hold estimators under scikit-learn's names. `train` goes from a raw table to a
tuned model, whose file the `ml` command and Rust programs read.
"""

from ._native import VERSION
from ._workflow import Candidate, Model, Training, load, train

__all__ = ["Candidate", "Model", "Training", "load", "train"]
__version__ = VERSION
