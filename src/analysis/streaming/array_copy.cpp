#include "analysis/streaming/array_copy.hpp"

#include <cmath>
#include <cstring>

#include "core/stop.hpp"
#include "core/storage/page_buffer.hpp"
#include "core/storage/scratch_file.hpp"
#include "io/stored_type.hpp"
#include "load/read/cropped_reader.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::analysis {
namespace {

using plan::Route;

constexpr Index transfer_bytes = mebibyte;
constexpr Index rounding = 2 * mebibyte;  ///< Of a buffer in huge pages.

/// Whether float32 holds every stored number exactly.
bool is_read_as_float(const Copy& copy) {
  return copy.target.type == ValueType::float32 || size_of(copy.target.type) <= 2;
}

/// What one copy holds, and its plan within that.
class CopyNeeds {
 public:
  CopyNeeds(const Copy& copy, io::Compression compression, int ranks, int threads)
      : job_{.shape = copy.target.shape,
             .source_chunks = std::vector<std::vector<Range>>(copy.target.rank()),
             .target_chunk = copy.target.chunks,
             .value_size = size_of(copy.target.type),
             .ranks = ranks} {
    double reader = 0;
    if (copy.source) {
      const dataset::SelectedVariable& source = *copy.source;
      const plan::Cropping cropping = load::cropping_of(source);
      const std::optional<Index> time = source.time_axis();
      job_.source_chunks = cropping.chunks(source.columns_of({0, time ? source.shape()[*time] : 1}));
      if (!time) job_.source_chunks = without(job_.source_chunks, 0);
      // Two tiles, and one in the target's type.
      const bool is_converted =
          copy.target.type != ValueType::float32 && copy.target.type != ValueType::float64;
      const Index each = (is_read_as_float(copy) ? 8 : 16) + (is_converted ? job_.value_size : 0);
      reader = real(each * cropping.tile_size()) + load::decoding_bytes(source.files());
    }
    // With smaller blocks than this, pieces would be too many.
    least_block_ = std::max(plan::Rechunking::least_block_bytes(job_), 4 * mebibyte);
    // A chunk is held in three forms, and in the mail.
    const Index chunk = volume(job_.target_chunk) * job_.value_size;
    const double forms = 1 + (compression.codec ? 2.1 : 0) + (ranks > 1 ? 2 : 0);
    const double writer = forms * real(chunk) + io::encoder_state_bytes(compression, chunk);
    copiers_ = Footprint::per_thread(
        "copiers", reader + real(least_block_ + transfer_bytes + rounding) + writer, threads);
    shared_ = {"open files and messages",
               real((ranks > 1 ? parallel::exchange_bytes : 0) + rounding) +
                   load::open_files_bytes(copy.source ? std::ssize(copy.source->files()) + 1 : 1)};
  }

  /// `more` is for larger blocks, and for the pieces between reading and writing.
  [[nodiscard]] Footprints footprints(const Footprint& output, double more = HUGE_VAL) const {
    return {output, shared_, copiers_, {"blocks and pieces", 0, more}};
  }

  [[nodiscard]] CopyPlan plan(double spare, const Footprint& output) const {
    const Footprints parts = footprints(output);
    const runtime::MemoryPlan memory(spare, parts);
    plan::RechunkJob job = job_;
    job.threads = memory.units(copiers_);
    job.memory = job.threads * least_block_ + static_cast<Index>(memory.bytes(parts.back()));
    const plan::Rechunking blocks(job);
    const Index taken = job.threads * (blocks.block_bytes() - least_block_) +
                        (blocks.route() == Route::through_memory ? blocks.store_bytes() : 0);
    return {blocks, memory.units(copiers_), {spare, footprints(output, real(taken))}};
  }

 private:
  plan::RechunkJob job_;
  Index least_block_ = 0;
  Footprint shared_;
  Footprint copiers_;
};

/// Where a rank keeps the pieces of its blocks between reading and writing.
class PieceStore {
 public:
  PieceStore(const plan::Rechunking& plan, const std::string& scratch) {
    if (plan.route() == Route::through_memory) memory_ = std::make_unique<PageBuffer>(plan.store_bytes());
    if (plan.route() == Route::through_scratch) file_ = std::make_unique<ScratchFile>(scratch);
  }

