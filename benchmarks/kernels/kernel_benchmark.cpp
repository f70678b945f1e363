// The product kernels beside the machine's limits, measured in the same run.
//
//     mpirun -n CORES kernel_benchmark [--limits | COLUMNS...]
//
// Each rank holds 1 GiB. The limit on memory is the fastest of several plain sums over those same bytes.
// Exits 1 if the one-vector kernel is below 70% of that with the best instruction set.

#include <cstdio>
#include <functional>

#include "core/storage/page_buffer.hpp"
#include "core/text.hpp"
#include "linalg/kernels/kernels.hpp"
#include "parallel/communicator.hpp"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel_benchmark.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "linalg/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

/// Sums `values` as several sequential streams, which some processors prefetch better than one.
double stream_sum(std::span<const double> values, Index streams, Index prefetch_distance) {
  constexpr Index line = 8;
  const Index length = (std::ssize(values) - prefetch_distance) / streams / line * line;
  std::array<Vector, 2> sums = {zeros(), zeros()};
  for (Index start = 0; start < length; start += line) {
    for (Index stream = 0; stream < streams; ++stream) {
      const double* at = &values[stream * length + start];
      if (prefetch_distance > 0) prefetch(at + prefetch_distance);
      Vector sum = load(at);
      for (Index t = lanes; t < line; t += lanes) sum = hn::Add(sum, load(at + t));
      sums = {sums[1], hn::Add(sums[0], sum)};
    }
  }
  return lane_sum(hn::Add(sums[0], sums[1]));
}

