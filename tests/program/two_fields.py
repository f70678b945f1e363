"""MCA and CCA by their dense definitions, and pairs of fields to try them on."""

from dataclasses import dataclass

import netCDF4
import numpy as np
from kit import output

PLAIN = ("--weights", "none")
PAIR = ("a.nc", *PLAIN, "--with", "b.nc", *PLAIN)


def linked(samples, *shapes, seed=0):
    """Fields that have four series of distinct strength in common, and some variability of their own."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(samples, 4))
    fields = []
    for shape in shapes or [(5, 4), (5, 4)]:
        series = (common + rng.normal(size=common.shape) * [0.2, 0.4, 0.7, 1]) * [9, 5, 3, 1.5]
        x = series @ rng.normal(size=(4, np.prod(shape)))
        fields.append((20 + x + rng.normal(scale=0.2, size=x.shape)).reshape(samples, *shape))
    return fields


@dataclass
class Side:
    """Samples by used points, centred. `used` marks those among all the points."""

    x: np.ndarray
    w: np.ndarray
    used: np.ndarray

    def at(self, samples):
        return Side(self.x[samples] - self.x[samples].mean(axis=0), self.w, self.used)

    @property
    def weighted(self):
        return self.x * np.sqrt(self.w)


def side(x, weights=None):
    """Gaps get the point's mean. Weights are scaled to sum to 1."""
    w = np.broadcast_to(1.0 if weights is None else weights, x.shape[1:]).ravel()
    x = x.reshape(len(x), -1).astype(float)
    used = ~np.isnan(x).all(axis=0)
    x = np.nan_to_num(x[:, used] - np.nanmean(x[:, used], axis=0))
    return Side(x, w[used] / (1 if weights is None else w[used].sum()), used)


def _unit(series):
    return series / series.std(axis=0, ddof=1)


def _peak_signs(columns):
    return np.sign(columns[np.abs(columns).argmax(axis=0), range(columns.shape[1])])


def dense_mca(left, right, modes):
    """The series of both fields, and all singular values. QR keeps the covariance of large grids small."""
    (qa, ra), (_, rb) = np.linalg.qr(left.weighted.T), np.linalg.qr(right.weighted.T)
    u, values, vt = np.linalg.svd(ra @ rb.T / (len(left.x) - 1))
    signs = _peak_signs(qa @ u[:, :modes])
    return _unit(ra.T @ u[:, :modes]) * signs, _unit(rb.T @ vt[:modes].T) * signs, values


def dense_cca(left, right, pcs, whitens_right=True):
    def leading(field, count):
        series, values, _ = np.linalg.svd(field.weighted, full_matrices=False)
        return series[:, :count] * values[:count]

    a, b = _unit(leading(left, pcs[0])), leading(right, pcs[1])
    b = _unit(b) if whitens_right else b
    u, values, vt = np.linalg.svd(a.T @ b / (len(a) - 1), full_matrices=False)
    signs = _peak_signs(left.weighted.T @ a @ u)
    return _unit(a @ u) * signs, _unit(b @ vt.T) * signs, values


def check_coupled(left, right, expected, tolerance=1e-6, path="out.nc", maps=True):
    *series, values = expected
    n, k = series[0].shape
    np.testing.assert_allclose(output("singular_value", path), values[:k], rtol=tolerance)
    with netCDF4.Dataset(path) as file:
        total = file["total_squared_covariance"]
        error = getattr(total, "standard_error", 0) / total[...]
        assert error <= (0.01 if (file.method, file.solver) == ("mca", "block") else 0)
    np.testing.assert_allclose(
        output("squared_covariance_fraction", path),
        values[:k] ** 2 / (values**2).sum(),
        rtol=10 * tolerance + 4 * error,
    )
    np.testing.assert_allclose(
        output("correlation", path), (series[0] * series[1]).sum(axis=0) / (n - 1), rtol=10 * tolerance
    )
    for name, field, own, other in (("left", left, *series), ("right", right, *series[::-1])):
        np.testing.assert_allclose(output(f"pc_{name}", path).reshape(n, k), own, atol=30 * tolerance)
        for kind, pc in (("eof", own), ("heterogeneous", other)) if maps else ():
            found = output(f"{kind}_{name}", path).reshape(k, -1)
            assert (np.isnan(found) == ~field.used).all()
            np.testing.assert_allclose(
                found[:, field.used], pc.T @ field.x / (n - 1), atol=10 * tolerance * np.abs(field.x).max()
            )


def check_mca(left, right, modes=3, **options):
    check_coupled(left, right, dense_mca(left, right, modes), **options)
