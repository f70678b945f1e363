#include "methods/rotation.hpp"

#include <cmath>
#include <complex>

#include "core/box.hpp"
#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "linalg/factorise.hpp"
#include "linalg/normal_equations.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

constexpr Index rotated_rows = 256;
constexpr Index most_gradient_steps = 200;
constexpr Index most_sweeps = 2000;
/// On the change in any entry of the rotation from one iteration to the next.
constexpr double settled = 1e-10;

/// L: the loadings, with each row scaled to unit length. That is Kaiser's normalisation. It takes out the
/// weights, except that a row without weight stays zero.
class Loadings {
 public:
  Loadings(const parallel::Communicator& comm, parallel::ThreadPool& pool, const linalg::TallMatrix& patterns,
           std::span<const double> weights)
      : comm_(comm), pool_(pool), patterns_(patterns), factors_(patterns.rows()) {
    comm.agree([&] {
      patterns.read([&](Range rows, ConstView block) {
        for (Index j = 0; j < block.cols; ++j) {
          for (Index i = 0; i < block.rows; ++i) factors_[rows.begin + i] += block(i, j) * block(i, j);
        }
      });
    });
    for (std::size_t i = 0; i < factors_.size(); ++i)
      factors_[i] = factors_[i] > 0 && weights[i] > 0 ? 1 / std::sqrt(factors_[i]) : 0;
  }

  /// Collective. On rank 0, the sum of what `add(rows of L, rows of L R, sum)` gives for blocks of rows.
  template <class Add>
  [[nodiscard]] Dense sum(ConstView rotation, const Dense& zero, Add add) const {
    std::vector<Dense> sums(pool_.size(), zero);
    std::vector<Dense> buffers(pool_.size(), Dense(rotated_rows, 2 * rotation.cols));
    const auto add_block = [&](ConstView patterns, const double* factors, int worker) {
      const Index k = patterns.cols;
      const View unit = buffers[worker].view().block({0, patterns.rows}, {0, k});
      const View rotated = buffers[worker].view().block({0, patterns.rows}, {k, 2 * k});
      for (Index j = 0; j < k; ++j) {
        for (Index i = 0; i < patterns.rows; ++i) unit(i, j) = factors[i] * patterns(i, j);
      }
      linalg::gemm(1, unit, Op::plain, rotation, Op::plain, 0, rotated);
      add(unit, rotated, sums[worker]);
    };
    comm_.agree([&] {
      patterns_.read([&](Range rows, ConstView patterns) {
        pool_.share_in_blocks(patterns.rows, rotated_rows, [&](Range block, int worker) {
          add_block(patterns.row_block(block), &factors_[rows.begin + block.begin], worker);
        });
      });
    });
    Dense total = linalg::sum_of(std::move(sums));
    comm_.sum_to_root(total.storage());
    return total;
  }

  /// Collective. Lᵀ f(L R), where f acts on each entry.
  template <class Rule>
  [[nodiscard]] Dense product(ConstView rotation, Rule f) const {
    return sum(rotation, Dense(rotation.cols, rotation.cols), [&](ConstView unit, View rotated, View total) {
      for (Index j = 0; j < rotated.cols; ++j)
        std::ranges::transform(rotated.col(j), rotated.col(j).begin(), f);
      linalg::gemm(1, unit, Op::transposed, rotated, Op::plain, 1, total);
    });
  }

 private:
  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const linalg::TallMatrix& patterns_;
  std::vector<double> factors_;
};

/// The orthogonal matrix nearest to a square one: U Vᵀ from its SVD.
Dense polar_factor(ConstView square) {
  const Dense right = linalg::right_singular_pairs(square).vectors;
  const Dense scaled = linalg::times(square, right);
  Dense left = scaled;
  linalg::orthonormalise(left);
  for (Index j = 0; j < left.cols(); ++j) {
    if (linalg::dot(left.col(j), scaled.col(j)) < 0) linalg::scale(left.col(j), -1);
  }
  return linalg::times(left, linalg::transposed(right));
}

