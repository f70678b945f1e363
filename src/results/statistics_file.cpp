#include "results/statistics_file.hpp"

#include <array>

#include "core/text.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::results {
namespace {

std::vector<HeldVariable> labels_for(const std::string& dimension, const dataset::SampleGroups& groups) {
  if (dimension.empty()) return {};
  if (dimension == "season") {
    constexpr std::array seasons = {"DJF", "MAM", "JJA", "SON"};
    std::vector<std::string> names;
    for (const Index label : groups.labels) names.emplace_back(seasons.at(label - 1));
    HeldVariable labels = held_labels(dimension, dimension, names);
    labels.variable = labelled(labels.variable, dimension, "");
    return {labels};
  }
  HeldVariable labels{labelled(
      with_dimension({.name = dimension, .type = ValueType::int32}, 0, dimension, std::ssize(groups.labels)),
      dimension, "")};
  std::ranges::transform(groups.labels, std::back_inserter(labels.values), real);
  return {labels};
}

}  // namespace

StatisticsFile::StatisticsFile(const parallel::Communicator& comm, const io::StagedFile* file,
                               const dataset::Field& field, Grouping by, const dataset::SampleGroups& groups,
                               const Attributes& provenance)
    : dimension_(std::array{"", "month", "season", "year"}.at(static_cast<std::size_t>(by))),
      labels_(labels_for(dimension_, groups)),
      maps_(field, Naming({"mean", "std", "min", "max", "count", dimension_}), {}),
      writer_(comm, file, io::create_netcdf4, [&] { return describe(field, provenance); }) {
  writer_.attempt([&] {
    for (const auto& [variable, values] : labels_) writer_.write(variable.name, values);
    maps_.write(writer_);
  });
  writer_.check();
}

Schema StatisticsFile::describe(const dataset::Field& field, const Attributes& provenance) const {
  const std::string name = base_name(field.variable.name);
  const std::string units = field.variable.attributes.text("units");
  Schema schema{maps_.coordinates(), provenance};
  schema.attributes.set("Conventions", "CF-1.11");
  schema.attributes.set("title", "Statistics of " + name);
  for (const HeldVariable& held : labels_) schema.variables.push_back(held.variable);
  const auto add = [&](const char* statistic, const std::string& long_name,
                       const std::string& own_units) -> Variable& {
    const Variable map = labelled(maps_.variable(statistic), long_name, own_units);
    return schema.variables.emplace_back(
        labels_.empty() ? map : with_dimension(map, 0, dimension_, labels_[0].variable.shape[0]));
  };
  add("mean", "mean of " + name, units);
  add("std", "standard deviation of " + name + ", with the divisor n", units);
  add("min", "minimum of " + name, units);
  add("max", "maximum of " + name, units);
  Variable& count = add("count", "number of valid values of " + name, "1");
  count.type = ValueType::int32;
  count.attributes.erase("_FillValue");
  return schema;
}

void StatisticsFile::write(const std::string& statistic, Index group, const Box& block,
                           std::span<const double> values) {
  const auto lock = parallel::lock_libraries();
  writer_.write(statistic, labels_.empty() ? block : with(block, 0, Range{group, group + 1}), values);
}

}  // namespace eofkit::results
