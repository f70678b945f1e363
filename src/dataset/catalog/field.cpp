#include "dataset/catalog/field.hpp"

#include <filesystem>
#include <map>

#include "cf/units.hpp"
#include "core/text.hpp"
#include "dataset/catalog/grid_signature.hpp"
#include "dataset/time/time_repairs.hpp"
#include "dataset/views/borrowed.hpp"
#include "io/formats/hdf5/links.hpp"
#include "io/store_version.hpp"

namespace eofkit::dataset {
namespace {

/// ARPACK indexes its work vectors with 32-bit integers.
constexpr Index most_samples = 100'000'000;
constexpr Index most_points = Index{1} << 40;

struct Header {
  SourceFile source;
  FileTimes times;

  void serialize(auto& archive) { archive(source, times); }
};

bool is_grid_file(const std::string& path, const spec::Input& input) {
  std::error_code absent;
  return std::ranges::any_of(
      input.grids, [&](const std::string& grid) { return std::filesystem::equivalent(grid, path, absent); });
}

void borrow_companions(Presented& file, const spec::Input& input, const Purpose& purpose) {
  for (const std::string& path : input.grids) borrow_grid(file, path);
  simplify_mesh(file.view, file.field);
  stagger_depth(file.view, file.field);
  add_eta_thickness(file.view, file.field);
  place_projected_grid(file.view, file.field, file.remarks);
  if (input.mask) borrow_variable(file, *input.mask, mask_alias);
  if (purpose.weight_variable) borrow_variable(file, *purpose.weight_variable, weights_alias);
  if (purpose.factor_variable) borrow_variable(file, *purpose.factor_variable, factor_alias);
}

/// The input without the choices along axes that the field lacks.
spec::Input applicable_to(const Presented& file, spec::Input input) {
  Journal silent;
  if (!read_grid(file, silent).axis_for(cf::Role::vertical)) input.level.reset();
  std::erase_if(input.slices, [&](const cf::Slice& slice) {
    const std::string& dimension = slice.dimension;
    return dimension != "time" && std::ranges::count(file.ensemble.dimensions, dimension, base_name) == 0 &&
           std::ranges::count(file.variable().dimensions, dimension, base_name) == 0;
  });
  return input;
}

/// Finds the grid and the selection. It runs on one rank.
void read_pattern(Presented& file, const spec::Input& input, Field& field, Journal& journal) {
  borrow_companions(file, input, field.purpose);
  for (const std::string& remark : file.remarks) journal.info(remark);
  const Variable& variable = file.variable();
  if (file.axis.assumed) {
    journal.info("{} is a bare matrix: its {} are points and its {} are samples. <time-dim 0> swaps them.",
                 variable.name, counted(variable.shape[0], "row"), counted(variable.shape[1], "column"));
  }
  field.schema = file.view.schema();
  field.variable = variable;
  field.sample_axis = file.axis;
  field.member_dimensions = file.ensemble.dimensions;
  field.grid = read_grid(file, journal);
  field.selection = select_points(file, field.grid, input, journal);
  field.halos = Halos(field.grid, file.view);
  if (!input.row_coordinates.empty()) {
    if (field.grid.axes.size() != 1 || field.grid.axes[0].role != cf::Role::other) {
      throw input_error("{} is not a bare matrix, so <row-coords {}> does not apply. Leave the option out.",
                        variable.name, input.row_coordinates);
    }
    field.rows = survey_rows(input, field.grid.axes[0].length, field.selection.points, journal);
  }
  field.selected_points = field.selection.points.count_in(whole(field.grid.shape()));
  if (field.selected_points == 0)
    throw input_error(
        "no point of {} is in all parts of the selection, though each part holds some. Widen it.",
        variable.name);
}

Presented present_first(const Field& field) {
  Presented file = present(View(field.grid_path),
                           field.input.variables.empty() ? "" : field.input.variables.front(), field.input);
  const Index points = volume(without(file.variable().shape, file.axis.position));
  if (points == 0 || points > most_points)
    throw input_error("{} has {} points, and eofkit takes from 1 to {}. Is the file damaged?", file.field,
                      points, most_points);
  return file;
}

/// Empty for a file that is there only for its grid.
std::optional<Header> read_header(const std::string& path, const Field& field,
                                  const GridSignature& signature) {
  View view(path);
  if (view.schema().find(field.variable.name) == nullptr) {
    if (is_grid_file(path, field.input)) return std::nullopt;
    throw input_error(
        "there is no variable '{}', as there is in {}. Leave the file out, or if it holds the grid, give it "
        "with <grid>.",
        field.variable.name, field.grid_path);
  }
  io::check_store_version(view.schema());
  check_grid_stays(view, field.variable.name);
  const Presented file = present(std::move(view), field.variable.name, field.input);
  const Variable& variable = file.variable();
  if (const std::string difference = signature.difference(file); !difference.empty()) {
    throw input_error("{} is not on the same grid as in {}: {}. Regrid one of them, or leave it out.",
                      variable.name, field.grid_path, difference);
  }
  const std::string units = variable.attributes.text("units");
  const std::string first_units = field.variable.attributes.text("units");
  if (!cf::are_same_units(units, first_units)) {
    throw input_error("{} has the units '{}', but in {} it has '{}'. Convert one, or correct the attribute.",
                      variable.name, units, field.grid_path, first_units);
  }
  if (const Index steps = variable.shape[file.axis.position]; steps > most_samples)
    throw input_error("{} has {} steps, and the limit is {}. Is the file damaged?", variable.name, steps,
                      most_samples);
  if (variable.is_virtual) io::check_virtual_sources(path, variable.name);
  Header header{
      .times = read_times(file, path)};  // GCC 12 destroys a nested aggregate twice if a later member throws.
  header.source = {
      .path = path,
      .encoding = about(variable.name, [&] { return cf::encoding_of(variable, field.input.masking); }),
      .type = variable.type,
      .chunks = variable.chunks,
      .filtered = variable.filtered,
      .is_as_stored = file.view.is_as_stored(variable.name),
      .members = std::ssize(file.ensemble.members)};
  return header;
}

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
    sample.column =
        file.columns.begin + (std::ranges::lower_bound(file.steps, sample.step) - file.steps.begin());
    sample.file = numbers[sample.file];
  }
  std::erase_if(field.files, [](const SourceFile& file) { return file.steps.empty(); });
}

