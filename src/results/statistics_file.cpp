#include "results/statistics_file.hpp"

#include <array>

#include "core/text.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::results {
namespace {

HeldVariable labels_for(const std::string& dimension, const dataset::SampleGroups& groups) {
  HeldVariable labels;
  if (dimension == "season") {
    constexpr std::array seasons = {"DJF", "MAM", "JJA", "SON"};
    std::vector<std::string> names;
    for (const Index label : groups.labels) names.emplace_back(seasons.at(label - 1));
    labels = held_labels(dimension, dimension, names);
  } else {
    labels.variable = {dimension, ValueType::int32, {dimension}, {std::ssize(groups.labels)}};
    std::ranges::transform(groups.labels, std::back_inserter(labels.values), real);
  }
  labels.variable.attributes.set("long_name", dimension);
  return labels;
}

}  // namespace

StatisticsFile::StatisticsFile(const parallel::Communicator& comm, const io::StagedFile* file,
                               const dataset::Field& field, Grouping by, const dataset::SampleGroups& groups,
                               const Attributes& provenance)
    : dimension_(std::array{"", "month", "season", "year"}.at(static_cast<std::size_t>(by))),
      maps_(field, Naming({"mean", "std", "min", "max", "count", dimension_}), {}),
      writer_(comm, file, io::create_netcdf4, [&] { return describe(field, groups, provenance); }) {
  writer_.attempt([&] { maps_.write(writer_); });
}

Contents StatisticsFile::describe(const dataset::Field& field, const dataset::SampleGroups& groups,
                                  const Attributes& provenance) const {
  const std::string name = base_name(field.variable.name);
  const std::string units = field.variable.attributes.text("units");
  Contents contents({maps_.coordinates(), provenance}, "Statistics of " + name);
  if (!dimension_.empty()) contents.add(labels_for(dimension_, groups));
  const auto maps = [&](const char* statistic, const std::string& long_name, const std::string& own_units) {
    const Variable map = labelled(maps_.variable(statistic), long_name, own_units);
    return dimension_.empty() ? map : with_dimension(map, 0, dimension_, std::ssize(groups.labels));
  };
  contents.add({maps("mean", "mean of " + name, units)});
  contents.add({maps("std", "standard deviation of " + name + ", with the divisor n", units)});
  contents.add({maps("min", "minimum of " + name, units)});
  contents.add({maps("max", "maximum of " + name, units)});
  Variable count = maps("count", "number of valid values of " + name, "1");
  count.type = ValueType::int32;
  count.attributes.erase("_FillValue");
  contents.add({count});
  return contents;
}

void StatisticsFile::write(const std::string& statistic, Index group, const Box& block,
                           std::span<const double> values) {
  const auto lock = parallel::lock_libraries();
  writer_.write(statistic, dimension_.empty() ? block : with(block, 0, Range{group, group + 1}), values);
}

}  // namespace eofkit::results