  void put(Index offset, std::span<const std::byte> bytes) const {
    if (file_) return file_->write(offset, bytes);
    std::ranges::copy(bytes, memory_->data<std::byte>() + offset);
  }
  [[nodiscard]] const std::byte* get(Index offset, Index size, std::vector<std::byte>& buffer) const {
    if (memory_) return memory_->data<std::byte>() + offset;
    file_->read(offset, io::room_for(size, buffer));
    return buffer.data();
  }

 private:
  std::unique_ptr<PageBuffer> memory_;
  std::unique_ptr<ScratchFile> file_;
};

/// `Value` holds every stored number exactly.
template <class Value>
class Copier {
 public:
  Copier(runtime::Machine& machine, const Copy& copy, const CopyPlan& plan, results::ChunkedFile& file,
         results::ChunkLogs* logs, Index variable)
      : machine_(machine),
        comm_(machine.comm()),
        copy_(copy),
        plan_(plan.blocks),
        file_(file),
        logs_(logs),
        variable_(variable),
        size_(size_of(copy.target.type)),
        chunks_(copy.target.shape, copy.target.chunks),
        cropping_(copy.source ? std::optional(load::cropping_of(*copy.source)) : std::nullopt) {
    comm_.agree([&] {
      store_ = std::make_unique<PieceStore>(plan_, machine.scratch());
      if (copy.source) source_ = std::make_unique<load::OpenVariable>(*copy.source);
      for (int worker = 0; worker < plan.threads; ++worker) {
        workers_.push_back({PageBuffer(plan_.block_bytes()), file.encoder_for(variable)});
        if (cropping_)
          workers_.back().reader =
              std::make_unique<load::CroppedReader<Value>>(*source_, *cropping_, copy.decodes);
      }
    });
  }

  io::ReadCounts run(const Journal& journal) {
    const auto run_dealt = [&](Index count, const char* activity, auto work, auto receive) {
      load::ReadAhead ahead(parallel::dealt_count(comm_, count), [&](Index own, int worker) {
        const Index number = parallel::dealt_number(comm_, own);
        const auto& reader = workers_[worker].reader;
        if (!reader || (work == &Copier::write) != (plan_.route() == Route::direct)) return false;
        const Box box = work == &Copier::write ? plan_.writes().box(number) : plan_.reads().box(number);
        return std::ranges::all_of(plan_.writes().blocks_in(box),
                                   [&](Index write) { return is_done(write); }) ||
               reader->expect(box);
      });
      const auto task = [&](Index own, int worker, parallel::Mailbox& mailbox) {
        ahead.reach(own, worker);
        (this->*work)(parallel::dealt_number(comm_, own), workers_[worker], mailbox);
      };
      parallel::run_tasks(comm_, machine_.pool(),
                          {parallel::dealt_count(comm_, count), static_cast<int>(workers_.size()),
                           activity + copy_.target.name, task, receive},
                          journal);
    };
    if (plan_.route() != Route::direct)
      run_dealt(plan_.reads().count(), "reading ", &Copier::scatter,
                [&](std::span<const std::byte> message) { keep(message); });
    run_dealt(plan_.writes().count(), "writing ", &Copier::write,
              [&](std::span<const std::byte> message) { file_.receive(message); });

    if (copy_.is_field) source_->check_values(comm_);
    return source_ ? source_->counts() : io::ReadCounts();
  }

 private:
  struct Worker {
    PageBuffer block;
    io::ChunkEncoder encoder;
    std::unique_ptr<load::CroppedReader<Value>> reader;
    std::vector<std::byte> buffer;
  };

  /// Fills the worker's block with the source's values in the target's type.
  void read_block(const Box& box, Worker& worker, parallel::Mailbox& mailbox) const {
    auto* block = worker.block.template data<std::byte>();
    if (!copy_.source)
      return copy_region(box, as_target(std::span(copy_.held), worker.buffer), whole(copy_.target.shape),
                         block, box, size_);
    worker.reader->read(box, [&](const Box& part, std::span<const Value> values) {
      copy_region(part, as_target(values, worker.buffer), part, block, box, size_);
      mailbox.serve();
      throw_if_stopped();
    });
  }

