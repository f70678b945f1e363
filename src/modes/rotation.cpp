#include "modes/rotation.hpp"

#include <cmath>

#include "core/box.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "linalg/normal_equations.hpp"

namespace eofkit::modes {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

constexpr Index block_rows = 256;
constexpr Index most_iterations = 20'000;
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

  /// Collective. Lᵀ f(L R), where f acts on each entry.
  template <class Rule>
  [[nodiscard]] Dense product(ConstView rotation, Rule f) const {
    const Index k = rotation.cols;
    std::vector<Dense> sums(pool_.size(), Dense(k, k));
    const auto add_share = [&](ConstView patterns, const double* factors, View sum) {
      Dense unit(block_rows, k);
      Dense rotated(block_rows, k);
      for (Index first = 0; first < patterns.rows; first += block_rows) {
        const Range rows = {0, std::min(block_rows, patterns.rows - first)};
        for (Index j = 0; j < k; ++j) {
          for (Index i = 0; i < rows.end; ++i) unit(i, j) = factors[first + i] * patterns(first + i, j);
        }
        linalg::gemm(1, unit.view().row_block(rows), Op::plain, rotation, Op::plain, 0,
                     rotated.view().row_block(rows));
        std::ranges::transform(rotated.storage(), rotated.storage().begin(), f);
        linalg::gemm(1, unit.view().row_block(rows), Op::transposed, rotated.view().row_block(rows),
                     Op::plain, 1, sum);
      }
    };
    comm_.agree([&] {
      patterns_.read([&](Range rows, ConstView block) {
        pool_.share(block.rows, [&](Range share, int worker) {
          add_share(block.row_block(share), factors_.data() + rows.begin + share.begin, sums[worker]);
        });
      });
    });
    for (int worker = 1; worker < pool_.size(); ++worker)
      linalg::add_multiple(1, sums[worker].storage(), sums[0].storage());
    comm_.sum_to_root(sums[0].storage());
    return std::move(sums[0]);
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

/// Each step takes the rotation nearest to the criterion's gradient. `products` is LᵀL, on rank 0.
Dense varimax(const parallel::Communicator& comm, const Loadings& loadings, ConstView products, Index points,
              const Journal& journal) {
  Dense rotation = linalg::identity(products.cols);
  Dense earlier = rotation;
  double inertia = 0;
  for (Index iteration = 1; iteration <= most_iterations; ++iteration) {
    journal.progress(fmt::format("rotating, iteration {}", iteration));
    Dense gradient = loadings.product(rotation, [](double b) { return b * b * b; });
    Dense next = comm.from_root([&] {
      const Dense along = linalg::times(products, rotation);
      for (Index j = 0; j < gradient.cols(); ++j) {
        linalg::add_multiple(-linalg::dot(rotation.col(j), along.col(j)) / real(points), along.col(j),
                             gradient.col(j));
        linalg::add_multiple((inertia + 1e-13) * real(points) / real(gradient.cols()), rotation.col(j),
                             gradient.col(j));
      }
      return polar_factor(gradient);
    });
    const double change = largest_difference(next, rotation);
    if (change < settled) return next;
    // The plain step can overshoot and swing between two rotations for ever. Holding it back ends that.
    if (iteration > 10 && largest_difference(next, earlier) < 0.2 * change) inertia = 2 * inertia + 0.02;
    earlier = std::exchange(rotation, std::move(next));
  }
  throw parallel::SharedError(
      {ErrorKind::convergence,
       fmt::format(
           "the rotation did not settle in {} iterations, so the modes have no simple structure to find. "
           "Rotate another number of modes.",
           most_iterations)});
}

/// Overwrites B with G⁻¹ B. Throws an input error if G is singular.
void solve_symmetric(ConstView symmetric, View columns) {
  linalg::NormalEquations equations(symmetric.cols);
  linalg::copy(symmetric, equations.matrix());
  double trace = 0;
  for (Index j = 0; j < symmetric.cols; ++j) trace += symmetric(j, j);
  if (equations.factorise(1e-14 * trace) > 0)
    throw input_error("promax would make some modes the same. Rotate fewer modes, or use --rotate varimax.");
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
            std::span<const double> weights, Modes& modes, const Journal& journal) {
  const Loadings loadings(comm, pool, modes.projections, weights);
  const Dense products = loadings.product(linalg::identity(modes.size()), std::identity());
  Dense transform = varimax(comm, loadings, products, modes.total_points, journal);
  if (method == Rotation::promax) transform = promax(comm, loadings, products, transform);
  modes.singular_values = sort_by_variance(transform, modes.singular_values);

  // The series take the inverse of the transpose, so that their product with the patterns stays the same.
  modes.right = comm.from_root([&] {
    Dense inverse = linalg::transposed(transform);
    solve_symmetric(linalg::inner_products(transform, transform), inverse);
    return linalg::times(modes.right, linalg::transposed(inverse));
  });
  comm.agree([&] {
    modes.projections.change([&](Range /*rows*/, View block) {
      pool.share(block.rows, [&](Range rows, int /*worker*/) {
        linalg::multiply_in_place(block.row_block(rows), transform);
      });
    });
  });
  modes.rotation = std::move(transform);
}

}  // namespace eofkit::modes
