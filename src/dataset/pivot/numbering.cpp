#include "dataset/pivot/numbering.hpp"

namespace eofkit::dataset {

Index Numbering::held_bytes() const {
  return std::ssize(bytes_) + std::ssize(starts_) * bytes_of<std::size_t> +
         std::ssize(slots_) * bytes_of<Number>;
}

std::size_t Numbering::slot_of(std::string_view key) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(key) & mask;
  while (slots_[slot] != vacant && (*this)[slots_[slot]] != key) slot = (slot + 1) & mask;
  return slot;
}

std::optional<Numbering::Number> Numbering::find(std::string_view key) const {
  const Number number = slots_[slot_of(key)];
  return number == vacant ? std::nullopt : std::optional(number);
}

Numbering::Number Numbering::look_up(std::string_view key) {
  Number& slot = slots_[slot_of(key)];
  if (slot != vacant) return slot;
  const auto number = static_cast<Number>(narrow<std::int32_t>(size()));
  slot = number;
  starts_.push_back(bytes_.append(key).size());
  if (2 * size() > std::ssize(slots_)) {
    slots_.assign(2 * slots_.size(), vacant);
    for (Number i = 0; i <= number; ++i) slots_[slot_of((*this)[i])] = i;
  }
  return number;
}

Numbering Numbering::united(const parallel::Communicator& comm) && {
  // The lowest rank that has any left gives them to all. Where the ranks have the same, one round does.
  Numbering own = std::move(*this);
  Numbering all;
  while (true) {
    const auto giver = static_cast<int>(
        comm.reduced<Index>(own.size() > 0 ? comm.rank() : comm.size(), parallel::Reduce::min));
    if (giver == comm.size()) return all;
    Numbering given = giver == comm.rank() ? std::exchange(own, {}) : Numbering();
    comm.broadcast(given, giver);
    Numbering rest;
    for (Index i = 0; i < own.size(); ++i) {
      if (!given.find(own[i])) rest.add(own[i]);
    }
    own = std::move(rest);
    if (all.size() == 0) std::swap(all, given);
    for (Index i = 0; i < given.size(); ++i) all.add(given[i]);
  }
}

}  // namespace eofkit::dataset
