#pragma once

#include <exception>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <mpi.h>

#include "core/index.hpp"
#include "parallel/archive.hpp"

namespace eofkit::parallel {

/// An Error that every rank is throwing at the same point, so that unwinding leaves nobody waiting.
class SharedError : public Error {
 public:
  explicit SharedError(const Error& error) : Error(error) {}
};

enum class Reduce { sum, min, max, any_bits };

/// A view of an MPI communicator. Every member but the first five is collective. MPI counts are `int`, and
/// some transports fail past 2 GiB, so long buffers go in pieces.
class Communicator {
 public:
  explicit Communicator(MPI_Comm comm, Index piece_bytes = 256 * mebibyte);

  [[nodiscard]] MPI_Comm handle() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// How many collective calls this view has made.
  [[nodiscard]] Index collectives() const { return collectives_; }

  /// Runs local work that may fail, and returns its result. If it throws on any rank, every rank throws the
  /// error of the lowest such rank. `work` must make no collective call.
  template <class Work>
  auto agree(Work&& work) const {
    using Result = std::invoke_result_t<Work>;
    if constexpr (std::is_void_v<Result>) {
      std::exception_ptr fault;
      try {
        work();
      } catch (...) {
        fault = std::current_exception();
      }
      share_fault(fault);
    } else {
      std::optional<Result> result;
      agree([&] { result.emplace(work()); });
      return std::move(*result);
    }
  }

  /// Runs `work` on rank 0 alone, and gives its result or its error to every rank.
  template <class Work>
  auto from_root(Work&& work) const {
    using Result = std::invoke_result_t<Work>;
    if constexpr (std::is_void_v<Result>) {
      agree([&] {
        if (is_root()) work();
      });
    } else {
      Result result{};
      from_root([&] { result = work(); });
      broadcast(result);
      return result;
    }
  }

  /// Throws on every rank if `fault` is set on any.
  void share_fault(const std::exception_ptr& fault) const;

  void barrier() const;
  void broadcast_bytes(std::span<std::byte> bytes, int root = 0) const;

  template <class Value>
  void broadcast(Value& value, int root = 0) const {
    if (size_ == 1) return;
    if constexpr (std::is_trivially_copyable_v<Value>) {
      broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), root);
    } else {
      std::vector<std::byte> bytes = rank_ == root ? pack(value) : std::vector<std::byte>();
      std::size_t size = bytes.size();
      broadcast(size, root);
      bytes.resize(size);
      broadcast_bytes(bytes, root);
      std::span<const std::byte> rest = bytes;
      if (rank_ != root) value = unpack<Value>(rest);
    }
  }

  /// In place, element by element.
  void all_reduce(std::span<double> values, Reduce operation) const;
  void all_reduce(std::span<Index> values, Reduce operation) const;
  /// The same with each item's `merge`, which must not depend on the order.
  template <class Item>
  requires std::is_trivially_copyable_v<Item>
  void all_merge(std::span<Item> items) const {
    // NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature.
    const auto merge = [](void* from, void* into, int* count, MPI_Datatype* /*type*/) {
      for (int i = 0; i < *count; ++i) static_cast<Item*>(into)[i].merge(static_cast<const Item*>(from)[i]);
    };
    merge_items(items.data(), std::ssize(items), bytes_of<Item>, merge);
  }
  /// The same for a sum that only rank 0 needs.
  void sum_to_root(std::span<double> values) const;

  template <class Number>
  [[nodiscard]] Number reduced(Number value, Reduce operation) const {
    all_reduce(std::span(&value, 1), operation);
    return value;
  }
  template <class Number>
  [[nodiscard]] Number sum(Number value) const {
    return reduced(value, Reduce::sum);
  }

  /// The sum over the ranks below this one.
  [[nodiscard]] Index sum_before(Index value) const;

  /// Every rank's value, in rank order.
  template <class Value>
  [[nodiscard]] std::vector<Value> all_gather(const Value& value) const {
    const std::vector<std::byte> bytes = all_gather_bytes(pack(value));
    std::span<const std::byte> rest = bytes;
    std::vector<Value> values;
    values.reserve(size_);
    for (int rank = 0; rank < size_; ++rank) values.push_back(unpack<Value>(rest));
    return values;
  }

  /// Every rank's values, joined in rank order.
  [[nodiscard]] std::vector<double> concatenate(std::span<const double> values) const;

  /// This rank's part of the sum of every rank's `terms`, which are cut into parts of the sizes in `counts`.
  [[nodiscard]] std::vector<double> sum_and_scatter(std::span<const double> terms,
                                                    std::span<const Index> counts) const;

  /// A blocking pair of calls between two ranks; not collective.
  void send(std::span<const double> values, int to) const;
  void receive(std::span<double> values, int from) const;

 private:
  [[nodiscard]] std::vector<std::byte> all_gather_bytes(std::span<const std::byte> bytes) const;

  void merge_items(void* items, Index count, Index item_size, MPI_User_function* merge) const;
  void reduce_items(void* items, Index count, Index item_size, MPI_Datatype type, MPI_Op operation) const;
  /// Stretches of `count` items that each fit in one MPI call.
  [[nodiscard]] std::vector<Range> pieces(Index count, Index item_size) const;
  template <class Item>
  [[nodiscard]] std::vector<Item> gather_to_all(std::span<const Item> items, MPI_Datatype type) const;

  MPI_Comm comm_;
  Index piece_bytes_;
  mutable Index collectives_ = 0;
  int rank_ = 0;
  int size_ = 1;
};

/// What `fault` means to a user: its own Error, or one made from another exception.
[[nodiscard]] Error as_error(const std::exception_ptr& fault);

}  // namespace eofkit::parallel