double largest_difference(ConstView a, ConstView b) {
  double largest = 0;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) largest = std::max(largest, std::abs(a(i, j) - b(i, j)));
  }
  return largest;
}

/// The rotation nearest to the criterion's gradient. `products` is LᵀL, on rank 0.
Dense gradient_step(const parallel::Communicator& comm, const Loadings& loadings, ConstView products,
                    double points, ConstView rotation) {
  Dense gradient = loadings.product(rotation, [](double b) { return b * b * b; });
  return comm.from_root([&] {
    const Dense along = linalg::times(products, rotation);
    for (Index j = 0; j < gradient.cols(); ++j) {
      linalg::add_multiple(-linalg::dot(rotation.col(j), along.col(j)) / points, along.col(j),
                           gradient.col(j));
      linalg::add_multiple(1e-13 * points, rotation.col(j),
                           gradient.col(j));  // Keeps it from being singular.
    }
    return polar_factor(gradient);
  });
}

/// Turns each pair of columns whose numbers sum to `round`, modulo k, by the angle that is best for it.
Dense pairwise_step(const parallel::Communicator& comm, const Loadings& loadings, double points,
                    Dense rotation, Index round) {
  using Complex = std::complex<double>;
  const Index k = rotation.cols();
  const auto partner = [&](Index j) { return (round + k - j) % k; };
  // With z = x + iy, the criterion of a pair is the real part of Σ z⁴ − (Σ z²)² / m.
  const Dense sums =
      loadings.sum(rotation, Dense(5, k), [&](ConstView /*unit*/, ConstView rotated, View total) {
        for (Index j = 0; j < k; ++j) {
          for (Index i = 0; i < rotated.rows && j < partner(j); ++i) {
            const double u = rotated(i, j) * rotated(i, j) - rotated(i, partner(j)) * rotated(i, partner(j));
            const double v = 2 * rotated(i, j) * rotated(i, partner(j));
            total(0, j) += u;
            total(1, j) += v;
            total(2, j) += u * u - v * v;
            total(3, j) += 2 * u * v;
            total(4, j) += u * u + v * v;
          }
        }
      });
  return comm.from_root([&] {
    for (Index j = 0; j < k; ++j) {
      const Complex squares(sums(0, j), sums(1, j));
      const Complex criterion = Complex(sums(2, j), sums(3, j)) - squares * squares / points;
      if (std::abs(criterion - std::abs(criterion)) <= 1e-13 * sums(4, j))
        continue;  // Only rounding to gain.
      for (Index i = 0; i < k; ++i) {
        const Complex turned =
            Complex(rotation(i, j), rotation(i, partner(j))) * std::polar(1.0, -std::arg(criterion) / 4);
        rotation(i, j) = turned.real();
        rotation(i, partner(j)) = turned.imag();
      }
    }
    return rotation;
  });
}

struct VarimaxState {
  Dense rotation;
  Index steps = 0;

  void serialize(auto& archive) { archive(rotation, steps); }
};

/// Gradient steps are cheap and usually enough, but they can crawl or swing for ever. Kaiser's pairwise
/// rotations then finish, since each raises the criterion.
Dense varimax(const parallel::Communicator& comm, const Loadings& loadings, ConstView products, double points,
              parallel::Progress& progress, const Journal& journal) {
  VarimaxState state =
      progress.recall<VarimaxState>("rotation").value_or(VarimaxState{linalg::identity(products.cols)});
  while (state.steps < most_gradient_steps + most_sweeps) {
    progress.offer([&] { progress.keep("rotation", state); });
    journal.progress(fmt::format("rotating, iteration {}", state.steps + 1));
    const Dense before = state.rotation;
    if (state.steps++ < most_gradient_steps) {
      state.rotation = gradient_step(comm, loadings, products, points, before);
    } else {
      for (Index round = 0; round < before.cols(); ++round)
        state.rotation = pairwise_step(comm, loadings, points, std::move(state.rotation), round);
    }
    if (largest_difference(state.rotation, before) < settled) return std::move(state.rotation);
  }
  throw parallel::SharedError(
      {ErrorKind::convergence,
       fmt::format("the rotation did not settle in {} sweeps. Rotate another number of modes.",
                   most_sweeps)});
}

