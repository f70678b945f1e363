#include "analysis/two_reads/band_operator.hpp"

#include "core/stop.hpp"
#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"

namespace eofkit::analysis {
namespace {

/// All of a rank's rows, of which a sweep visits only those of one band.
class OneBand final : public matrix::PanelSource {
 public:
  OneBand(const BandedRows& variable, Index turn, Index earlier_rows, std::span<const double> weights)
      : variable_(variable), turn_(turn), earlier_rows_(earlier_rows), weights_(weights) {}

  [[nodiscard]] Index columns() const override { return variable_.columns(); }
  [[nodiscard]] std::span<const double> weights() const override { return weights_; }
  [[nodiscard]] Index value_size() const override { return variable_.value_size(); }
  void sweep(const Visitor& visit) const override {
    variable_.visit_turn(turn_, turn_ - 1, [&](const linalg::Panel& panel, Index first_row) {
      visit(panel, earlier_rows_ + first_row);
    });
  }

  [[nodiscard]] Range rows() const {
    const Range own = variable_.rows_of(turn_);
    return {earlier_rows_ + own.begin, earlier_rows_ + own.end};
  }

 private:
  const BandedRows& variable_;
  Index turn_;
  Index earlier_rows_;
  std::span<const double> weights_;
};

std::string name_of_product(linalg::ConstView v, bool with_projections, linalg::Precision precision) {
  const std::vector<double> values = linalg::row_major(v);
  return fmt::format("product {} {} {}", io::hash_of(std::as_bytes(std::span(values))), with_projections,
                     static_cast<int>(precision));
}

void keep_projections(const Resumption& resumption, const std::string& key, Range rows,
                      const linalg::TallMatrix& projections) {
  resumption.keep_table(
      key + " projections", rows.size(), projections.cols(), [&](Range part, linalg::View block) {
        const Index first = rows.begin + part.begin;
        projections.read({first, first + block.rows}, [&](Range some, linalg::ConstView values) {
          linalg::copy(values, block.row_block({some.begin - first, some.end - first}));
        });
      });
}

bool fetch_projections(const Resumption& resumption, const std::string& key, Range rows,
                       linalg::TallMatrix& projections) {
  return resumption.fetch_table(
      key + " projections", rows.size(), projections.cols(), [&](Range part, linalg::View block) {
        const Index first = rows.begin + part.begin;
        projections.fill({first, first + block.rows}, [&](Range some, linalg::View values) {
          linalg::copy(block.row_block({some.begin - first, some.end - first}), values);
        });
      });
}

}  // namespace

linalg::Dense BandOperator::multiply(linalg::ConstView v, linalg::TallMatrix* projections,
                                     linalg::Precision precision) {
  count_pass();
  const bool logs = resumption_.is_on();
  const std::string product = logs ? name_of_product(v, projections != nullptr, precision) : "";
  const auto share_of = [&](const OneBand& band, const std::string& key) {
    linalg::Dense share(v.rows, v.cols);
    const auto fetch = [&] {
      return resumption_.fetch_matrix(key, share) &&
             (projections == nullptr || fetch_projections(resumption_, key, band.rows(), *projections));
    };
    if (logs && all_succeed(comm(), fetch)) return share;
    const StopDelay delay;
    const Journal silent;
    matrix::CpuOperator op(comm(), pool(), band, silent);
    share = op.local_product(v, projections, precision);
    op.check();
    if (!logs) return share;
    comm().agree([&] {
      if (projections != nullptr) keep_projections(resumption_, key, band.rows(), *projections);
      resumption_.keep_matrix(key, share);
    });
    return share;
  };

  linalg::Dense sum(v.rows, v.cols);
  Index earlier_rows = local_rows();
  for (Index variable = std::ssize(variables_) - 1; variable >= 0; --variable) {
    const BandedRows& own = *variables_[variable];
    earlier_rows -= std::ssize(own.weights());
    for (Index turn = own.turns() - 1; turn >= 0; --turn) {
      resumption_.offer();
      const OneBand band(own, turn, earlier_rows, weights());
      journal_.progress(fmt::format("solving, pass {}", passes()),
                        real(local_rows() - band.rows().end) / real(local_rows() + 1));
      linalg::Dense share = share_of(band, fmt::format("{}: {} of band {}", own.name(), product, turn));
      linalg::add_multiple(1, share.storage(), sum.storage());
    }
  }
  return sum;
}

}  // namespace eofkit::analysis
