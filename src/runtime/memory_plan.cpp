#include "runtime/memory_plan.hpp"

#include <cmath>

#include "core/text.hpp"

namespace eofkit::runtime {

MemoryPlan::MemoryPlan(double spare, Footprints parts)
    : spare_(spare), parts_(std::move(parts)), growth_(parts_.size()) {
  if (!fits()) return;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Footprint& part = parts_[i];
    const double room = part.share * (spare - fullest(part.phases, true));
    const double growth = std::max(0.0, std::min(part.useful - part.least, room));
    growth_[i] = part.unit > 0 ? part.unit * std::floor(growth / part.unit + 1e-9) : growth;
  }
}

double MemoryPlan::fullest(unsigned phases, bool with_growth) const {
  double most = 0;
  for (unsigned one = 1; one <= phases; one *= 2) {
    double held = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if ((parts_[i].phases & phases & one) != 0) held += parts_[i].least + (with_growth ? growth_[i] : 0);
    }
    most = std::max(most, held);
  }
  return most;
}

double MemoryPlan::bytes(const Footprint& part) const {
  const auto planned = std::ranges::find(parts_, part.name, &Footprint::name);
  require(planned != parts_.end(), "a part of the plan");
  return planned->least + growth_[planned - parts_.begin()];
}

int MemoryPlan::units(const Footprint& part) const {
  return static_cast<int>(std::lround(bytes(part) / part.unit));
}

std::string MemoryPlan::describe() const {
  Footprints sorted = parts_;
  for (Footprint& part : sorted) part.least = bytes(part);
  std::ranges::stable_sort(sorted, std::greater(), &Footprint::least);
  std::vector<std::string> items;
  for (const Footprint& part : sorted) {
    if (part.least >= sorted[0].least / 100) items.push_back(part.name + " " + byte_size(part.least));
  }
  return join(items);
}

}  // namespace eofkit::runtime