/// A field between the reading of its first file and that of the others.
struct Opening {
  Field field;
  GridSignature signature;
  Slices slices;                               ///< On rank 0.
  std::vector<std::optional<Header>> headers;  ///< For each path.
};

/// Collective.
Opening open_first_file(const parallel::Communicator& comm, const FieldRequest& request, Journal& journal) {
  Field field{.input = request.input, .purpose = request.purpose};
  Slices slices;
  GridSignature signature = comm.from_root([&] {
    if (request.input.variables.size() > 1)
      throw input_error("<var> is given more than once, and this command takes one variable at a time.");
    field.grid_path = first_data_file(request.paths, request.input);
    return about(field.grid_path, [&] {
      Presented file = present_first(field);
      GridSignature own(file);
      const spec::Input choices =
          field.purpose.is_one_of_several ? applicable_to(file, field.input) : field.input;
      slices = sort_slices(file, choices);
      read_pattern(file, choices, field, journal);
      return own;
    });
  });
  comm.broadcast<Pattern>(field);
  return {std::move(field), std::move(signature), std::move(slices),
          std::vector<std::optional<Header>>(request.paths.size())};
}

/// Collective. It goes file by file, since one may hold a thousand of the fields.
void read_headers(const parallel::Communicator& comm, std::span<const FieldRequest> requests,
                  std::span<Opening> openings, const Journal& journal) {
  std::map<std::string_view, std::size_t> numbers;
  std::vector<std::vector<std::array<std::size_t, 2>>> uses;  // Of each file: a field, and its place there.
  for (std::size_t field = 0; field < requests.size(); ++field) {
    for (std::size_t place = 0; place < requests[field].paths.size(); ++place) {
      const auto [entry, is_new] = numbers.emplace(requests[field].paths[place], uses.size());
      (is_new ? uses.emplace_back() : uses[entry->second]).push_back({field, place});
    }
  }
  const std::vector<std::optional<Header>> own = comm.agree([&] {
    std::vector<std::optional<Header>> headers;
    const Range share = even_share(std::ssize(uses), comm.size(), comm.rank());
    for (Index i = share.begin; i < share.end; ++i) {
      journal.progress("opening", real(i - share.begin) / real(share.size()));
      for (const auto [field, place] : uses[i]) {
        const std::string& path = requests[field].paths[place];
        const Opening& opening = openings[field];
        headers.push_back(about(path, [&] { return read_header(path, opening.field, opening.signature); }));
      }
    }
    return headers;
  });
  std::vector<std::vector<std::optional<Header>>> all = comm.all_gather(own);
  for (int rank = 0; rank < comm.size(); ++rank) {
    auto next = all[rank].begin();
    const Range share = even_share(std::ssize(uses), comm.size(), rank);
    for (Index i = share.begin; i < share.end; ++i) {
      for (const auto [field, place] : uses[i]) openings[field].headers[place] = std::move(*next++);
    }
  }
}

