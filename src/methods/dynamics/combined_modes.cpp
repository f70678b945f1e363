#include "methods/dynamics/combined_modes.hpp"

#include <cmath>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "methods/waves/phases.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;

/// Of the patterns, that are worked out at a time.
constexpr Index pattern_rows = 2048;

/// Collective. For each pattern, the phase at which √w × pattern peaks. A pattern is the EOFs times a group
/// of columns of `mixing`: a real one, or a real and an imaginary one.
std::vector<std::complex<double>> peak_phases(const EofRows& rows, const linalg::TallMatrix& eofs,
                                              ConstView mixing, std::span<const Range> groups) {
  const Index count = std::ssize(groups);
  Dense parts(mixing.rows, 2 * count);
  for (Index g = 0; g < count; ++g)
    linalg::copy(mixing.columns(groups[g]), parts.view().columns({2 * g, 2 * g + groups[g].size()}));
  Dense room(pattern_rows, parts.cols());
  const auto sweep = [&](const linalg::TallMatrix::Reader& visit) {
    for (Index first = 0; first < eofs.rows(); first += pattern_rows) {
      eofs.read(intersect({first, first + pattern_rows}, {0, eofs.rows()}), [&](Range some, ConstView block) {
        const linalg::View patterns = room.view().row_block({0, block.rows});
        rows.pool.share(block.rows, [&](Range own, int /*worker*/) {
          linalg::gemm(1, block.row_block(own), linalg::Op::plain, parts, linalg::Op::plain, 0,
                       patterns.row_block(own));
        });
        visit(some, patterns);
      });
    }
  };
  std::vector<std::complex<double>> phases =
      peak_entries(rows.comm, rows.pool, rows.labels, rows.weights, count, sweep);
  for (std::complex<double>& phase : phases) phase /= std::abs(phase);
  return phases;
}

/// Replaces the EOFs by the modes whose series and patterns are these combinations of theirs.
void become(ModeKind kind, ConstView series, Dense patterns, Modes& modes) {
  modes.form.kind = kind;
  const Index width = modes.form.series_width();
  const double root = std::sqrt(modes.degrees_of_freedom());
  std::vector<double> norms(series.cols / width);
  // PC i is Xᵀ W times √(n − 1) / s² of column i of P.
  Dense adjoints(series);
  for (Index j = 0; j < series.cols; ++j) {
    for (Index i = 0; i < series.rows; ++i) {
      const double square = std::pow(modes.singular_values[i], 2);
      adjoints(i, j) *= root / square;
      norms[j / width] += square * patterns(i, j) * patterns(i, j);
    }
  }
  for (double& norm : norms) norm = std::sqrt(norm);
  modes.singular_values = std::move(norms);
  modes.right = linalg::times(modes.right, series);
  modes.combinations.patterns = std::move(patterns);
  modes.combinations.adjoints = std::move(adjoints);
}

/// A real and an imaginary column for every mode, from the columns that the groups share.
Dense unpacked(ConstView packed, std::span<const Range> groups) {
  Dense columns(packed.rows, 2 * groups.back().end);
  for (const Range group : groups) {
    for (Index j = group.begin; j < group.end; ++j)
      linalg::copy(packed.columns(group), columns.view().columns({2 * j, 2 * j + group.size()}));
    if (group.size() == 2) linalg::scale(columns.col(2 * group.end - 1), -1);
  }
  return columns;
}

void combine(const EofRows& rows, const PopOptions& options, Index count, Modes& modes, Journal& journal) {
  Oscillations found = rows.comm.from_root([&] { return find_oscillations(modes.right, options, journal); });
  std::vector<Range> groups = found.groups();
  std::erase_if(groups, [count](Range group) { return group.begin >= count; });
  const Index kept = groups.back().end;
  if (kept > count)
    journal.notice("Keeping {}, since the last is the conjugate of mode {}.", counted(kept, "mode"), count);

  const std::vector<std::complex<double>> phases =
      peak_phases(rows, modes.projections, found.patterns, groups);
  for (std::size_t g = 0; g < groups.size(); ++g) found.turn(groups[g], phases[g]);
  become(ModeKind::pop, unpacked(found.series, groups), unpacked(found.patterns, groups), modes);

  Combinations& result = modes.combinations;
  result.multipliers.assign(found.multipliers.begin(), found.multipliers.begin() + kept);
  for (const std::complex<double> multiplier : result.multipliers) {
    result.periods.push_back(period_of(multiplier, options.lag));
    result.e_folding_times.push_back(e_folding_of(multiplier, options.lag));
  }
  judge_oscillations(result.multipliers, modes.variance_fractions(), options.lag, journal);
}

