#include <functional>
#include <numeric>

#include "core/text.hpp"
#include "dataset/mesh/grid_file.hpp"
#include "dataset/mesh/weights_file.hpp"
#include "regrid/cells.hpp"
#include "regrid/rows.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index values_at_once = 256 * kibibyte;

/// What a family of files calls its variables. Pairs are for the source and the target.
struct Dialect {
  const char* weights;
  std::array<const char*, 2> indices;
  std::array<const char*, 2> latitudes;
  std::array<const char*, 2> longitudes;
  const char* cover;
  const char* area;
};

constexpr Dialect esmf_dialect = {"S",      {"col", "row"}, {"yc_a", "yc_b"}, {"xc_a", "xc_b"},
                                  "frac_b", "area_b"};
constexpr Dialect scrip_dialect = {"remap_matrix",
                                   {"src_address", "dst_address"},
                                   {"src_grid_center_lat", "dst_grid_center_lat"},
                                   {"src_grid_center_lon", "dst_grid_center_lon"},
                                   "dst_grid_frac",
                                   "dst_grid_area"};

const Dialect& dialect_of(const Schema& schema) {
  for (const Dialect* dialect : {&esmf_dialect, &scrip_dialect}) {
    if (schema.find(dialect->weights) != nullptr && schema.find(dialect->indices[0]) != nullptr)
      return *dialect;
  }
  throw input_error(
      "it holds no regridding weights, neither ESMF's row, col and S nor SCRIP's remap_matrix. Name a file "
      "that "
      "<save-weights>, ESMF or CDO wrote.");
}

RegridMethod method_in(const Schema& schema, const Variable& weights) {
  const Attributes& attributes = schema.attributes;
  for (const double version : attributes.numbers(weights_version_attribute)) {
    if (version > weights_format_version)
      throw input_error("it has format version {:g}, and this eofkit reads up to {}. Use a newer eofkit.",
                        version, weights_format_version);
  }
  // ESMF calls all that is not conservative bilinear in map_method.
  const std::string stated =
      attributes.text(attributes.has("ESMF_regrid_method") ? "ESMF_regrid_method" : "map_method");
  const auto says = [words = lower(stated)](const char* part) {
    return words.find(part) != std::string::npos;
  };
  const bool is_of_second_order =
      std::ranges::any_of(attributes.numbers("remap_order"), [](double order) { return order > 1; });
  // SCRIP itself always adds the two weights of gradients to those of first order.
  const Index terms = weights.rank() == 2 ? weights.shape[1] : 1;
  if (is_of_second_order || (terms != 1 && !(terms == 3 && says("conservative"))) ||
      std::ranges::any_of(std::array{"second", "patch", "cubic", "largest", "destination to source"}, says))
    throw input_error("its method is '{}'{}. Make first-order conservative, bilinear or nearest weights.",
                      stated, is_of_second_order ? ", of second order" : "");
  return says("bilinear") || says("distance") ? RegridMethod::bilinear
         : says("nearest")                    ? RegridMethod::nearest
                                              : RegridMethod::conservative;
}

/// A mesh's cells as a file numbers them. Other programs let longitude vary fastest, however it is stored.
class CellNumbers {
 public:
  CellNumbers(const View& view, const Dialect& dialect, Index side, const regrid::Mesh& mesh)
      : cells_(mesh, regrid::Repeats::kept) {
    const char* kind = side == 0 ? "source" : "target";
    const Variable* north = view.schema().find(dialect.latitudes.at(side));
    const Variable* east = view.schema().find(dialect.longitudes.at(side));
    if (north == nullptr || east == nullptr || !north->has_numbers(1) || north->shape != east->shape)
      throw input_error(
          "it lacks the centres {} and {}, so there is no telling which grids it is for. Save it with them, "
          "as "
          "ESMF_RegridWeightGen does, or leave the option out.",
          dialect.latitudes.at(side), dialect.longitudes.at(side));
    if (north->shape[0] != mesh.size())
      throw input_error("it is for a {} of {}, and this one has {}. Make weights for these grids.", kind,
                        counted(north->shape[0], "cell"), mesh.size());
    const std::string difference = first_difference(view, *north, *east);
    if (difference.empty()) return;
    is_transposed_ = cells_.axes() != nullptr && !cells_.axes()->is_latitude_first;
    if (!is_transposed_ || !first_difference(view, *north, *east).empty())
      throw input_error("it is for another {} grid: {}. Make weights for these grids.", kind, difference);
  }

