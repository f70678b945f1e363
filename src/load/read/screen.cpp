#include "load/read/screen.hpp"

#include <cmath>

#include "core/text.hpp"
#include "core/vectorised.hpp"

namespace eofkit::load {
namespace {

/// Of values that are masked and then counted. It fits the first-level cache.
constexpr Index block_size = 2048;
/// Bad retrievals that a valid range is meant for are rarer than this.
constexpr double most_cut = 0.05;

struct Counts {
  int valid = 0;
  int zeros = 0;
  int below = 0;
  int above = 0;
};

template <class Value>
EOFKIT_VECTORISED Counts count(std::span<const Value> values, Value low, Value high) {
  // Counters as wide as the values keep the comparisons in their lanes.
  using Count = std::conditional_t<sizeof(Value) == 4, std::int32_t, std::int64_t>;
  Count valid = 0;
  Count zeros = 0;
  Count below = 0;
  Count above = 0;
#pragma omp simd reduction(+ : valid, zeros, below, above)
  for (std::size_t i = 0; i < values.size(); ++i) {  // NOLINT(modernize-loop-convert)
    valid += std::isnan(values[i]) ? 0 : 1;
    zeros += values[i] == 0 ? 1 : 0;
    below += values[i] < low ? 1 : 0;
    above += values[i] > high ? 1 : 0;
  }
  return {static_cast<int>(valid), static_cast<int>(zeros), static_cast<int>(below), static_cast<int>(above)};
}

/// With `file` negative it only counts.
template <class Value>
Counts add_block(std::span<const Value> block, cf::Extremes& extremes, Index file) {
  const Counts counts = count(block, static_cast<Value>(-extremes.low.threshold()),
                              static_cast<Value>(extremes.high.threshold()));
  if (file >= 0 && counts.below > 0) extremes.low.add<Value>(block, -1, counts.below, static_cast<int>(file));
  if (file >= 0 && counts.above > 0) extremes.high.add<Value>(block, 1, counts.above, static_cast<int>(file));
  return counts;
}

/// The first of `steps`, or if `backwards` the last, that has a value that passes; or else `none`.
template <class Value, class Test>
Index find_step(const Screen::Read& read, std::span<const Value> values, Range steps, bool backwards,
                Index none, Test passes) {
  const Index line = std::ssize(values) / read.lines / read.steps.size();
  steps = intersect(steps, read.steps);
  for (Index i = 0; i < steps.size(); ++i) {
    const Index step = backwards ? steps.end - 1 - i : steps.begin + i;
    for (Index l = 0; l < read.lines; ++l) {
      if (std::ranges::any_of(values.subspan((l * read.steps.size() + step - read.steps.begin) * line, line),
                              passes))
        return step;
    }
  }
  return none;
}

/// As --missing takes it.
std::string spelt(double stored, const dataset::SourceFile& file) {
  return file.type == ValueType::float32 ? fmt::format("{}", static_cast<float>(stored))
                                         : fmt::format("{}", stored);
}

/// Whether a stored 0 is one step of many, so that it is common alone but never fills a map.
bool has_zero_within(const cf::Extremes& extremes, ValueType type) {
  return is_integer(type) && extremes.are_many() && extremes.high.threshold() > 0 &&
         extremes.low.threshold() > 0;
}

/// Whether the values other than 0 are several, and further above it than they spread.
bool is_far_from_zero(const cf::Extremes& extremes) {
  const std::span<const cf::Tail::Entry> low = extremes.low.entries();
  return low.size() > 6 && low[0].number == 0 && -2 * low[1].number > extremes.high.entries()[0].number;
}

}  // namespace

Screen::Kind Screen::kind_of(const dataset::SourceFile& file) {
  return {file.type, file.encoding.packing.scale, file.encoding.packing.offset};
}

template <class Value>
void Screen::mask(const Read& read, std::span<Value> stored) {
  const cf::Encoding& encoding = files_[read.file].encoding;
  Tally& tally = tallies_[kind_of(files_[read.file])];
  const Index earlier_zeros = tally.valid.zeros;
  const auto [low, high] = encoding.range<Value>();
  for (Index first = 0; first < std::ssize(stored); first += block_size) {
    const std::span<Value> block = stored.subspan(first, std::min(block_size, std::ssize(stored) - first));
    cf::mask(encoding, block, false);
    if (const Counts cut = encoding.has_range() ? count<Value>(block, low, high) : Counts();
        cut.below + cut.above > 0) {
      tally.cut_values += cut.below + cut.above;
      for (const Value value : block.first(tally.cut.is_full() ? 0 : block.size())) {
        if (value < low || value > high) tally.cut.add({value, 1, static_cast<int>(read.file)});
      }
      cf::mask(encoding, block);
    }
    const Counts counts = add_block<Value>(block, tally.valid, read.is_all_selected ? read.file : -1);
    tally.valid.values += counts.valid;
    tally.valid.zeros += counts.zeros;
  }
  tally.absent_zeros += read.absent_zeros;
  tally.steps += read.steps.size();

  Zeros& zeros = zeros_[read.file];
  const auto last_where = [&](Index known, auto passes) {
    return find_step<Value>(read, stored, {known + 1, read.steps.end}, true, known, passes);
  };
  zeros.last_other = last_where(zeros.last_other, [](Value value) { return std::abs(value) > 0; });
  if (tally.valid.zeros == earlier_zeros) return;
  const auto is_zero = [](Value value) { return value == 0; };
  zeros.last = last_where(zeros.last, is_zero);
  zeros.first = find_step<Value>(read, stored, {0, zeros.first}, false, zeros.first, is_zero);
}

template <class Value>
void Screen::note(Index file, std::span<const Value> stored) {
  cf::Extremes& extremes = tallies_[kind_of(files_[file])].valid;
  for (Index first = 0; first < std::ssize(stored); first += block_size)
    add_block(stored.subspan(first, std::min(block_size, std::ssize(stored) - first)), extremes, file);
}

template void Screen::mask(const Read&, std::span<float>);
template void Screen::mask(const Read&, std::span<double>);
template void Screen::note(Index, std::span<const float>);
template void Screen::note(Index, std::span<const double>);

void Screen::Tally::merge(const Tally& other) {
  valid.merge(other.valid);
  cut.merge(other.cut);
  cut_values += other.cut_values;
  absent_zeros += other.absent_zeros;
  steps += other.steps;
}

void Screen::Zeros::merge(const Zeros& other) {
  *this = {std::min(first, other.first), std::max(last, other.last), std::max(last_other, other.last_other)};
}

void Screen::merge(const Screen& other) {
  for (const auto& [kind, tally] : other.tallies_) tallies_[kind].merge(tally);
  for (const auto& [file, zeros] : other.zeros_) zeros_[file].merge(zeros);
}

void Screen::check_tally(const Tally& tally, Index file, const std::string& variable,
                         const spec::Input& input) const {
  const dataset::SourceFile& like = files_[file];
  const cf::Extremes& valid = tally.valid;
  const cf::Packing& packing = like.encoding.packing;
  const double cut =
      real(tally.cut_values) / real(tally.cut_values + valid.values - valid.zeros);  // Rain is mostly 0.
  if (input.masking.valid_range == ValidRange::automatic && tally.cut.is_full() && cut > most_cut) {
    throw input_error(
        "{}: {:.0f}% of the values of {} lie outside its valid_range, valid_min or valid_max, which may be "
        "in other units than the data. Choose <valid-range ignore> or <valid-range apply>.",
        files_[tally.cut.entries()[0].file].path, 100 * cut, variable);
  }
  if (input.trusts_values) return;
  if (tally.absent_zeros > 0 && valid.zeros > 0 && valid.zeros < valid.values &&
      (valid.zeros <= tally.absent_zeros || packing.offset != 0 || has_zero_within(valid, like.type))) {
    throw input_error(
        "{}: {} lacks chunks, which read as {:g} throughout, unlike the rest of it. Copy it again, or mask "
        "them with <missing=0>, or if they are data, add <trust-values true>.",
        like.path, variable, packing.offset);
  }
  const cf::Suspects suspects = cf::undeclared_markers(valid, like.type, packing);
  if (suspects.markers.empty()) return;
  std::vector<std::string> numbers;
  std::vector<std::string> options;
  for (const cf::Tail::Entry& marker : suspects.markers) {
    const std::string stored = spelt(marker.number, like);
    numbers.push_back(packing == cf::Packing()
                          ? stored
                          : fmt::format("{:g} (stored as {})", packing.unpack(marker.number), stored));
    options.push_back(phrase("<missing={}>", stored));
  }
  const auto [least, most] = std::minmax({packing.unpack(suspects.least), packing.unpack(suspects.most)});
  throw input_error(
      "{}: {} holds {}, far from its other values ({:g} to {:g}), which looks like a fill value that is not "
      "declared. If it is data, add <trust-values true>. Otherwise mask it with {}",
      files_[suspects.markers[0].file].path, variable, join(numbers, " and "), least, most,
      join(options, " "));
}

/// A file that holds nothing but a marker has a packing of its own, if a tool fitted that to its values.
void Screen::check_constant_files(const std::map<Kind, Tally>& tallies, const std::string& variable) const {
  cf::Extremes all;
  for (const auto& [kind, tally] : tallies) {
    const cf::Packing packing = {std::get<1>(kind), std::get<2>(kind)};
    for (const auto& [tail, sign] : {std::pair(&tally.valid.high, 1), {&tally.valid.low, -1}}) {
      for (const cf::Tail::Entry& entry : tail->entries()) {
        const double value = packing.unpack(sign * entry.number);
        const bool is_high = sign * packing.scale > 0 || (sign > 0 && packing.scale == 0);
        (is_high ? all.high : all.low).add({is_high ? value : -value, entry.count, entry.file});
      }
    }
    all.values += tally.valid.values;
    all.zeros += packing.offset == 0 ? tally.valid.zeros : 0;
  }
  for (const cf::Tail::Entry& marker : cf::undeclared_markers(all, ValueType::float64, {}).markers) {
    const dataset::SourceFile& file = files_[marker.file];
    if (tallies.at(kind_of(file)).valid.high.entries().size() > 1) continue;
    throw input_error(
        "{}: {} is {:g} throughout, far from the values of the other files, which looks like a fill value "
        "that is not declared. Leave the file out, or if it is data, add <trust-values true>.",
        file.path, variable, marker.number);
  }
}

/// A download that breaks off leaves zeros from some place in a step to the end of the file.
void Screen::check_ends(std::span<const Zeros> zeros, const std::map<Kind, Tally>& tallies,
                        const std::string& variable) const {
  const auto ends_in_zeros = [](const Zeros& own) { return own.last > own.last_other; };
  const bool is_never_zero = std::ranges::all_of(zeros, [&](const Zeros& own) {
    return own.last < 0 || (ends_in_zeros(own) && own.first >= own.last_other);
  });
  if (std::ranges::max(zeros, {}, &Zeros::last_other).last_other < 0) return;
  for (std::size_t file = 0; file < zeros.size(); ++file) {
    if (!ends_in_zeros(zeros[file])) continue;
    const Tally& tally = tallies.at(kind_of(files_[file]));
    const bool has_maps = tally.valid.values >= 16 * tally.steps;
    // A flux that rests each winter has as many zeros before its end.
    const double at_end = real(zeros[file].last - zeros[file].last_other) / real(zeros[file].last + 1);
    const bool are_rare = real(tally.valid.zeros) <= (1.5 * at_end + 0.05) * real(tally.valid.values);
    if (is_never_zero ? (tally.valid.zeros < 3 || !tally.valid.are_many()) && !is_far_from_zero(tally.valid)
                      : !(has_maps && are_rare && has_zero_within(tally.valid, files_[file].type)))
      continue;
    throw input_error(
        "{}: {} is all zeros from step {} (from 0) on, unlike its other maps, as when a download breaks off. "
        "Download it again, or leave those steps out with <time> or <missing=0>, or if they are data, add "
        "<trust-values true>.",
        files_[file].path, variable, zeros[file].last_other + 1);
  }
}

bool Screen::check(const parallel::Communicator& comm, const std::string& variable,
                   const spec::Input& input) const {
  std::map<Kind, Index> first_files;
  std::vector<Zeros> zeros(files_.size());
  for (Index file = 0; file < std::ssize(files_); ++file) first_files.emplace(kind_of(files_[file]), file);
  for (const auto& [file, own] : zeros_) zeros[file] = own;
  std::vector<Tally> merged;
  for (const auto& [kind, file] : first_files)
    merged.push_back(tallies_.contains(kind) ? tallies_.at(kind) : Tally());
  comm.all_merge(std::span(merged));
  comm.all_merge(std::span(zeros));

  std::map<Kind, Tally> tallies;
  for (const auto& [kind, file] : first_files) tallies.emplace(kind, merged[tallies.size()]);
  comm.from_root([&] {
    if (!input.trusts_values) check_ends(zeros, tallies, variable);
    for (const auto& [kind, tally] : tallies) check_tally(tally, first_files.at(kind), variable, input);
    if (!input.trusts_values && tallies.size() > 1) check_constant_files(tallies, variable);
  });
  return std::ranges::any_of(merged, [](const Tally& tally) { return !tally.valid.high.entries().empty(); });
}

}  // namespace eofkit::load
