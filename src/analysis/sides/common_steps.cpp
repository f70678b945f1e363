#include "analysis/sides/common_steps.hpp"

#include <set>

#include "core/text.hpp"
#include "runtime/sides.hpp"

namespace eofkit::analysis {
namespace {

struct NamedSteps {
  TransformedFields* owner;
  Index variable;
  std::string name;

  [[nodiscard]] const dataset::Timeline& timeline() const { return owner->boxes[variable].steps.timeline; }
};

std::vector<std::string> member_labels(const dataset::Timeline& timeline) {
  std::vector<std::string> labels;
  for (Index member = 0; member < std::ssize(timeline.members); ++member)
    labels.push_back(join(timeline.labels_of(member), "/"));
  std::erase(labels, "");
  return labels;
}

/// Whether its members are only counted from 0, for want of labels.
bool counts_members(const NamedSteps& own) {
  const dataset::Field& source = own.owner->boxes[own.variable].source;
  for (std::size_t d = 0; d < source.member_dimensions.size(); ++d) {
    const std::string& axis = source.member_dimensions[d];
    if (!source.timeline.has_names(d) && source.schema.find(axis) == nullptr &&
        !source.schema.attributes.has(axis))
      return true;
  }
  return false;
}

/// Throws an input error unless the members that both have are some, and come in the same order. Counts and
/// labels must agree throughout.
void check_pairs_of_members(const NamedSteps& first, const NamedSteps& other) {
  const std::array labels = {member_labels(first.timeline()), member_labels(other.timeline())};
  std::array shared = labels;
  for (const int i : {0, 1}) {
    const std::set<std::string> others(labels.at(1 - i).begin(), labels.at(1 - i).end());
    std::erase_if(shared.at(i), [&](const std::string& label) { return !others.contains(label); });
  }
  if (labels[0] == labels[1]) return;
  if (!shared[0].empty() && shared[0] == shared[1] && counts_members(first) == counts_members(other)) return;
  const auto listed = [](std::vector<std::string> own) {
    if (own.size() > 4) own = {own[0], own[1], "...", own.back()};
    return own.empty() ? "none" : join(own);
  };
  throw input_error(
      "members are paired by their labels, and {} has {} where {} has {}. Give both the same members, in the "
      "same order.",
      first.name, listed(labels[0]), other.name, listed(labels[1]));
}

/// Yearly steps match by their calendar year, and a winter may be stamped in either of two.
void note_distant_years(const NamedSteps& first, const NamedSteps& other, Journal& journal) {
  const dataset::Timeline& a = first.timeline();
  const dataset::Timeline& b = other.timeline();
  if (!a.calendar || !b.calendar) return;
  const int months = cf::date_at(*a.calendar, a.samples[0].middle).month -
                     cf::date_at(*b.calendar, b.samples[0].middle).month;
  if (std::abs(months) > 6)
    journal.notice("Yearly steps match by their calendar year, so {} in {} goes with {} in {}.",
                   a.describe(a.samples[0]), first.name, b.describe(b.samples[0]), other.name);
}

}  // namespace

void keep_common_steps(std::span<TransformedFields* const> sides, Journal& journal) {
  std::vector<NamedSteps> all;
  for (TransformedFields* own : sides) {
    for (Index variable = 0; variable < std::ssize(own->boxes); ++variable)
      all.push_back({own, variable, own->boxes[variable].name() + runtime::of_side(own->side)});
  }
  std::vector<std::vector<Index>> matches;
  std::vector<std::string> spans;
  for (const NamedSteps& own : all) {
    check_pairs_of_members(all[0], own);
    matches.push_back(about(all[0].name + " and " + own.name,
                            [&] { return transform::match_times(all[0].timeline(), own.timeline()); }));
    spans.push_back(fmt::format("{} has {} from {}", own.name,
                                counted(std::ssize(own.timeline().samples), "step"),
                                own.timeline().describe_span()));
  }
  std::vector<Index> common = offsets_of({0, std::ssize(all[0].timeline().samples)});
  for (const std::vector<Index>& own : matches)
    std::erase_if(common, [&](Index step) { return own[step] < 0; });
  const bool are_fields = sides.size() > 1;
  if (common.empty())
    throw input_error("the {} have no time in common: {}. Choose others.",
                      are_fields ? "fields" : "variables", join(spans, ", and "));
  if (std::ranges::any_of(
          all, [&](const NamedSteps& own) { return own.timeline().samples.size() > common.size(); }))
    journal.notice("Using the {} that {} have: {}.", counted(std::ssize(common), "step"),
                   are_fields ? "both fields" : "all variables", join(spans, ", and "));
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::vector<bool> is_common(all[i].timeline().samples.size());
    for (const Index step : common) is_common[matches[i][step]] = true;
    all[i].owner->keep_steps(all[i].variable, is_common);
    note_distant_years(all[0], all[i], journal);
  }
}

}  // namespace eofkit::analysis
