#include "methods/projection/own_patterns.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "methods/projection/predictors.hpp"

namespace eofkit::methods {
namespace {

constexpr Index regressed_at_once = 32;

/// Weighted sums over the points of a given pattern a and an own pattern b.
struct PairSums {
  double w = 0, a = 0, b = 0, aa = 0, bb = 0, ab = 0;

  void add(double weight, double given, double own) {
    merge({weight, weight * given, weight * own, weight * given * given, weight * own * own,
           weight * given * own});
  }
  void merge(const PairSums& other) {
    w += other.w;
    a += other.a;
    b += other.b;
    aa += other.aa;
    bb += other.bb;
    ab += other.ab;
  }
  /// About the means. What rounding leaves of a flat pattern becomes 0.
  [[nodiscard]] PairSums centred() const {
    if (!(w > 0)) return {};
    const auto spread = [&](double squares, double sum) {
      const double rest = squares - sum * sum / w;
      return rest > 1e-12 * squares ? rest : 0;
    };
    return {w, 0, 0, spread(aa, a), spread(bb, b), ab - a * b / w};
  }
  /// Of centred sums.
  [[nodiscard]] double correlation() const {
    return aa > 0 && bb > 0 ? std::clamp(ab / std::sqrt(aa) / std::sqrt(bb), -1.0, 1.0) : NAN;
  }
};

/// One thread's work on one block of rows after another.
class Regressor {
 public:
  Regressor(const ComparedRows& compared, const Predictors& predictors)
      : sums(predictors.values.rows() * compared.first_rows.size()),
        points(compared.first_rows.size()),
        compared_(compared),
        z_(predictors),
        n_(z_.values.cols()),
        k_(z_.values.rows()),
        least_(
            std::max(real(std::clamp<Index>(z_.count, 2, 3)), compared.least_valid * real(z_.count) - 1e-9)),
        anomalies_(n_, regressed_at_once),
        products_(k_, regressed_at_once),
        spreads_(k_, regressed_at_once),
        missed_(k_),
        squares_(k_) {
    for (Index t = 0; t < n_; ++t) {
      for (Index j = 0; j < k_; ++j) squares_[j] += z_.values(j, t) * z_.values(j, t);
    }
  }

  /// `patterns` holds the given ones of these rows, and then their own.
  template <class Value>
  void run(std::span<const Value* const> rows, std::span<const double> weights, Index first_row,
           linalg::View patterns) {
    const Range block = {0, patterns.rows};
    const Index variable =
        std::ranges::upper_bound(compared_.first_rows, first_row) - compared_.first_rows.begin() - 1;
    for (Index i = 0; i < block.end; ++i) {
      std::ranges::copy_n(rows[i], n_, anomalies_.col(i).begin());
      const bool has_pattern = centre(anomalies_.col(i), spreads_.col(i)) && compared_.is_used[first_row + i];
      if (!has_pattern) std::ranges::fill(spreads_.col(i), NAN);
      points[variable] += has_pattern ? 1 : 0;
    }
    linalg::gemm(1, z_.values, linalg::Op::plain, anomalies_.view().columns(block), linalg::Op::plain, 0,
                 products_.view().columns(block));
    for (Index j = 0; j < k_; ++j) {
      for (Index i = 0; i < block.end; ++i) {
        const double slope = products_(j, i) / spreads_(j, i);
        if (!std::isnan(slope)) sums[variable * k_ + j].add(weights[i], patterns(i, j), slope);
        patterns(i, j) = slope;
      }
    }
  }

  std::vector<PairSums> sums;  ///< Variables × patterns.
  std::vector<Index> points;

