"""`eof` as a scikit-learn estimator."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from eofkit._commands import eof
from eofkit._errors import InputError, Notice
from eofkit._inputs import require_known_shape

_FLOATS = [np.float64, np.float32]
_BLOCK_VALUES = 1 << 22
_NOT_FINITE = "X contains NaN or infinity."


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Exact principal components of X, samples by features, with the conventions of scikit-learn's `PCA`.

    A dask array is read chunk by chunk, and `transform` keeps it lazy.

    Parameters:
        n_components        How many, or the fraction of the variance to explain; by default all
        whiten              Give each transformed column unit variance
        solver, tol, memory, threads, ranks     As for `eofkit.eof`

    Attributes:
        components_, explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_,
        mean_, n_components_, n_samples_, n_features_in_, feature_names_in_
    """

    __module__ = "eofkit"

    def __init__(
        self,
        n_components: float | None = None,
        *,
        whiten: bool = False,
        solver: str = "auto",
        tol: float | None = None,
        memory: str | int | None = None,
        threads: int | None = None,
        ranks: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.solver = solver
        self.tol = tol
        self.memory = memory
        self.threads = threads
        self.ranks = ranks

    def fit(self, X: Any, y: object = None) -> Self:
        values = self._checked(X, reset=True, ensure_min_samples=2)
        require_known_shape(values.shape)
        samples, features = values.shape
        count = self._count(min(samples, features))
        size = {"variance": self.n_components} if count is None else {"modes": min(count, samples - 1)}
        found = self._analysed(values, size)

        variances = found["eigenvalue"].values
        count = count or len(variances)
        variances = np.pad(variances, (0, count - len(variances)))
        total = found["total_variance"].item()
        others = min(samples, features) - count
        kind = values.dtype
        self.components_ = _orthonormal(found["eof_unit"].values, count).astype(kind, copy=False)
        self.mean_ = found["mean"].values.astype(kind)
        self.explained_variance_ = variances.astype(kind)
        self.explained_variance_ratio_ = (variances / total).astype(kind)
        self.singular_values_ = np.sqrt((samples - 1) * variances).astype(kind)
        self.noise_variance_ = max(total - variances.sum(), 0) / others if others else 0.0
        self.n_components_ = self._n_features_out = count
        self.n_samples_ = samples
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        values = self._checked(X, reset=False)
        directions = self.components_.T / self._scales()
        if _is_lazy(values):
            return (values - self.mean_) @ directions
        # Centred first, since a large mean would cancel the digits of the product; in blocks, to copy little.
        blocks = gen_batches(len(values), max(64, _BLOCK_VALUES // values.shape[1]))
        return np.concatenate([(values[block] - self.mean_) @ directions for block in blocks])

    def inverse_transform(self, X: Any) -> Any:
        check_is_fitted(self)
        scores = _bare(X) if _is_lazy(X) else check_array(X, dtype=_FLOATS)
        if scores.shape[1:] != (self.n_components_,):
            raise InputError(
                f"X has the shape {scores.shape}, but there are {self.n_components_} components."
            )
        return (scores * self._scales()) @ self.components_ + self.mean_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Any, reset: bool, **limits: int) -> Any:
        if not _is_lazy(X):
            return validate_data(self, X, reset=reset, dtype=_FLOATS, **limits)
        if X.ndim != 2 or X.dtype.kind not in "biuf":
            raise InputError(f"X must be real samples by features, and not {X.dtype} of shape {X.shape}.")
        values = validate_data(self, _bare(X), reset=reset, skip_check_array=True)
        return values if values.dtype in _FLOATS else values.astype(np.float64)

    def _count(self, most: int) -> int | None:
        """None for a fraction of the variance."""
        wanted: Any = most if self.n_components is None else self.n_components
        if isinstance(wanted, Integral) and 1 <= int(wanted) <= most:
            return int(wanted)
        if isinstance(wanted, Real) and 0 < float(wanted) < 1:
            return None
        raise InputError(
            f"n_components={wanted!r} must be a fraction, or from 1 to min(n_samples, n_features)={most}."
        )

    def _analysed(self, values: Any, size: dict[str, Any]) -> xr.Dataset:
        """Every finite number is data, and no other is allowed."""
        own = {name: getattr(self, name) for name in ("solver", "tol", "memory", "threads", "ranks")}
        field = xr.DataArray(values, dims=["time", "feature"], name="X")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Notice)  # They speak of fields and their modes.
            try:
                found = eof(field, weights="none", gaps="drop", trust_values=True, maps="unit", **size, **own)
            except InputError as error:
                if "no point is valid" in str(error):
                    raise InputError(_NOT_FINITE) from None
                raise
        if found.sizes["time"] < len(values) or found["mean"].isnull().any():
            raise InputError(_NOT_FINITE)
        return found

    def _scales(self) -> NDArray[Any]:
        """What whitening divides by. Components without variance are left as they are."""
        deviations: NDArray[Any] = np.sqrt(self.explained_variance_)
        return np.where(deviations > 0, deviations, 1) if self.whiten else np.ones_like(deviations)


def _is_lazy(values: Any) -> bool:
    return (
        hasattr(values, "__dask_graph__") and hasattr(values, "dtype") and values.__dask_graph__() is not None
    )


def _bare(values: Any) -> Any:
    return values.data if isinstance(values, xr.DataArray) else values


def _orthonormal(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """These, and more up to `count`. The others have no variance, so any will do.

    Each loses the trace that rounding left of the stronger ones, which would swamp a weak one's scores.
    """
    added = np.random.default_rng(0).normal(size=(count - len(rows), rows.shape[1]))
    basis, triangle = np.linalg.qr(np.vstack([rows, added]).T)
    basis *= np.copysign(1, triangle.diagonal())
    return np.ascontiguousarray(basis.T)
