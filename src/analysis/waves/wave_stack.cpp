#include "analysis/waves/wave_stack.hpp"

#include "core/text.hpp"
#include "matrix/analytic_signal.hpp"
#include "matrix/delay_embedding.hpp"
#include "methods/waves/oscillations.hpp"
#include "solve/driver.hpp"
#include "transform/lanczos.hpp"

namespace eofkit::analysis {
namespace {

/// A shorter piece has no frequency but 0 and Nyquist's, which have no phase.
constexpr Index shortest_transformed = 3;
constexpr Index fewest_windows = 2;

Index longest_of(const std::vector<Range>& pieces) {
  return std::ranges::max(pieces, {}, &Range::size).size();
}

std::string describe_longest(const std::vector<Range>& pieces) {
  if (pieces.size() == 1) return fmt::format("the record has {}", pieces[0].size());
  return fmt::format("the longest run between holes, seasons or members has {}", longest_of(pieces));
}

}  // namespace

WaveStack::WaveStack(const dataset::Timeline& samples, const methods::ModeForm& form, bool pads)
    : form_(form),
      pieces_(transform::even_pieces(samples,
                                     form.is_embedded() ? phrase("<embed>") : phrase("<hilbert true>"))) {
  if (form.is_embedded()) {
    choose_windows();
    maps_ = std::make_unique<matrix::DelayEmbedding>(pieces_.back().end, starts_, form.copies, form.step);
    return;
  }
  if (longest_of(pieces_) < shortest_transformed)
    throw input_error("<hilbert true> needs {} consecutive samples or more, and {}.", shortest_transformed,
                      describe_longest(pieces_));
  maps_ = std::make_unique<matrix::AnalyticSignal>(linalg::Hilbert(pieces_, pads));
}

void WaveStack::choose_windows() {
  for (const Range piece : pieces_) {
    const Index earlier = std::ssize(starts_);
    for (Index start = piece.begin; start + form_.span() < piece.end; ++start) starts_.push_back(start);
    if (std::ssize(starts_) > earlier) runs_.push_back({earlier, std::ssize(starts_)});
  }
  if (std::ssize(starts_) >= fewest_windows) return;
  throw input_error(
      "a window of <embed> spans {}, and {}. That leaves {}, and modes need {}. Choose fewer copies, or a "
      "shorter step.",
      counted(form_.span() + 1, "sample"), describe_longest(pieces_), counted(std::ssize(starts_), "window"),
      fewest_windows);
}

std::vector<Index> WaveStack::pairs(std::span<const double> eigenvalues, linalg::ConstView series) const {
  if (!form_.is_embedded()) return {};
  return methods::oscillating_pairs(eigenvalues, series, linalg::Hilbert(runs_, true));
}

void WaveStack::add_to(Workload& workload, Index threads) const {
  workload.stacking = maps_->stacking();
  // The mode after the last is solved for too, in case they are a pair.
  if (const Index modes = solve::most_modes(workload.svd); form_.is_embedded() && modes != all_modes)
    workload.svd.modes = modes + 1;
  workload.parts.push_back({form_.is_embedded() ? "windows" : "transforms",
                            linalg::Hilbert::bytes(workload.samples, form_.is_embedded() ? 1 : threads), 0,
                            phase::solving | phase::finishing});
}

void WaveStack::note_pieces(Journal& journal) const {
  if (pieces_.size() == 1) return;
  const std::string parted =
      fmt::format("Holes, seasons or members part the samples into {} pieces", pieces_.size());
  if (!form_.is_embedded()) {
    const Index shortest = std::ranges::min(pieces_, {}, &Range::size).size();
    return journal.notice(
        "{}, of which the shortest has {}. Each is transformed alone, so it shows no phase of periods that "
        "are longer than itself.",
        parted, counted(shortest, "sample"));
  }
  const Index unused = std::ssize(pieces_) - std::ssize(runs_);
  if (unused == 0) return journal.info("{}. No window crosses from one to the next.", parted);
  journal.notice("{}. {} shorter than a window, and left out.", parted,
                 unused == 1 ? "One is" : fmt::format("{} are", unused));
}

}  // namespace eofkit::analysis
