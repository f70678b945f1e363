#include "dataset/catalog/field.hpp"

#include "core/text.hpp"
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
  std::vector<FileTimes> times;
  times.reserve(catalog.headers.size());
  field.files.reserve(catalog.headers.size());
  Index steps = 0;
  for (auto& [source, own_times] : catalog.headers) {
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
    const std::string doubt = options.is_saved ? "" : repair_times(times, input, journal);
    return merge_times(times,
                       {input.overlap, options.tolerates_overlap, options.is_saved, input.time, slices.steps,
                        slices.members, field.member_dimensions, doubt},
                       journal);
  });
  keep_what_is_sampled(field);
  return field;
}

std::vector<Field> open_fields(const parallel::Communicator& comm, std::span<const FieldRequest> requests,
                               Journal& journal) {
  std::vector<Field> fields;
  for (Catalog& catalog : scan_files(comm, requests, journal))
    fields.push_back(select_field(comm, std::move(catalog), requests[fields.size()], journal));
  return fields;
}

}  // namespace eofkit::dataset
