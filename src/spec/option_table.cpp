#include "spec/option_table.hpp"

#include "spec/option_forms.hpp"

namespace eofkit {
namespace spec {

// clang-format off
template <> std::vector<std::string> words_for<Overlap>() { return {"error", "first", "last"}; }
template <> std::vector<std::string> words_for<ValidRange>() { return {"auto", "apply", "ignore"}; }
template <> std::vector<std::string> words_for<TimeStamp>() { return {"auto", "start", "end"}; }
template <> std::vector<std::string> words_for<Gaps>() { return {"mean", "drop", "error", "iterate"}; }
template <> std::vector<std::string> words_for<Anomaly>() { return {"mean", "none", "monthly", "daily"}; }
template <> std::vector<std::string> words_for<Io>() { return {"independent", "collective", "posix"}; }
template <> std::vector<std::string> words_for<Vertical>() { return {"none", "integral", "mean"}; }
template <> std::vector<std::string> words_for<Resample>() { return {"none", "day", "month", "year"}; }
template <> std::vector<std::string> words_for<Balance>() { return {"variance", "none"}; }
template <> std::vector<std::string> words_for<Rotation>() { return {"none", "varimax", "promax"}; }
template <> std::vector<std::string> words_for<Climatology>() { return {"saved", "own"}; }
template <> std::vector<std::string> words_for<Weights>() { return {"auto", "none", "coslat", "area", "volume", "FILE:VAR"}; }
template <> std::vector<std::string> words_for<Solver>() { return {"auto", "arpack", "block", "gram", "randomized"}; }
template <> std::vector<std::string> words_for<SynthFormat>() { return {"auto", "netcdf4", "classic", "hdf5"}; }
template <> std::vector<std::string> words_for<SynthType>() { return {"float32", "float64", "int16"}; }
template <> std::vector<std::string> words_for<Grouping>() { return {"none", "month", "season", "year"}; }
// clang-format on

}  // namespace spec

// NOLINTBEGIN(bugprone-macro-parentheses): a pointer to member cannot reach into a nested struct.
#define MEMBER(path) \
  [](auto& request) -> auto& { return request.path; }
// NOLINTEND(bugprone-macro-parentheses)

namespace {

using spec::ModeCount;

template <class R>
Option<R> memory_option() {
  return spec::option<R, spec::MemorySize>(
      {"memory", 0, "SIZE", "Running", "A cap on each rank's peak memory; by default 80% of its share"},
      MEMBER(budget.memory));
}

template <class R>
Option<R> stats_option() {
  return spec::option<R>({"stats", 0, "FILE.json", "Output", "Write times, bytes and peak memory"},
                         MEMBER(stats));
}

template <class R>
Option<R> checkpoint_option() {
  return spec::option<R>(
      {"checkpoint", 0, "DIR", "Running", "Keep progress there; on SIGUSR1 or SIGTERM, save it and exit 75"},
      MEMBER(checkpoints.folder));
}

template <class R>
Option<R> interval_option() {
  return spec::option<R>({"checkpoint-interval", 0, "SECONDS", "Running", "Between checkpoints"},
                         MEMBER(checkpoints.interval));
}

template <class R>
Option<R> io_option() {
  return spec::option<R>({"io", 0, "", "Running", "How a single HDF5 matrix is read"}, MEMBER(input.io));
}

template <class R>
Option<R> hint_option() {
  return spec::option<R, spec::IoHint>(
      {"io-hint", 0, "KEY=VALUE", "Running", "For MPI-IO, such as cb_nodes=16; repeatable"},
      MEMBER(input.io_hints));
}

template <class R, class Threads>
Option<R> threads_option(Threads threads) {
  return spec::option<R>(
      {"threads", 0, "N", "Running", "For each rank; by default its fair share of the node's cores"},
      threads);
}

/// Adds the options of a command that reads field data.
template <class R, class Threads>
std::vector<Option<R>> with_running_options(std::vector<Option<R>> table, Threads threads) {
  using spec::option;
  table.insert(
      table.end(),
      {stats_option<R>(), memory_option<R>(),
       option<R>({"scratch", 0, "DIR", "Running",
                  "Where data goes that does not fit; by default the output's folder"},
                 MEMBER(budget.scratch)),
       threads_option<R>(threads),
       option<R>({"explain", 0, "", "Running", "Print the plan, and read no field data"}, MEMBER(explain))});
  return table;
}

/// Each use adds to one list of names.
template <class R>
Option<R> sample_option() {
  Option<R> option = spec::option<R>(
      {"sample-dim", 0, "NAME", "Reading", "Another axis that counts as samples, such as member; repeatable"},
      MEMBER(input.sample_dimension));
  option.repeatable = true;
  option.set = [set_one = option.set](R& request, std::string_view text) {
    const std::string earlier = request.input.sample_dimension;
    set_one(request, text);
    if (!earlier.empty()) request.input.sample_dimension.insert(0, earlier + ",");
  };
  return option;
}

/// The options that fill `request.input`, and then `own`.
template <class R>
std::vector<Option<R>> with_input_options(std::initializer_list<Option<R>> own) {
  using spec::option;
  std::vector<Option<R>> table = {
      option<R>(
          {"var", 'v', "NAME", "Reading", "The variable or HDF5 path, if there are several; repeatable"},
          MEMBER(input.variables)),
      option<R>({"time-dim", 0, "NAME|INDEX", "Reading", "The sample axis, if it is not recognised"},
                MEMBER(input.time_dimension)),
      option<R>({"time-axis", 0, "START,STEP", "Reading", "Dates for samples that have none: 1979-01-01,6h"},
                MEMBER(input.time_axis)),
      option<R>({"time-stamp", 0, "", "Reading", "Where in its period a step without bounds is stamped"},
                MEMBER(input.time_stamp)),
      sample_option<R>(),
      option<R>(
          {"grid", 0, "FILE", "Reading", "Coordinates and cell measures kept in another file; repeatable"},
          MEMBER(input.grids)),
      option<R>({"row-coords", 0, "FILE", "Reading", "For a bare matrix: text with row,lat on each line"},
                MEMBER(input.row_coordinates)),
      option<R>({"missing", 0, "VALUE", "Reading", "One more missing marker, as stored; repeatable"},
                MEMBER(input.missing)),
      option<R>(
          {"valid-range", 0, "", "Reading", "Whether values outside the file's valid range are missing"},
          MEMBER(input.valid_range)),
      option<R>({"trust-values", 0, "", "Reading",
                 "Take as data what looks like an undeclared marker, or lost data"},
                MEMBER(input.trusts_values)),
      option<R>({"overlap", 0, "", "Reading", "Which step wins when two have the same time"},
                MEMBER(input.overlap)),
      option<R>({"time", 0, "A:B", "Selecting", "Inclusive: 1979:2020, 1979-03: or :2020-06-30"},
                MEMBER(input.time)),
      option<R>({"lat", 0, "A:B", "Selecting", "Inclusive: -30:30 or 20N:80N"}, MEMBER(input.latitude)),
      option<R>({"lon", 0, "A:B", "Selecting", "Eastward from A to B: -90:40, 270:40 or 90W:40E"},
                MEMBER(input.longitude)),
      option<R>({"level", 0, "A:B", "Selecting", "In metres or hPa, whatever units the file has"},
                MEMBER(input.level)),
      option<R>({"isel", 0, "DIM=A:B[:STEP]", "Selecting", "By index, from 0 and without B; repeatable"},
                MEMBER(input.slices)),
      option<R>({"mask", 0, "FILE:VAR", "Selecting", "Keep the points where VAR is present and not zero"},
                MEMBER(input.mask)),
  };
  table.insert(table.end(), own);
  return table;
}

/// A word, or FILE:VAR, which sets a second member.
template <class R>
Option<R> weights_option(const char* group) {
  const auto by_word =
      spec::option<R>({"weights", 0, "", group, "auto is volume with levels, area on a map, otherwise none"},
                      MEMBER(weights));
  Option<R> option = by_word;
  option.set = [by_word](R& request, std::string_view text) {
    const bool names_variable = text.find(':') != std::string_view::npos;
    request.weight_variable = names_variable ? text : "";
    by_word.set(request, names_variable ? spec::word_for(Weights::variable) : text);
  };
  option.get = [by_word](const R& request) {
    return request.weights == Weights::variable ? std::vector{request.weight_variable} : by_word.get(request);
  };
  return option;
}

}  // namespace

std::span<const Option<InfoRequest>> info_options() {
  using R = InfoRequest;
  static const std::vector<Option<R>> table = with_input_options<R>(
      {spec::option<R>({"json", 0, "", "Output", "Print JSON, for scripts"}, MEMBER(json)),
       memory_option<R>()});
  return table;
}

std::span<const Option<EofRequest>> eof_options() {
  using spec::option;
  using R = EofRequest;
  static const std::vector<Option<R>> table = with_running_options(
      with_input_options<R>({
          option<R>(
              {"output", 'o', "FILE", "Output", "CF NetCDF-4, or the matrices U, S and V if it ends in .h5"},
              MEMBER(output)),
          option<R>(
              {"report", 0, "FILE.html", "Output", "Also write a page of maps, series and the spectrum"},
              MEMBER(report)),
          option<R>({"multiply", 0, "NUMBER|[FILE:]VAR", "Preparing",
                     "By another field, or a number with any units: '4.1e6 J m-3 K-1'"},
                    MEMBER(preparation.multiply)),
          option<R>({"vertical", 0, "", "Preparing", "Collapse each column by the thickness of its layers"},
                    MEMBER(preparation.vertical)),
          option<R>({"resample", 0, "", "Preparing", "The mean of the valid steps in each period"},
                    MEMBER(preparation.resample)),
          option<R>({"gaps", 0, "", "Preparing",
                     "Fill with zero anomaly, drop the point, stop, or fill from the modes"},
                    MEMBER(preparation.gaps)),
          option<R>({"min-valid", 0, "F", "Preparing",
                     "Keep points valid in this fraction of samples; 0.5, less with --gaps iterate"},
                    MEMBER(preparation.min_valid)),
          option<R, ModeCount>({"fill-modes", 0, "N", "Preparing",
                                "For --gaps iterate; by default as many as best predict held-out values"},
                               MEMBER(preparation.fill_modes)),
          option<R>({"anomaly", 0, "", "Preparing", "The climatology to remove from each point"},
                    MEMBER(preparation.anomaly)),
          option<R>({"base", 0, "A:B", "Preparing", "The period of the climatology: 1991:2020"},
                    MEMBER(preparation.base)),
          option<R>(
              {"remove-mean", 0, "LAT:LAT", "Preparing", "Subtract this band's mean anomaly at each step"},
              MEMBER(preparation.remove_mean)),
          option<R>({"season", 0, "DJFM", "Preparing", "One sample a year: the mean of these months"},
                    MEMBER(preparation.season)),
          option<R>({"months", 0, "12,1,2", "Preparing", "Keep only the steps in these months"},
                    MEMBER(preparation.months)),
          option<R>({"detrend", 0, "", "Preparing", "Remove each point's least-squares line"},
                    MEMBER(preparation.detrend)),
          option<R>({"standardize", 0, "", "Preparing", "Divide each point by its standard deviation"},
                    MEMBER(preparation.standardize)),
          weights_option<R>("Preparing"),
          option<R>({"balance", 0, "", "Preparing", "Give each of several variables a total variance of 1"},
                    MEMBER(balance)),
          option<R, ModeCount>(
              {"modes", 'k', "N|all", "Solving", "How many modes; 10 unless --variance is given"},
              MEMBER(svd.modes)),
          option<R>({"variance", 0, "F", "Solving", "Take enough modes for this fraction of the variance"},
                    MEMBER(svd.variance)),
          option<R>({"solver", 0, "", "Solving", "All but randomized give the same modes"},
                    MEMBER(svd.solver)),
          option<R>({"tol", 0, "X", "Solving", "The largest residual allowed for any mode"},
                    MEMBER(svd.tolerance)),
          option<R>(
              {"max-passes", 0, "N", "Solving", "Exit 3 if this many passes over the data are not enough"},
              MEMBER(svd.max_passes)),
          option<R>({"rotate", 0, "", "Interpreting", "Rotate the modes to simple structure"},
                    MEMBER(rotation)),
          option<R>({"sign", 0, "LAT,LON:+|-", "Interpreting", "The sign of mode 1 at a place"},
                    MEMBER(sign)),
          option<R>(
              {"maps", 0, "unit,correlation", "Interpreting", "Also write eof_unit, eof_correlation or both"},
              MEMBER(maps)),
          option<R>({"effective-samples", 0, "N", "Interpreting",
                     "For North's rule; by default from each mode's autocorrelation"},
                    MEMBER(effective_samples)),
          option<R>({"ranks", 0, "N", "Running", "With --explain, plan for this many ranks"},
                    MEMBER(explain_ranks)),
          option<R>({"node", 0, "CORES,MEMORY", "Running",
                     "With --explain, suggest a job for such nodes: 128,256G"},
                    MEMBER(explain_node)),
          checkpoint_option<R>(),
          interval_option<R>(),
          io_option<R>(),
          hint_option<R>(),
      }),
      MEMBER(svd.threads));
  return table;
}

std::span<const Option<ProjectRequest>> project_options() {
  using spec::option;
  using R = ProjectRequest;
  static const std::vector<Option<R>> table = with_running_options(
      with_input_options<R>({
          option<R>({"output", 'o', "FILE", "Output", "CF NetCDF-4 (.nc) or CSV (.csv)"}, MEMBER(output)),
          option<R>({"climatology", 0, "", "Projecting", "Whose mean, climatology and trend are removed"},
                    MEMBER(climatology)),
          option<R>(
              {"base", 0, "A:B", "Projecting", "The period of its own climatology; by default the saved one"},
              MEMBER(base)),
          option<R>({"regrid", 0, "", "Projecting", "Interpolate bilinearly onto the saved grid"},
                    MEMBER(regrid)),
          io_option<R>(),
          hint_option<R>(),
      }),
      MEMBER(threads));
  return table;
}

std::span<const Option<ReconstructRequest>> reconstruct_options() {
  using spec::option;
  using R = ReconstructRequest;
  static const std::vector<Option<R>> table = {
      option<R>({"output", 'o', "FILE", "Output", "CF NetCDF-4"}, MEMBER(output)),
      option<R, ModeCount>({"modes", 'k', "N|all", "Output", "How many of the leading modes; by default all"},
                           MEMBER(count)),
      option<R>({"time", 0, "A:B", "Output", "Only this period: 1997:1998"}, MEMBER(time)),
      option<R>({"anomalies", 0, "", "Output", "Leave out the mean, climatology, band mean and trend"},
                MEMBER(anomalies)),
      stats_option<R>(),
      memory_option<R>(),
      threads_option<R>(MEMBER(threads)),
  };
  return table;
}

std::span<const Option<ReportRequest>> report_options() {
  using spec::option;
  using R = ReportRequest;
  static const std::vector<Option<R>> table = {
      option<R>({"output", 'o', "FILE.html", "Output", "One page, which opens without a network"},
                MEMBER(output)),
      option<R, ModeCount>({"modes", 'k', "N|all", "Output",
                            "How many of the leading modes to draw, up to 100; by default 10"},
                           MEMBER(count)),
      memory_option<R>(),
  };
  return table;
}

std::span<const Option<RechunkRequest>> rechunk_options() {
  using spec::option;
  using R = RechunkRequest;
  static const std::vector<Option<R>> table = with_running_options(
      with_input_options<R>({
          option<R>({"output", 'o', "FILE", "Output", "NetCDF-4 (.nc), HDF5 (.h5) or Zarr (.zarr)"},
                    MEMBER(output)),
          option<R>({"chunks", 0, "DIM=N,...|eof", "Output",
                     "The new layout; -1 and dimensions not named are whole"},
                    MEMBER(chunks)),
          option<R>(
              {"codec", 0, "NAME[:LEVEL]", "Output", "none or deflate, and for Zarr also zstd or blosc"},
              MEMBER(codec)),
          option<R>({"zarr-format", 0, "2|3", "Output", "The version of a Zarr store"}, MEMBER(zarr_format)),
          checkpoint_option<R>(),
          interval_option<R>(),
      }),
      MEMBER(threads));
  return table;
}

std::span<const Option<ExtractRequest>> extract_options() {
  using spec::option;
  using R = ExtractRequest;
  static const std::vector<Option<R>> table = with_running_options(
      with_input_options<R>({
          option<R>({"at", 0, "LAT,LON", "Series", "At the nearest valid point; repeatable"}, MEMBER(places)),
          option<R>({"stations", 0, "FILE.csv", "Series", "The same for a table with name,lat,lon"},
                    MEMBER(stations)),
          option<R>({"mean", 0, "", "Series", "The weighted mean of the selection"}, MEMBER(mean)),
          weights_option<R>("Series"),
          option<R>({"output", 'o', "FILE", "Output", "CSV (.csv) or CF NetCDF-4 (.nc)"}, MEMBER(output)),
      }),
      MEMBER(threads));
  return table;
}

std::span<const Option<StatsRequest>> stats_options() {
  using spec::option;
  using R = StatsRequest;
  static const std::vector<Option<R>> table = with_running_options(
      with_input_options<R>({
          option<R>({"output", 'o', "FILE", "Output", "CF NetCDF-4"}, MEMBER(output)),
          option<R>({"by", 0, "", "Output", "Statistics for each group of samples"}, MEMBER(by)),
      }),
      MEMBER(threads));
  return table;
}

std::span<const Option<SynthRequest>> synth_options() {
  using spec::option;
  using R = SynthRequest;
  static const std::vector<Option<R>> table = {
      option<R>({"output", 'o', "FILE", "Output", "A CF field, or a bare matrix if it ends in .h5"},
                MEMBER(output)),
      option<R>({"format", 0, "", "Output", "The file format"}, MEMBER(format)),
      option<R>({"type", 0, "", "Output", "How values are stored; int16 is packed"}, MEMBER(type)),
      option<R, spec::NamedSizes<&R::chunks>>(
          {"chunks", 0, "AXIS=N,...", "Output", "Chunk sizes; other axes are whole"}, MEMBER(chunks)),
      option<R>({"deflate", 0, "LEVEL", "Output", "Compress with shuffle and deflate, from 1 to 9"},
                MEMBER(deflate)),
      option<R, spec::NamedSizes<&R::shape>>(
          {"shape", 0, "AXIS=N,...", "Field", "The sizes of time, depth, lat and lon"}, MEMBER(shape)),
      option<R, ModeCount>({"modes", 'k', "N|all", "Field", "How many modes to plant"}, MEMBER(modes)),
      option<R>({"decay", 0, "X", "Field", "Eigenvalue i is i to the power of -X"}, MEMBER(decay)),
      option<R>({"noise", 0, "X", "Field", "The standard deviation of added white noise"}, MEMBER(noise)),
      option<R>({"land", 0, "F", "Field", "The fraction of points that are always missing"}, MEMBER(land)),
      option<R>({"seed", 0, "N", "Field", "The seed of the noise"}, MEMBER(seed)),
      memory_option<R>(),
  };
  return table;
}

}  // namespace eofkit
