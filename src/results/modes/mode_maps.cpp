#include "results/modes/mode_maps.hpp"

#include <cmath>
#include <numeric>

#include "linalg/blas.hpp"
#include "results/modes/stored_form.hpp"

namespace eofkit::results {
namespace {

using Own = std::span<const Index>;

/// One part of the modes. It holds only references, so each picker takes a copy.
class ModeMaps {
 public:
  ModeMaps(const parallel::Communicator& comm, const Analysis& analysis, Index part, ResultFile& result)
      : comm_(comm),
        prepared_(prepared_terms(analysis)),
        modes_(analysis.modes),
        number_(part),
        transformed_(analysis.fields[part]),
        part_(modes_.parts[part]),
        result_(result) {}

  void add_patterns() const {
    const methods::ModeForm& form = modes_.form;
    Output whole = {"eof", describe_patterns(), prepared_.units(number_), per_mode()};
    if (form.is_embedded()) whole.dimensions.push_back({"lag", form.copies});
    const auto pick_held = [*this](Index column, Own own, std::span<double> values) {
      pick_pattern(column, own, values);
      linalg::scale(values, 1 / std::sqrt(modes_.degrees_of_freedom()));
    };
    if (!form.is_complex() && !form.has_adjoints())
      return describe_input(comm_, prepared_, number_, add(std::move(whole), pick_held));

    // What `project` and `reconstruct` do not add up needs no more digits than the data had.
    const ValueType derived = transformed_.fits_float32() ? ValueType::float32 : ValueType::float64;
    std::vector<Output> outputs = parts_of(whole, form.is_complex() ? 4 : 1, derived);
    if (form.has_adjoints()) {
      const Output adjoint = {"adjoint", "factor of weighted " + subject() + " in pc",
                              prepared_.inverse_units(number_), per_mode(), derived};
      append(outputs, parts_of(adjoint, form.series_width()));
    }
    const auto pick = [*this](Range modes, Own own, linalg::View values) {
      pick_derived(modes, own, values);
    };
    describe_input(comm_, prepared_, number_,
                   prepared_.add_joint_maps(number_, std::move(outputs), pick, result_));
  }

  void add_lag_means() const {
    add({"lag_mean",
         "mean of prepared " + subject() + " over the windows",
         prepared_.units(number_),
         {{"lag", modes_.form.copies}}},
        [*this](Index lag, Own own, std::span<double> values) {
          pick_column(modes_.windows.means, part_, lag, own, values);
        });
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

  /// Collective. Modes × levels, on rank 0. `places` are those of the points on the grid.
  [[nodiscard]] std::vector<double> variance_by_level(const Shape& grid, Index axis,
                                                      std::span<const Index> places) const {
    const Index levels = grid[axis];
    const Index stride = strides_of(grid)[axis];
    std::vector<double> shares(modes_.size() * levels);
    comm_.agree([&] {
      read_patterns([&](Range rows, linalg::ConstView block) {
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
            const Index mode = j / modes_.form.pattern_width();
            shares[mode * levels + line % levels] +=
                sum / (modes_.singular_values[mode] * modes_.singular_values[mode]);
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
    return prepared_.add_maps(number_, std::move(output), std::move(pick), result_);
  }

  [[nodiscard]] std::string subject() const {
    return (prepared_.terms.has_scale ? "standardized " : "") + transformed_.name();
  }

  [[nodiscard]] std::string describe_patterns() const {
    switch (modes_.form.kind) {
      case methods::ModeKind::hilbert: return "Hilbert EOF of " + subject();
      case methods::ModeKind::embed: return "extended EOF: regression of lagged " + subject() + " on pc";
      case methods::ModeKind::pop: return "principal oscillation pattern of " + subject();
      case methods::ModeKind::lfca: return "low-frequency pattern: regression of " + subject() + " on pc";
      case methods::ModeKind::eof: break;
    }
    return fmt::format("{}spatial EOF: regression of {} on pc", modes_.is_rotated() ? "rotated " : "",
                       subject());
  }

  /// Visits the part's rows of P, a block at a time.
  void read_patterns(const linalg::TallMatrix::Reader& visit) const {
    constexpr Index height = 1024;
    const linalg::Dense& mixing = modes_.combinations.patterns;
    const auto visit_patterns = [&](Range rows, linalg::ConstView block) {
      if (!modes_.form.has_adjoints())
        return visit(rows, block.columns({0, modes_.size() * modes_.form.pattern_width()}));
      for (Index first = 0; first < block.rows; first += height) {
        const Range some = intersect({first, first + height}, {0, block.rows});
        visit({rows.begin + some.begin, rows.begin + some.end},
              linalg::times(block.block(some, {0, mixing.rows()}), mixing));
      }
    };
    modes_.projections.read({part_.first_row, part_.first_row + std::ssize(part_.points)}, visit_patterns);
  }

  /// The maps that `add_patterns` declares together.
  void pick_derived(Range modes, Own own, linalg::View values) const {
    const Index width = modes_.form.series_width();
    const Index each = values.cols / modes.size();
    const double to_eof = 1 / std::sqrt(modes_.degrees_of_freedom());
    if (modes_.form.has_adjoints()) {
      const methods::Combinations& mixing = modes_.combinations;
      linalg::Dense basis(values.rows, mixing.patterns.rows());
      pick_columns(modes_.projections, part_, 0, own, basis);
      for (Index c = 0; c < width; ++c) {
        const auto combine = [&](double factor, linalg::ConstView by, Index column) {
          linalg::gemm(factor, basis, linalg::Op::plain, by.every(width, c).columns(modes), linalg::Op::plain,
                       0, values.every(each, column));
        };
        combine(to_eof, mixing.patterns, c);
        combine(1, mixing.adjoints, each - width + c);
      }
    } else {
      for (Index j = 0; j < modes.size(); ++j) {
        const linalg::View parts = values.columns({j * each, j * each + width});
        pick_columns(modes_.projections, part_, (modes.begin + j) * width, own, parts);
        for (Index c = 0; c < width; ++c) linalg::scale(parts.col(c), to_eof);
      }
    }
    for (Index j = 0; j < modes.size() && modes_.form.is_complex(); ++j)
      complete_polar(values.columns({j * each, j * each + 4}));
  }

  /// Column j of P at some of the part's points.
  void pick_pattern(Index j, Own own, std::span<double> values) const {
    pick_column(modes_.projections, part_, j, own, values);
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
  PreparedTerms prepared_;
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
  if (analysis.modes.form.is_embedded()) maps.add_lag_means();
  if (analysis.maps.unit) maps.add_unit_patterns();
  if (analysis.maps.correlation) maps.add_correlations();
  const PreparedTerms prepared = prepared_terms(analysis);
  add_term_maps(prepared, part, result);

  const transform::TransformedField& transformed = analysis.fields[part];
  const MapAxes axes(transformed.field(), Naming({}), {});
  std::vector<Index> places = axes.places_of(comm, analysis.modes.parts[part].points);
  if (const auto axis = axes.level_axis()) {
    const std::string name = "variance_by_level" + prepared.suffix(part);
    const std::string meaning = "share of the mode's variance that lies in the level";
    result.add_table({name, meaning, "1", maps.per_mode(), ValueType::float64, part},
                     maps.variance_by_level(axes.shape(), *axis, places));
  }
  result.add_grid(transformed.field(), transformed.name(), std::move(places));
}

}  // namespace eofkit::results
