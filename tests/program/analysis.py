"""The steps of docs/analysis.md in plain NumPy, one point at a time, and fields with dates to try them on."""

from dataclasses import dataclass

import cftime
import netCDF4
import numpy as np
from kit import LAT, LON, gridded, output, save, signal

UNITS = "days since 2000-01-01"
YEAR = {"standard": 365.2425, "julian": 365.25, "noleap": 365, "all_leap": 366, "360_day": 360}
INITIALS = "JFMAMJJASOND" * 2


def days(calendar, year, month, day=1):
    year, month = divmod(12 * year + month - 1, 12)
    return float(cftime.date2num(cftime.datetime(year, month + 1, day, calendar=calendar), UNITS, calendar))


def monthly_times(count, calendar="standard", year=2001, month=1):
    return np.array([days(calendar, year, month + i, 15) for i in range(count)])


def climate(time, *shape, calendar="standard", seed=0):
    """Three modes over an annual cycle and a trend."""
    rng = np.random.default_rng(seed + 100)
    shape = shape or (len(LAT), len(LON))
    years = (time / YEAR[calendar]).reshape(-1, *[1] * len(shape))
    cycle = 30 * np.cos(2 * np.pi * years + rng.uniform(0, 6, shape)) + 5 * np.sin(4 * np.pi * years)
    return signal(len(time), *shape, seed=seed) + cycle + years * rng.normal(size=shape)


def dated(x, time, calendar="standard", path="in.nc"):
    return save(path, gridded(x, time=time, units=UNITS, calendar=calendar))


def with_gaps(x, fraction=0.15, seed=1):
    return np.where(np.random.default_rng(seed).random(x.shape) < fraction, np.nan, x)


def band_areas(lat=LAT, lon=LON):
    def edges(centres):
        return np.r_[
            1.5 * centres[0] - 0.5 * centres[1],
            (centres[1:] + centres[:-1]) / 2,
            1.5 * centres[-1] - 0.5 * centres[-2],
        ]

    return np.abs(np.outer(np.diff(np.sin(np.radians(edges(lat).clip(-90, 90)))), np.diff(edges(lon))))


