#include "dataset/time/sample_groups.hpp"

namespace eofkit::dataset {

SampleGroups::SampleGroups(const Field& field, Grouping by) {
  const Timeline& timeline = field.timeline;
  if (by != Grouping::none && !timeline.calendar)
    throw input_error("{} has no dates, which <by> needs. Give them with <time-axis>.", field.subject());
  if (by != Grouping::none && !timeline.doubt.empty()) throw input_error("{}", timeline.doubt);
  for (const Sample& sample : timeline.samples) {
    const cf::Date date = timeline.calendar ? cf::date_at(*timeline.calendar, sample.middle) : cf::Date();
    of_sample.push_back(by == Grouping::year     ? date.year
                        : by == Grouping::month  ? date.month
                        : by == Grouping::season ? date.month % 12 / 3 + 1
                                                 : 0);
  }
  labels = sorted_distinct(of_sample);
  for (Index& group : of_sample) group = count_below(labels, group);
}

}  // namespace eofkit::dataset
