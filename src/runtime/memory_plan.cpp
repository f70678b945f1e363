#include "runtime/memory_plan.hpp"

#include <cmath>

#include "core/text.hpp"

namespace eofkit::runtime {

MemoryPlan::MemoryPlan(double spare, Footprints parts)
    : spare_(spare), parts_(std::move(parts)), least_(held_in(phase::always)) {
  if (!fits()) return;
  for (Footprint& part : parts_) {
    const double room = part.share * (spare - held_in(part.phases));
    const double growth = std::max(0.0, std::min(part.useful - part.least, room));
    part.least += part.unit > 0 ? part.unit * std::floor(growth / part.unit + 1e-9) : growth;
  }
}

double MemoryPlan::held_in(unsigned phases) const {
  double most = 0;
  for (unsigned one = 1; one <= phases; one *= 2) {
    double held = 0;
    for (const Footprint& part : parts_) held += (part.phases & phases & one) != 0 ? part.least : 0;
    most = std::max(most, held);
  }
  return most;
}

double MemoryPlan::bytes(const Footprint& part) const {
  const auto planned = std::ranges::find(parts_, part.name, &Footprint::name);
  require(planned != parts_.end(), "a part of the plan");
  return planned->least;
}

int MemoryPlan::units(const Footprint& part) const {
  return static_cast<int>(std::lround(bytes(part) / part.unit));
}

std::string MemoryPlan::describe() const {
  Footprints sorted = parts_;
  std::ranges::stable_sort(sorted, std::greater(), &Footprint::least);
  std::vector<std::string> items;
  for (const Footprint& part : sorted) {
    if (part.least >= sorted[0].least / 100) items.push_back(part.name + " " + byte_size(part.least));
  }
  return join(items);
}

}  // namespace eofkit::runtime
