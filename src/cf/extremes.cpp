#include "cf/extremes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "core/vectorised.hpp"

namespace eofkit::cf {
namespace {

/// At each end.
constexpr int most_markers = 4;
constexpr double freezing = 273.15;

template <class Value>
EOFKIT_VECTORISED int count_equal(std::span<const Value> values, Value number) {
  int count = 0;
#pragma omp simd reduction(+ : count)
  for (std::size_t i = 0; i < values.size(); ++i)
    count += values[i] == number ? 1 : 0;  // NOLINT(modernize-loop-convert)
  return count;
}

/// Whether people choose this number for "missing": -999, 9999.9, -1000, 1e20, or the end of an integer type.
/// Short ones, such as 99 or 777, are also outliers by chance, and count only if `is_likely`.
bool is_customary(double number, bool is_likely) {
  if (std::abs(number) > 1e30) return true;
  std::string digits = fmt::format("{:.5e}", std::abs(number)).substr(0, 7).erase(1, 1);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.starts_with("999") || is_one_of(digits, {"32766", "32767", "32768", "65535", "214748"}))
    return true;
  if (digits == "1") return number <= -1 || number >= 1e7;
  const bool is_one_digit = digits.find_first_not_of(digits[0]) == std::string::npos;
  return (is_likely || number < 0) && std::abs(number) >= 9 && is_one_digit &&
         (digits[0] == '9' || digits.size() >= 3);
}

/// 0, also as degrees Celsius from kelvin, and the last values of a byte, also as hundredths.
bool is_zero_or_flag(double value) {
  const auto is_flag = [](double number) {
    return number > 250.5 && number < 255.5 && std::abs(std::remainder(number, 1.0)) < 1e-3;
  };
  return value == 0 || std::abs(value + freezing) < 1e-3 || is_flag(value) || is_flag(100 * value);
}

/// One end of the numbers, as `sign` × the stored ones, so that outward is upward.
class End {
 public:
  End(const Extremes& extremes, double sign, ValueType type, const Packing& packing)
      : extremes_(extremes),
        own_((sign > 0 ? extremes.high : extremes.low).entries()),
        other_((sign > 0 ? extremes.low : extremes.high).entries()),
        sign_(sign),
        type_(type),
        packing_(packing) {}

  /// How many of the outermost entries are markers.
  [[nodiscard]] int markers() const {
    int count = 0;
    for (int i = 0; i < most_markers && i + 1 < std::ssize(own_); ++i) {
      if (is_marker(i)) count = i + 1;
      if (count <= i && own_[i].count < Tail::often && !looks_chosen(own_[i], sign_)) break;
    }
    return count;
  }

 private:
  [[nodiscard]] bool is_marker(int i) const {
    const Tail::Entry& entry = own_[i];
    const double gap = entry.number - own_[i + 1].number;
    const double spread = own_[i + 1].number - far_end();
    const bool is_repeated = entry.count == Tail::often;
    const double value = packing_.unpack(sign_ * entry.number);
    if (!(spread > 0))
      return std::abs(value) >= 1e20 && gap > 1e5 * std::abs(own_[i + 1].number) && own_[i + 1].number != 0;
    if (is_level_of_wave(i)) return false;
    if (gap > 1e6 * spread && (value != 0 || extremes_.are_many())) return true;
    if (looks_chosen(entry, sign_)) {
      // -99.9 is within reach of temperatures and of rain, but far beyond where their tails thin out.
      const bool is_only_negative = value < 0 && packing_.unpack(sign_ * own_[i + 1].number) >= 0;
      const bool ends_tail = extremes_.are_many() && (is_repeated || value < 0) &&
                             (gap > spread / 100 || (is_only_negative && is_repeated)) &&
                             gap > 3 * (own_[i + 1].number - own_.back().number);
      return (ends_tail && (is_only_negative || !is_crest(i, spread))) ||
             gap > (extremes_.are_many() ? 1 : 3) * spread;
    }
    // A marker that was unpacked or put in other units keeps few digits. A lake's own temperature has them
    // all.
    const bool is_short =
        is_integer(type_) ||
        std::abs(parse_number(fmt::format("{:.4e}", value)).value_or(0) - value) <= 1e-6 * std::abs(value);
    return is_repeated && extremes_.are_many() &&
           gap > (is_zero_or_flag(value) ? 1
                  : is_short             ? 5
                                         : 30) *
                     spread &&
           !is_natural_limit(value);
  }

  /// A sampled wave has few levels, and the rounding errors of the second fill the tail, which then only
  /// seems to thin out. Its other end mirrors this one: it is as far from 0, or as far from its next level.
  [[nodiscard]] bool is_crest(int i, double spread) const {
    const double gap = own_[i].number - own_[i + 1].number;
    const double rounding = gap / 100;
    if (own_[i + 1].number - own_.back().number > rounding || gap > 0.6 * spread) return false;
    const double trough = other_[0].number;
    const auto next =
        std::ranges::find_if(other_, [&](const Tail::Entry& e) { return trough - e.number > rounding; });
    return next == other_.end() ? std::abs(own_[i].number - trough) < gap / 2
                                : std::abs(trough - next->number - gap) < rounding;
  }