 private:
  /// Centres a row over its valid samples, with zeros at the others, and returns whether those are enough.
  /// `spreads` gets the share of each predictor's sum of squares that they hold, or NaN if that is nothing.
  bool centre(std::span<double> row, std::span<double> spreads) {
    for (const Index t : z_.unfit) row[t] = NAN;
    double valid = 0;
    double sum = 0;
#pragma omp simd reduction(+ : valid, sum)
    for (Index t = 0; t < n_; ++t) {
      valid += std::isnan(row[t]) ? 0.0 : 1.0;
      sum += std::isnan(row[t]) ? 0.0 : row[t];
    }
    std::ranges::copy(squares_, spreads.begin());
    std::ranges::fill(missed_, 0.0);
    for (Index t = 0; t < n_ && valid >= least_ && valid < real(z_.count); ++t) {
      for (Index j = 0; j < k_ && std::isnan(row[t]); ++j) {
        missed_[j] += z_.values(j, t);
        spreads[j] -= z_.values(j, t) * z_.values(j, t);
      }
    }
    for (Index j = 0; j < k_; ++j) {
      const double share = squares_[j] > 0 ? (spreads[j] - missed_[j] * missed_[j] / valid) / squares_[j] : 1;
      spreads[j] = z_.varies[j] && share > 1e-10 ? share : NAN;
    }
    const double mean = sum / valid;
#pragma omp simd
    for (Index t = 0; t < n_; ++t) row[t] = std::isnan(row[t]) ? 0.0 : row[t] - mean;
    return valid >= least_;
  }

  const ComparedRows& compared_;
  const Predictors& z_;
  Index n_;
  Index k_;
  double least_;  ///< Of valid samples. Two always lie on a line.
  linalg::Dense anomalies_;
  linalg::Dense products_;
  linalg::Dense spreads_;
  std::vector<double> missed_;   ///< Each predictor's sum over a row's gaps.
  std::vector<double> squares_;  ///< And that of its squares over all samples.
};

}  // namespace

PatternCorrelations replace_by_own_patterns(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                            const ComparedRows& compared, const SeriesRule& rule,
                                            linalg::ConstView series, linalg::TallMatrix& patterns) {
  const Predictors predictors = predictors_of(rule, series, compared.rows.columns(),
                                              compared.rows.value_size() == bytes_of<float> ? 1e-7 : 1e-12);
  std::vector<Regressor> regressors(pool.size(), Regressor(compared, predictors));
  comm.agree([&] {
    compared.rows.sweep([&](const linalg::Panel& panel, Index first_row) {
      patterns.change({first_row, first_row + panel.size()}, [&](Range rows, linalg::View held) {
        pool.share_in_blocks(rows.size(), regressed_at_once, [&](Range block, int worker) {
          const Index first = rows.begin + block.begin;
          const linalg::Panel part = panel.part({first - first_row, first - first_row + block.size()});
          std::visit(
              [&](auto values) {
                regressors[worker].run(values, part.weights, first, held.row_block(block));
              },
              part.rows);
        });
      });
    });
  });

  Regressor& all = regressors[0];
  for (const Regressor& other : std::span(regressors).subspan(1)) {
    for (std::size_t i = 0; i < all.sums.size(); ++i) all.sums[i].merge(other.sums[i]);
    for (std::size_t i = 0; i < all.points.size(); ++i) all.points[i] += other.points[i];
  }
  comm.all_merge(std::span(all.sums));
  comm.all_reduce(all.points, parallel::Reduce::sum);

  PatternCorrelations result{{}, linalg::Dense(rule.modes, std::ssize(all.points)), all.points};
  const Index width = rule.form.pattern_width();
  for (Index j = 0; j < rule.modes; ++j) {
    PairSums joint;
    for (Index variable = 0; variable < result.by_variable.cols(); ++variable) {
      PairSums own;
      for (Index c = 0; c < width; ++c)
        own.merge(all.sums[(variable * rule.modes + j) * width + c].centred());
      result.by_variable(j, variable) = own.correlation();
      joint.merge(own);
    }
    result.joint.push_back(joint.correlation());
  }
  comm.broadcast(result.joint);  // Ranks may have added in different orders.
  return result;
}

}  // namespace eofkit::methods
