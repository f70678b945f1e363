#include "methods/projection/projection.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/normal_equations.hpp"
#include "matrix/analytic_signal.hpp"
#include "matrix/delay_embedding.hpp"
#include "methods/projection/analytic_series.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

constexpr Index rows_at_once = 32;

/// Sums over rows, of a thread, a rank or all. B stands for all the columns of the patterns.
struct Sums {
  Dense products;  ///< Xᵀ W B, with the gaps as zeros.
  Dense gram;      ///< Bᵀ W B, summed over the lags.
  double squares = 0;
  Index gaps = 0;
};

/// What takes the place of the rows in the total variance, if they do not stand for themselves.
std::unique_ptr<matrix::SampleStack> stack_of(const SeriesRule& rule, Index samples) {
  if (rule.form.kind == ModeKind::hilbert)
    return std::make_unique<matrix::AnalyticSignal>(linalg::Hilbert(rule.pieces, rule.pads));
  if (!rule.form.is_embedded() || rule.starts.size() == 1) return nullptr;
  return std::make_unique<matrix::DelayEmbedding>(samples, rule.starts, rule.form.copies, rule.form.step);
}

class Projector {
 public:
  Projector(const parallel::Communicator& comm, parallel::ThreadPool& pool, const ProjectedRows& data,
            const SeriesRule& rule)
      : comm_(comm),
        pool_(pool),
        rows_(data.rows),
        patterns_(data.patterns),
        whole_overlaps_(data.whole_overlaps),
        rule_(rule),
        n_(rows_.columns()),
        windows_(std::ssize(rule.starts)),
        copies_(rule.form.copies),
        k_(rule.columns() / copies_),
        fitted_(rule.series_columns()),
        centres_((data.centres || rule.form.is_embedded()) && windows_ > 1),
        stack_(comm.agree([&] { return stack_of(rule, n_); })) {}

  Projection run(Index spare) {
    const Sums sums = whole_sums();
    Projection result{Dense(windows_, fitted_), {}, sums.squares / degrees_of_freedom(), sums.gaps};
    Dense norms(windows_, rule_.modes);  // Of each pattern, squared, over the points present.
    const double affordable = (real(spare) - projection_bytes(rule_, n_, pool_.size())) /
                              real(8 * (k_ * k_ + 8) * (pool_.size() + 1));
    const Index batch =
        sums.gaps == 0
            ? n_
            : comm_.reduced(static_cast<Index>(std::clamp(affordable, 1.0, real(n_))), parallel::Reduce::min);
    for (Index first = 0; first < windows_; first += batch) {
      const Range windows = intersect({first, first + batch}, {0, windows_});
      const Dense absent = sums.gaps == 0 ? Dense() : gram_of_gaps(windows);
      if (comm_.is_root()) fit(sums, absent, windows, result.series, norms);
    }
    comm_.from_root([&] { finish(sums, norms, result); });
    comm_.broadcast(result);
    return result;
  }

 private:
  [[nodiscard]] double degrees_of_freedom() const { return real(std::max<Index>(1, windows_ - 1)); }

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

  /// Copies a row with zeros for its gaps, and adds what it alone contributes. `anomalies` gets it weighted
  /// and without any mean, again with zeros.
  template <class Value>
  void take_row(const Value* row, double weight, std::span<double> series, std::span<double> anomalies,
                Sums& sums) const {
    double valid = 0;
    double sum = 0;
#pragma omp simd reduction(+ : valid, sum)
    for (Index t = 0; t < n_; ++t) {
      series[t] = std::isnan(row[t]) || weight == 0 ? 0 : row[t];
      valid += std::isnan(row[t]) ? 0 : 1;
      sum += series[t];
    }
    const double mean = centres_ && valid > 0 ? sum / valid : 0;
    const double root = std::sqrt(weight);
#pragma omp simd
    for (Index t = 0; t < n_; ++t) anomalies[t] = std::isnan(row[t]) ? 0 : root * (series[t] - mean);
    if (weight > 0 && valid > 0) sums.gaps += n_ - static_cast<Index>(valid);
  }

