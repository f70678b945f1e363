#include "core/text.hpp"
#include "results/axes/map_axes.hpp"
#include "results/axes/sample_axes.hpp"
#include "results/series_file.hpp"

namespace eofkit::results {
namespace {

std::vector<HeldVariable> station_variables(const std::vector<dataset::Site>& stations) {
  std::vector<std::string> names;
  const Index count = std::ssize(stations);
  HeldVariable latitudes{
      labelled(coordinate("lat", "station", count, cf::Role::latitude), "latitude of the cell", "")};
  HeldVariable longitudes{
      labelled(coordinate("lon", "station", count, cf::Role::longitude), "longitude of the cell", "")};
  for (const dataset::Site& station : stations) {
    names.push_back(station.name);
    latitudes.values.push_back(station.latitude);
    longitudes.values.push_back(station.longitude);
  }
  HeldVariable labels = held_labels("station_name", "station", names);
  labels.variable.attributes.set("long_name", "station name");
  labels.variable.attributes.set("cf_role", "timeseries_id");
  return {labels, latitudes, longitudes};
}

class NetcdfSeries final : public SeriesFile {
 public:
  NetcdfSeries(const io::StagedFile& file, const SeriesSet& set)
      : naming_(set.stations.empty() ? std::vector<std::string>()
                                     : std::vector<std::string>{"station", "station_name", "lat", "lon"}),
        axes_(set.field, set.field.timeline, naming_),
        series_(axes_.variable(naming_(set.field.variable.name))),
        is_ensemble_(series_.rank() > 1) {
    std::vector<HeldVariable> held = axes_.coordinates();
    for (const char* name : {"standard_name", "long_name", "units"}) {
      if (const Attribute* attribute = set.field.variable.attributes.find(name))
        series_.attributes.set(*attribute);
    }
    series_.attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
    if (!set.stations.empty()) add_stations(set, held);

    Schema schema{{series_}, set.provenance};
    if (!set.stations.empty() && series_.rank() == 2) schema.attributes.set("featureType", "timeSeries");
    Contents contents(schema, (set.stations.empty() ? "Weighted mean of " : "Series of ") + series_.name);
    for (HeldVariable& one : held) contents.add(std::move(one));
    writer_ = contents.create(file, io::create_netcdf4);
  }

  void write(Range samples, std::span<const double> rows) override {
    std::vector<double> values = is_ensemble_ ? axes_.arranged(rows, std::ssize(rows) / samples.size())
                                              : std::vector(rows.begin(), rows.end());
    mark_missing(values);
    Box box = whole(series_.shape);
    if (!is_ensemble_) box[0] = samples;
    writer_->write(series_.name, box, values);
  }

  void close() override { writer_->close(); }

 private:
  void add_stations(const SeriesSet& set, std::vector<HeldVariable>& held) {
    series_ = with_dimension(series_, series_.rank(), "station", std::ssize(set.stations));
    series_.attributes.set(
        "coordinates", std::string(trim(series_.attributes.text("coordinates") + " lat lon station_name")));
    std::ranges::move(station_variables(set.stations), std::back_inserter(held));
    for (const Index axis : set.layer_axes) {
      const dataset::Axis& own = set.field.grid.axes[axis];
      const std::string name = naming_(own.dimension);
      const std::vector<double> labels = read_labels(set.field, axis);
      series_ = with_dimension(series_, series_.rank(), name, std::ssize(labels));
      const Variable* source = own.coordinate.empty() ? set.field.schema.coordinate(own.dimension)
                                                      : set.field.schema.find(own.coordinate);
      Variable layer = with_dimension({.name = name}, 0, name, std::ssize(labels));
      layer.attributes = source == nullptr ? labelled({}, "index along " + name, "").attributes
                                           : dataset::decoded(naming_.translated(*source)).attributes;
      held.push_back({layer, labels});
    }
  }

  Naming naming_;
  SampleAxes axes_;
  Variable series_;
  bool is_ensemble_;
  std::unique_ptr<io::Writer> writer_;
};

}  // namespace

std::unique_ptr<SeriesFile> create_netcdf_series(const io::StagedFile& file, const SeriesSet& set) {
  return std::make_unique<NetcdfSeries>(file, set);
}

}  // namespace eofkit::results
