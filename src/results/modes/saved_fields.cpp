#include "results/modes/saved_fields.hpp"

#include "results/modes/saved_modes.hpp"

namespace eofkit::results {
namespace {

dataset::Field open_saved(const parallel::Communicator& comm, const std::string& path,
                          const spec::Input& input) {
  Journal silent;
  return dataset::open_field(comm, {path}, input, {.is_saved = true}, silent);
}

}  // namespace

void check_format_version(double version, int latest) {
  if (version > latest)
    throw input_error("it has format version {:g}, and this eofkit reads up to {}. Use a newer eofkit.",
                      version, latest);
}

void check_series(const Schema& schema, const std::string& name) {
  const Variable* series = schema.find(name);
  if (series == nullptr || series->rank() < 2 || series->rank() > 3 || series->dimensions.back() != "mode" ||
      volume(series->shape) == 0)
    throw incomplete(name);
}

std::shared_ptr<const dataset::Field> open_saved_maps(const parallel::Communicator& comm,
                                                      const std::string& path, const std::string& name,
                                                      const std::vector<std::string>& further) {
  dataset::Field maps =
      open_saved(comm, path, {.variables = {name}, .time_dimension = "mode", .sample_dimensions = further});
  maps.halos = {};  // Of the copies of a cell, the one that counts is that with a weight.
  return std::make_shared<const dataset::Field>(std::move(maps));
}

dataset::Field open_saved_series(const parallel::Communicator& comm, const std::string& path,
                                 const Variable& series, const spec::Dates& period) {
  const auto end = series.dimensions.end() - (series.dimensions.back() == "mode" ? 1 : 0);
  return open_saved(comm, path,
                    {.variables = {series.name},
                     .time_dimension = series.dimensions[0],
                     .sample_dimensions = {series.dimensions.begin() + 1, end},
                     .time = period});
}

}  // namespace eofkit::results
