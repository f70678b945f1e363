#include "dataset/mesh/polygons.hpp"
#include "dataset/mesh/weights_file.hpp"
#include "eofkit/run.hpp"
#include "io/writer.hpp"
#include "regrid/cells.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index cells_at_once = 16 * kibibyte;

Variable weights_variable(std::string name, ValueType type, const std::vector<Dimension>& dimensions,
                          const char* units = nullptr) {
  Variable variable{std::move(name), type};
  for (const auto& [dimension, length] : dimensions) {
    variable.dimensions.push_back(dimension);
    variable.shape.push_back(length);
  }
  if (units != nullptr) variable.attributes.set("units", units);
  return variable;
}

/// The variables of the source or of the target.
class MeshVariables {
 public:
  MeshVariables(const regrid::Mesh& mesh, bool is_source)
      : areas(regrid::cell_areas(mesh)),
        fractions(mesh.size()),
        mesh_(mesh),
        cells_(mesh, regrid::Repeats::kept),
        suffix_(is_source ? "_a" : "_b"),
        prefix_(is_source ? "src" : "dst"),
        is_source_(is_source),
        polygons_(std::get_if<regrid::Polygons>(&mesh.cells)),
        corners_(polygons_ == nullptr ? 4 : std::max<Index>(1, polygons_->corners)),
        sides_(mesh.shape.size() == 2 ? Shape{mesh.shape[1], mesh.shape[0]} : Shape{mesh.size()}) {}

  void declare(Schema& schema) const {
    const Dimension cells = {"n" + suffix_, mesh_.size()};
    const auto add = [&](const char* name, ValueType type, const std::vector<Dimension>& shape,
                         const char* units) {
      schema.variables.push_back(weights_variable(name + suffix_, type, shape, units));
    };
    schema.variables.push_back(weights_variable(prefix_ + "_grid_dims", ValueType::int32,
                                                {{prefix_ + "_grid_rank", std::ssize(sides_)}}));
    for (const char* name : {"yc", "xc"}) add(name, ValueType::float64, {cells}, "degrees");
    for (const char* name : {"yv", "xv"})
      add(name, ValueType::float64, {cells, {"nv" + suffix_, corners_}}, "degrees");
    add("mask", ValueType::int32, {cells}, "unitless");
    add("area", ValueType::float64, {cells}, "square radians");
    add("frac", ValueType::float64, {cells}, "unitless");
  }

  void write(io::Writer& writer) const {
    writer.write(prefix_ + "_grid_dims", {{0, std::ssize(sides_)}},
                 std::vector<double>(sides_.begin(), sides_.end()));
    for (Index first = 0; first < mesh_.size(); first += cells_at_once)
      write_block(writer, {first, std::min(mesh_.size(), first + cells_at_once)});
  }

  std::vector<double> areas;
  std::vector<double> fractions;

 private:
  void write_block(io::Writer& writer, Range block) const {
    std::array<std::vector<double>, 2> centres;
    std::array<std::vector<double>, 2> corners;
    for (auto& values : centres) values.resize(block.size());
    for (auto& values : corners) values.resize(block.size() * corners_);
    std::vector<double> mask(block.size());
    for (Index i = 0; i < block.size(); ++i) {
      const Index cell = block.begin + i;
      const Place centre = cells_.centre(cell);
      // Other readers take no NaN, so what is no cell is masked, at 0.
      if (!centre.exists()) continue;
      mask[i] = is_source_ && std::ranges::binary_search(mesh_.repeats, cell) ? 0 : 1;
      centres[0][i] = centre.latitude;
      centres[1][i] = centre.longitude;
      const std::array<const double*, 2> edges = edges_of(cell);
      Place last = centre;
      for (Index k = 0; k < corners_; ++k) {
        if (polygons_ == nullptr) {
          last = {edges[0][up_of(k)], edges[1][right_of(k)]};
        } else if (polygons_->corners > 0 && Place{edges[0][k], edges[1][k]}.exists()) {
          last = {edges[0][k], edges[1][k]};
        }
        corners[0][i * corners_ + k] = last.latitude;
        corners[1][i * corners_ + k] = last.longitude;
      }
    }
    for (const Index d : {0, 1}) {
      writer.write((d == 0 ? "yc" : "xc") + suffix_, {block}, centres.at(d));
      writer.write((d == 0 ? "yv" : "xv") + suffix_, {block, {0, corners_}}, corners.at(d));
    }
    writer.write("mask" + suffix_, {block}, mask);
    writer.write("area" + suffix_, {block}, std::span(areas).subspan(block.begin, block.size()));
    writer.write("frac" + suffix_, {block}, std::span(fractions).subspan(block.begin, block.size()));
  }