/// Multiply-adds on registers alone. Returns the flops done.
double multiply_add(Index rounds, double* result) {
  std::array<Vector, 12> sums;
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = broadcast(*result + static_cast<double>(i));
  const Vector half = broadcast(0.5);
  for (Index round = 0; round < rounds; ++round) {
    for (Vector& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  for (const Vector& sum : sums) *result += lane_sum(sum);
  return 2 * real(rounds * lanes * std::ssize(sums));
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eofkit::linalg {

HWY_EXPORT(stream_sum);
HWY_EXPORT(multiply_add);

namespace {

constexpr Index bytes_per_rank = 1024 * mebibyte;
constexpr double target_fraction = 0.7;

using Work = std::function<void()>;

/// The best of several runs of each, every run as long as its slowest rank. They take turns, since the
/// bandwidth that other machines on the same host leave varies by the second.
std::vector<double> seconds(const parallel::Communicator& comm, const std::vector<Work>& works) {
  std::vector<double> best(works.size(), 1e30);
  for (int round = 0; round < 7; ++round) {
    for (std::size_t i = 0; i < works.size(); ++i) {
      comm.barrier();
      const double start = MPI_Wtime();
      works[i]();
      best[i] = std::min(best[i], comm.reduced(MPI_Wtime() - start, parallel::Reduce::max));
    }
  }
  return best;
}

struct Limits {
  Work stream;  ///< The fastest plain sum over the memory.
  double bytes_per_second = 0;
  double flops = 0;
};

Limits measure_limits(const parallel::Communicator& comm, const PageBuffer& memory) {
  const std::span<double> values(memory.data<double>(), bytes_per_rank / bytes_of<double>);
  std::ranges::fill(values, 1.0);
  std::vector<Work> sums;
  for (const Index streams : {1, 2, 4, 8}) {
    for (const Index distance : {0, 256})
      sums.emplace_back([=] { HWY_DYNAMIC_DISPATCH(stream_sum)(values, streams, distance); });
  }
  const std::vector<double> times = seconds(comm, sums);
  const auto fastest = std::ranges::min_element(times);

  double flops = 0;
  double sink = 0;
  const Work arithmetic = [&] { flops = HWY_DYNAMIC_DISPATCH(multiply_add)(10'000'000, &sink); };
  const double time = seconds(comm, {arithmetic})[0];
  return {sums[fastest - times.begin()], real(comm.size() * bytes_per_rank) / *fastest,
          comm.size() * flops / time};
}

/// Prints a line for each number of vectors. Returns the fraction of the memory limit that one vector
/// reaches.
template <class Value>
double measure_kernels(const parallel::Communicator& comm, const PageBuffer& memory, Index columns,
                       const Limits& limits) {
  const Index stride = round_up(columns, 64 / bytes_of<Value>);
  std::vector<const Value*> rows(bytes_per_rank / bytes_of<Value> / stride);
  std::fill_n(memory.data<Value>(), bytes_per_rank / bytes_of<Value>, Value{1});
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = memory.data<Value>() + i * stride;
  const std::vector<double> weights(rows.size(), 0.5);
  const double values = real(comm.size() * std::ssize(rows) * columns);

  double one_vector = 0;
  constexpr Precision wide = Precision::float64;
  for (const std::pair<Index, Precision>& kind :
       {std::pair(Index{1}, wide), {4, wide}, {8, wide}, {20, wide}, {8, Precision::float32}}) {
    const Index vectors = kind.first;
    if (kind.second != wide && sizeof(Value) == 8) continue;
    const Dense v = random_matrix(columns, vectors, 1);
    Dense z(columns, vectors);
    const Work product = [&] {
      add_gram_product({std::span(rows), weights, columns}, v, z, {}, kind.second);
    };
    const std::vector<double> times = seconds(comm, {product, limits.stream});
    const double bandwidth = values * sizeof(Value) / times[0];
    const double of_streaming = bandwidth / (real(comm.size() * bytes_per_rank) / times[1]);
    const double flops = 4 * values * real(vectors) / times[0];
    if (vectors == 1) one_vector = of_streaming;
    if (comm.is_root()) {
      fmt::print("{:>8} float{} float{} {:>8} {:>8} {:>8.1f} {:>7.0f}% {:>8.1f} {:>7.0f}%\n",
                 instruction_set(), 8 * sizeof(Value), kind.second == wide ? 64 : 32, columns, vectors,
                 bandwidth / 1e9, 100 * of_streaming, flops / 1e9,
                 (kind.second == wide ? 100 : 50) * flops / limits.flops);
    }
  }
  return one_vector;
}

bool run(const parallel::Communicator& comm, const std::vector<Index>& column_counts) {
  const PageBuffer memory(bytes_per_rank);
  const Limits limits = measure_limits(comm, memory);
  if (comm.is_root()) {
    fmt::print("{}: streaming {:.1f} GB/s, multiply-add {:.1f} GFLOP/s\n", counted(comm.size(), "rank"),
               limits.bytes_per_second / 1e9, limits.flops / 1e9);
  }
  if (column_counts.empty()) return true;
  if (comm.is_root()) {
    fmt::print("{:>8} {:>7} {:>7} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}\n", "set", "held as", "sums in",
               "columns", "vectors", "GB/s", "of limit", "GFLOP/s", "of limit");
  }
  const std::string best_set = instruction_set();
  double worst = 1e30;
  for_each_instruction_set([&] {
    const bool is_best = instruction_set() == best_set;
    if (!is_best && instruction_set() != "AVX2") return;
    for (const Index columns : column_counts) {
      const double wide = measure_kernels<double>(comm, memory, columns, limits);
      const double narrow = measure_kernels<float>(comm, memory, columns, limits);
      if (is_best) worst = std::min({worst, wide, narrow});
    }
  });
  if (comm.is_root()) {
    fmt::print("One vector with {}: at least {:.0f}% of streaming (target {:.0f}%)\n", best_set, 100 * worst,
               100 * target_fraction);
  }
  return worst >= target_fraction;
}

}  // namespace
}  // namespace eofkit::linalg

int main(int argc, char** argv) {
  std::vector<eofkit::Index> column_counts;
  const bool limits_only = argc == 2 && std::string_view(argv[1]) == "--limits";
  for (const char* argument : std::span(argv, argc).subspan(limits_only ? 2 : 1)) {
    column_counts.push_back(eofkit::parse_integer(argument).value_or(0));
    if (column_counts.back() < 1 || column_counts.back() > 1'000'000) {
      fmt::print(stderr, "usage: kernel_benchmark [--limits | COLUMNS...], each from 1 to 1000000\n");
      return 2;
    }
  }
  if (argc == 1) column_counts = {480, 1477, 14600, 46'715, 200'000};
  MPI_Init(&argc, &argv);
  const bool met = eofkit::linalg::run(eofkit::parallel::Communicator(MPI_COMM_WORLD), column_counts);
  MPI_Finalize();
  return met ? 0 : 1;
}
#endif
