// Block bidiagonalisation of C (Golub and Kahan) with thick restarts, on vectors of samples alone. The left
// space A P grows by the right one's last images, and the right space B Q by the left one's:
//
//     S = AᵀA P lies in the span of Q,   and T = BᵀB Q in that of P and its next block.
//
// The modes within those spaces have no residual on the right, and the images of the next block give
// that on the left.

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "solve/cross/routes.hpp"
#include "solve/cross/space.hpp"
#include "solve/method.hpp"

namespace eofkit::solve::cross {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;

/// The best modes within the two spaces. Vectors are this rank's rows.
struct Approximation {
  Triplets modes;
  Dense remainder;      ///< A block that spans all of AᵀA b − σ a.
  double residual = 0;  ///< The largest among the wanted modes.
};

/// All that the iteration needs to go on, with a pass on the right.
struct Restart {
  Index count = 0;
  Dense left;  ///< A basis and its images.
  Dense right;
  Dense remainder;

  void serialize(auto& archive) { archive(count, left, right, remainder); }
};

std::vector<double> column_lengths(const parallel::Communicator& comm, ConstView own_rows) {
  std::vector<double> lengths(own_rows.cols);
  for (Index j = 0; j < own_rows.cols; ++j) lengths[j] = linalg::dot(own_rows.col(j), own_rows.col(j));
  comm.all_reduce(lengths, parallel::Reduce::sum);
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

class Bidiagonalisation {
 public:
  Bidiagonalisation(Side& left, Side& right, const Iteration& iteration)
      : comm_(left.op().comm()),
        count_(iteration.count),
        block_(iteration.size.block),
        capacity_(iteration.size.capacity),
        left_(left, capacity_, std::uint64_t{1} << 32U),
        right_(right, capacity_, std::uint64_t{2} << 32U) {}

  [[nodiscard]] Index size() const { return right_.size(); }
  [[nodiscard]] bool is_full() const { return std::max(left_.size(), right_.size()) + block_ > capacity_; }

  /// From some right series, or else from random ones.
  void start(ConstView series) {
    const Range own = left_.own_rows();
    left_.extend(series.cols > 0 ? Dense(series.row_block(own))
                                 : linalg::random_matrix(own.size(), block_, 1, own.begin),
                 linalg::Precision::float64);
    next_ = Dense(left_.last_images(block_));
  }

  /// One pass over each side.
  void step(linalg::Precision precision) {
    right_.extend(next_, precision);
    left_.extend(right_.last_images(block_), precision);
    next_ = Dense(left_.last_images(block_));
  }

  /// Up to `most` modes, after a step.
  [[nodiscard]] Approximation approximate(Index most) {
    const Range known = {0, left_.size() - block_};
    const Range last = {right_.size() - block_, right_.size()};
    const ConstView left_gram = left_.projected_gram().block(known, known);
    const ConstView right_gram = right_.projected_gram();
    update_products(comm_, right_.basis(), left_.images().columns(known), coupling_);
    Dense beyond = summed_products(comm_, left_.basis(), right_.last_images(block_));
    const Triplets coordinates = comm_.from_root([&] {
      const Dense left_whitening = whitening(left_gram);
      const Dense right_whitening = whitening(right_gram);
      // Each side is whitened before they are multiplied, lest both whitenings magnify one rounding error.
      const Dense left_series = linalg::times(coupling_, left_whitening);
      Triplets found = linalg::leading_triplets(
          linalg::inner_products(left_series, linalg::times(right_gram, right_whitening)), most);
      // The left series are summed from Q and not from S, where the images of the start would cancel.
      found.left = linalg::times(left_series, found.left);
      found.right = linalg::times(right_whitening, found.right);
      // What the last right images hold beyond the left space, as AᵀA measures it.
      linalg::gemm(-1, left_whitening, Op::plain,
                   linalg::inner_products(left_series, right_gram.columns(last)), Op::plain, 1,
                   beyond.view().row_block(known));
      return found;
    });
    comm_.broadcast(beyond);

    Approximation result;
    result.modes.values = coordinates.values;
    result.modes.left = linalg::times(right_.basis(), coordinates.left);
    result.modes.right = linalg::times(right_.images(), coordinates.right);
    result.remainder = linalg::times(left_.images(), beyond);
    // From the series themselves, since their coordinates may be large where a Gram matrix is singular.
    Dense residuals =
        linalg::times(left_.images(), summed_products(comm_, left_.basis(), result.modes.right));
    for (Index j = 0; j < coordinates.size(); ++j)
      linalg::add_multiple(-coordinates.values[j], result.modes.left.col(j), residuals.col(j));
    judge(result, std::move(residuals));
    return result;
  }

  /// It keeps the modes' series. Their coordinates' vectors P y and Q z would serve too, but gather whatever
  /// a Gram matrix cannot see, without bound.
  [[nodiscard]] Restart restart_from(const Approximation& kept) const {
    return {count_, left_.restricted_to(kept.modes.right), right_.restricted_to(kept.modes.left),
            kept.remainder};
  }

  [[nodiscard]] bool can_take(const Restart& state) const {
    return state.count == count_ && state.remainder.cols() == block_ &&
           state.left.cols() / 2 + block_ <= capacity_;
  }

  /// Takes these of the state's rows as this rank's.
  void assign(const Restart& state, Range rows) {
    left_.assign(state.left.view().row_block(rows));
    right_.assign(state.right.view().row_block(rows));
    next_ = Dense(state.remainder.view().row_block(rows));
    coupling_ = Dense();
  }

  [[nodiscard]] Range own_rows() const { return left_.own_rows(); }

 private:
  /// Drops the modes that do not exist, and finds the residual, less what `clear_rounding` can remove.
  void judge(Approximation& found, Dense residuals) const {
    const std::vector<double> left = column_lengths(comm_, found.modes.left);
    const std::vector<double> right = column_lengths(comm_, found.modes.right);
    const std::vector<double>& values = found.modes.values;
    Index existing = 0;
    while (existing < found.modes.size() && exists(values[existing], left[existing], right[existing]))
      ++existing;
    found.modes.truncate(existing);
    residuals.resize_cols(std::min(existing, count_));
    const Dense earlier = along_earlier_modes(summed_products(comm_, found.modes.right, residuals), values);
    linalg::gemm(-1, found.modes.left, Op::plain, earlier, Op::plain, 1, residuals);
    const std::vector<double> misfits = column_lengths(comm_, residuals);
    for (Index j = 0; j < residuals.cols(); ++j) {
      const double left_gain = gain(values[j], left[j], right[j]);
      const double rounding = 1e-14 * left_gain / gain(values[j], right[j], left[j]);
      const double misfit = misfits[j] / right[j] - rounding;
      found.residual = std::max(found.residual, misfit / std::max(left_gain, residual_floor));
    }
  }

  const parallel::Communicator& comm_;
  Index count_;
  Index block_;
  Index capacity_;
  Space left_;
  Space right_;
  Dense coupling_;  ///< Qᵀ S.
  Dense next_;      ///< What the right space takes next.
};

Dense whole(const parallel::Communicator& comm, ConstView own_rows) {
  return own_rows.cols > 0 ? linalg::stack_rows(comm, own_rows) : Dense(comm.sum(own_rows.rows), 0);
}

}  // namespace

Iterated iterate(Side& left, Side& right, const Iteration& iteration, parallel::Progress& progress) {
  const parallel::Communicator& comm = left.op().comm();
  const auto [block, capacity] = iteration.size;
  const Index count = iteration.count;
  const Index saved_modes = count + 2 * block;
  Bidiagonalisation spaces(left, right, iteration);
  const auto keep = [&] {
    const Restart own = spaces.restart_from(spaces.approximate(saved_modes));
    progress.keep(saved_space,
                  Restart{count, whole(comm, own.left), whole(comm, own.right), whole(comm, own.remainder)});
  };
  if (const auto saved = progress.recall<Restart>(saved_space); saved && spaces.can_take(*saved)) {
    spaces.assign(*saved, spaces.own_rows());
  } else {
    spaces.start(iteration.start);
  }

  const double core_flops = 4 * real(block * left.op().columns()) *
                            real(left.op().rows() + right.op().rows()) /
                            real(comm.sum<Index>(left.op().pool().size()));
  Iterated result;
  Index unchecked = 0;
  Index halved_at = 0;
  double halved_to = result.residual;
  for (Index step = 1; step <= iteration.most_steps; ++step) {
    spaces.step(linalg::Precision::float64);
    progress.offer(keep);
    // The small problem runs on one core, so it waits until the steps since the last have cost more.
    const bool is_last = step == iteration.most_steps;
    const bool is_due = real(++unchecked) * core_flops >= 200 * std::pow(real(spaces.size()), 3) ||
                        unchecked * block >= spaces.size() / 2;
    if (!spaces.is_full() && (spaces.size() < count + block || !(is_due || is_last))) continue;
    unchecked = 0;

    Approximation found = spaces.approximate(spaces.is_full() ? count + (capacity - count) / 3 : count);
    result.residual = found.residual;
    if (found.residual < halved_to / 2) {
      halved_to = found.residual;
      halved_at = step;
    }
    // If rounding errors hold the estimate up, the computed residuals decide.
    const bool has_stalled = found.residual < 1e-6 && step - halved_at > std::max<Index>(30, halved_at);
    if (found.residual <= iteration.tolerance || has_stalled) {
      found.modes.truncate(std::min(count, found.modes.size()));
      found.modes.left = whole(comm, found.modes.left);
      found.modes.right = whole(comm, found.modes.right);
      result.modes = std::move(found.modes);
      return result;
    }
    if (spaces.is_full() && !is_last)
      spaces.assign(spaces.restart_from(found), {0, spaces.own_rows().size()});
  }
  if (progress.is_on() && iteration.most_steps > 0) keep();
  progress.save();
  return result;
}

}  // namespace eofkit::solve::cross