  /// The latitudes and the longitudes of a cell's bounds, or of its corners.
  [[nodiscard]] std::array<const double*, 2> edges_of(Index cell) const {
    if (polygons_ != nullptr)
      return {polygons_->corner_latitudes.data() + cell * polygons_->corners,
              polygons_->corner_longitudes.data() + cell * polygons_->corners};
    const regrid::Rectilinear& axes = *cells_.axes();
    const regrid::Numbering numbering(axes);
    return {&axes.latitude.bounds[2 * numbering.row(cell)],
            &axes.longitude.bounds[2 * numbering.column(cell)]};
  }

  const regrid::Mesh& mesh_;
  regrid::Cells cells_;
  std::string suffix_;
  std::string prefix_;
  bool is_source_;
  const regrid::Polygons* polygons_;
  Index corners_;
  Shape sides_;  ///< The fastest first.
};

Attributes weights_attributes(RegridMethod method) {
  const bool conserves = method == RegridMethod::conservative;
  Attributes attributes;
  attributes.set("title",
                 "eofkit regridding weights, in the format of the ESMF Offline Regridding Weight Generator");
  attributes.set("normalization", "destarea");
  attributes.set("map_method", conserves ? "Conservative remapping" : "Bilinear remapping");
  attributes.set("ESMF_regrid_method", conserves                          ? "First-order Conservative"
                                       : method == RegridMethod::bilinear ? "Bilinear"
                                                                          : "Nearest source to destination");
  attributes.set("conventions", "NCAR-CSM");
  attributes.set("domain_a", "source");
  attributes.set("domain_b", "target");
  attributes.set("eofkit_version", std::string(version()));
  attributes.set(weights_version_attribute, ValueType::int32, {weights_format_version});
  return attributes;
}

Index count_links(const regrid::Weights& weights) {
  const auto* product = std::get_if<regrid::Separable>(&weights);
  return product == nullptr ? std::ssize(std::get<regrid::SparseRows>(weights).values)
                            : std::ssize(product->latitude.values) * std::ssize(product->longitude.values);
}

}  // namespace

void write_weights(const std::string& path, const regrid::Weights& weights, const regrid::Mesh& source,
                   const regrid::Mesh& target, RegridMethod method) {
  MeshVariables from(source, true);
  MeshVariables to(target, false);
  const Dimension links = {"n_s", count_links(weights)};
  Schema schema;
  schema.attributes = weights_attributes(method);
  from.declare(schema);
  to.declare(schema);
  for (const char* name : {"col", "row"})
    schema.variables.push_back(weights_variable(name, ValueType::int32, {links}));
  schema.variables.push_back(weights_variable("S", ValueType::float64, {links}));
  const std::unique_ptr<io::Writer> writer = io::create_netcdf4(path, schema);

  const Index step =
      std::max<Index>(1, 4 * cells_at_once * target.size() / std::max(links.length, target.size()));
  Index written = 0;
  std::vector<double> columns;
  std::vector<double> rows;
  for (Index first = 0; first < target.size(); first += step) {
    const Range cells = {first, std::min(target.size(), first + step)};
    const regrid::SparseRows block = regrid::expanded(weights, source, target, cells);
    columns.resize(block.values.size());
    rows.resize(block.values.size());
    for (Index cell = cells.begin; cell < cells.end; ++cell) {
      for (Index k = block.starts[cell - first]; k < block.starts[cell - first + 1]; ++k) {
        const Index own = block.sources[k];
        columns[k] = real(own + 1);
        rows[k] = real(cell + 1);
        to.fractions[cell] += block.values[k];
        if (method == RegridMethod::conservative && from.areas[own] > 0)
          from.fractions[own] += block.values[k] * to.areas[cell] / from.areas[own];
      }
    }
    const Box box = {{written, written + std::ssize(rows)}};
    written = box[0].end;
    if (rows.empty()) continue;
    writer->write("col", box, columns);
    writer->write("row", box, rows);
    writer->write("S", box, block.values);
  }
  require(written == links.length, "a link for each weight");
  from.write(*writer);
  to.write(*writer);
  writer->close();
}

}  // namespace eofkit::dataset
