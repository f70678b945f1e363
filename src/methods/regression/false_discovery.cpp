// Nothing is sorted. Each round takes a histogram of the least k that would pass each p-value, below a bound
// on the answer. Its bins are one wide near the bound and grow with the distance, as floating-point numbers
// do, so a round either finds the answer or lowers the bound to the first bin that could hold it.

#include "methods/regression/false_discovery.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace eofkit::methods {
namespace {

constexpr int bin_bits = 7;

/// For a distance below the bound.
Index bin_at(Index distance) {
  const Index width = std::bit_width(static_cast<std::uint64_t>(distance));
  const Index shift = std::max<Index>(0, width - bin_bits - 1);
  return (shift << bin_bits) + (distance >> shift);
}

Index least_distance_in(Index bin) {
  const Index shift = std::max<Index>(0, (bin >> bin_bits) - 1);
  return (bin - (shift << bin_bits)) << shift;
}

/// Lowers a bound by its histogram, and returns whether it is then the answer.
bool lower_bound_by(std::span<const Index> histogram, Index& bound) {
  Index passing = std::reduce(histogram.begin(), histogram.end());
  for (Index bin = 0; passing > 0; passing -= histogram[bin++]) {
    const Index largest = bound - least_distance_in(bin);
    const Index least = bound - least_distance_in(bin + 1) + 1;
    if (passing < least) continue;
    bound = std::min(largest, passing);
    return least == largest;
  }
  bound = 0;
  return true;
}

}  // namespace

double discovery_bytes(Index maps, Index points) {
  return real(2 * bytes_of<Index> * maps * (bin_at(points) + 1) + linalg::TallMatrix::block_bytes);
}

std::vector<Discoveries> find_discoveries(const parallel::Communicator& comm, const LinkMaps& links,
                                          double alpha) {
  const auto for_each_column = [&](const std::function<void(Index, std::span<const double>)>& visit) {
    comm.agree([&] {
      links.read_p_values([&](linalg::ConstView block) {
        for (Index map = 0; map < block.cols; ++map) visit(map, block.col(map));
      });
    });
  };
  std::vector<Index> tests(links.maps());
  for_each_column([&](Index map, std::span<const double> p_values) {
    tests[map] += std::ranges::count_if(p_values, [](double p) { return !std::isnan(p); });
  });
  comm.all_reduce(tests, parallel::Reduce::sum);

  const Index bins = bin_at(std::ranges::max(tests)) + 1;
  std::vector<Index> bounds = tests;
  for (std::vector<bool> is_found(links.maps()); std::ranges::count(is_found, false) > 0;) {
    std::vector<Index> histograms(links.maps() * bins);
    for_each_column([&](Index map, std::span<const double> p_values) {
      if (is_found[map]) return;
      const double scale = real(tests[map]) / alpha;
      const Index bound = bounds[map];
      for (const double p : p_values) {
        // The whole part of the distance is that from the least whole k.
        if (const double distance = real(bound) - std::max(p * scale, 1.0); distance >= 0)
          ++histograms[map * bins + bin_at(static_cast<Index>(distance))];
      }
    });
    comm.all_reduce(histograms, parallel::Reduce::sum);
    for (Index map = 0; map < links.maps(); ++map)
      is_found[map] =
          is_found[map] || lower_bound_by(std::span(histograms).subspan(map * bins, bins), bounds[map]);
  }

  std::vector<Discoveries> found;
  for (Index map = 0; map < links.maps(); ++map)
    found.push_back(
        {tests[map], bounds[map], bounds[map] > 0 ? alpha * real(bounds[map]) / real(tests[map]) : 0});
  return found;
}

}  // namespace eofkit::methods
