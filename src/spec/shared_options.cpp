#include "spec/shared_options.hpp"

#include "eofkit/options.hpp"

namespace eofkit::spec {

// clang-format off
template <> std::vector<std::string> words_for<Overlap>() { return {"error", "first", "last"}; }
template <> std::vector<std::string> words_for<ValidRange>() { return {"auto", "apply", "ignore"}; }
template <> std::vector<std::string> words_for<TimeStamp>() { return {"auto", "start", "end"}; }
template <> std::vector<std::string> words_for<Accumulations>() { return {"error", "difference", "rate", "keep"}; }
template <> std::vector<std::string> words_for<Gaps>() { return {"mean", "drop", "error", "iterate", "keep"}; }
template <> std::vector<std::string> words_for<Anomaly>() { return {"mean", "none", "monthly", "daily"}; }
template <> std::vector<std::string> words_for<Io>() { return {"independent", "collective", "posix"}; }
template <> std::vector<std::string> words_for<Vertical>() { return {"none", "integral", "mean"}; }
template <> std::vector<std::string> words_for<RegridMethod>() { return {"auto", "conservative", "bilinear", "nearest"}; }
template <> std::vector<std::string> words_for<Resample>() { return {"none", "day", "month", "year"}; }
template <> std::vector<std::string> words_for<Balance>() { return {"variance", "none"}; }
template <> std::vector<std::string> words_for<Rotation>() { return {"none", "varimax", "promax"}; }
template <> std::vector<std::string> words_for<Climatology>() { return {"saved", "own"}; }
template <> std::vector<std::string> words_for<Side>() { return {"auto", "left", "right"}; }
template <> std::vector<std::string> words_for<Weights>() { return {"auto", "none", "coslat", "area", "volume", "FILE:VAR"}; }
template <> std::vector<std::string> words_for<Solver>() { return {"auto", "arpack", "block", "gram", "randomized"}; }
template <> std::vector<std::string> words_for<SynthFormat>() { return {"auto", "netcdf4", "classic", "hdf5"}; }
template <> std::vector<std::string> words_for<SynthType>() { return {"float32", "float64", "int16"}; }
template <> std::vector<std::string> words_for<Grouping>() { return {"none", "month", "season", "year"}; }
// clang-format on

using I = eofkit::Input;
using P = eofkit::Preparation;

Table<I> input_options() {
  Table<I> table;
  table.under("Reading")
      .add("v,var", "NAME", &I::variables, "The variable or HDF5 path, if there are several; repeatable")
      .add("time-dim", "NAME|INDEX", &I::time_dimension, "The sample axis or column, if it is not recognised")
      .add("point-dim", "COLUMN[,COLUMN]", &I::point_dimension,
           "The columns that tell a table's points apart")
      .add("calendar", "NAME", &I::calendar, "Of a table's dates, if not the standard one: noleap, 360_day")
      .add("time-axis", "START,STEP", &I::time_axis, "Dates for samples that have none: 1979-01-01,6h")
      .add("time-stamp", "", &I::time_stamp, "Where in its period a step without bounds is stamped")
      .add("sample-dim", "NAME", &I::sample_dimension,
           "Another axis that counts as samples, such as member; repeatable");
  Option<I>& samples = table.options.back();  // Each use adds to one list of names.
  samples.repeatable = true;
  samples.set = [set_one = samples.set](I& input, std::string_view text) {
    const std::string earlier = input.sample_dimension;
    set_one(input, text);
    if (!earlier.empty()) input.sample_dimension.insert(0, earlier + ",");
  };
  return table
      .add("grid", "FILE", &I::grids, "Coordinates and cell measures kept in another file; repeatable")
      .add("row-coords", "FILE", &I::row_coordinates, "For a bare matrix: text with row,lat on each line")
      .add("missing", "VALUE", &I::missing, "One more missing marker, as stored; repeatable")
      .add("valid-range", "", &I::valid_range, "Whether values outside the file's valid range are missing")
      .add("trust-values", "", &I::trusts_values,
           "Take as data what looks like an undeclared marker, or lost data")
      .add("overlap", "", &I::overlap, "Which step wins when two have the same time")
      .add("accumulations", "", &I::accumulations,
           "What to take of GRIB sums that restart with each forecast")
      .under("Selecting")
      .add("grib", "KEY=VALUE", &I::grib_keys, "Keep the GRIB messages with that ecCodes key; repeatable")
      .add("time", "A:B", &I::time, "Inclusive: 1979:2020, 1979-03: or :2020-06-30")
      .add("lat", "A:B", &I::latitude, "Inclusive: -30:30 or 20N:80N")
      .add("lon", "A:B", &I::longitude, "Eastward from A to B: -90:40, 270:40 or 90W:40E")
      .add("level", "A:B", &I::level, "In metres or hPa, whatever units the file has")
      .add("isel", "DIM=A:B[:STEP]", &I::slices, "By index, from 0 and without B; repeatable")
      .add("mask", "FILE:VAR", &I::mask, "Keep the points where VAR is present and not zero");
}

Table<I> mpi_io_options() {
  return Table<I>()
      .under("Running")
      .add("io", "", &I::io, "How a single HDF5 matrix is read")
      .add<IoHint>("io-hint", "KEY=VALUE", &I::io_hints, "For MPI-IO, such as cb_nodes=16; repeatable");
}

Table<RegridOptions> regrid_options(const char* group, const char* usual) {
  using R = RegridOptions;
  return Table<R>()
      .under(group)
      .add("regrid-method", "", &R::method, usual)
      .add("min-cover", "F", &R::min_cover, "The part of a new cell that valid ones must cover; 0.5")
      .add("regrid-weights", "FILE", &R::weights, "Use the weights that eofkit, ESMF or CDO made")
      .add("save-weights", "FILE", &R::save_weights, "Also write the weights, in ESMF's format");
}

std::string first_given(const RegridOptions& options) {
  const Table<RegridOptions> table = regrid_options("", "");
  for (const Option<RegridOptions>& option : table.options) {
    if (option.get(options) != option.get({})) return phrase("<{} {}>", option.name, option.get(options)[0]);
  }
  return {};
}

Table<P> preparation_options() { return map_step_options<P>().add(series_step_options()); }

Table<P> series_step_options() {
  return Table<P>()
      .under("Preparing")
      .add("resample", "", &P::resample, "The mean of the valid steps in each period")
      .add("gaps", "", &P::gaps,
           "Fill with the mean, drop the point, stop, or fill from the modes; eof cannot keep them")
      .add("min-valid", "F", &P::min_valid,
           "Keep points valid in this fraction of samples; 0.5, less with --gaps iterate")
      .add<ModeCount>("fill-modes", "N", &P::fill_modes,
                      "For --gaps iterate; by default as many as best predict held-out values")
      .add("anomaly", "", &P::anomaly, "The climatology to remove from each point")
      .add("base", "A:B", &P::base, "The period of the climatology: 1991:2020")
      .add("by-member", "", &P::by_member,
           "Give each member of an ensemble its own mean, climatology and trend")
      .add("remove-mean", "LAT:LAT", &P::remove_mean, "Subtract this band's mean anomaly at each step")
      .add("season", "DJFM", &P::season, "One sample a year: the mean of these months")
      .add("months", "12,1,2", &P::months, "Keep only the steps in these months")
      .add("detrend", "", &P::detrend, "Remove each point's least-squares line")
      .add("filter", "SHORT:LONG", &P::filter,
           "Keep these periods, in steps or with units: 10y:, :10 or 20d:100d")
      .add<FilterWidth>("filter-width", "N", &P::filter_width,
                        "Steps to each side, and lost at each end; by default the longest period")
      .add("standardize", "", &P::standardize, "Divide each point by its standard deviation");
}

Table<SvdOptions> solver_options() {
  return Table<SvdOptions>()
      .under("Solving")
      .add<ModeCount>("k,modes", "N|all", &SvdOptions::modes, "How many modes; 10 unless --variance is given")
      .add("variance", "F", &SvdOptions::variance, "Take enough modes for this fraction of the variance")
      .add("solver", "", &SvdOptions::solver, "All but randomized give the same modes")
      .add("tol", "X", &SvdOptions::tolerance, "The largest residual allowed for any mode")
      .add("max-passes", "N", &SvdOptions::max_passes,
           "Exit 3 if this many passes over the data are not enough");
}

Table<Checkpoints> checkpoint_options() {
  return Table<Checkpoints>()
      .under("Running")
      .add("checkpoint", "DIR", &Checkpoints::folder,
           "Keep progress there; on SIGUSR1 or SIGTERM, save it and exit 75")
      .add("checkpoint-interval", "SECONDS", &Checkpoints::interval, "Between checkpoints");
}

Table<Budget> memory_option() {
  return Table<Budget>().under("Running").add<MemorySize>(
      "memory", "SIZE", &Budget::memory, "A cap on each rank's peak memory; by default 80% of its share");
}

Table<Budget> budget_options() {
  return memory_option().add("scratch", "DIR", &Budget::scratch,
                             "Where data goes that does not fit; by default the output's folder");
}

}  // namespace eofkit::spec
