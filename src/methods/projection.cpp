#include "methods/projection.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/normal_equations.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

constexpr Index rows_at_once = 32;

/// Sums over rows, of a thread, a rank or all.
struct Sums {
  Dense products;  ///< Xᵀ W E, with the gaps as zeros.
  Dense gram;      ///< Eᵀ W E.
  double squares = 0;
  Index gaps = 0;
};

class Projector {
 public:
  Projector(const parallel::Communicator& comm, parallel::ThreadPool& pool, const matrix::PanelSource& rows,
            const linalg::TallMatrix& patterns, const std::optional<Adjoints>& adjoints, bool centres)
      : comm_(comm),
        pool_(pool),
        rows_(rows),
        patterns_(patterns),
        adjoints_(adjoints),
        n_(rows.columns()),
        k_(patterns.cols()),
        modes_(adjoints ? k_ / 2 : k_),
        centres_(centres && n_ > 1) {}

  Projection run(Index spare) {
    const Sums sums = whole_sums();
    Projection result{Dense(n_, modes_), {}, sums.squares / real(std::max<Index>(1, n_ - 1)), sums.gaps};
    Dense norms(n_, modes_);  // Of each pattern, squared, over the points present.
    const double affordable =
        (real(spare) - projection_bytes(n_, k_, pool_.size())) / real(8 * (k_ * k_ + 8) * (pool_.size() + 1));
    const Index batch =
        sums.gaps == 0
            ? n_
            : comm_.reduced(static_cast<Index>(std::clamp(affordable, 1.0, real(n_))), parallel::Reduce::min);
    for (Index first = 0; first < n_; first += batch) {
      const Range samples = intersect({first, first + batch}, {0, n_});
      const Dense absent = sums.gaps == 0 ? Dense() : gram_of_gaps(samples);
      if (comm_.is_root()) fit(sums, absent, samples, result.series, norms);
    }
    for (Index j = 0; j < modes_; ++j)
      result.variances.push_back(variance_of(result.series.col(j), norms.col(j)));
    comm_.broadcast(result);
    return result;
  }

 private:
  /// Calls `visit(worker, rows, weights, patterns)` for small blocks of rows, on all threads.
  template <class Visit>
  void for_each_block(Visit visit) const {
    const auto visit_panel = [&](const linalg::Panel& panel, ConstView patterns) {
      pool_.share_in_blocks(panel.size(), rows_at_once, [&](Range block, int worker) {
        const linalg::Panel part = panel.part(block);
        std::visit([&](auto rows) { visit(worker, rows, part.weights, patterns.row_block(block)); },
                   part.rows);
      });
    };
    comm_.agree([&] {
      rows_.sweep([&](const linalg::Panel& panel, Index first_row) {
        patterns_.read({first_row, first_row + panel.size()}, [&](Range rows, ConstView patterns) {
          visit_panel(panel.part({rows.begin - first_row, rows.end - first_row}), patterns);
        });
      });
    });
  }

  /// Copies a row with zeros for its gaps, and adds what it alone contributes.
  template <class Value>
  void take_row(const Value* row, double weight, std::span<double> series, Sums& sums) const {
    double valid = 0;
    double sum = 0;
    for (Index t = 0; t < n_; ++t) {
      series[t] = std::isnan(row[t]) || weight == 0 ? 0 : row[t];
      valid += std::isnan(row[t]) ? 0 : 1;
      sum += series[t];
    }
    if (weight == 0 || valid == 0) return;
    const double mean = centres_ ? sum / valid : 0;
    double squares = 0;
    for (Index t = 0; t < n_; ++t)
      squares += std::isnan(row[t]) ? 0 : (series[t] - mean) * (series[t] - mean);
    sums.squares += weight * squares;
    sums.gaps += n_ - static_cast<Index>(valid);
  }

  [[nodiscard]] Sums whole_sums() const {
    std::vector<Sums> parts(pool_.size(), {Dense(n_, k_), Dense(k_, k_)});
    std::vector<Dense> blocks(pool_.size(), Dense(n_, rows_at_once));
    for_each_block([&](int worker, auto rows, std::span<const double> weights, ConstView patterns) {
      Dense weighted(patterns);
      const View block = blocks[worker].view().columns({0, patterns.rows});
      for (Index i = 0; i < patterns.rows; ++i) {
        take_row(rows[i], weights[i], block.col(i), parts[worker]);
        for (Index j = 0; j < k_; ++j) weighted(i, j) *= weights[i];
      }
      linalg::gemm(1, block, Op::plain, weighted, Op::plain, 1, parts[worker].products);
      linalg::gemm(1, patterns, Op::transposed, weighted, Op::plain, 1, parts[worker].gram);
    });
    Sums& sums = parts[0];
    for (int worker = 1; worker < pool_.size(); ++worker) {
      linalg::add_multiple(1, parts[worker].products.storage(), sums.products.storage());
      linalg::add_multiple(1, parts[worker].gram.storage(), sums.gram.storage());
      sums.squares += parts[worker].squares;
      sums.gaps += parts[worker].gaps;
    }
    comm_.sum_to_root(sums.products.storage());
    comm_.sum_to_root(sums.gram.storage());
    sums.squares = comm_.sum(sums.squares);
    sums.gaps = comm_.sum(sums.gaps);
    return std::move(sums);
  }

