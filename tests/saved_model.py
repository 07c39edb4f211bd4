"""Writes the model file of the current versions, and its answers: `python tests/saved_model.py`.

Run it once for each new FORMAT_VERSION or STATE_VERSION. Earlier files are never written again.
"""

from pathlib import Path

import pandas as pd
from example_tables import make_houses

import unbeknown as ub
from unbeknown.persistence import FORMAT_VERSION, STATE_VERSION

DIRECTORY = Path(__file__).parent / "saved_models"
CURRENT_PATH = DIRECTORY / f"format-{FORMAT_VERSION}-state-{STATE_VERSION}.nc"
QUERIES = pd.DataFrame(
    {"area": [60, 150, 220], "age": [5, None, 40], "town": ["Ayr", "Cork", "Ely"]}
)
ANSWERS = ["estimate", "standard_error", "unknown"]

if __name__ == "__main__":
    model, path = ub.fit(make_houses(40), "price"), CURRENT_PATH
    model.save(path)
    model.infer(QUERIES)[ANSWERS].to_dataframe().to_csv(path.with_suffix(".csv"))
