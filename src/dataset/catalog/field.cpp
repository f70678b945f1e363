#include "dataset/catalog/field.hpp"

#include <map>

#include "core/text.hpp"
#include "dataset/time/member_times.hpp"
#include "dataset/time/time_repairs.hpp"

namespace eofkit::dataset {
namespace {

/// Leaves only the files and steps that the samples come from, and numbers them.
void keep_what_is_sampled(Field& field) {
  for (SourceFile& file : field.files) file.steps.clear();
  for (const Sample& sample : field.timeline.samples) field.files[sample.file].steps.push_back(sample.step);
  std::vector<Index> numbers;
  Index kept = 0;
  Index columns = 0;
  for (SourceFile& file : field.files) {
    std::ranges::sort(file.steps);
    file.columns = {columns, columns + std::ssize(file.steps)};
    columns = file.columns.end;
    numbers.push_back(file.steps.empty() ? -1 : kept++);
  }
  for (Sample& sample : field.timeline.samples.edit()) {
    const SourceFile& file = field.files[sample.file];
    sample.column = file.columns.begin + count_below(file.steps, sample.step);
    sample.file = numbers[sample.file];
  }
  std::erase_if(field.files, [](const SourceFile& file) { return file.steps.empty(); });
  field.files.shrink_to_fit();
}

/// Whether some members are whole files, told apart by their paths or by the text of an attribute.
bool names_files(const Field& field, std::span<const std::vector<std::string>> names) {
  for (std::size_t d = 0; d < names.size(); ++d) {
    const std::string& axis = field.member_dimensions[d];
    if (!names[d].empty() && field.schema.find(axis) == nullptr &&
        (axis == file_axis || field.schema.attributes.has(axis)))
      return true;
  }
  return false;
}

/// Each model's files are repaired apart, since signs in one say nothing of another. Returns any doubt.
std::string repair_by_model(const Field& field, std::span<FileTimes> times, bool are_models,
                            Journal& journal) {
  std::map<std::tuple<Index, std::string, Member>, std::vector<std::size_t>> models;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const std::string calendar = are_models ? times[i].calendar : "";
    models[{field.files[i].grid, calendar, are_models ? times[i].members[0] : Member()}].push_back(i);
  }
  if (models.size() == 1) return repair_times(times, field.input, journal);
  std::string doubt;
  for (const auto& model : models) {
    std::vector<FileTimes> own;
    for (const std::size_t i : model.second) own.push_back(std::move(times[i]));
    if (const std::string found = repair_times(own, field.input, journal); doubt.empty()) doubt = found;
    for (std::size_t i = 0; i < own.size(); ++i) times[model.second[i]] = std::move(own[i]);
  }
  if (are_models && !doubt.empty()) throw input_error("{}", doubt);
  if (are_models) align_members(times, journal);
  return doubt;
}

}  // namespace

bool Field::fits_float32() const {
  return std::ranges::all_of(files, [](const SourceFile& file) { return file.encoding.fits_float32; });
}

bool Field::is_hdf5_matrix() const {
  return files.size() == 1 && files[0].is_as_stored && variable.rank() == 2 &&
         !variable.has_named_dimensions() && !variable.is_virtual && !variable.is_in_store;
}

std::string Field::subject() const {
  const std::string others = files.size() > 1 ? " and " + counted(std::ssize(files) - 1, "more file") : "";
  return fmt::format("{}{}: {}", files.front().path, others, variable.name);
}

void Field::keep_samples(const std::vector<bool>& is_kept) {
  timeline.samples.keep(is_kept);
  keep_what_is_sampled(*this);
}

void Field::take_samples_of(const Field& joined, Index group) {
  files = joined.files;
  timeline = joined.timeline;
  std::vector<bool> is_own;
  for (const Sample& sample : timeline.samples) is_own.push_back(files[sample.file].grid == group);
  keep_samples(is_own);
}

const SourceFile& Field::file_at(Index column) const {
  return *std::ranges::upper_bound(files, column, {},
                                   [](const SourceFile& file) { return file.columns.end; });
}

std::shared_ptr<const io::Array> Field::open_array(const SourceFile& file) const {
  if (file.is_as_stored) return io::RecentFiles::open(file.path)->open(variable.name);
  return open(file).view.open(variable.name);
}

View Field::open_grid() const {
  FieldView file = present(View(grid_path), variable.name, input);
  borrow_companions(file, input, options);
  return std::move(file.view);
}

Field select_field(const parallel::Communicator& comm, Catalog catalog, const FieldRequest& request,
                   Journal& journal) {
  Field field{std::move(catalog.domain), request.input, request.options};
  field.other_grids = std::move(catalog.other_grids);
  std::vector<FileTimes> times;
  times.reserve(catalog.headers.size());
  field.files.reserve(catalog.headers.size());
  Index steps = 0;
  for (auto& [source, own_times, no_difference] : catalog.headers) {
    if (own_times.count == 0) {
      journal.notice("{}: it has no time steps.", source.path);
      continue;
    }
    source.first_step = std::exchange(steps, steps + own_times.count * source.members);
    field.files.push_back(std::move(source));
    times.push_back(std::move(own_times));
  }
  catalog.headers = std::vector<Catalog::Header>();
  field.timeline = comm.from_root([&] {
    if (steps == 0 || steps > most_samples) {
      throw input_error(
          "{}: {} has {}, and eofkit takes from 1 to {}. Check the inputs, and the sample axis (<time-dim>).",
          field.grid_path, field.variable.name, counted(steps, "sample"), most_samples);
    }
    const Slices slices = about(field.grid_path, [&] { return sort_slices(field, request); });
    const auto& [paths, input, options] = request;
    const std::vector<std::vector<std::string>> names = number_members(times);
    const bool are_models = !field.member_dimensions.empty() &&
                            (!field.other_grids.empty() || mix_calendars(times) || names_files(field, names));
    const std::string doubt = options.is_saved ? "" : repair_by_model(field, times, are_models, journal);
    Timeline timeline = merge_times(times,
                                    {input.overlap, options.tolerates_overlap, options.is_saved, input.time,
                                     slices.steps, slices.members, field.member_dimensions, doubt},
                                    journal);
    timeline.member_names = names;
    return timeline;
  });
  keep_what_is_sampled(field);
  return field;
}

std::vector<Field> split_by_grid(Field& joined) {
  if (joined.other_grids.empty()) return {};
  std::vector<Domain> domains = with<Domain>(std::exchange(joined.other_grids, {}), 0, joined);
  std::vector<Field> fields;
  for (const SourceFile& file : joined.files) {
    if (!fields.empty() && fields.back().files[0].grid == file.grid) continue;
    fields.push_back({std::move(domains[file.grid]), joined.input, joined.options});
    fields.back().take_samples_of(joined, file.grid);
  }
  static_cast<Domain&>(joined) = fields[0];
  if (fields.size() == 1) fields.clear();
  return fields;
}

std::vector<Field> open_fields(const parallel::Communicator& comm, std::span<const FieldRequest> requests,
                               Journal& journal) {
  std::vector<Field> fields;
  for (Catalog& catalog : scan_files(comm, requests, journal))
    fields.push_back(select_field(comm, std::move(catalog), requests[fields.size()], journal));
  return fields;
}

}  // namespace eofkit::dataset
