"""The scikit-learn estimator."""

import dask.array as da
import eofkit
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

FITTED = ("explained_variance_", "explained_variance_ratio_", "singular_values_", "noise_variance_", "mean_")


def table(samples, features):
    rng = np.random.default_rng(0)
    return 100 + rng.normal(size=(samples, features)) * np.geomspace(5, 0.5, features)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [eofkit.PCA(), eofkit.PCA(1, whiten=True)])
def test_it_passes_the_checks_of_scikit_learn(estimator):
    assert sum(result["status"] == "passed" for result in check_estimator(estimator)) > 40


@pytest.mark.parametrize("shape", [(200, 12), (12, 200), (5000, 6)])
@pytest.mark.parametrize("options", [{"n_components": 4}, {"n_components": 0.9, "whiten": True}])
def test_it_gives_what_scikit_learn_gives(shape, options):
    x = table(*shape)
    ours, theirs = eofkit.PCA(**options).fit(x), decomposition.PCA(**options, svd_solver="full").fit(x)
    for name in (*FITTED, "components_", "n_components_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    scores = theirs.transform(x + 1)
    np.testing.assert_allclose(ours.transform(x + 1), scores, atol=1e-6)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
@pytest.mark.parametrize("whiten", [False, True])
def test_all_components_are_a_basis_whatever_the_rank(shape, whiten):
    x = table(*shape)
    x[:, 2], x[:, 3], x[0, 5] = 7, x[:, 4], -9999  # Constant, repeated, and like a marker.
    pca = eofkit.PCA(whiten=whiten).fit(x)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(8), atol=1e-9)
    np.testing.assert_allclose(
        pca.explained_variance_, decomposition.PCA().fit(x).explained_variance_, atol=1e-6
    )
    np.testing.assert_allclose(pca.inverse_transform(pca.transform(x)), x)


def test_features_of_very_different_sizes_are_whitened():
    x = np.random.default_rng(0).normal(size=(200, 5)) * np.geomspace(1e8, 1, 5)
    np.testing.assert_allclose(np.cov(eofkit.PCA(whiten=True).fit_transform(x).T), np.eye(5), atol=1e-6)


def test_scores_of_another_width_are_refused():
    with pytest.raises(ValueError, match="3 components"):
        eofkit.PCA(3).fit(table(40, 9)).inverse_transform(np.ones((4, 1)))


def test_a_dask_array_stays_lazy():
    x = table(60, 9)
    lazy = da.from_array(x, chunks=(20, 9))
    pca = eofkit.PCA(3)
    scores = pca.fit_transform(lazy)
    np.testing.assert_allclose(
        pca.inverse_transform(xr.DataArray(scores)), pca.inverse_transform(scores.compute())
    )
    assert isinstance(scores, da.Array)
    np.testing.assert_allclose(scores, decomposition.PCA(3).fit_transform(x), atol=1e-7)


@pytest.mark.parametrize("hole", [np.s_[3, 4], np.s_[3], np.s_[:, 4], np.diag_indices(9)])
def test_a_dask_array_with_nan_is_refused(hole):
    x = table(60, 9)
    x[hole] = np.nan
    with pytest.raises(eofkit.InputError, match="NaN"):
        eofkit.PCA(3).fit(da.from_array(x, chunks=20))


def test_a_pipeline_of_data_frames():
    frame = pd.DataFrame(table(40, 3), columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), eofkit.PCA(2)).set_output(transform="pandas")
    assert list(pipeline.fit_transform(frame).columns) == ["pca0", "pca1"]


@pytest.mark.parametrize("count", [0, 10, 1.5, "mle"])
def test_a_count_that_cannot_be_is_refused(count):
    with pytest.raises(ValueError, match="n_components="):
        eofkit.PCA(count).fit(table(40, 9))
