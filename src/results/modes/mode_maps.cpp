#include "results/modes/mode_maps.hpp"

#include <cmath>
#include <numeric>

#include "cf/conversion.hpp"
#include "dataset/catalog/typical_size.hpp"
#include "linalg/blas.hpp"

namespace eofkit::results {
namespace {

using Own = std::span<const Index>;

/// One part of the modes. It holds only references, so each picker takes a copy.
class ModeMaps {
 public:
  ModeMaps(const parallel::Communicator& comm, const Analysis& analysis, Index part, ResultFile& result)
      : comm_(comm),
        analysis_(analysis),
        modes_(analysis.modes),
        number_(part),
        transformed_(analysis.fields[part]),
        part_(modes_.parts[part]),
        result_(result) {}

  void add_patterns() const {
    const bool has_scale = analysis_.terms.has_scale;
    Attributes& attributes =
        add({"eof",
             fmt::format("{}spatial EOF: regression of {}{} on pc", modes_.is_rotated() ? "rotated " : "",
                         has_scale ? "standardized " : "", transformed_.name()),
             has_scale ? "1" : transformed_.units, per_mode()},
            [*this](Index j, Own own, std::span<double> values) {
              pick_pattern(j, own, values);
              linalg::scale(values, 1 / std::sqrt(modes_.degrees_of_freedom()));
            });
    // What `project` and `reconstruct` need to know of the input.
    const Attributes& source = transformed_.source.variable.attributes;
    attributes.set("input_type", transformed_.source.fits_float32() ? "float32" : "float64");
    attributes.set("points", ValueType::int64, {real(comm_.sum(std::ssize(part_.points)))});
    if (const std::string units = source.text("units"); !units.empty()) {
      attributes.set("input_units", units);
      // After a product or an integral, the mean no longer shows whether temperatures were anomalies.
      if (units != transformed_.units) {
        const double size = comm_.from_root([&] {
          return cf::to_kelvins(units) ? dataset::typical_size(transformed_.chains()[0].source) : 0;
        });
        if (size > 0) attributes.set("input_size", ValueType::float64, {size});
      }
    }
    for (const std::string name : {"long_name", "standard_name"}) {
      if (!source.text(name).empty() && transformed_.units == source.text("units"))
        attributes.set("input_" + name, source.text(name));
    }
    for (const auto& transform : transformed_.transforms) transform->record(attributes);
  }

  void add_unit_patterns() const {
    add({"eof_unit", "weighted spatial EOF with unit norm", "1", per_mode()},
        [*this](Index j, Own own, std::span<double> values) {
          pick_pattern(j, own, values);
          for (std::size_t i = 0; i < own.size(); ++i)
            values[i] *= std::sqrt(part_.weights[own[i]]) / modes_.singular_values[j];
        });
  }

  void add_correlations() const {
    add({"eof_correlation", "correlation of " + transformed_.name() + " with pc", "1", per_mode()},
        [*this, overlaps = linalg::inner_products(modes_.right, modes_.right)](
            Index j, Own own, std::span<double> values) { pick_correlation(overlaps, j, own, values); });
  }

  /// What preparing took out of each point, and its weight.
  void add_terms() const {
    const auto from = [](const std::vector<double>& all) {
      return [&all](Index /*map*/, Own own, std::span<double> values) {
        std::ranges::transform(own, values.begin(), [&](Index i) { return all[i]; });
      };
    };
    const auto from_column = [&all = part_.terms](Index first) {
      return
          [&all, first](Index map, Own own, std::span<double> values) { all.pick(own, first + map, values); };
    };
    const TermLayout& terms = analysis_.terms;
    const std::string name = transformed_.name();
    const std::string& units = transformed_.units;
    const bool is_of_anomalies = terms.cycle.terms() > 0 || !analysis_.bands.empty();
    add({"mean", "mean removed from " + (is_of_anomalies ? "the anomalies of " + name : name), units},
        from(part_.means));
    add({"weight", "weight of the point", "1"}, from(part_.weights));
    if (terms.cycle.terms() > 0) {
      add({"climatology",
           (terms.cycle.is_harmonic() ? "harmonics of the annual cycle of " : "monthly mean of ") + name,
           units, cycle_dimensions(terms.cycle)},
          from_column(0));
    }
    for (const char* term : {"climatology", "trend", "scale"})
      result_.reserve(term + suffix_of(analysis_, number_));
    if (terms.has_trend) {
      const bool has_dates = analysis_.sampling.samples().calendar.has_value();
      add({"trend",
           fmt::format("slope removed from {}, for each {}", name, has_dates ? "year" : "unit of time"),
           has_dates && !units.empty() ? fmt::format("({})/year", units) : ""},
          from_column(terms.trend_column()))
          .set("origin", ValueType::float64, {terms.trend_origin});
    }
    if (terms.has_scale)
      add({"scale", "standard deviation that " + name + " was divided by", units},
          from_column(terms.scale_column()));
  }

