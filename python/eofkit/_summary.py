"""A result in a few lines of HTML."""

from html import escape

import xarray as xr

_ROWS = 10
_COLUMNS = {  # Of those that a result has along `mode`: the heading and the format.
    "series_name": ("series", ""),
    "eigenvalue": ("eigenvalue", ".5g"),
    "singular_value": ("singular value", ".5g"),
    "period": ("period (steps)", ".4g"),
    "e_folding": ("e-folding (steps)", ".4g"),
    "ratio": ("ratio", ".3f"),
    "variance_fraction": ("variance", ".1%"),
    "squared_covariance_fraction": ("squared covariance", ".1%"),
    "correlation": ("correlation", ".3f"),
    "pattern_correlation": ("pattern correlation", ".3f"),
    "p_value": ("p-value", ".3g"),
    "significant_fraction": ("significant points", ".1%"),
    "separated": ("separated", ""),
    "residual": ("residual", ".0e"),
}
_FACTS = ("variable", "variable_left", "variable_right", "method", "anomaly", "weights", "rotate")


def summary_html(result: xr.Dataset) -> str:
    """Empty if nothing is left to sum up. It reads no map, so a lazy result stays lazy."""
    if "mode" not in result.coords:
        return ""
    names = [name for name in _COLUMNS if name in result and result[name].dims == result["mode"].dims]
    if not names:
        return ""
    count = result["mode"].size
    facts = [f"{name.replace('_', ' ')}: {result.attrs[name]}" for name in _FACTS if name in result.attrs]
    columns = [["mode", *map(str, result["mode"].values.ravel()[:_ROWS])]]
    columns += [[_COLUMNS[name][0], *_cells(name, result[name])] for name in names]
    rows = [
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th"] + ["td"] * _ROWS, zip(*columns, strict=True), strict=False)
    ]
    notes = [f"And {count - _ROWS} more."] if count > _ROWS else []
    notes += [f"Notice: {notice}" for notice in str(result.attrs.get("notices", "")).splitlines()]
    return (
        f"<p><b>{count} mode{'' if count == 1 else 's'}</b> {escape('; '.join(facts))}</p>"
        f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"
        + "".join(f"<p>{escape(note)}</p>" for note in notes)
    )


def _cells(name: str, column: xr.DataArray) -> list[str]:
    values = column.values.ravel()[:_ROWS].tolist()
    if name == "separated":
        return ["yes" if value else "no" for value in values]
    form = _COLUMNS[name][1] if column.dtype.kind in "iuf" else ""
    return [
        value.decode(errors="replace") if isinstance(value, bytes) else format(value, form)
        for value in values
    ]