  [[nodiscard]] Index size() const { return cells_.size(); }
  /// `number` counts from 0.
  [[nodiscard]] Index cell(Index number) const {
    const Shape& shape = cells_.shape();
    return is_transposed_ ? number % shape[0] * shape[1] + number / shape[0] : number;
  }

 private:
  /// In degrees: a small part of the step between cells, but no less than float32 keeps.
  [[nodiscard]] double tolerance() const {
    std::vector<double> steps;
    for (Index cell = 1; cell < size(); cell += ceil_div(size(), kibibyte)) {
      if (cells_.counts(cell) && cells_.counts(cell - 1))
        steps.push_back(length(cells_.centre(cell).direction() - cells_.centre(cell - 1).direction()));
    }
    return std::clamp(lower_median(steps) / cf::radians_per_degree / 20, 5e-5, 2e-3);
  }

  [[nodiscard]] std::string first_difference(const View& view, const Variable& north,
                                             const Variable& east) const {
    const double slack = tolerance();
    for (Index first = 0; first < size(); first += values_at_once) {
      const Box box = {{first, std::min(size(), first + values_at_once)}};
      const std::vector<double> latitudes = degrees_in(view, north, box);
      const std::vector<double> longitudes = degrees_in(view, east, box);
      for (Index i = 0; i < box[0].size(); ++i) {
        const regrid::Place own = cells_.centre(cell(first + i));
        const regrid::Place theirs = {latitudes[i], longitudes[i]};
        if (!own.exists() ||
            (std::abs(own.latitude - theirs.latitude) < slack / 2 &&
             std::abs(regrid::wrapped_longitude(own.longitude - theirs.longitude)) < slack / 2) ||
            length(own.direction() - theirs.direction()) < slack * cf::radians_per_degree)
          continue;
        return fmt::format("its cell {} lies at latitude {:g} and longitude {:g}, and here at {:g} and {:g}",
                           first + i + 1, theirs.latitude, theirs.longitude, own.latitude, own.longitude);
      }
    }
    return "";
  }

  regrid::Cells cells_;
  bool is_transposed_ = false;
};

class WeightsReader {
 public:
  WeightsReader(const std::string& path, const regrid::Mesh& source, const regrid::Mesh& target)
      : view_(path),
        dialect_(dialect_of(view_.schema())),
        method_(method_in(view_.schema(), view_[dialect_.weights])),
        sides_{CellNumbers(view_, dialect_, 0, source), CellNumbers(view_, dialect_, 1, target)},
        repeats_(source.repeats) {}

  [[nodiscard]] SavedWeights read() const {
    SavedWeights saved{as_listed(), method_};
    regrid::SparseRows& rows = saved.rows;
    const std::vector<double> scales = row_scales();
    Index kept = 0;
    regrid::Row row;
    for (Index cell = 0; cell < sides_[1].size(); ++cell) {
      row.clear();
      for (Index k = rows.starts[cell]; k < rows.starts[cell + 1]; ++k)
        row.push_back({rows.sources[k], rows.values[k] * (scales.empty() ? 1 : scales[cell])});
      tidy(row);
      rows.starts[cell] = kept;
      for (const auto [source, value] : row) {
        rows.sources[kept] = static_cast<std::int32_t>(source);
        rows.values[kept++] = value;
      }
    }
    rows.starts.back() = kept;
    rows.sources.resize(kept);
    rows.values.resize(kept);
    return saved;
  }

 private:
  [[nodiscard]] const Variable& checked(const char* name, Index length, Index most_rank = 1) const {
    const Variable& variable = view_[name];
    if (!is_numeric(variable.type) || variable.rank() < 1 || variable.rank() > most_rank ||
        variable.shape[0] != length)
      throw input_error("{}{} does not fit the other variables. Is the file damaged?", name,
                        describe_shape(variable));
    return variable;
  }

  [[nodiscard]] std::vector<Index> cells_in(Index side, Range links, Index all_links) const {
    const char* name = dialect_.indices.at(side);
    std::vector<Index> cells;
    for (const double number : view_.values(checked(name, all_links), {links})) {
      if (!(number >= 1 && number <= real(sides_.at(side).size()) && number == std::floor(number)))
        throw input_error("{} holds {:g}, and cells count from 1 to {}. Is the file damaged?", name, number,
                          sides_.at(side).size());
      cells.push_back(sides_.at(side).cell(static_cast<Index>(number) - 1));
    }
    return cells;
  }