/// Collective.
Field join_files(const parallel::Communicator& comm, Opening opening, Journal& journal) {
  Field& field = opening.field;
  const spec::Input& input = field.input;
  const Purpose& purpose = field.purpose;
  std::vector<FileTimes> times;
  Index steps = 0;
  for (std::optional<Header>& header : opening.headers) {
    if (header && header->times.count == 0) journal.notice("{}: it has no time steps.", header->source.path);
    if (!header || header->times.count == 0) continue;
    header->source.first_step = std::exchange(steps, steps + header->times.count * header->source.members);
    field.files.push_back(std::move(header->source));
    times.push_back(std::move(header->times));
  }
  field.timeline = comm.from_root([&] {
    if (steps == 0 || steps > most_samples) {
      throw input_error(
          "{}: {} has {}, and eofkit takes from 1 to {}. Check the inputs, and the sample axis (<time-dim>).",
          field.grid_path, field.variable.name, counted(steps, "sample"), most_samples);
    }
    const std::string doubt = purpose.is_saved ? "" : repair_times(times, input, journal);
    return merge_times(times,
                       {input.overlap, purpose.tolerates_overlap, purpose.is_saved, input.time,
                        opening.slices.steps, opening.slices.members, field.member_dimensions, doubt},
                       journal);
  });
  keep_what_is_sampled(field);
  return std::move(field);
}

}  // namespace

bool Field::fits_float32() const {
  return std::ranges::all_of(files, [](const SourceFile& file) { return file.encoding.fits_float32; });
}

bool Field::is_hdf5_matrix() const {
  return files.size() == 1 && files[0].is_as_stored && variable.rank() == 2 &&
         !variable.has_named_dimensions() && !variable.is_virtual;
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
  Presented file = present(View(grid_path), variable.name, input);
  borrow_companions(file, input, purpose);
  return std::move(file.view);
}

const std::string& first_data_file(const std::vector<std::string>& paths, const spec::Input& input) {
  const auto found =
      std::ranges::find_if(paths, [&](const std::string& path) { return !is_grid_file(path, input); });
  return found == paths.end() ? paths.front() : *found;
}

std::vector<Field> open_fields(const parallel::Communicator& comm, std::span<const FieldRequest> requests,
                               Journal& journal) {
  std::vector<Opening> openings;
  for (const FieldRequest& request : requests) openings.push_back(open_first_file(comm, request, journal));
  read_headers(comm, requests, openings, journal);
  std::vector<Field> fields;
  for (Opening& opening : openings) fields.push_back(join_files(comm, std::move(opening), journal));
  return fields;
}

}  // namespace eofkit::dataset
