#include "parallel/mailbox.hpp"

#include "parallel/library_lock.hpp"

namespace eofkit::parallel {
namespace {

constexpr int mail_tag = 1;

}  // namespace

Mailbox::Mailbox(const Communicator& comm, Index window, Handler handler)
    : comm_(comm), window_(window), handler_(std::move(handler)) {}

void Mailbox::post(int to, Index bytes, const std::function<void(std::span<std::byte>)>& fill) {
  const int count = narrow<int>(bytes);
  auto lock = lock_libraries();
  while (bytes_in_flight_ > 0 && bytes_in_flight_ + bytes > window_) {
    lock.unlock();
    serve();
    lock.lock();
  }
  Message message = take_buffer(bytes);
  lock.unlock();

  fill(message);

  lock.lock();
  bytes_in_flight_ += bytes;
  in_flight_.push_back(std::move(message));
  MPI_Issend(in_flight_.back().data(), count, MPI_BYTE, to, mail_tag, comm_.handle(),
             &requests_.emplace_back());
}

void Mailbox::serve() {
  if (comm_.size() == 1) return;
  auto lock = lock_libraries();
  // A probe that finds nothing also drives MPI's progress, which can bring in a message. So ask twice.
  for (int misses = 0; misses < 2;) {
    int arrived = 0;
    MPI_Message match = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, mail_tag, comm_.handle(), &arrived, &match, &status);
    if (arrived == 0) {
      ++misses;
      continue;
    }
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    Message message = take_buffer(count);
    MPI_Mrecv(message.data(), count, MPI_BYTE, &match, MPI_STATUS_IGNORE);
    lock.unlock();
    handler_(message);
    lock.lock();
    spare_.push_back(std::move(message));
  }
  reap();
}

void Mailbox::finish() {
  while (!requests_.empty()) serve();
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm_.handle(), &barrier);
  for (int everyone_done = 0; everyone_done == 0; MPI_Test(&barrier, &everyone_done, MPI_STATUS_IGNORE)) {
    serve();
  }
  comm_.barrier();  // Nobody may post to a later mailbox while this one still listens.
}

Mailbox::Message Mailbox::take_buffer(Index bytes) {
  Message message;
  if (!spare_.empty()) {
    message = std::move(spare_.back());
    spare_.pop_back();
  }
  message.reserve(bytes);  // Exactly: growing by doubling would overrun the window.
  message.resize(bytes);
  return message;
}

void Mailbox::reap() {
  if (requests_.empty()) return;
  int finished = 0;
  std::vector<int> positions(requests_.size());
  MPI_Testsome(narrow<int>(requests_.size()), requests_.data(), &finished, positions.data(),
               MPI_STATUSES_IGNORE);
  positions.resize(finished);
  std::ranges::sort(positions, std::greater());
  for (const int position : positions) {
    std::swap(requests_[position], requests_.back());
    std::swap(in_flight_[position], in_flight_.back());
    bytes_in_flight_ -= std::ssize(in_flight_.back());
    spare_.push_back(std::move(in_flight_.back()));
    requests_.pop_back();
    in_flight_.pop_back();
  }
}

}  // namespace eofkit::parallel