  template <class Number>
  const std::byte* as_target(std::span<const Number> values, std::vector<std::byte>& buffer) const {
    const io::StoredType target = {copy_.target.type, std::endian::native == std::endian::big};
    if (io::is_native<Number>(target)) return std::as_bytes(values).data();
    if (size_ == 8 && !copy_.is_time) check_exact(values);
    io::store(target, values, io::room_for(std::ssize(values) * size_, buffer).data());
    return buffer.data();
  }

  /// Numbers at the very ends of the range are fill values, and stay so.
  template <class Number>
  void check_exact(std::span<const Number> integers) const {
    if (std::ranges::none_of(integers, [](double x) {
          return std::abs(x) >= 0x1p53 && x != -0x1p63 && x != 0x1p63 && x != 0x1p64;
        }))
      return;
    throw input_error(
        "{} holds integers of 2^53 or more, which eofkit cannot copy exactly. Remove it from the input.",
        copy_.target.name);
  }

  /// Calls `visit(part, offset)` for the stretches of a piece, each small enough for one transfer.
  template <class Visit>
  void for_each_transfer(Index write, const Box& piece, Visit visit) const {
    const BlockGrid parts = BlockGrid::of_size(shape_of(piece), transfer_bytes / size_);
    Index offset = plan_.offset_of(write, piece);
    for (Index number = 0; number < parts.count(); ++number) {
      Box part = parts.box(number);
      for (std::size_t d = 0; d < part.size(); ++d)
        part[d] = {piece[d].begin + part[d].begin, piece[d].begin + part[d].end};
      visit(part, std::exchange(offset, offset + volume(part) * size_));
    }
  }

  [[nodiscard]] bool is_logged(Index chunk) const { return logs_ != nullptr && logs_->has(variable_, chunk); }
  /// Whether an earlier run has left all of a block.
  [[nodiscard]] bool is_done(Index write) const {
    return logs_ != nullptr && std::ranges::all_of(chunks_.blocks_in(plan_.writes().box(write)),
                                                   [&](Index chunk) { return is_logged(chunk); });
  }

  /// A message is an offset in the store and the bytes for it.
  void scatter(Index read, Worker& worker, parallel::Mailbox& mailbox) {
    const Box box = plan_.reads().box(read);
    std::vector<Index> writes = plan_.writes().blocks_in(box);
    std::erase_if(writes, [&](Index write) { return is_done(write); });
    if (!writes.empty()) read_block(box, worker, mailbox);
    for (const Index write : writes) {
      for_each_transfer(write, intersect(box, plan_.writes().box(write)), [&](const Box& part, Index offset) {
        const auto fill = [&](std::span<std::byte> message) {
          std::memcpy(message.data(), &offset, sizeof offset);
          copy_region(part, worker.block.template data<std::byte>(), box, &message[sizeof offset], part,
                      size_);
        };
        const Index bytes = bytes_of<Index> + volume(part) * size_;
        if (const int owner = static_cast<int>(write % comm_.size()); owner != comm_.rank())
          return mailbox.post(owner, bytes, fill);
        const std::span<std::byte> message = io::room_for(bytes, worker.buffer);
        fill(message);
        keep(message);
        mailbox.serve();
      });
    }
  }

  void keep(std::span<const std::byte> message) const {
    Index offset = 0;
    std::memcpy(&offset, message.data(), sizeof offset);
    store_->put(offset, message.subspan(sizeof offset));
  }

