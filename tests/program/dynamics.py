"""POPs and LFCA by their dense definitions, and fields with memory to try them on."""

import numpy as np
from kit import output


def red(samples, memories, seed=0):
    """A series of unit variance for each memory. A complex one turns as it fades."""
    memories, rng = np.asarray(memories), np.random.default_rng(seed)
    state, rows = 0 * memories, []
    for kick in rng.normal(size=(samples + 300, len(memories))) * np.sqrt(1 - np.abs(memories) ** 2):
        state = memories * state + kick
        rows.append(state)
    return np.array(rows[300:])


def spread_over(series, *shape, noise=0.05, seed=1):
    """Each series on a random pattern."""
    rng, shape = np.random.default_rng(seed), shape or (5, 4)
    x = series @ rng.normal(size=(series.shape[1], np.prod(shape)))
    return (20 + x + noise * rng.normal(size=x.shape)).reshape(len(x), *shape)


def lively(samples, *shape, seed=0):
    """An oscillation of 15 steps, and three patterns that only fade."""
    turning = red(samples, [0.95 * np.exp(2j * np.pi / 15)], seed)
    series = np.c_[3 * turning.real, 4 * turning.imag, red(samples, [0.85, 0.6, 0.3], seed + 1) * [2, 1.5, 1]]
    return spread_over(series, *shape, seed=seed + 2)


def unit_pcs(field, count):
    return np.linalg.svd(field.weighted, full_matrices=False)[0][:, :count] * np.sqrt(len(field.x) - 1)


def _with_variances(field, result):
    total = (field.weighted**2).sum() / (len(field.x) - 1)
    return result | {"variance_fraction": np.abs(result["eof"]) ** 2 @ field.w / total}


def dense_pop(field, pcs, lag=1, lengths=None):
    """`lengths` are those of the pieces."""
    z, n = unit_pcs(field, pcs), len(field.x)
    pieces = np.split(z, np.cumsum(lengths or [n])[:-1])
    earlier, later = np.vstack([p[:-lag] for p in pieces]), np.vstack([p[lag:] for p in pieces])
    values, vectors = np.linalg.eig(np.linalg.solve(earlier.T @ earlier, earlier.T @ later))
    order = sorted(range(pcs), key=lambda j: (-abs(values[j]), -values[j].imag))
    values, pc = values[order].astype(complex), z @ vectors[:, order].astype(complex)
    eof = np.linalg.lstsq(pc, field.x, rcond=None)[0]
    peaks = eof[range(pcs), (np.abs(eof) ** 2 * field.w).argmax(axis=1)]
    turn = np.exp(1j * np.angle(peaks))
    with np.errstate(divide="ignore"):
        period = lag * 2 * np.pi / np.abs(np.angle(values))
    times = {"period": period, "e_folding": lag / -np.log(np.abs(values))}
    return _with_variances(field, {"multiplier": values, "pc": pc * turn, "eof": eof / turn[:, None]} | times)


def smoothing_matrix(length, cutoff):
    """The filter of `lfca` for one piece."""
    half = max(100, int(np.ceil(cutoff * 5 / 6)))
    window, t = np.zeros((length, length)), np.arange(length)
    there_and_back = np.r_[t, t[::-1]]
    for shift in range(-half, half + 1):
        weight = np.sinc(2 * shift / cutoff) * np.sinc(shift / half) * 2 / cutoff
        window[t, there_and_back[(t + shift) % (2 * length)]] += weight
    line = np.vander(t, 2) @ np.linalg.pinv(np.vander(t, 2))
    return line + window - window @ line


def dense_lfca(field, pcs, cutoff, lengths=None):
    z, n = unit_pcs(field, pcs), len(field.x)
    pieces = np.split(z, np.cumsum(lengths or [n])[:-1])
    slow = np.vstack([smoothing_matrix(len(piece), cutoff) @ piece for piece in pieces])
    slow -= slow.mean(axis=0)
    _, values, mixtures = np.linalg.svd(slow, full_matrices=False)
    mixtures = mixtures.T * np.sign(mixtures @ z.T @ field.weighted.sum(axis=1))
    series = {"pc": z @ mixtures, "pc_filtered": slow @ mixtures}
    eof = series["pc"].T @ field.x / (n - 1)
    return _with_variances(field, {"ratio": values**2 / (n - 1), "eof": eof} | series)


def complex_output(name, path="out.nc"):
    return output(f"{name}_real", path) + 1j * output(f"{name}_imag", path)


def check_dynamics(field, expected, modes=None, tolerance=1e-6):
    """Compares out.nc, which must have so many modes, and applies its adjoint patterns to the field."""
    n, k = len(field.x), modes or len(expected["eof"])
    read = complex_output if "multiplier" in expected else output
    for name, values in expected.items():
        found = read(name) if np.iscomplexobj(values) else output(name)
        if name == "eof":
            found = found.reshape(k, -1)
            assert (np.isnan(found) == ~field.used).all()
            scale = np.abs(values).max()
            np.testing.assert_allclose(found[:, field.used], values[:k], atol=10 * tolerance * scale)
        elif name.startswith("pc"):
            found = found.swapaxes(0, -2).reshape(n, k)  # Member by member.
            np.testing.assert_allclose(found, values[:, :k], atol=30 * tolerance)
        else:
            np.testing.assert_allclose(found, values[:k], rtol=10 * tolerance, err_msg=name)
    adjoint = read("adjoint").reshape(k, -1)[:, field.used]
    np.testing.assert_allclose(field.x * field.w @ adjoint.T, expected["pc"][:, :k], atol=30 * tolerance)