  [[nodiscard]] double squared_norm(ConstView anomalies) const {
    // A complex stack has each value in both of its copies.
    if (stack_) return stack_->squared_norm(anomalies) / real(rule_.form.series_width());
    double sum = 0;
    for (Index i = 0; i < anomalies.cols; ++i) {
      if (!rule_.form.is_embedded()) sum += linalg::dot(anomalies.col(i), anomalies.col(i));
      for (Index lag = 0; lag < copies_ && rule_.form.is_embedded(); ++lag)
        sum += std::pow(anomalies(sample_at(0, lag), i), 2);
    }
    return sum;
  }

  [[nodiscard]] Index sample_at(Index window, Index lag) const {
    return rule_.starts[window] + lag * rule_.form.step;
  }

  [[nodiscard]] Sums whole_sums() const {
    std::vector<Sums> parts(pool_.size(), {Dense(n_, k_ * copies_), Dense(k_, k_)});
    std::vector<Dense> blocks(pool_.size(), Dense(n_, 2 * rows_at_once));
    for_each_block([&](int worker, auto rows, std::span<const double> weights, ConstView patterns) {
      Dense weighted(patterns);
      const View block = blocks[worker].view().columns({0, patterns.rows});
      const View anomalies = blocks[worker].view().columns({patterns.rows, 2 * patterns.rows});
      for (Index i = 0; i < patterns.rows; ++i) {
        take_row(rows[i], weights[i], block.col(i), anomalies.col(i), parts[worker]);
        for (Index j = 0; j < patterns.cols; ++j) weighted(i, j) *= weights[i];
      }
      parts[worker].squares += squared_norm(anomalies);
      linalg::gemm(1, block, Op::plain, weighted, Op::plain, 1, parts[worker].products);
      for (Index lag = 0; lag < copies_; ++lag)
        linalg::gemm(1, patterns.every(copies_, lag), Op::transposed, weighted.view().every(copies_, lag),
                     Op::plain, 1, parts[worker].gram);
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

  /// For each of these windows, on rank 0, a column that holds Bᵀ W B over its missing values.
  [[nodiscard]] Dense gram_of_gaps(Range windows) const {
    std::vector<Dense> parts(pool_.size(), Dense(k_ * k_, windows.size()));
    for_each_block([&](int worker, auto rows, std::span<const double> weights, ConstView patterns) {
      std::vector<double> outer;
      for (Index i = 0; i < patterns.rows; ++i) {
        for (Index lag = 0; lag < copies_ && weights[i] > 0; ++lag) {
          const ConstView own = patterns.every(copies_, lag);
          outer.clear();
          for (Index window = windows.begin; window < windows.end; ++window) {
            if (!std::isnan(rows[i][sample_at(window, lag)])) continue;
            for (Index entry = std::ssize(outer); entry < k_ * k_; ++entry)
              outer.push_back(own(i, entry / k_) * own(i, entry % k_));
            linalg::add_multiple(weights[i], outer, parts[worker].col(window - windows.begin));
          }
        }
      }
    });
    Dense sum = linalg::sum_of(std::move(parts));
    comm_.sum_to_root(sum.storage());
    return sum;
  }

  /// Over all the points whose values count in the series. The rows are those of E, and then of any D.
  [[nodiscard]] ConstView whole(const Sums& sums) const {
    return whole_overlaps_.cols() > 0 ? whole_overlaps_ : sums.gram;
  }

  /// The patterns are scaled to unit norm, so that a pivot says what share of one the points present tell
  /// apart.
  void fit(const Sums& sums, const Dense& absent, Range windows, View series, View norms) const {
    std::vector<double> scales(fitted_);
    for (Index j = 0; j < fitted_; ++j) scales[j] = sums.gram(j, j) > 0 ? 1 / std::sqrt(sums.gram(j, j)) : 0;
    linalg::NormalEquations equations(fitted_);
    const auto factorise = [&](const auto& gram) {
      for (Index j = 0; j < fitted_; ++j) {
        for (Index i = j; i < fitted_; ++i) equations.matrix()(i, j) = gram(i, j) * scales[i] * scales[j];
      }
      return equations.factorise(1e-9);
    };
    // The parts of complex patterns may repeat each other, as those of conjugates do.
    const Index repeats = rule_.form.is_complex() ? factorise(whole(sums)) : 0;
    const bool fills = rule_.has_adjoints || rule_.form.is_complex();
    const Index first_adjoint = rule_.has_adjoints ? fitted_ : 0;
    std::vector<double> coefficients(fitted_);
    bool is_determined = false;
    for (Index t = windows.begin; t < windows.end; ++t) {
      const auto present = [&](Index i, Index j) {
        return sums.gram(i, j) - (absent.cols() == 0 ? 0 : absent(j * k_ + i, t - windows.begin));
      };
      const auto product = [&](Index j) {
        double sum = rule_.has_offsets() ? -present(j, k_ - 1) : 0;
        for (Index lag = 0; lag < copies_; ++lag) sum += sums.products(sample_at(t, lag), j * copies_ + lag);
        return sum;
      };
      if (absent.cols() > 0 || t == windows.begin) is_determined = factorise(present) <= repeats;
      for (Index j = 0; j < fitted_; ++j) coefficients[j] = product(j) * scales[j];
      equations.solve(coefficients);
      for (Index j = 0; j < fitted_; ++j) coefficients[j] = is_determined ? coefficients[j] * scales[j] : NAN;
      for (Index j = 0; j < fitted_; ++j) {
        series(t, j) = fills ? product(first_adjoint + j) +
                                   missing_part(first_adjoint + j, whole(sums), present, coefficients)
                             : coefficients[j];
        norms(t, j / rule_.form.series_width()) += present(j, j);
      }
      if (!is_determined && std::isnan(series(t, 0))) {  // Also the imaginary part of a real mode.
        for (Index j = 0; j < fitted_; ++j) series(t, j) = NAN;
      }
    }
  }

  /// What the values that a sample lacks add to its product with column j, if they are those of the fit with
  /// these coefficients.
  [[nodiscard]] double missing_part(Index j, ConstView whole, const auto& present,
                                    std::span<const double> coefficients) const {
    double sum = 0;
    for (Index i = 0; i < fitted_; ++i) {
      const double overlap = whole(j, i) - present(j, i);
      if (overlap != 0) sum += overlap * coefficients[i];  // A whole sample needs no fit.
    }
    return sum;
  }

  void finish(const Sums& sums, ConstView norms, Projection& result) const {
    if (rule_.form.kind == ModeKind::hilbert) fit_analytic_signal(rule_, sums.gram, result.series);
    result.variances.resize(rule_.modes);
    for (Index j = 0; j < fitted_; ++j) {
      const std::span<double> series = result.series.col(j);
      const Index mode = j / rule_.form.series_width();
      double sum = 0;
      double count = 0;
      for (const double value : series) {
        sum += std::isnan(value) ? 0 : value;
        count += std::isnan(value) ? 0 : 1;
      }
      const double mean = centres_ ? sum / count : 0;
      for (Index t = 0; t < windows_; ++t) {
        if (std::isnan(series[t])) continue;
        result.variances[mode] += norms(t, mode) * std::pow(series[t] - mean, 2) / degrees_of_freedom();
        if (rule_.centres_windows) series[t] -= mean;
      }
    }
  }

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const matrix::PanelSource& rows_;
  const linalg::TallMatrix& patterns_;
  const Dense& whole_overlaps_;
  const SeriesRule& rule_;
  Index n_;
  Index windows_;  ///< Without an embedding, each sample is one.
  Index copies_;
  Index k_;       ///< All the columns of the patterns at one lag,
  Index fitted_;  ///< and those of E.
  bool centres_;
  std::unique_ptr<matrix::SampleStack> stack_;
};

}  // namespace

double projection_bytes(const SeriesRule& rule, Index samples, int threads) {
  const double at_one_lag = real(rule.columns() / rule.form.copies);
  const double transforms =
      rule.form.kind == ModeKind::hilbert ? 2 * linalg::Hilbert::bytes(samples, threads) : 0;
  return transforms + 8 * (real(samples) * (real(threads + 1) * real(rule.columns() + 2 * rows_at_once) +
                                            4 * at_one_lag * real(rule.form.series_width())) +
                           real(2 * threads + 4) * at_one_lag * at_one_lag +
                           real(3L * threads * rows_at_once) * real(rule.columns()));
}

Projection project(const parallel::Communicator& comm, parallel::ThreadPool& pool, const ProjectedRows& data,
                   const SeriesRule& rule, Index spare) {
  return Projector(comm, pool, data, rule).run(spare);
}

}  // namespace eofkit::methods
