#include "analysis/comparison/saved_units.hpp"

#include <cmath>

#include "analysis/comparison/described.hpp"
#include "cf/units.hpp"
#include "core/text.hpp"
#include "transform/maps/transform_list.hpp"

namespace eofkit::analysis {
namespace {

/// Data that is called an anomaly is one, if a climatology is so many times its size.
constexpr double climate_to_anomaly = 3;

/// As `dataset::typical_size` of the input of the modes, from what they keep of it. Of data that was not
/// centred, that is the patterns.
double typical_size_in(const results::SavedModes& saved, const results::SavedVariable& variable,
                       bool is_centred) {
  const results::SavedMaps maps(saved, variable);
  const Index terms = saved.terms().cycle.terms();
  const Index stack = 1 + terms + (is_centred ? 0 : saved.modes());
  const BlockGrid blocks =
      BlockGrid::of_size(variable.patterns->grid.shape(), ceil_div(256 * kibibyte, stack));
  std::vector<double> sizes;
  for (Index block = 0; block < blocks.count() && sizes.empty(); ++block) {
    const Box box = blocks.box(block);
    linalg::Dense values(volume(box), stack);
    linalg::Dense scales(values.rows(), saved.terms().has_scale ? 1 : 0);
    maps.read("mean", box, values.view().columns({0, 1}));
    maps.read("climatology", box, values.view().columns({1, 1 + terms}));
    maps.read("eof", box, values.view().columns({1 + terms, stack}));
    maps.read("scale", box, scales);
    for (Index i = 0; i < values.rows(); ++i) {
      double size = 0;
      for (Index j = 0; j < stack; ++j)
        size = std::fmax(size, std::abs(values(i, j)) * (j > terms && scales.cols() > 0 ? scales(i, 0) : 1));
      if (size > 0) sizes.push_back(size);
    }
  }
  return lower_median(std::move(sizes));
}

std::string in_words(cf::Conversion conversion) {
  std::vector<std::string> steps;
  if (std::abs(conversion.factor - 1) > 1e-12)
    steps.push_back(fmt::format("multiplied by {:.9g}", conversion.factor));
  if (conversion.offset != 0)
    steps.push_back(fmt::format("{} {:.9g}", conversion.offset > 0 ? "added" : "subtracted",
                                std::abs(conversion.offset)));
  return steps.empty() ? "no factor is needed" : join(steps, " and ");
}

struct Converted {
  cf::Conversion conversion;
  bool suits_float32 = true;
};

/// Settles the conversion of one variable, on one rank.
class UnitsMatch {
 public:
  UnitsMatch(const UnitsRequest& request, const transform::TransformedField& transformed,
             const results::SavedVariable& saved, Journal& journal)
      : request_(request),
        transformed_(transformed),
        saved_(saved),
        journal_(journal),
        own_(transformed.chains()[0].source),
        theirs_(saved.attributes(), "input_", [this] { return saved_size(); }),
        is_plain_(transformed.units == own_.units && transformed.operands().empty()) {
    // Some modes do not record their input's units.
    if (to_.empty() && transformed.units == from_ && (!from_.empty() || transformed.transforms.empty()))
      to_ = saved.units;
  }

  [[nodiscard]] Converted run(std::optional<cf::Conversion> stated) const {
    if (stated)
      journal_.notice("Converted {} as <convert> says: {}.", transformed_.name(), in_words(*stated));
    const std::optional<cf::Conversion> input = stated ? stated : of_input();
    cf::Conversion all = input.value_or(cf::Conversion());
    if (!stated) refuse_second_climatology(all);
    if (!stated || !to_.empty()) {
      const double factor = of_output(input ? prepared(to_) : transformed_.units, input.has_value());
      all = {factor * all.factor, factor * all.offset};
    }
    // Kelvins only shrink. Other values would lose their last digits beside an offset.
    const auto is_absolute = [&] { return cf::to_kelvins(from_).value_or(cf::Conversion{1, 1}).offset == 0; };
    return {all, all.offset == 0 || (all.offset * all.factor < 0 && is_absolute())};
  }