  /// Collective. Modes × levels, on rank 0. `places` are those of the points on the grid.
  [[nodiscard]] std::vector<double> variance_by_level(const Shape& grid, Index axis,
                                                      std::span<const Index> places) const {
    const Index levels = grid[axis];
    const Index stride = strides_of(grid)[axis];
    std::vector<double> shares(modes_.size() * levels);
    comm_.agree([&] {
      modes_.projections.read(
          {part_.first_row, part_.first_row + std::ssize(places)}, [&](Range rows, linalg::ConstView block) {
            const Index first = rows.begin - part_.first_row;
            for (Range run; run.end < block.rows;) {
              const Index line = places[first + run.end] / stride;
              const Range same_level = {line * stride, (line + 1) * stride};
              for (run.begin = run.end; run.end < block.rows && same_level.contains(places[first + run.end]);)
                ++run.end;
              for (Index j = 0; j < block.cols; ++j) {
                double sum = 0;
#pragma omp simd reduction(+ : sum)
                for (Index i = run.begin; i < run.end; ++i)
                  sum += part_.weights[first + i] * block(i, j) * block(i, j);
                shares[j * levels + line % levels] +=
                    sum / (modes_.singular_values[j] * modes_.singular_values[j]);
              }
            }
          });
    });
    comm_.sum_to_root(shares);
    return shares;
  }

  [[nodiscard]] std::vector<Dimension> per_mode() const { return {{"mode", modes_.size()}}; }

 private:
  Attributes& add(Output output, ResultFile::Picker pick) const {
    output.name += suffix_of(analysis_, number_);
    return result_.add_maps(number_, std::move(output), std::move(pick));
  }

  /// Column j of P at some of the part's points.
  void pick_pattern(Index j, Own own, std::span<double> values) const {
    if (part_.first_row == 0) return modes_.projections.pick(own, j, values);
    std::vector<Index> rows(own.size());
    std::ranges::transform(own, rows.begin(), [&](Index i) { return part_.first_row + i; });
    modes_.projections.pick(rows, j, values);
  }

  /// X V = P VᵀV, since what the modes leave of X is orthogonal to V. Only promax makes these `overlaps`
  /// differ from I.
  void pick_correlation(linalg::ConstView overlaps, Index j, Own own, std::span<double> values) const {
    std::ranges::fill(values, 0.0);
    std::vector<double> column(own.size());
    for (Index other = 0; other < modes_.size(); ++other) {
      if (std::abs(overlaps(other, j)) < 1e-12) continue;
      pick_pattern(other, own, column);
      linalg::add_multiple(overlaps(other, j), column, values);
    }
    const std::span<const double> series = modes_.right.col(j);
    const double sum = std::reduce(series.begin(), series.end());
    const double norm = std::sqrt(1 - sum * sum / real(std::ssize(series)));
    for (std::size_t i = 0; i < own.size(); ++i) {
      const double row_norm = part_.row_norms[own[i]];
      values[i] = row_norm > 0
                      ? std::clamp((values[i] - part_.row_means[own[i]] * sum) / (row_norm * norm), -1.0, 1.0)
                      : NAN;
    }
  }

  const parallel::Communicator& comm_;
  const Analysis& analysis_;
  const methods::Modes& modes_;
  Index number_;
  const transform::TransformedField& transformed_;
  const methods::Part& part_;
  ResultFile& result_;
};

}  // namespace

void add_mode_maps(const parallel::Communicator& comm, const Analysis& analysis, Index part,
                   ResultFile& result) {
  const ModeMaps maps(comm, analysis, part, result);
  maps.add_patterns();
  if (analysis.maps.unit) maps.add_unit_patterns();
  if (analysis.maps.correlation) maps.add_correlations();
  maps.add_terms();

  const transform::TransformedField& transformed = analysis.fields[part];
  const MapAxes axes(transformed.field(), Naming({}), {});
  std::vector<Index> places = axes.places_of(comm, analysis.modes.parts[part].points);
  if (const auto axis = axes.level_axis()) {
    const std::string name = "variance_by_level" + suffix_of(analysis, part);
    const std::string meaning = "share of the mode's variance that lies in the level";
    result.add_table({name, meaning, "1", maps.per_mode(), ValueType::float64, part},
                     maps.variance_by_level(axes.shape(), *axis, places));
  }
  result.add_grid(transformed.field(), transformed.name(), std::move(places));
}

std::string suffix_of(const Analysis& analysis, Index part) {
  return analysis.fields.size() > 1 ? "_" + analysis.fields[part].name() : "";
}

std::vector<Dimension> cycle_dimensions(const cf::AnnualCycle& cycle) {
  if (!cycle.is_harmonic()) return {{"month", 12}};
  if (cycle.times_of_day.empty()) return {{"harmonic_term", cf::harmonic_terms}};
  return {{"time_of_day", cycle.groups()}, {"harmonic_term", cf::harmonic_terms}};
}

}  // namespace eofkit::results