/// Overwrites B with G⁻¹ B. Throws an input error if G is singular.
void solve_symmetric(ConstView symmetric, View columns) {
  linalg::NormalEquations equations(symmetric.cols);
  linalg::copy(symmetric, equations.matrix());
  double trace = 0;
  for (Index j = 0; j < symmetric.cols; ++j) trace += symmetric(j, j);
  if (equations.factorise(1e-14 * trace) > 0)
    throw input_error("promax would make some modes the same. Rotate fewer modes, or use <rotate varimax>.");
  for (Index j = 0; j < columns.cols; ++j) equations.solve(columns.col(j));
}

/// The transform that best fits the fourth powers of the varimax loadings, with their signs, scaled so that
/// the series keep unit variance.
Dense promax(const parallel::Communicator& comm, const Loadings& loadings, ConstView products,
             ConstView orthogonal) {
  Dense transform = loadings.product(orthogonal, [](double b) { return b * b * b * std::abs(b); });
  return comm.from_root([&] {
    solve_symmetric(products, transform);
    for (Index j = 0; j < transform.cols(); ++j)
      linalg::scale(transform.col(j), 1 / linalg::norm(transform.col(j)));
    Dense inverse = linalg::identity(transform.cols());
    solve_symmetric(linalg::inner_products(transform, transform), inverse);
    for (Index j = 0; j < transform.cols(); ++j) linalg::scale(transform.col(j), std::sqrt(inverse(j, j)));
    return transform;
  });
}

/// Puts the columns in descending order of the variance that they lead to, and returns its square roots.
std::vector<double> sort_by_variance(Dense& transform, std::span<const double> singular_values) {
  std::vector<double> norms;
  for (Index j = 0; j < transform.cols(); ++j) {
    std::vector<double> column(singular_values.size());
    std::ranges::transform(transform.col(j), singular_values, column.begin(), std::multiplies());
    norms.push_back(linalg::norm(column));
  }
  std::vector<Index> order = offsets_of({0, transform.cols()});
  std::ranges::stable_sort(order, std::greater(), [&](Index j) { return norms[j]; });
  const Dense unsorted = transform;
  for (Index j = 0; j < transform.cols(); ++j)
    std::ranges::copy(unsorted.col(order[j]), transform.col(j).begin());
  std::ranges::sort(norms, std::greater());
  return norms;
}

}  // namespace

void rotate(const parallel::Communicator& comm, parallel::ThreadPool& pool, Rotation method,
            std::span<const double> weights, Modes& modes, parallel::Progress& progress,
            const Journal& journal) {
  const Loadings loadings(comm, pool, modes.projections, weights);
  const Dense products = loadings.product(linalg::identity(modes.size()), std::identity());
  Dense transform = varimax(comm, loadings, products, real(modes.total_points), progress, journal);
  if (method == Rotation::promax) transform = promax(comm, loadings, products, transform);
  modes.singular_values = sort_by_variance(transform, modes.singular_values);

  // The series take the inverse of the transpose, so that their product with the patterns stays the same.
  modes.right = comm.from_root([&] {
    Dense inverse = linalg::transposed(transform);
    solve_symmetric(linalg::inner_products(transform, transform), inverse);
    return linalg::times(modes.right, linalg::transposed(inverse));
  });
  linalg::multiply_in_place(comm, pool, modes.projections, transform);
  modes.rotation = std::move(transform);
}

}  // namespace eofkit::methods