def attribute(name, path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return file.getncattr(name)


def mean_of_valid(x):
    return np.ma.filled(np.ma.masked_invalid(x).mean(axis=0), np.nan)


@dataclass
class Series:
    """Samples first, with their times in UNITS."""

    x: np.ndarray
    time: np.ndarray
    calendar: str = "standard"

    @property
    def dates(self):
        return cftime.num2date(self.time, UNITS, self.calendar)

    def part(self, name):
        return np.array([getattr(date, name) for date in self.dates])

    def means_over(self, edges):
        means = [mean_of_valid(self.x[(self.time >= low) & (self.time < high)]) for low, high in edges]
        return Series(np.stack(means), np.mean(edges, axis=1), self.calendar)

    def within(self, edges):
        return np.any([(self.time >= low) & (self.time < high) for low, high in edges], axis=0)

    def cycles(self, fitted):
        """Each point's own, as means over gaps use it: monthly means, or damped harmonics for each hour."""
        if np.median(np.diff(self.time)) > 20:
            groups, terms = self.part("month"), np.ones((len(self.time), 1))
        else:
            groups, terms = self.part("hour"), self.harmonics()
        damping = 0.05 * np.diag(np.arange(terms.shape[1]) > 0)
        x = self.x.reshape(len(self.time), -1)
        cycles = np.full(x.shape, np.nan)
        for group, point in np.ndindex(groups.max() + 1, x.shape[1]):
            if (own := (groups == group) & fitted & ~np.isnan(x[:, point])).any():
                fit = np.linalg.solve(terms[own].T @ terms[own] + damping, terms[own].T @ x[own, point])
                cycles[groups == group, point] = terms[groups == group] @ fit
        return cycles.reshape(self.x.shape)

    def guarded(self, edges, sampled, read):
        """Shifted in each period by what its gaps would take from the mean of the cycle."""
        x, fits = self.x.copy(), [self.cycles(read), self.cycles(sampled)]
        for own in (self.within([period]) for period in edges):
            cycles = fits[int(sampled[own][0])][own]
            x[own] += mean_of_valid(cycles) - mean_of_valid(cycles + 0 * x[own])
        return Series(x, self.time, self.calendar)

    def whole(self, edges):
        """Those that the record covers."""
        step = np.median(np.diff(self.time))
        return [
            (low, high) for low, high in edges if low > self.time[0] - step and high <= self.time[-1] + step
        ]

    def periods(self, period):
        if period == "day":
            return self.whole([(day, day + 1) for day in np.unique(np.floor(self.time))])
        length = 1 if period == "month" else 12
        starts = sorted({(date.year, date.month if length == 1 else 1) for date in self.dates})
        return self.whole(
            [(days(self.calendar, y, m), days(self.calendar, y, m + length)) for y, m in starts]
        )

    def harmonics(self):
        angle = 2 * np.pi * self.time / YEAR[self.calendar]
        return np.column_stack([angle**0, *(wave(k * angle) for k in (1, 2, 3) for wave in (np.cos, np.sin))])

    def seasons(self, initials):
        first = INITIALS.index(initials) + 1
        return self.whole(
            (days(self.calendar, year, first), days(self.calendar, year, first + len(initials)))
            for year in range(self.dates[0].year - 1, self.dates[-1].year + 1)
        )

    def anomalies(self, kind, base=None):
        years = self.part("year")
        in_base = np.ones(len(years), bool) if base is None else (years >= base[0]) & (years <= base[1])
        terms = self.harmonics() if kind == "daily" else np.ones((len(years), 1))
        groups = {"mean": 0 * years, "monthly": self.part("month"), "daily": self.part("hour")}[kind]
        x = self.x.reshape(len(years), -1).copy()
        for group in np.unique(groups):
            for series in x.T:
                fitted = (groups == group) & in_base & ~np.isnan(series)
                coefficients = np.linalg.lstsq(terms[fitted], series[fitted], rcond=None)[0]
                series[groups == group] -= terms[groups == group] @ coefficients if fitted.any() else np.nan
        return Series(x.reshape(self.x.shape), self.time, self.calendar)

    def detrended(self):
        x = self.x.reshape(len(self.time), -1).copy()
        for series in x.T:
            if (valid := ~np.isnan(series)).sum() > 1:
                series -= np.polyval(np.polyfit(self.time[valid], series[valid], 1), self.time)
        return Series(x.reshape(self.x.shape), self.time, self.calendar)


def prepared(
    series,
    resample=None,
    anomaly="mean",
    base=None,
    band=None,
    season=None,
    months=None,
    detrend=False,
    standardize=False,
):
    """The centred samples, with NaN in their gaps. `band` has the weight of each point in the band's mean."""

    def guarded(edges):
        sampled = series.within(series.seasons(season) if season else edges)
        in_base = np.isin(series.part("year"), range(base[0], base[1] + 1) if base else series.part("year"))
        in_base &= series.within(edges) & (anomaly != "mean")
        if anomaly == "monthly":
            in_base &= np.isin(series.part("month"), series.part("month")[sampled])
        return series.guarded(edges, sampled, sampled | in_base)

    if resample:
        series = guarded(series.periods(resample)).means_over(series.periods(resample))
    elif season and anomaly != "daily":
        series = guarded(series.seasons(season) if anomaly == "mean" else series.periods("month"))
    series = series.anomalies(anomaly, base)
    if band is not None:
        weights = np.where(np.isnan(series.x), 0, band)
        series.x -= np.nansum(series.x * weights, axis=(-2, -1), keepdims=True) / weights.sum(
            axis=(-2, -1), keepdims=True
        )
    if season:
        series = series.means_over(series.seasons(season))
    if months:
        chosen = np.isin(series.part("month"), months)
        series = Series(series.x[chosen], series.time[chosen], series.calendar)
    series = series.detrended() if detrend else series
    series.x -= mean_of_valid(series.x)
    if standardize:
        series.x /= np.ma.filled(np.ma.masked_invalid(series.x).std(axis=0, ddof=1), np.nan)
    return series


def options(**steps):
    """The command line for the arguments of `prepared`."""
    words = []
    for name, value in steps.items():
        if value:
            separator = {"base": ":", "months": ","}.get(name)
            words += [f"--{name}"] + (
                [] if value is True else [separator.join(map(str, value)) if separator else value]
            )
    return words


def check_against(x, weights=1.0, tolerance=1e-7, path="out.nc"):
    """Compares the modes in a file with those of x, in which gaps are zeros and unused points all NaN."""
    n = len(x)
    used = ~np.isnan(x).all(axis=0).ravel()
    w = np.broadcast_to(weights, x.shape[1:]).ravel()[used]
    w = w if np.isscalar(weights) else w / w.sum()
    x = np.nan_to_num(x.reshape(n, -1)[:, used])
    pc = output("pc", path).reshape(n, -1)
    k = pc.shape[1]
    series, values, patterns = np.linalg.svd(x * np.sqrt(w), full_matrices=False)
    signs = np.sign(patterns[range(k), np.abs(patterns[:k]).argmax(axis=1)])
    np.testing.assert_allclose(output("eigenvalue", path), values[:k] ** 2 / (n - 1), rtol=tolerance)
    np.testing.assert_allclose(output("total_variance", path), (values**2).sum() / (n - 1), rtol=tolerance)
    np.testing.assert_allclose(pc, series[:, :k] * signs * np.sqrt(n - 1), atol=30 * tolerance)
    eof = output("eof", path).reshape(k, -1)
    assert (np.isnan(eof) == ~used).all()
    np.testing.assert_allclose(eof[:, used], pc.T @ x / (n - 1), atol=30 * tolerance * np.abs(x).max())