/// Collective. Σ √w × P for each EOF, on rank 0.
std::vector<double> weighted_sums(const EofRows& rows, const linalg::TallMatrix& projections) {
  constexpr Index run = 1024;
  std::vector<double> sums(projections.cols());
  std::vector<double> roots;
  rows.comm.agree([&] {
    projections.read([&](Range held, ConstView block) {
      for (Index first = 0; first < block.rows; first += run) {
        const Range some = intersect({first, first + run}, {0, block.rows});
        roots.resize(some.size());
        for (Index i = 0; i < some.size(); ++i) roots[i] = std::sqrt(rows.weights[held.begin + first + i]);
        for (Index j = 0; j < block.cols; ++j) sums[j] += linalg::dot(roots, block.row_block(some).col(j));
      }
    });
  });
  rows.comm.sum_to_root(sums);
  return sums;
}

/// Collective. Makes Σ √w × pattern positive, or its peak where that sum is only rounding.
void choose_slow_signs(const EofRows& rows, const Modes& eofs, linalg::View mixtures) {
  const std::vector<double> sums = weighted_sums(rows, eofs.projections);
  // Of the angle between √w × pattern and a uniform one.
  const std::vector<double> cosines = rows.comm.from_root([&] {
    std::vector<double> found;
    for (Index j = 0; j < mixtures.cols; ++j) {
      double square = 0;
      for (Index i = 0; i < mixtures.rows; ++i)
        square += std::pow(eofs.singular_values[i] * mixtures(i, j), 2);
      found.push_back(linalg::dot(sums, mixtures.col(j)) / std::sqrt(square) /
                      std::sqrt(real(eofs.total_points)));
    }
    return found;
  });
  std::vector<Range> undecided;
  for (Index j = 0; j < mixtures.cols; ++j) {
    if (cosines[j] < 0) linalg::scale(mixtures.col(j), -1);
    if (std::abs(cosines[j]) < 1e-7) undecided.push_back({j, j + 1});
  }
  if (undecided.empty()) return;
  const std::vector<std::complex<double>> signs = peak_phases(rows, eofs.projections, mixtures, undecided);
  for (std::size_t g = 0; g < signs.size(); ++g)
    linalg::scale(mixtures.col(undecided[g].begin), signs[g].real());
}

void combine(const EofRows& rows, const LfcaOptions& options, Index count, Modes& modes, Journal& journal) {
  SlowComponents found =
      rows.comm.from_root([&] { return find_slow_components(modes.right, options, journal); });
  found.ratios.resize(count);
  found.mixtures.resize_cols(count);
  choose_slow_signs(rows, modes, found.mixtures);
  become(ModeKind::lfca, found.mixtures, found.mixtures, modes);

  Combinations& result = modes.combinations;
  result.ratios = std::move(found.ratios);
  result.filtered = linalg::times(found.slow_pcs, found.mixtures);
  linalg::scale(result.filtered.storage(), std::sqrt(modes.degrees_of_freedom()));
}

}  // namespace

void combine_modes(const EofRows& rows, const DynamicsOptions& options, Index count, Modes& modes,
                   Journal& journal) {
  require(count > 0 && count <= modes.size(), "at most one mode for each EOF");
  std::visit([&](const auto& own) { combine(rows, own, count, modes, journal); }, options);
}

Footprint combining_footprint(const DynamicsOptions& options, Index samples, Index pcs, Index count) {
  const auto* lfca = std::get_if<LfcaOptions>(&options);
  const double small = 8 * real(pcs) * real(24 * pcs + 2 * pattern_rows);
  // Beside the PCs are their slow parts as they cross the ranks, or the pairs; and then the modes' series.
  const double series = 8 * real(samples) * real(pcs + (lfca != nullptr ? 2 * pcs : 8) + 2 * (count + 1));
  return {"the modes", small + series + (lfca != nullptr ? lfca_filter_bytes(*lfca, samples) : 0), 0,
          phase::finishing | phase::writing};
}

}  // namespace eofkit::methods
