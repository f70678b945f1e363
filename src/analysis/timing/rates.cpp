#include "analysis/timing/rates.hpp"

#include <chrono>

#include "core/random.hpp"
#include "core/storage/page_buffer.hpp"
#include "linalg/kernels/kernels.hpp"
#include "load/reduce/column_reader.hpp"

namespace eofkit::analysis {
namespace {

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Sample {
  double seconds = 0;
  double tiles = 0;
  double valid_points = 0;
};

template <class Value>
Sample read_tiles(const load::ColumnSource& source, const plan::Tiling& tiling, int rank, int ranks) {
  constexpr double most_seconds = 0.5;
  const Index most_tiles = std::clamp<Index>(tiling.tile_count() / (Index{8} * ranks), 1, 48);
  const RandomSequence random(rank);
  load::OpenColumns files(source);
  const auto reader = files.reader<Value>();
  Sample sample;
  for (Index draw = 0; draw < most_tiles && sample.seconds < most_seconds; ++draw) {
    // Runs of tiles share a slab, as they do in a real read, where few of them open a file.
    const auto slab = static_cast<Index>(random.bits(2 * (draw / 4)) % tiling.slabs().size());
    const Index bricks = tiling.bricks_of(slab).count();
    load::Piece<Value> piece;
    sample.seconds += seconds_of([&] {
      piece = reader->read(tiling.tile({slab, static_cast<Index>(random.bits(2 * draw + 1) % bricks)}));
    });
    for (Index position = 0; position < piece.positions.end; ++position)
      sample.valid_points += piece.has_value(position) ? real(bricks) : 0;
    ++sample.tiles;
  }
  return sample;
}

}  // namespace

CoreRates measure_cores(runtime::Machine& machine, Index spare) {
  constexpr Index columns = 1024;
  constexpr Index order = 256;
  const parallel::Communicator& comm = machine.comm();
  parallel::ThreadPool& pool = machine.pool();
  // Of each thread. Together they should be well beyond the cache.
  const Index rows =
      std::clamp<Index>(spare / 2 / pool.size(), mebibyte, 64 * mebibyte) / (columns * bytes_of<float>);
  const PageBuffer memory =
      comm.agree([&] { return PageBuffer(pool.size() * rows * columns * bytes_of<float>); });
  std::vector<const float*> pointers(pool.size() * rows);
  for (Index i = 0; i < std::ssize(pointers); ++i) pointers[i] = memory.data<float>() + i * columns;
  const std::vector<double> weights(pointers.size(), 1.0);
  const linalg::Panel panel = {std::span(std::as_const(pointers)), weights, columns};

  const auto best_seconds = [&](int trials, const std::function<void(Range rows)>& work) {
    double best = HUGE_VAL;
    for (int trial = 0; trial < trials; ++trial) {
      const double own = comm.agree([&] {
        return seconds_of(
            [&] { pool.share(panel.size(), [&](Range share, int /*worker*/) { work(share); }); });
      });
      best = std::min(best, comm.sum(own) / comm.size());
    }
    return best;
  };
  const auto product_seconds = [&](Index vectors) {
    const linalg::Dense v = linalg::random_matrix(columns, vectors, 1);
    return best_seconds(3, [&](Range share) {
      linalg::Dense z(columns, vectors);
      linalg::add_gram_product(panel.part(share), v, z);
    });
  };
  const linalg::Dense factor = linalg::random_matrix(order, order, 1);
  const double values = real(rows * columns);
  CoreRates rates;
  rates.fresh_bytes_per_second = 4 * values / best_seconds(3, [&](Range share) {
                                   const PageBuffer fresh(share.size() * columns * bytes_of<float>);
                                   std::fill_n(fresh.data<float>(), share.size() * columns, 1.0F);
                                 });
  std::fill_n(memory.data<float>(), panel.size() * columns, 1.0F);
  rates.bytes_per_second = 4 * values / product_seconds(1);
  rates.kernel_flops = 4 * 12 * values / product_seconds(12);
  rates.blas_flops =
      2 * std::pow(order, 3) / best_seconds(5, [&](Range /*share*/) { (void)linalg::times(factor, factor); });
  return rates;
}

SourceRates sample_source(const runtime::Machine& machine, const load::ColumnSource& source, Index spare) {
  constexpr double guessed_bytes_per_second = 1e9;
  const parallel::Communicator& comm = machine.comm();
  const plan::Tiling tiling(source.layout(), comm.size());
  const SourceRates guess = {tiling.bytes() / guessed_bytes_per_second};
  if ((source.reduction() == nullptr && tiling.bytes() < 64.0 * mebibyte) ||
      source.reader_bytes(tiling.largest_tile_bytes()) > real(std::min(spare, 512 * mebibyte)))
    return guess;
  try {
    const Sample own = comm.agree([&] {
      return (source.layout().value_size == 4 ? read_tiles<float>
                                              : read_tiles<double>)(source, tiling, comm.rank(), comm.size());
    });
    const double tiles = comm.sum(own.tiles);
    return {comm.sum(own.seconds) / tiles * real(tiling.tile_count()),
            std::min(1.0, comm.sum(own.valid_points) / tiles / real(tiling.points()))};
  } catch (const parallel::SharedError&) {
    return guess;  // The run itself will say what is wrong.
  }
}

}  // namespace eofkit::analysis