  /// For each of these samples, on rank 0, a column that holds Eᵀ W E over its missing points.
  [[nodiscard]] Dense gram_of_gaps(Range samples) const {
    std::vector<Dense> parts(pool_.size(), Dense(k_ * k_, samples.size()));
    for_each_block([&](int worker, auto rows, std::span<const double> weights, ConstView patterns) {
      std::vector<double> outer;
      for (Index i = 0; i < patterns.rows; ++i) {
        outer.clear();
        for (Index t = samples.begin; t < samples.end && weights[i] > 0; ++t) {
          if (!std::isnan(rows[i][t])) continue;
          for (Index entry = std::ssize(outer); entry < k_ * k_; ++entry)
            outer.push_back(patterns(i, entry / k_) * patterns(i, entry % k_));
          linalg::add_multiple(weights[i], outer, parts[worker].col(t - samples.begin));
        }
      }
    });
    Dense sum = linalg::sum_of(std::move(parts));
    comm_.sum_to_root(sum.storage());
    return sum;
  }

  /// The patterns are scaled to unit norm, so that a pivot says what share of one the points present tell
  /// apart.
  void fit(const Sums& sums, const Dense& absent, Range samples, View series, View norms) const {
    std::vector<double> scales(modes_);
    for (Index j = 0; j < modes_; ++j) scales[j] = sums.gram(j, j) > 0 ? 1 / std::sqrt(sums.gram(j, j)) : 0;
    linalg::NormalEquations equations(modes_);
    std::vector<double> coefficients(modes_);
    bool is_determined = false;
    for (Index t = samples.begin; t < samples.end; ++t) {
      const auto present = [&](Index i, Index j) {
        return sums.gram(i, j) - (absent.cols() == 0 ? 0 : absent(j * k_ + i, t - samples.begin));
      };
      const auto product = [&](Index j) {
        return sums.products(t, j) - (adjoints_ ? present(j, k_ - 1) : 0);
      };
      if (absent.cols() > 0 || t == samples.begin) {
        for (Index j = 0; j < modes_; ++j) {
          for (Index i = j; i < modes_; ++i) equations.matrix()(i, j) = present(i, j) * scales[i] * scales[j];
        }
        is_determined = equations.factorise(1e-9) == 0;
      }
      for (Index j = 0; j < modes_; ++j) coefficients[j] = product(j) * scales[j];
      equations.solve(coefficients);
      for (Index j = 0; j < modes_; ++j) coefficients[j] = is_determined ? coefficients[j] * scales[j] : NAN;
      for (Index j = 0; j < modes_; ++j) {
        series(t, j) =
            adjoints_ ? product(modes_ + j) + missing_part(j, sums, present, coefficients) : coefficients[j];
        norms(t, j) = present(j, j);
      }
    }
  }

  /// What the values that a sample lacks add to series j, if they are those of the fit with these
  /// coefficients.
  [[nodiscard]] double missing_part(Index j, const Sums& sums, const auto& present,
                                    std::span<const double> coefficients) const {
    const Dense& whole = adjoints_->whole_overlaps;
    double sum = 0;
    for (Index i = 0; i < modes_; ++i) {
      const double overlap =
          (whole.cols() > 0 ? whole(j, i) : sums.gram(modes_ + j, i)) - present(modes_ + j, i);
      if (overlap != 0) sum += overlap * coefficients[i];  // A whole sample needs no fit.
    }
    return sum;
  }

  [[nodiscard]] double variance_of(std::span<const double> series, std::span<const double> norms) const {
    double sum = 0;
    double count = 0;
    for (const double value : series) {
      sum += std::isnan(value) ? 0 : value;
      count += std::isnan(value) ? 0 : 1;
    }
    const double mean = centres_ ? sum / count : 0;
    double squares = 0;
    for (Index t = 0; t < n_; ++t)
      squares += std::isnan(series[t]) ? 0 : norms[t] * std::pow(series[t] - mean, 2);
    return squares / real(std::max<Index>(1, n_ - 1));
  }

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const matrix::PanelSource& rows_;
  const linalg::TallMatrix& patterns_;
  const std::optional<Adjoints>& adjoints_;
  Index n_;
  Index k_;  ///< All the columns of the patterns.
  Index modes_;
  bool centres_;
};

}  // namespace

double projection_bytes(Index samples, Index patterns, int threads) {
  return 8 * (real(samples) * real((threads + 5) * patterns + (threads + 1) * rows_at_once) +
              real(2 * threads + 4) * real(patterns * patterns));
}

Projection project(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                   const matrix::PanelSource& rows, const linalg::TallMatrix& patterns,
                   const std::optional<Adjoints>& adjoints, bool centres, Index spare) {
  return Projector(comm, pool, rows, patterns, adjoints, centres).run(spare);
}

}  // namespace eofkit::methods
