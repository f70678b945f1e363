#include "spec/regress_options.hpp"

#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit {
namespace {

/// A step in time that is set to its default, or to "none", is one that the series must not bring.
spec::Table<RegressRequest> overriding_steps() {
  auto table = spec::Table<RegressRequest>().add(&RegressRequest::preparation, spec::preparation_options());
  for (Option<RegressRequest>& option : table.options) {
    if (!spec::is_step_in_time(option.name)) continue;
    option.set = [plain = option, usual = option.get({})](RegressRequest& request, std::string_view text) {
      if (text != "none" || !usual.at(0).empty()) plain.set(request, text);
      if (plain.get(request) == usual) request.without.push_back(plain.name);
    };
  }
  return table;
}

spec::Table<SeriesInput> series_options() {
  using S = SeriesInput;
  return spec::Table<S>()
      .under("Series")
      .add<spec::ModeCount>("k,modes", "N|all", &S::count, "How many of the leading series; by default all")
      .add("series-name", "NAME", &S::names, "A variable, a column or a series such as pc2; repeatable")
      .add("series-time", "NAME", &S::time_dimension, "Their axis or column of time, if it is not recognised")
      .add("series-by", "COLUMN[,COLUMN]", &S::point_dimension, "The columns that tell them apart in a table")
      .add("series-missing", "VALUE", &S::missing, "A marker of their missing values; repeatable");
}

}  // namespace

bool spec::is_step_in_time(std::string_view option) {
  return is_one_of(option,
                   {"resample", "anomaly", "base", "by-member", "season", "months", "detrend", "filter"});
}

std::span<const Option<RegressRequest>> regress_options() {
  using R = RegressRequest;
  static const auto table =
      spec::Table<R>()
          .add(&R::series, series_options())
          .under("Series")
          .add("lags", "A:B", &R::lags, "A map for each lag, in steps; at a positive one the field is later")
          .add("alpha", "F", &R::alpha, "The false discovery rate of each map")
          .add(&R::input, spec::input_options())
          .under("Output")
          .add("o,output", "FILE", &R::output, "CF NetCDF-4")
          .add("report", "FILE.html", &R::report, "Also write a page of the maps")
          .add(overriding_steps())
          .under("Preparing")
          .add("without", "STEP|all", &R::without,
               "Leave out a step that SERIES records, such as detrend; repeatable")
          .add(spec::running_options<R>());
  return table.options;
}

}  // namespace eofkit