 private:
  /// What the saved steps make of some units.
  [[nodiscard]] std::string prepared(std::string units) const {
    for (const auto& transform : transformed_.transforms) units = transform->units(units);
    const std::optional<cf::Quantity>& multiplier = request_.preparation.multiplier;
    const bool only_names_units = multiplier && multiplier->number == 1 && !multiplier->units.empty();
    return only_names_units ? cf::product_of(units, multiplier->units) : units;
  }

  /// To the units of the modes' input, if those are known and can be reached.
  [[nodiscard]] std::optional<cf::Conversion> of_input() const {
    std::optional<cf::Conversion> conversion = conversion_between(own_, theirs_);
    if (!conversion || (conversion->factor == 1 && cf::are_same_units(from_, to_))) return conversion;
    std::string remark;
    if (conversion->offset != 0 && request_.removes_own_mean && is_plain_) {
      conversion->offset = 0;
      remark = " Its own mean takes up the offset.";
    } else if (conversion->offset != 0 && needs_no_offset(*conversion)) {
      remark =
          phrase(" They are taken for anomalies, which get no offset; <convert {}{:.9g},{:.9g}> adds it.",
                 label(), conversion->factor, conversion->offset);
      conversion->offset = 0;
    }
    if ((from_.find("mon") == std::string::npos) != (to_.find("mon") == std::string::npos))
      remark = " Every month counts as a twelfth of a year.";
    journal_.notice("Converted {} from '{}' to '{}': {}.{}", transformed_.name(), from_, to_,
                    in_words(*conversion), remark);
    return conversion;
  }

  /// What is left to do once the saved steps have led to these units, such as for layers in other units.
  [[nodiscard]] double of_output(const std::string& units, bool input_is_settled) const {
    if (units.empty() != saved_.units.empty()) {
      journal_.notice(
          "Only one of {} and the modes states its units, '{}'. They are taken to be the same, unless "
          "<convert> says otherwise.",
          transformed_.name(), units + saved_.units);
      return 1;
    }
    const auto conversion = cf::conversion_between(units, saved_.units);
    // Without both inputs' units, a product does not tell on which scale its temperature was.
    const bool hides_scale = !input_is_settled && units != saved_.units && cf::to_kelvins(from_);
    if (!conversion || conversion->offset != 0 || hides_scale) {
      const bool blames_input = !input_is_settled && !from_.empty() && !to_.empty();
      throw refusal(blames_input ? from_ : units, blames_input ? to_ : saved_.units);
    }
    if (std::abs(conversion->factor - 1) < 1e-7) return 1;
    journal_.notice("Converted {} from '{}' to '{}': {}.", transformed_.name(), units, saved_.units,
                    in_words(*conversion));
    return conversion->factor;
  }

  /// Throws an input error for anomalies, if a saved climatology that is not of anomalies would be removed.
  void refuse_second_climatology(cf::Conversion conversion) const {
    if (request_.removes_own_mean || request_.preparation.anomaly == Anomaly::none || saved_.units != to_ ||
        !(own_.is_called_anomaly || own_.is_marked_difference) || theirs_.is_called_anomaly)
      return;
    const double climate = typical_size_in(request_.saved, saved_, true);
    const double own = own_.typical_size() * conversion.factor;
    if (own > 0 && std::min(climate, std::abs(climate - conversion.offset)) > climate_to_anomaly * own)
      throw input_error(
          "it holds anomalies, from which the saved mean or climatology would be removed again. Add "
          "<climatology own>, or give the data that they were made from.");
  }

  [[nodiscard]] bool needs_no_offset(cf::Conversion on_scale) const {
    if (const std::optional<bool> answer = are_differences(own_, theirs_)) return *answer;
    throw input_error(
        "it has the units '{}', and the modes have '{}', and nothing tells whether they are anomalies. If "
        "they "
        "are, add <convert {}{:.9g}>, and otherwise <convert {}{:.9g},{:.9g}>.",
        from_, to_, label(), on_scale.factor, label(), on_scale.factor, on_scale.offset);
  }

  /// 0 if it is not known.
  [[nodiscard]] double saved_size() const {
    const std::vector<double> recorded = saved_.attributes().numbers("input_size");
    if (!recorded.empty()) return recorded[0];
    return saved_.units == to_
               ? typical_size_in(request_.saved, saved_, request_.preparation.anomaly != Anomaly::none)
               : 0;
  }

