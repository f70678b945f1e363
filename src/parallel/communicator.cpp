#include "parallel/communicator.hpp"

#include <array>
#include <new>
#include <numeric>
#include <string>

namespace eofkit::parallel {
namespace {

/// What each rank has of a stretch of an array that they hold in consecutive parts.
struct Portions {
  std::vector<int> counts;
  std::vector<int> offsets;  ///< In the stretch.

  /// `starts` has those of all parts, and their end.
  Portions(std::span<const Index> starts, Range stretch) {
    for (std::size_t rank = 0; rank + 1 < starts.size(); ++rank) {
      const Range own = intersect({starts[rank], starts[rank + 1]}, stretch);
      counts.push_back(static_cast<int>(own.size()));
      offsets.push_back(static_cast<int>(std::min(own.begin, stretch.end) - stretch.begin));
    }
  }
};

std::vector<Index> starts_of(std::span<const Index> counts) {
  std::vector<Index> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

MPI_Op mpi_operation(Reduce operation) {
  return std::array{MPI_SUM, MPI_MIN, MPI_MAX, MPI_BOR}.at(static_cast<std::size_t>(operation));
}

}  // namespace

std::vector<Range> Communicator::pieces(Index count, Index item_size) const {
  const Index step = std::max<Index>(1, piece_bytes_ / item_size);
  std::vector<Range> all;
  for (Index done = 0; done < count; done += step) all.push_back({done, std::min(done + step, count)});
  return all;
}

void Communicator::reduce_items(void* items, Index count, Index item_size, MPI_Datatype type,
                                MPI_Op operation) const {
  for (const Range piece : pieces(count, item_size)) {
    ++collectives_;
    MPI_Allreduce(MPI_IN_PLACE, static_cast<std::byte*>(items) + piece.begin * item_size,
                  narrow<int>(piece.size()), type, operation, comm_);
  }
}

void Communicator::merge_items(void* items, Index count, Index item_size, MPI_User_function* merge) const {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  MPI_Type_contiguous(narrow<int>(item_size), MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(merge, 1, &operation);
  reduce_items(items, count, item_size, type, operation);
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
}

template <class Item>
std::vector<Item> Communicator::gather_to_all(std::span<const Item> items, MPI_Datatype type) const {
  const Index count = std::ssize(items);
  std::vector<Index> counts(size_);
  ++collectives_;
  MPI_Allgather(&count, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, comm_);
  const std::vector<Index> starts = starts_of(counts);
  std::vector<Item> joined(starts.back());
  std::ranges::copy(items, joined.begin() + starts[rank_]);
  for (const Range piece : pieces(starts.back(), bytes_of<Item>)) {
    const Portions portions(starts, piece);
    ++collectives_;
    MPI_Allgatherv(MPI_IN_PLACE, 0, type, &joined[piece.begin], portions.counts.data(),
                   portions.offsets.data(), type, comm_);
  }
  return joined;
}

Error as_error(const std::exception_ptr& fault) {
  try {
    std::rethrow_exception(fault);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return failure("out of memory. Run on more nodes, or ask for fewer modes.");
  } catch (const std::exception& error) {
    return failure("{}", error.what());
  }
}

Communicator::Communicator(MPI_Comm comm, Index piece_bytes) : comm_(comm), piece_bytes_(piece_bytes) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &size_);
}

void Communicator::share_fault(const std::exception_ptr& fault) const {
  const auto culprit = static_cast<int>(reduced<Index>(fault ? rank_ : size_, Reduce::min));
  if (culprit == size_) return;
  ErrorKind kind = ErrorKind::other;
  std::string message;
  if (rank_ == culprit) {
    const Error error = as_error(fault);
    kind = error.kind();
    message = error.draft();
  }
  broadcast(kind, culprit);
  broadcast(message, culprit);
  throw SharedError(Error(kind, message));
}

void Communicator::barrier() const {
  ++collectives_;
  MPI_Barrier(comm_);
}

void Communicator::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  for (const Range piece : pieces(std::ssize(bytes), bytes_of<std::byte>)) {
    ++collectives_;
    MPI_Bcast(&bytes[piece.begin], narrow<int>(piece.size()), MPI_BYTE, root, comm_);
  }
}

void Communicator::all_reduce(std::span<double> values, Reduce operation) const {
  reduce_items(values.data(), std::ssize(values), bytes_of<double>, MPI_DOUBLE, mpi_operation(operation));
}

void Communicator::all_reduce(std::span<Index> values, Reduce operation) const {
  reduce_items(values.data(), std::ssize(values), bytes_of<Index>, MPI_INT64_T, mpi_operation(operation));
}

void Communicator::sum_to_root(std::span<double> values) const {
  for (const Range piece : pieces(std::ssize(values), bytes_of<double>)) {
    double* data = &values[piece.begin];
    ++collectives_;
    MPI_Reduce(is_root() ? MPI_IN_PLACE : data, is_root() ? data : nullptr, narrow<int>(piece.size()),
               MPI_DOUBLE, MPI_SUM, 0, comm_);
  }
}

Index Communicator::sum_before(Index value) const {
  Index through_this_rank = 0;
  ++collectives_;
  MPI_Scan(&value, &through_this_rank, 1, MPI_INT64_T, MPI_SUM, comm_);
  return through_this_rank - value;
}

void Communicator::send(std::span<const double> values, int to) const {
  for (const Range piece : pieces(std::ssize(values), bytes_of<double>)) {
    MPI_Send(&values[piece.begin], narrow<int>(piece.size()), MPI_DOUBLE, to, 0, comm_);
  }
}

void Communicator::receive(std::span<double> values, int from) const {
  for (const Range piece : pieces(std::ssize(values), bytes_of<double>)) {
    MPI_Recv(&values[piece.begin], narrow<int>(piece.size()), MPI_DOUBLE, from, 0, comm_, MPI_STATUS_IGNORE);
  }
}

std::vector<double> Communicator::concatenate(std::span<const double> values) const {
  return gather_to_all(values, MPI_DOUBLE);
}

std::vector<double> Communicator::sum_and_scatter(std::span<const double> terms,
                                                  std::span<const Index> counts) const {
  const std::vector<Index> starts = starts_of(counts);
  std::vector<double> part(counts[rank_] + 1);  // MPI refuses a null buffer even for an empty part.
  Index received = 0;
  for (const Range piece : pieces(starts.back(), bytes_of<double>)) {
    const Portions portions(starts, piece);
    ++collectives_;
    MPI_Reduce_scatter(&terms[piece.begin], &part[received], portions.counts.data(), MPI_DOUBLE, MPI_SUM,
                       comm_);
    received += portions.counts[rank_];
  }
  part.pop_back();
  return part;
}

std::vector<std::byte> Communicator::all_gather_bytes(std::span<const std::byte> bytes) const {
  return gather_to_all(bytes, MPI_BYTE);
}

}  // namespace eofkit::parallel
