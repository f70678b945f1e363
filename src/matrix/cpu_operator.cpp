#include "matrix/cpu_operator.hpp"

#include "core/stop.hpp"
#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"

namespace eofkit::matrix {

using linalg::ConstView;
using linalg::Dense;
using linalg::Panel;
using linalg::View;

namespace {

/// Threads take a share of the rows each, and so each needs a sum of its own. Where those would be large,
/// there are vectors enough to share out instead.
bool shares_vectors(Index columns, Index vectors, Index threads) {
  return columns * vectors * bytes_of<double> > 4 * mebibyte && vectors >= 8 * threads;
}

}  // namespace

double product_bytes(Index columns, Index vectors, Index threads) {
  return 8 * real(columns * vectors) *
         real(4 + 2 * (shares_vectors(columns, vectors, threads) ? 1 : threads));
}

CpuOperator::CpuOperator(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                         const PanelSource& source, const Journal& journal, Access access)
    : comm_(comm),
      pool_(pool),
      source_(source),
      journal_(journal),
      rows_(comm.sum(std::ssize(source.weights()))),
      streamed_bytes_(comm.reduced(source.streamed_bytes(), parallel::Reduce::max)) {
  constexpr Index least_split_columns = 256;  // For shorter rows the Gram matrix is cheaper than any passes.
  if (access == Access::lent && value_size() == 8 && streamed_bytes_ == 0 && columns() >= least_split_columns)
    split_rows_.emplace(local_rows());
}

void CpuOperator::count_pass() {
  activity_ = fmt::format("solving, pass {}", ++passes_);
  journal_.progress(activity_);
}

void CpuOperator::reach(Index row) const {
  if (row > 0) journal_.progress(activity_, real(row) / real(local_rows()));
}

void CpuOperator::sweep(const PanelSource::Visitor& visit, linalg::Precision precision) {
  count_pass();
  visit_panels(visit, precision);
}

void CpuOperator::visit_panels(const PanelSource::Visitor& visit, linalg::Precision precision) {
  const bool splits = split_rows_ && precision == linalg::Precision::float32;
  has_split_ |= splits;
  try {
    source_.sweep([&](const Panel& panel, Index first_row) {
      if (!has_split_) return visit(panel, first_row);
      splits ? split_rows_->visit_rounded(pool_, panel, first_row, visit)
             : split_rows_->visit_whole(pool_, panel, first_row, visit);
    });
    has_split_ = splits;
  } catch (const Error&) {
    if (!fault_) fault_ = std::current_exception();
  }
}

Dense CpuOperator::multiply(ConstView v, linalg::TallMatrix* projections, linalg::Precision precision) {
  const bool share_vectors = shares_vectors(v.rows, v.cols, pool_.size());
  std::vector<Dense> sums(share_vectors ? 1 : pool_.size());
  for (Dense& sum : sums) sum = Dense(v.rows, v.cols);
  const auto add_panel = [&](const Panel& panel, View projected) {
    pool_.share(share_vectors ? v.cols : panel.size(), [&](Range share, int worker) {
      const Range rows = share_vectors ? Range{0, panel.size()} : share;
      const Range vectors = share_vectors ? share : Range{0, v.cols};
      linalg::add_gram_product(panel.part(rows), v.columns(vectors),
                               sums[share_vectors ? 0 : worker].view().columns(vectors),
                               projected.cols > 0 ? projected.block(rows, vectors) : View(), precision);
    });
  };
  const auto visit = [&](const Panel& panel, Index first_row) {
    reach(first_row);
    if (projections == nullptr) return add_panel(panel, {});
    projections->fill({first_row, first_row + panel.size()}, [&](Range rows, View block) {
      add_panel(panel.part({rows.begin - first_row, rows.end - first_row}), block);
    });
  };
  sweep(visit, precision);
  return linalg::sum_of(std::move(sums));
}

void CpuOperator::project(ConstView v, linalg::TallMatrix& projections) {
  constexpr Index strip =
      512;  // Columns. A thread's buffer is then no larger than in a tall QR of the result.
  const Index block_rows = std::clamp<Index>(v.cols, 16, 384);
  const std::vector<double> ones(block_rows, 1.0);
  std::vector<Dense> buffers =
      comm_.agree([&] { return std::vector(pool_.size(), Dense(strip, block_rows)); });
  const auto project_panel = [&](const Panel& panel, View projected) {
    pool_.share_in_blocks(panel.size(), block_rows, [&](Range rows, int worker) {
      const Panel unweighted = {panel.part(rows).rows, std::span(ones).first(rows.size()), columns()};
      for (Index first = 0; first < columns(); first += strip) {
        const Range part = intersect({first, first + strip}, {0, columns()});
        const View transposed = buffers[worker].view().block({0, part.size()}, {0, rows.size()});
        linalg::copy_transposed(unweighted, part, transposed);
        linalg::gemm(1, transposed, linalg::Op::transposed, v.row_block(part), linalg::Op::plain,
                     first == 0 ? 0 : 1, projected.row_block(rows));
      }
    });
  };
  sweep([&](const Panel& panel, Index first_row) {
    reach(first_row);
    projections.fill({first_row, first_row + panel.size()}, [&](Range rows, View block) {
      project_panel(panel.part({rows.begin - first_row, rows.end - first_row}), block);
    });
  });
  check();
}

void CpuOperator::add_local_gram(ConstView locked, View gram) {
  sweep_deflated(locked, linalg::outer_product_width(columns()),
                 [&](ConstView slice) { linalg::add_outer_products(pool_, slice, gram); });
}

Dense CpuOperator::local_rounded_gram(double scale) {
  Dense sum(columns(), columns());
  std::vector<Dense> terms(pool_.size());
  const auto add = [&](const Panel& band) {
    pool_.share(band.size(), [&](Range share, int worker) {
      terms[worker] = linalg::rounded_gram(band.part(share), real(rows_) / scale);
    });
    for (Dense& term : terms) {
      linalg::add_multiple(1 / real(rows_), term.storage(),
                           std::span(sum.storage()).first(term.storage().size()));
      term = Dense();
    }
  };
  constexpr Index band_flops = Index{1} << 37;  // For each thread: a second or two between reports.
  const Index band_rows = pool_.size() * std::max<Index>(4096, band_flops / columns() / columns());
  sweep([&](const Panel& panel, Index first_row) {
    for (Index first = 0; first < panel.size(); first += band_rows) {
      reach(first_row + first);
      add(panel.part(intersect({first, first + band_rows}, {0, panel.size()})));
    }
  });
  if (fault_) std::rethrow_exception(fault_);
  return sum;
}

void CpuOperator::sweep_deflated(ConstView locked, Index block_rows, const std::function<void(View)>& visit) {
  Dense buffer(columns(), std::min(block_rows, local_rows()));
  sweep([&](const Panel& panel, Index first_row) {
    for (Index first = 0; first < panel.size(); first += block_rows) {
      reach(first_row + first);
      throw_if_stopped();
      const Panel block = panel.part(intersect({first, first + block_rows}, {0, panel.size()}));
      const View transposed = buffer.view().columns({0, block.size()});
      pool_.share(block.size(), [&](Range share, int /*worker*/) {
        linalg::copy_transposed(block.part(share), {0, columns()}, transposed.columns(share));
        linalg::project_out(locked, transposed.columns(share));
      });
      visit(transposed);
    }
  });
}

void CpuOperator::sweep_columns(Index width, const std::function<void(Range, View)>& visit) {
  count_pass();
  Dense buffer(width, local_rows());
  for (Index first = 0; first < columns(); first += width) {
    journal_.progress(activity_, real(first) / real(columns()));
    const Range block = intersect({first, first + width}, {0, columns()});
    const View transposed = buffer.view().row_block({0, block.size()});
    visit_panels([&](const Panel& panel, Index first_row) {
      linalg::copy_transposed(panel, block, transposed.columns({first_row, first_row + panel.size()}));
    });
    visit(block, transposed);
  }
}

}  // namespace eofkit::matrix
