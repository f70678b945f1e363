#include "results/writers/slab_exchange.hpp"

#include <cstring>

#include "parallel/tasks.hpp"

namespace eofkit::results {
namespace {

constexpr Index parcel_values = 64 * kibibyte;

/// A writer's slab while its parcels arrive. A parcel is the places of some points, and then their columns.
class Assembly {
 public:
  void start(const Slab& slab, double absent) {
    slab_ = slab;
    values_.assign(slab.places.size() * slab.columns.size(), absent);
    is_present_.assign(slab.places.size(), false);
  }

  void add(std::span<const std::byte> parcel) {
    const Index count = std::ssize(parcel) / (8 * (slab_.columns.size() + 1));
    const std::span places(reinterpret_cast<const Index*>(parcel.data()), count);
    const auto* from = reinterpret_cast<const double*>(parcel.data()) + count;
    for (const Index place : places) is_present_[place - slab_.places.begin] = true;
    for (Index column = 0; column < slab_.columns.size(); ++column) {
      const Index start = column * slab_.places.size() - slab_.places.begin;
      for (const Index place : places) values_[start + place] = *from++;
    }
  }

  [[nodiscard]] linalg::ConstView values() const {
    return {values_.data(), slab_.places.size(), slab_.columns.size(), slab_.places.size()};
  }
  [[nodiscard]] const std::vector<bool>& is_present() const { return is_present_; }

 private:
  Slab slab_;
  std::vector<double> values_;
  std::vector<bool> is_present_;
};

}  // namespace

void exchange_slabs(const SharedOutput& output, std::span<const Index> places, const SlabWork& work,
                    const Journal& journal) {
  const parallel::Communicator& comm = output.comm();
  const std::span<const Index> writers = output.writers();
  const std::vector<Index> order = ascending_order(places);
  const auto place_at = [&](Index i) { return places[i]; };
  Assembly assembly;
  std::vector<std::byte> own_parcel;

  const auto send = [&](const Slab& slab, int writer, parallel::Mailbox& mailbox) {
    std::span<const Index> own = {std::ranges::lower_bound(order, slab.places.begin, {}, place_at),
                                  std::ranges::lower_bound(order, slab.places.end, {}, place_at)};
    const Index width = slab.columns.size();
    for (Index count = 0; !own.empty(); own = own.subspan(count)) {
      count = std::min(std::ssize(own), ceil_div(parcel_values, width));
      const auto fill = [&](std::span<std::byte> parcel) {
        std::ranges::transform(own.first(count), reinterpret_cast<Index*>(parcel.data()), place_at);
        work.tabulate(slab, own.first(count),
                      {reinterpret_cast<double*>(parcel.data()) + count, count, width, count});
      };
      if (writer == comm.rank()) {
        own_parcel.resize(8 * count * (width + 1));
        fill(own_parcel);
        assembly.add(own_parcel);
      } else {
        mailbox.post(writer, 8 * count * (width + 1), fill);
      }
      mailbox.serve();
    }
  };

  parallel::ThreadPool alone(1);
  const Journal silent;
  for (Index first = 0; first < work.count; first += std::ssize(writers)) {
    journal.progress("writing", real(first) / real(work.count));
    const Index slabs = std::min(std::ssize(writers), work.count - first);
    const Index own = output.own_place().value_or(slabs);
    if (own < slabs) assembly.start(work.slab(first + own), work.absent);
    const auto send_slab = [&](Index task, int /*worker*/, parallel::Mailbox& mailbox) {
      const Index place = (task + comm.rank()) % slabs;  // Ranks start at different writers.
      send(work.slab(first + place), static_cast<int>(writers[place]), mailbox);
    };
    parallel::run_tasks(
        comm, alone,
        {slabs, 1, "", send_slab, [&](std::span<const std::byte> parcel) { assembly.add(parcel); }}, silent);
    comm.agree([&] {
      if (own < slabs) work.write(first + own, assembly.values(), assembly.is_present());
    });
  }
}

}  // namespace eofkit::results