  /// A counting sort by target, in two passes.
  [[nodiscard]] regrid::SparseRows as_listed() const {
    const Index links = volume(view_[dialect_.indices[0]].shape);
    const Variable& weights = checked(dialect_.weights, links, 2);
    const auto block_at = [&](Index first) { return Range{first, std::min(links, first + values_at_once)}; };
    regrid::SparseRows rows;
    rows.starts.resize(sides_[1].size() + 1);
    for (Index first = 0; first < links; first += values_at_once) {
      for (const Index cell : cells_in(1, block_at(first), links)) ++rows.starts[cell + 1];
    }
    std::partial_sum(rows.starts.begin(), rows.starts.end(), rows.starts.begin());
    rows.sources.resize(links);
    rows.values.resize(links);
    std::vector<Index> next = rows.starts;
    for (Index first = 0; first < links; first += values_at_once) {
      const std::vector<Index> sources = cells_in(0, block_at(first), links);
      const std::vector<Index> targets = cells_in(1, block_at(first), links);
      Box box(weights.rank(), {0, 1});
      box[0] = block_at(first);
      const std::vector<double> values = view_.values(weights, box);
      for (std::size_t k = 0; k < values.size(); ++k) {
        const Index place = next[targets[k]]++;
        if (place >= rows.starts[targets[k] + 1]) throw io::changed_shape();
        rows.sources[place] = narrow<std::int32_t>(sources[k]);
        rows.values[place] = values[k];
      }
    }
    return rows;
  }

  /// What makes each row sum to its cover. Empty if they do already.
  [[nodiscard]] std::vector<double> row_scales() const {
    const std::string stated = lower(view_.schema().attributes.text("normalization"));
    if (method_ != RegridMethod::conservative || is_one_of(stated, {"", "destarea"})) return {};
    if (!is_one_of(stated, {"fracarea", "none"}))
      throw input_error("its normalization is '{}'. Make weights with destarea or fracarea.", stated);
    const std::vector<double> values =
        view_.values(checked(stated == "none" ? dialect_.area : dialect_.cover, sides_[1].size()));
    std::vector<double> scales(values.size());
    for (Index i = 0; i < std::ssize(values); ++i)
      scales[sides_[1].cell(i)] = stated == "none" ? 1 / values[i] : values[i];
    return scales;
  }

  void tidy(regrid::Row& row) const {
    const auto sum = [&] {
      return std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                   std::mem_fn(&regrid::Entry::value));
    };
    for (const regrid::Entry& entry : row) {
      // SCRIP's line integrals leave small negative weights.
      if (!(entry.value > -1e-3 && std::isfinite(entry.value)))
        throw input_error("it has a weight of {:g}, which no first-order method gives. Make other weights.",
                          entry.value);
    }
    regrid::merge_entries(row);
    if (method_ == RegridMethod::conservative && sum() > 1.001) {  // Its maker counted the halos too.
      std::erase_if(
          row, [&](const regrid::Entry& entry) { return std::ranges::binary_search(repeats_, entry.cell); });
    }
  }

  View view_;
  const Dialect& dialect_;
  RegridMethod method_;
  std::array<CellNumbers, 2> sides_;
  const std::vector<Index>& repeats_;
};

}  // namespace

SavedWeights read_weights(const parallel::Communicator& comm, const std::string& path,
                          const regrid::Mesh& source, const regrid::Mesh& target) {
  SavedWeights saved;
  comm.from_root([&] {
    saved = about(phrase("<regrid-weights {}>", path),
                  [&] { return WeightsReader(path, source, target).read(); });
  });
  // In place, since the weights may be large.
  const auto share = [&](auto& values) {
    std::size_t size = values.size();
    comm.broadcast(size);
    values.resize(size);
    comm.broadcast_bytes(std::as_writable_bytes(std::span(values)));
  };
  share(saved.rows.starts);
  share(saved.rows.sources);
  share(saved.rows.values);
  comm.broadcast(saved.method);
  return saved;
}

}  // namespace eofkit::dataset