  /// With still fewer levels both tails end in the rounding errors of the middle one, which then seem to be
  /// all the data. The levels lie in pairs around it. So do -999 and 999, but they are no usual amplitude.
  [[nodiscard]] bool is_level_of_wave(int i) const {
    if (i >= std::ssize(other_)) return false;
    const double height = own_[i].number - own_.back().number;
    const double depth = other_[i].number - other_.back().number;
    const double middle = std::abs(own_.back().number + other_.back().number);
    if (middle + std::abs(height - depth) > 1e-4 * height) return false;
    const auto is_amplitude = [&](const Tail::Entry& entry, double sign) {
      const double size = std::abs(entry.number);
      return size == 1 || size == 10 || size == 100 || !looks_chosen(entry, sign);
    };
    return is_amplitude(own_[i], sign_) && is_amplitude(other_[i], -sign_);
  }

  /// The other end of the data, without any markers there.
  [[nodiscard]] double far_end() const {
    std::size_t i = 0;
    while (i < most_markers && i + 1 < other_.size() &&
           (extremes_.are_many() ? i + 1 < most_markers
                                 : std::abs(other_[i].number) > 9 && looks_chosen(other_[i], -sign_)))
      ++i;
    return -other_[i].number;
  }

  [[nodiscard]] bool looks_chosen(const Tail::Entry& entry, double sign) const {
    const double stored = sign * entry.number;
    const bool is_likely = entry.count > 1;

    const bool was_converted = std::abs(stored) > 500 && (is_customary(stored + freezing, false) ||
                                                          is_customary(stored - freezing, false));
    if (!is_integer(type_))
      return was_converted || is_customary(stored, is_likely) ||
             is_customary(packing_.unpack(stored), is_likely);
    const auto [least, most] = visit_type(type_, []<class Number>(Number) {
      using Limits = std::numeric_limits<Number>;
      return std::pair(static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max()));
    });
    // A packer that uses the whole type puts the data's own extremes at its ends.
    const bool fills_type =
        least < 0 && packing_ != Packing() &&
        std::min(extremes_.high.entries()[0].number, extremes_.low.entries()[0].number) > 0.999 * most;
    if (!fills_type &&
        (stored == most || (least < 0 && stored <= least + 1) || is_customary(stored, is_likely)))
      return true;
    const double unit = std::pow(10, std::ceil(std::log10(std::abs(packing_.scale)) - 1e-6));
    const double rounded = unit * std::round(packing_.unpack(stored) / unit);
    return std::abs(rounded - packing_.unpack(stored)) <= std::abs(packing_.scale) &&
           is_customary(rounded, is_likely);
  }

  /// The 0 of a field that is mostly that, as rain is, either end of a fraction or a percentage, and the
  /// power of ten at which models cap the snow on glaciers.
  [[nodiscard]] bool is_natural_limit(double value) const {
    const auto [least, most] =
        std::minmax({packing_.unpack(sign_ * own_[0].number), packing_.unpack(-sign_ * other_[0].number)});
    const auto reaches = [top = most](double full) { return top > 0.95 * full && top < 1.001 * full; };
    return (value == 0 && 3 * extremes_.zeros > 2 * extremes_.values) ||
           (least >= 0 && (reaches(1) || reaches(100))) ||
           (std::abs(least) <= 1e-3 * value && value <= 1e4 &&
            std::abs(std::remainder(std::log10(value), 1.0)) < 1e-4);
  }

  const Extremes& extremes_;
  std::span<const Tail::Entry> own_;
  std::span<const Tail::Entry> other_;
  double sign_;
  ValueType type_;
  Packing packing_;
};

}  // namespace

double Tail::threshold() const { return is_full() ? entries_.back().number : -HUGE_VAL; }

void Tail::add(Entry entry) {
  if (!(entry.number > threshold())) return;
  auto* place = std::ranges::find_if(entries_.begin(), entries_.begin() + size_,
                                     [&](const Entry& held) { return held.number <= entry.number; });
  if (place != entries_.begin() + size_ && place->number == entry.number) {
    *place = {entry.number, std::min(often, place->count + entry.count), std::min(place->file, entry.file)};
    return;
  }
  size_ = std::min(size_ + 1, capacity);
  std::shift_right(place, entries_.begin() + size_, 1);
  *place = entry;
}

template <class Value>
void Tail::add(std::span<const Value> values, Value sign, int above, int file) {
  for (const Entry& entry : entries()) {
    if (above > 0 && entry.count == often && entry.number > threshold())
      above -= count_equal(values, sign * static_cast<Value>(entry.number));
  }
  if (above == 0) return;
  for (const Value value : values) add({sign * value, 1, file});
}

template void Tail::add(std::span<const float>, float, int, int);
template void Tail::add(std::span<const double>, double, int, int);

void Tail::merge(const Tail& other) {
  for (const Entry& entry : other.entries()) add(entry);
}

bool Extremes::are_many() const { return high.is_full() && high.threshold() > -low.threshold(); }

void Extremes::merge(const Extremes& other) {
  high.merge(other.high);
  low.merge(other.low);
  values += other.values;
  zeros += other.zeros;
}

Suspects undeclared_markers(const Extremes& extremes, ValueType type, const Packing& packing) {
  Suspects suspects;
  if (extremes.high.entries().empty()) return suspects;
  for (const double sign : {-1.0, 1.0}) {
    const std::span<const Tail::Entry> entries = (sign > 0 ? extremes.high : extremes.low).entries();
    const int count = End(extremes, sign, type, packing).markers();
    for (const Tail::Entry& entry : entries.first(count))
      suspects.markers.push_back({sign * entry.number + 0.0, entry.count, entry.file});
    (sign > 0 ? suspects.most : suspects.least) = sign * entries[count].number + 0.0;
  }
  return suspects;
}

}  // namespace eofkit::cf
