#include "dataset/field.hpp"

#include "core/text.hpp"

namespace eofkit::dataset {
namespace {

/// ARPACK indexes its work vectors with 32-bit integers.
constexpr Index most_samples = 100'000'000;
constexpr Index most_points = Index{1} << 40;

/// What the first file decides for all.
struct Pattern {
  Schema schema;
  Variable variable;
  Index sample_axis = 0;
  Grid grid;

  void serialize(auto& archive) { archive(schema, variable, sample_axis, grid); }
};

struct Header {
  SourceFile source;
  FileTimes times;

  void serialize(auto& archive) { archive(source, times); }
};

Pattern read_pattern(const std::string& path, const Input& input, Journal& journal) {
  const auto file = storage::open_file(path);
  Pattern pattern{.schema = file->schema()};
  pattern.variable = cf::choose_field(pattern.schema, input.variables.empty() ? "" : input.variables.front());
  const Variable& variable = pattern.variable;
  const cf::SampleAxis axis = cf::choose_sample_axis(pattern.schema, variable, input.time_dimension);
  if (axis.assumed) {
    journal.info(
        fmt::format("{} is a bare matrix: its {} are points and its {} are samples. --time-dim 0 swaps them.",
                    variable.name, counted(variable.shape[0], "row"), counted(variable.shape[1], "column")));
  }
  pattern.sample_axis = axis.position;
  const Index points = volume(without(variable.shape, axis.position));
  if (points == 0 || points > most_points) {
    throw input_error("{} has {} points, and eofkit takes from 1 to {}. Is the file damaged?", variable.name,
                      points, most_points);
  }
  pattern.grid = read_grid(*file, pattern.schema, variable, axis.position, journal);
  return pattern;
}

Header read_header(const std::string& path, const std::string& first_path, const Pattern& pattern,
                   const Input& input) {
  const auto file = storage::open_file(path);
  const Schema schema = file->schema();
  const Variable& variable = cf::choose_field(schema, pattern.variable.name);
  const Index axis = cf::choose_sample_axis(schema, variable, input.time_dimension).position;

  const std::string difference = axis == pattern.sample_axis
                                     ? grid_difference(pattern.grid, *file, schema, variable, axis)
                                     : "its dimensions come in another order";
  if (!difference.empty()) {
    throw input_error("{} is not on the same grid as in {}: {}. Regrid one of them, or leave it out.",
                      variable.name, first_path, difference);
  }
  const std::string units = variable.attributes.text("units");
  const std::string first_units = pattern.variable.attributes.text("units");
  if (units != first_units) {
    throw input_error("{} has the units '{}', but in {} it has '{}'. Convert one, or correct the attribute.",
                      variable.name, units, first_path, first_units);
  }
  if (variable.shape[axis] > most_samples) {
    throw input_error("{} has {} steps, and the limit is {}. Is the file damaged?", variable.name,
                      variable.shape[axis], most_samples);
  }

  Header header{
      .source = {.path = path,
                 .encoding = about(variable.name, [&] { return cf::encoding_of(variable, input.missing); }),
                 .type = variable.type,
                 .chunks = variable.chunks,
                 .filtered = variable.filtered},
      .times = read_times(*file, schema, variable, axis)};
  header.times.path = path;
  return header;
}

}  // namespace

bool Field::fits_float32() const {
  return std::ranges::all_of(files, [](const SourceFile& file) { return file.encoding.fits_float32; });
}

bool Field::is_hdf5_matrix() const {
  return files.size() == 1 && variable.rank() == 2 && !variable.has_named_dimensions() &&
         !variable.is_virtual;
}

std::string Field::subject() const {
  const std::string others = files.size() > 1 ? " and " + counted(std::ssize(files) - 1, "more file") : "";
  return fmt::format("{}{}: {}", files.front().path, others, variable.name);
}

Field open_field(const parallel::Communicator& comm, const std::vector<std::string>& paths,
                 const Input& input, Journal& journal) {
  Pattern pattern =
      comm.from_root([&] { return about(paths[0], [&] { return read_pattern(paths[0], input, journal); }); });

  const std::vector<Header> own = comm.agree([&] {
    std::vector<Header> headers;
    const Range share = even_share(std::ssize(paths), comm.size(), comm.rank());
    for (Index i = share.begin; i < share.end; ++i) {
      journal.progress("opening", real(i - share.begin) / real(share.size()));
      headers.push_back(about(paths[i], [&] { return read_header(paths[i], paths[0], pattern, input); }));
    }
    return headers;
  });

  Field field{paths[0], std::move(pattern.schema), std::move(pattern.variable), pattern.sample_axis,
              std::move(pattern.grid)};
  std::vector<FileTimes> times;
  Index columns = 0;
  for (std::vector<Header>& headers : comm.all_gather(own)) {
    for (Header& header : headers) {
      if (header.times.steps == 0) {
        journal.notice(fmt::format("{}: it has no time steps.", header.source.path));
        continue;
      }
      header.source.columns = {columns, columns + header.times.steps};
      columns = header.source.columns.end;
      field.files.push_back(std::move(header.source));
      times.push_back(std::move(header.times));
    }
  }
  field.timeline = comm.from_root([&] {
    if (columns < 2 || columns > most_samples) {
      throw input_error(
          "{}: {} has {}, and EOFs need from 2 to {}. Check the inputs, and the sample axis (--time-dim).",
          paths[0], field.variable.name, counted(columns, "sample"), most_samples);
    }
    return merge_times(times, input.overlap, journal);
  });
  return field;
}

}  // namespace eofkit::dataset
