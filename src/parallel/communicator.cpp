#include "parallel/communicator.hpp"

#include <new>
#include <string>

namespace eofkit::parallel {
namespace {

/// MPI counts are `int`, and some transports fail past 2 GiB, so long buffers go in pieces.
template <class Value, class Call>
void in_pieces(std::span<Value> values, Call&& call) {
  constexpr std::size_t piece = 256 * mebibyte / sizeof(Value);
  for (std::size_t done = 0; done < values.size(); done += piece) {
    call(values.data() + done, static_cast<int>(std::min(piece, values.size() - done)));
  }
}

template <class Number>
MPI_Datatype datatype() {
  return std::is_same_v<Number, double> ? MPI_DOUBLE : MPI_INT64_T;
}

template <class Number>
void all_reduce_in_place(MPI_Comm comm, std::span<Number> values, Reduce operation) {
  MPI_Op op = operation == Reduce::sum ? MPI_SUM : operation == Reduce::min ? MPI_MIN : MPI_MAX;
  in_pieces(values, [&](Number* data, int count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, datatype<Number>(), op, comm);
  });
}

/// Where each rank's part starts, followed by the total.
std::vector<int> offsets_of(const std::vector<int>& counts) {
  std::vector<int> offsets = {0};
  for (const int count : counts) offsets.push_back(narrow<int>(Index{offsets.back()} + count));
  return offsets;
}

template <class Number>
void gather_to_root(const Communicator& comm, std::span<const Number> values, std::vector<Number>& joined) {
  const int count = narrow<int>(values.size());
  std::vector<int> counts(comm.is_root() ? comm.size() : 0);
  MPI_Gather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, 0, comm.handle());
  const std::vector<int> offsets = offsets_of(counts);
  joined.resize(offsets.back());
  MPI_Gatherv(values.data(), count, datatype<Number>(), joined.data(), counts.data(), offsets.data(),
              datatype<Number>(), 0, comm.handle());
}

template <class Item>
std::vector<Item> gather_to_all(const Communicator& comm, std::span<const Item> items, MPI_Datatype type) {
  const int count = narrow<int>(items.size());
  std::vector<int> counts(comm.size());
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, comm.handle());
  const std::vector<int> offsets = offsets_of(counts);
  std::vector<Item> joined(offsets.back());
  if (!joined.empty())
    MPI_Allgatherv(items.data(), count, type, joined.data(), counts.data(), offsets.data(), type,
                   comm.handle());
  return joined;
}

}  // namespace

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

Communicator::Communicator(MPI_Comm comm) : comm_(comm) {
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
    message = error.what();
  }
  broadcast(kind, culprit);
  broadcast(message, culprit);
  throw SharedError(Error(kind, message));
}

void Communicator::barrier() const { MPI_Barrier(comm_); }

void Communicator::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  in_pieces(bytes, [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, root, comm_); });
}

void Communicator::all_reduce(std::span<double> values, Reduce operation) const {
  all_reduce_in_place(comm_, values, operation);
}

void Communicator::all_reduce(std::span<Index> values, Reduce operation) const {
  all_reduce_in_place(comm_, values, operation);
}

void Communicator::sum_to_root(std::span<double> values) const {
  in_pieces(values, [&](double* data, int count) {
    MPI_Reduce(is_root() ? MPI_IN_PLACE : data, is_root() ? data : nullptr, count, MPI_DOUBLE, MPI_SUM, 0,
               comm_);
  });
}

Index Communicator::sum_before(Index value) const {
  Index through_this_rank = 0;
  MPI_Scan(&value, &through_this_rank, 1, MPI_INT64_T, MPI_SUM, comm_);
  return through_this_rank - value;
}

void Communicator::gather(std::span<const double> values, std::vector<double>& joined) const {
  gather_to_root(*this, values, joined);
}

void Communicator::gather(std::span<const Index> values, std::vector<Index>& joined) const {
  gather_to_root(*this, values, joined);
}

void Communicator::send(std::span<const double> values, int to) const {
  in_pieces(values, [&](const double* data, int count) { MPI_Send(data, count, MPI_DOUBLE, to, 0, comm_); });
}

void Communicator::receive(std::span<double> values, int from) const {
  in_pieces(values, [&](double* data, int count) {
    MPI_Recv(data, count, MPI_DOUBLE, from, 0, comm_, MPI_STATUS_IGNORE);
  });
}

std::vector<double> Communicator::concatenate(std::span<const double> values) const {
  return gather_to_all(*this, values, MPI_DOUBLE);
}

std::vector<double> Communicator::sum_and_scatter(std::span<const double> terms,
                                                  std::span<const Index> counts) const {
  std::vector<int> sizes;
  for (const Index count : counts) sizes.push_back(narrow<int>(count));
  std::vector<double> part(counts[rank_] + 1);  // MPI refuses a null buffer even for an empty part.
  MPI_Reduce_scatter(terms.data(), part.data(), sizes.data(), MPI_DOUBLE, MPI_SUM, comm_);
  part.pop_back();
  return part;
}

std::vector<std::byte> Communicator::all_gather_bytes(std::span<const std::byte> bytes) const {
  return gather_to_all(*this, bytes, MPI_BYTE);
}

}  // namespace eofkit::parallel
