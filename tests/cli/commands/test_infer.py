"""`unbeknown infer`: what it prints and saves."""

import csv
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import unbeknown as ub


def test_json_equals_the_library_result(run_command, flats):
    result = run_command(
        "infer flats.csv --target PRICE --thresholds 150000 --weighting Gaussian --json"
    )
    model = ub.fit(flats, "price", weighting="gaussian")
    expected = model.infer(flats.iloc[:2], thresholds=[150000])
    assert [each["row"] for each in result.json] == [1, 2]
    for name in ("estimate", "standard_error", "unknown", "n_members"):
        assert [each[name] for each in result.json] == pytest.approx(expected[name].values)
    first, second = result.json
    assert list(first["quantiles"]) == ["0.05", "0.5", "0.95"]
    assert list(first["probability"].values()) == pytest.approx(expected["probability"][0].values)
    assert sum(first["unknown_by"].values()) == pytest.approx(first["unknown"])
    assert (first["outside"], second["outside"]) == ([], ["area"])
    assert "2 rows without" in result.err


def test_table_has_a_line_per_query(run_command, flats):
    header, typical, outside = run_command("infer flats.csv -t price").out.splitlines()
    assert header.split() == [
        "row",
        "area",
        "town",
        "price",
        "90%",
        "interval",
        "s.e.",
        "unknown",
        "why",
    ]
    assert typical.split()[:2] == ["1", "80"]
    assert outside.endswith(f"area above {flats['area'][2:].max():g}")


def test_wide_table_fits_80_columns_with_its_identifier(run_command, flats):
    wide = flats.assign(**{f"long name {i}": 1 for i in range(9)})
    wide.insert(0, "id", [f"f{row}" for row in wide.index])
    wide.to_csv("wide.csv", index=False)
    lines = run_command("infer wide.csv -t price").out.splitlines()
    assert max(map(len, lines)) <= 80
    assert [line.split()[1] for line in lines] == ["id", "f1", "f2"]
    tables = run_command("explain wide.csv -t price --row 1").out.split("\n\n", 2)[2]
    assert max(map(len, tables.splitlines())) <= 80


def test_no_features(run_command):
    Path("one.csv").write_text("y\n1\n2\n6\n")
    (answer,) = run_command("infer one.csv -t y --json").json
    assert (answer["estimate"], answer["unknown"]) == pytest.approx((3, 1 / 4))
    answer, _ = run_command("infer flats.csv -t price --json --features", "").json
    assert answer["unknown"] == pytest.approx(1 / 79)
    assert "Unknown 0.25." in run_command("explain one.csv -t y").out


@pytest.mark.parametrize(
    ("labels", "options"),
    [(("big", "small"), ""), ((True, False), ""), (("1", "0"), "--kind label")],
)
def test_label_target(run_command, flats, labels, options):
    size = pd.Series(np.where(flats["area"] > 60, *labels), flats.index, object)
    flats.assign(price=size.mask(flats.index <= 2)).to_csv("sized.csv", index=False, na_rep="NA")
    answer = run_command(f"infer sized.csv -t price {options} --json").json[0]
    assert answer["estimate"] == labels[0]
    assert sum(answer["probability"].values()) == pytest.approx(1)
    assert "probability" in run_command(f"infer sized.csv -t price {options}").out
    assert (
        f"price {labels[0]} (" in run_command(f"explain sized.csv -t price {options} --row 1").out
    )
    assert run_command(f"evaluate sized.csv -t price {options} --folds 2").out.startswith("Brier ")


def test_output_files(run_command, flats):
    flats.assign(score=7).to_csv("scored.csv", index=False)
    printed = run_command("infer scored.csv -t price -o out.csv --json").json
    saved = pd.read_csv("out.csv")
    assert saved[["row", "area", "input_score"]].values.tolist() == [[1, 80, 7], [2, 900, 7]]
    assert saved["score"].tolist() == pytest.approx([each["score"] for each in printed])
    assert run_command("infer scored.csv -t price -o out.NC").out == ""
    with xr.open_dataset("out.NC") as opened:
        assert opened["case"].values.tolist() == [1, 2]
        assert opened["estimate"].values == pytest.approx(saved["estimate"].to_numpy())


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    "line",
    [
        "infer flats.csv -t price -o ./flats.csv",
        "infer flats.csv -t price -o link.csv",
        "infer other.csv -t price --queries link.csv -o flats.csv",
        "evaluate link.csv -t price -o flats.csv",
        "explain flats.csv -t price --row 1 --plot link.png",
    ],
)
def test_input_is_never_overwritten(run_command, flats, link, line):
    link("flats.csv", "link.csv")
    link("flats.csv", "link.png")
    flats.to_csv("other.csv")
    assert "is an input file" in run_command(line).err
    assert list(pd.read_csv("flats.csv")) == list(flats)


def test_markup_formulas_and_control_characters_are_escaped(run_command):
    rows = ["-1,=1+1", "-2,=1+1", "8,[red]x", "9,[red]x", "20,\x1b[2Jy", "21,\x1b[2Jy"]
    Path("odd.csv").write_text("\n".join(["@x,y", *rows, "-1.5,", "8.5,", "20.5,"]))
    for line in ("infer odd.csv -t y", "explain odd.csv -t y --row 8 --top 6"):
        out = run_command(line).out
        assert "[red]x" in out and "\x1b" not in out
    assert "\\x1b[2Jy" in run_command("infer odd.csv -t y").out
    assert "\x1b" not in run_command("infer odd.csv -t", "\x1b[2J").err
    assert run_command("infer odd.csv -t y -o out.csv --json").json[0]["estimate"] == "=1+1"
    with open("out.csv", newline="") as file:
        first = next(csv.DictReader(file))
    assert (first["estimate"], first["'@x"]) == ("'=1+1", "-1.5")


def test_panel_of_counts_shows_its_keys_first_and_whole_intervals(run_command, flats):
    panel = flats.assign(price=flats["price"] // 40_000, firm=[*"abcdefgh"] * 10)
    panel.to_csv("panel.csv", index_label="rownames")
    header, first, _ = run_command("infer panel.csv -t price --groups firm").out.splitlines()
    assert header.split()[:3] == ["row", "firm", "area"]
    assert re.search(r" \d+ to \d+ ", first)
    assert "rownames" not in run_command("explain panel.csv -t price --row 1").out


def test_another_value_of_a_constant_column_in_the_queries_is_named(run_command, flats):
    flats.assign(floor=1).to_csv("ground.csv", index=False)
    Path("queries.csv").write_text(f"area,town,floor\n80,{flats.town[2]},1\n80,{flats.town[2]},9\n")
    run_command("fit ground.csv -t price --output model.nc")
    for source in "ground.csv -t price", "--model model.nc":
        same, other = run_command(f"infer {source} --queries queries.csv --json").json
        assert (same["reason"], other["reason"]) == ("", "floor=9: no rows")
