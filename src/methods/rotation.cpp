#include "methods/rotation.hpp"

#include <cmath>
#include <complex>

#include "core/box.hpp"
#include "core/vectorised.hpp"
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
/// From such a change on, turning pairs too far reaches the same maximum several times sooner.
constexpr double near_maximum = 1e-2;
constexpr double over_relaxation = 1.7;

using Complex = std::complex<double>;

/// With z = x + iy for a pair of loadings, their criterion is the real part of Σ z⁴ − (Σ z²)² / m. These are
/// the parts of Σ z² and of Σ z⁴, and then Σ |z|⁴.
constexpr Index pair_sums = 5;

EOFKIT_VECTORISED void add_pair_sums(std::span<const double> x, const double* y, const double* factors,
                                     double* sums) {
  double real2 = 0;
  double imaginary2 = 0;
  double real_squares = 0;
  double imaginary_squares = 0;
  double products = 0;
#pragma omp simd simdlen(8) reduction(+ : real2, imaginary2, real_squares, imaginary_squares, products)
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double a = factors[i] * x[i];
    const double b = factors[i] * y[i];
    const double u = a * a - b * b;
    const double v = 2 * a * b;
    real2 += u;
    imaginary2 += v;
    real_squares += u * u;
    imaginary_squares += v * v;
    products += u * v;
  }
  sums[0] += real2;
  sums[1] += imaginary2;
  sums[2] += real_squares - imaginary_squares;
  sums[3] += 2 * products;
  sums[4] += real_squares + imaginary_squares;
}

/// x + iy ← (x + iy) × turn.
EOFKIT_VECTORISED void turn_pair(std::span<double> x, double* y, Complex turn) {
  const double cosine = turn.real();
  const double sine = turn.imag();
#pragma omp simd
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double old = x[i];
    x[i] = cosine * old - sine * y[i];
    y[i] = sine * old + cosine * y[i];
  }
}

/// The pairs of columns whose numbers sum to `number`, modulo k. Those of k rounds are all pairs.
struct Round {
  Index number = 0;
  Index k = 0;
  std::vector<Complex> turns;  ///< For the first column of each pair.

  void for_each_pair(const auto& visit) const {
    for (Index j = 0; j < k; ++j) {
      if (const Index partner = (number + k - j) % k; j < partner) visit(j, partner);
    }
  }
  void turn(View matrix) const {
    for_each_pair([&](Index j, Index partner) {
      if (turns[j] != 1.0) turn_pair(matrix.col(j), matrix.col(partner).data(), turns[j]);
    });
  }
};

/// L: the loadings, with each row scaled to unit length. That is Kaiser's normalisation. It takes out the
/// weights, except that a row without weight stays zero.
class Loadings {
 public:
  Loadings(const parallel::Communicator& comm, parallel::ThreadPool& pool, linalg::TallMatrix& patterns,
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

  /// Collective. L ← L R, in the patterns themselves.
  void rotate(ConstView rotation) { linalg::multiply_in_place(comm_, pool_, patterns_, rotation); }

  /// Collective. Turns the pairs of one round in the same way, and returns the sums of the next on rank 0.
  [[nodiscard]] Dense turn_and_sum(const Round& last, const Round& next) {
    std::vector<Dense> sums(pool_.size(), Dense(pair_sums, next.k));
    const auto visit = [&](View block, const double* factors, View total) {
      last.turn(block);
      next.for_each_pair([&](Index j, Index partner) {
        add_pair_sums(block.col(j), &block(0, partner), factors, &total(0, j));
      });
    };
    comm_.agree([&] {
      patterns_.change([&](Range rows, View patterns) {
        // A round over few points takes less than waking the threads.
        if (patterns.rows * patterns.cols < 256 * kibibyte)
          return visit(patterns, factors_.data() + rows.begin, sums[0]);
        pool_.share_in_blocks(patterns.rows, 2 * rotated_rows, [&](Range block, int worker) {
          visit(patterns.row_block(block), &factors_[rows.begin + block.begin], sums[worker]);
        });
      });
    });
    Dense total = linalg::sum_of(std::move(sums));
    comm_.sum_to_root(total.storage());
    return total;
  }

 private:
  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  linalg::TallMatrix& patterns_;
  std::vector<double> factors_;
};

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
    return linalg::polar_factor(gradient);
  });
}

/// The angle that is best for each pair, times `stretch`. Any below 2 still raises the criterion.
std::vector<double> best_angles(const Round& round, ConstView sums, double points, double stretch) {
  std::vector<double> angles(round.k);
  round.for_each_pair([&](Index j, Index /*partner*/) {
    const Complex squares(sums(0, j), sums(1, j));
    const Complex criterion = Complex(sums(2, j), sums(3, j)) - squares * squares / points;
    const double slope = criterion.real() > 0 ? criterion.imag() : std::abs(criterion);
    if (std::abs(slope) > 1e-13 * sums(4, j))
      angles[j] = -stretch * std::arg(criterion) / 4;  // Or only rounding is to gain.
  });
  return angles;
}

/// Turns every pair of columns once, in k² operations for each point. The loadings come and leave as L times
/// `rotation`.
void pairwise_sweep(const parallel::Communicator& comm, Loadings& loadings, double points, double stretch,
                    Dense& rotation) {
  Round last;
  for (Index number = 0; number < rotation.cols(); ++number) {
    Round round = {number, rotation.cols()};
    const Dense sums = loadings.turn_and_sum(last, round);
    for (const double angle : comm.from_root([&] { return best_angles(round, sums, points, stretch); }))
      round.turns.push_back(std::polar(1.0, angle));
    round.turn(rotation);
    last = std::move(round);
  }
  (void)loadings.turn_and_sum(last, {});
  comm.broadcast(rotation);
}

struct VarimaxState {
  Dense rotation;
  Index steps = 0;

  void serialize(auto& archive) { archive(rotation, steps); }
};

/// Gradient steps are cheap and usually enough, but they can crawl or swing for ever. Kaiser's pairwise
/// rotations then finish, since each raises the criterion.
Dense varimax(const parallel::Communicator& comm, Loadings& loadings, ConstView products, double points,
              parallel::Progress& progress, const Journal& journal) {
  VarimaxState state =
      progress.recall<VarimaxState>("rotation").value_or(VarimaxState{linalg::identity(products.cols)});
  bool are_turned = false;
  double change = 1;
  while (state.steps < most_gradient_steps + most_sweeps) {
    progress.offer([&] { progress.keep("rotation", state); });
    journal.progress(fmt::format("rotating, iteration {}", state.steps + 1));
    const Dense before = state.rotation;
    if (state.steps++ < most_gradient_steps) {
      state.rotation = gradient_step(comm, loadings, products, points, before);
    } else {
      if (!std::exchange(are_turned, true)) loadings.rotate(before);
      pairwise_sweep(comm, loadings, points, change < near_maximum ? over_relaxation : 1, state.rotation);
    }
    change = largest_difference(state.rotation, before);
    if (!(change < settled)) continue;
    if (are_turned) loadings.rotate(linalg::transposed(state.rotation));
    return std::move(state.rotation);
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
  Loadings loadings(comm, pool, modes.projections, weights);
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