  void write(Index number, Worker& worker, parallel::Mailbox& mailbox) {
    if (is_done(number)) return;
    const Box box = plan_.writes().box(number);
    auto* block = worker.block.template data<std::byte>();
    if (plan_.route() == Route::direct) {
      read_block(box, worker, mailbox);
    } else {
      for (const Index read : plan_.reads().blocks_in(box)) {
        for_each_transfer(number, intersect(box, plan_.reads().box(read)),
                          [&](const Box& part, Index offset) {
                            copy_region(part, store_->get(offset, volume(part) * size_, worker.buffer), part,
                                        block, box, size_);
                          });
      }
    }
    const std::span<std::byte> padded = io::room_for(volume(chunks_.block()) * size_, worker.buffer);
    for (const Index chunk : chunks_.blocks_in(box)) {
      throw_if_stopped();
      if (is_logged(chunk)) continue;
      const Box part = chunks_.box(chunk);
      Box full = part;
      for (std::size_t d = 0; d < full.size(); ++d) full[d].end = full[d].begin + chunks_.block()[d];
      if (full != part) std::ranges::fill(padded, std::byte{0});
      copy_region(part, block, box, padded.data(), full, size_);
      const std::span<const std::byte> encoded = worker.encoder.encode(padded);
      logs_ == nullptr ? file_.put(mailbox, variable_, chunk, encoded)
                       : logs_->append(variable_, chunk, encoded);
    }
  }

  runtime::Machine& machine_;
  const parallel::Communicator& comm_;
  const Copy& copy_;
  const plan::Rechunking& plan_;
  results::ChunkedFile& file_;
  results::ChunkLogs* logs_;
  Index variable_;
  Index size_;  ///< Of a value.
  BlockGrid chunks_;
  std::optional<plan::Cropping> cropping_;
  std::unique_ptr<PieceStore> store_;
  std::unique_ptr<load::OpenVariable> source_;
  std::vector<Worker> workers_;
};

/// Collective. Moves the chunks from the logs to the output.
void assemble(runtime::Machine& machine, const results::ChunkLogs& logs, results::ChunkedFile& file,
              const Journal& journal) {
  const auto replay = [&](Index log, int /*worker*/, parallel::Mailbox& mailbox) {
    logs.replay(log, [&](Index variable, Index chunk, std::span<const std::byte> encoded) {
      file.put(mailbox, variable, chunk, encoded);
    });
  };
  parallel::run_tasks(machine.comm(), machine.pool(),
                      {logs.size(), 1, "assembling", replay,
                       [&](std::span<const std::byte> message) { file.receive(message); }},
                      journal);
}

}  // namespace

std::map<Index, CopyPlan> plan_copies(const runtime::Machine& machine, std::span<const Copy> copies,
                                      io::Compression compression, const Footprint& output) {
  std::map<Index, CopyNeeds> needs;
  Footprints neediest = {output};
  const auto least_of = [](const Footprints& parts) { return runtime::MemoryPlan(0, parts).least(); };
  for (Index i = 0; i < std::ssize(copies); ++i) {
    if (volume(copies[i].target.shape) == 0) continue;
    const Footprints own =
        needs.try_emplace(i, copies[i], compression, machine.comm().size(), machine.threads())
            .first->second.footprints(output);
    if (least_of(own) > least_of(neediest)) neediest = own;
  }
  // If that fits, all do.
  const runtime::MemoryPlan memory = machine.plan_memory(neediest);
  std::map<Index, CopyPlan> plans;
  for (const auto& [i, own] : needs) plans.emplace(i, own.plan(memory.spare(), output));
  return plans;
}

io::ReadCounts copy_arrays(runtime::Machine& machine, std::span<const Copy> copies,
                           const std::map<Index, CopyPlan>& plans, results::ChunkedFile& file,
                           results::ChunkLogs* logs, const Journal& journal) {
  io::ReadCounts counts;
  try {
    for (const auto& [i, plan] : plans) {
      counts += is_read_as_float(copies[i])
                    ? Copier<float>(machine, copies[i], plan, file, logs, i).run(journal)
                    : Copier<double>(machine, copies[i], plan, file, logs, i).run(journal);
      parallel::release_free_memory();
    }
  } catch (const parallel::SharedError& error) {
    if (error.kind() == ErrorKind::stopped && logs != nullptr) machine.comm().agree([&] { logs->sync(); });
    throw;
  }
  if (logs != nullptr) assemble(machine, *logs, file, journal);
  return counts;
}

}  // namespace eofkit::analysis