  [[nodiscard]] std::string label() const {
    return request_.saved.variables().size() > 1 ? transformed_.name() + "=" : "";
  }

  [[nodiscard]] Error refusal(const std::string& own, const std::string& theirs) const {
    const auto known = cf::known_factor(own, theirs);
    return input_error(
        "it has the units '{}', and the modes have '{}', and no conversion is known between them. {}", own,
        theirs,
        known ? phrase("If {}, add <convert {}{:.9g}>.", known->condition, label(), known->factor)
              : phrase("Check the variable, or state one with <convert {}FACTOR,OFFSET>.", label()));
  }

  const UnitsRequest& request_;
  const transform::TransformedField& transformed_;
  const results::SavedVariable& saved_;
  Journal& journal_;
  Described own_;
  Described theirs_;  ///< The modes' input.
  const std::string& from_ = own_.units;
  std::string& to_ = theirs_.units;  ///< Empty if they are not known.
  bool is_plain_;                    ///< Whether an offset in the input is the same in the output.
};

/// One entry for each variable. A name is the data's, or else that of the modes.
std::vector<std::optional<cf::Conversion>> stated_by_variable(const UnitsRequest& request,
                                                              const TransformedFields& fields) {
  std::vector<std::string> names;
  for (const transform::TransformedField& transformed : fields.boxes) names.push_back(transformed.name());
  const std::size_t count = names.size();
  const std::string listed = join(names);
  for (const results::SavedVariable& variable : request.saved.variables())
    names.push_back(base_name(variable.name));
  std::vector<std::optional<cf::Conversion>> all(count);
  for (const auto& [variable, conversion] : request.stated) {
    const auto name =
        variable.empty() && count == 1 ? names.begin() : std::ranges::find(names, base_name(variable));
    if (name == names.end())
      throw input_error("<convert> must name one of {}, as in {}=0.01.", listed, names[0]);
    if (std::exchange(all[(name - names.begin()) % count], conversion))
      throw input_error("<convert> is given twice for {}. Give it once, as FACTOR,OFFSET.", *name);
  }
  return all;
}

}  // namespace

StatedConversion parse_conversion(const std::string& text) {
  const std::string_view all = text;
  const std::size_t equals = all.rfind('=');
  const std::string_view numbers = equals == std::string_view::npos ? all : all.substr(equals + 1);
  const std::size_t comma = numbers.find(',');
  const double factor = parse_number(trim(numbers.substr(0, comma))).value_or(NAN);
  const double offset =
      comma == std::string_view::npos ? 0 : parse_number(trim(numbers.substr(comma + 1))).value_or(NAN);
  if (!std::isnormal(factor) || !std::isfinite(offset))
    throw input_error(
        "<convert> takes a factor other than 0 and any offset, such as 86400 or sst=1,-273.15, and not '{}'.",
        text);
  if (offset != 0 && numbers.find_first_not_of("0123456789, ") == std::string_view::npos &&
      numbers[comma + 1] != ' ')
    throw input_error(
        "<convert {}> may be one number or two. Write a factor with a decimal point and no separators, or "
        "give "
        "the offset its sign, as in {:g},+{:g}.",
        text, factor, offset);
  return {std::string(trim(all.substr(0, equals == std::string_view::npos ? 0 : equals))), {factor, offset}};
}

void convert_to_saved_units(const parallel::Communicator& comm, const UnitsRequest& request,
                            TransformedFields& fields, Journal& journal) {
  const auto stated = comm.agree([&] { return stated_by_variable(request, fields); });
  for (std::size_t i = 0; i < fields.boxes.size(); ++i) {
    const results::SavedVariable& saved = request.saved.variables()[i];
    const transform::TransformedField& own = fields.boxes[i];
    const Converted converted = comm.from_root([&] {
      return about(fmt::format("{} does not fit {}", own.source.subject(), request.saved.path()),
                   [&] { return UnitsMatch(request, own, saved, journal).run(stated[i]); });
    });
    for (std::vector<transform::TransformedField>* group : {&fields.boxes, &fields.bands}) {
      if (!group->empty())
        transform::convert_first((*group)[i], converted.conversion, converted.suits_float32, saved.units);
    }
  }
}

}  // namespace eofkit::analysis
