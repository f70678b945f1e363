#include "load/plan/rechunking.hpp"

#include <numeric>

namespace eofkit::plan {
namespace {

constexpr Index usual_block_bytes = 4 * mebibyte;
constexpr Index good_piece_bytes = 256 * kibibyte;
constexpr Index good_run_bytes = 32 * kibibyte;  ///< Of a source without chunks.
constexpr Index least_run_bytes = 4 * kibibyte;
constexpr double tolerable_decoding = 1.3;  ///< Times the source, where blocks cut its chunks.

Shape source_chunk(const RechunkJob& job) {
  Shape chunk = Cuts(job.source_chunks).largest();
  for (Index& length : chunk) length = std::max<Index>(length, 1);
  return chunk;
}

/// Lengthens one side of a block towards `goal` in steps of `unit`, as far as `limit` elements allow.
void stretch(Shape& block, std::size_t d, Index unit, Index goal, Index length, Index limit) {
  const Index most = limit / (volume(block) / block[d]);
  const Index wanted = std::min(round_up(goal, unit), length);
  block[d] = std::max(block[d], wanted <= most ? wanted : most / unit * unit);
}

/// How many times over a dimension's chunks are decoded when it is read in blocks of this length.
double decoding_along(const std::vector<Range>& chunks, Index block) {
  Index decoded = 0;
  for (const Range chunk : chunks)
    decoded += chunk.size() * ((chunk.end - 1) / block - chunk.begin / block + 1);
  return chunks.empty() ? 1 : real(decoded) / real(chunks.back().end);
}

}  // namespace

std::vector<Range> joined_chunks(std::span<const Range> chunks, Index length, Index longest) {
  std::vector<Range> ranges;
  for (Index first = 0; chunks.empty() && first < length; first += longest)
    ranges.push_back({first, std::min(first + longest, length)});
  for (const Range chunk : chunks) {
    if (ranges.empty() || chunk.end - ranges.back().begin > longest) ranges.push_back(chunk);
    ranges.back().end = chunk.end;
  }
  return ranges;
}

Index Rechunking::least_block_bytes(const RechunkJob& job) {
  return std::max(volume(source_chunk(job)), volume(job.target_chunk)) * job.value_size;
}

Rechunking::Rechunking(RechunkJob job) : job_(std::move(job)), writes_(job_.shape, job_.target_chunk) {
  require(job_.memory >= job_.threads * least_block_bytes(job_), "room for a block on each thread");
  // Every thread should get a few blocks.
  const Index balanced =
      std::max(volume(job_.shape) / (2 * job_.ranks * job_.threads), usual_block_bytes / job_.value_size);
  const Index limit = std::min(job_.memory / job_.threads / job_.value_size, balanced);
  if (plan_direct(std::max(limit, least_block_bytes(job_) / job_.value_size))) return;
  plan_exchange(limit);
  route_ = job_.threads * block_bytes() + store_bytes() <= job_.memory ? Route::through_memory
                                                                       : Route::through_scratch;
}

bool Rechunking::plan_direct(Index limit) {
  const Shape& shape = job_.shape;
  const Shape& target = job_.target_chunk;
  const Shape source = source_chunk(job_);
  Shape block;
  for (std::size_t d = 0; d < shape.size(); ++d)
    block.push_back(std::min(round_up(source[d], target[d]), shape[d]));
  if (volume(block) > limit) return false;

  double decoding = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    if (decoding_along(job_.source_chunks[d], block[d]) > 1)
      stretch(block, d, target[d], std::lcm(source[d], target[d]), shape[d], limit);
    if (decoding_along(job_.source_chunks[d], block[d]) > 1)
      stretch(block, d, target[d], 16 * source[d], shape[d], limit);
    decoding *= decoding_along(job_.source_chunks[d], block[d]);
  }
  if (decoding > tolerable_decoding) return false;

  const auto run_bytes = [&] {
    return volume(source) > 1 ? good_run_bytes : run_length(whole(shape), whole(block)) * job_.value_size;
  };
  const Shape unit = block;
  for (Index size = usual_block_bytes / job_.value_size;; size *= 2) {
    block = BlockGrid::of_size(shape, unit, std::min(size, limit)).block();
    if (run_bytes() >= good_run_bytes || size >= limit) break;
  }
  if (run_bytes() < least_run_bytes && block != shape && volume(shape) * job_.value_size > usual_block_bytes)
    return false;
  writes_ = BlockGrid(shape, block);
  return true;
}

void Rechunking::plan_exchange(Index limit) {
  const Shape& shape = job_.shape;
  const Shape& target = job_.target_chunk;
  const Shape source = source_chunk(job_);
  Shape read;
  Shape write;
  for (Index size = std::min(usual_block_bytes / job_.value_size, limit);; size = std::min(2 * size, limit)) {
    // Each kind of block grows where the other is long, and then both grow alike.
    read = BlockGrid::of_size(shape, source, std::min(size, good_run_bytes / job_.value_size)).block();
    write = target;
    for (std::size_t d = shape.size(); d-- > 0;) stretch(write, d, target[d], read[d], shape[d], size);
    for (std::size_t d = shape.size(); d-- > 0;) stretch(read, d, source[d], write[d], shape[d], size);
    for (std::size_t d = shape.size(); d-- > 0;) {
      stretch(write, d, target[d], shape[d], shape[d], size);
      stretch(read, d, source[d], write[d], shape[d], size);
    }
    if (size == limit || volume(intersect(whole(read), whole(write))) * job_.value_size >= good_piece_bytes)
      break;
  }
  std::vector<std::vector<Range>> ranges;
  for (std::size_t d = 0; d < shape.size(); ++d)
    ranges.push_back(joined_chunks(job_.source_chunks[d], shape[d], read[d]));
  reads_ = Cuts(std::move(ranges));
  writes_ = BlockGrid(shape, write);
}

Index Rechunking::block_bytes() const {
  return std::max(volume(reads_.largest()), volume(writes_.block())) * job_.value_size;
}

Index Rechunking::store_bytes() const {
  return reads_.largest().empty()
             ? 0
             : ceil_div(writes_.count(), job_.ranks) * volume(writes_.block()) * job_.value_size;
}

Index Rechunking::offset_of(Index write, const Box& piece) const {
  // The pieces of a block follow each other in row-major order. Those before this one form a slab along each
  // dimension, as thick as this piece in the dimensions before that one, and as the block in those after it.
  const Box block = writes_.box(write);
  const Shape after = strides_of(shape_of(block));
  Index offset = write / job_.ranks * volume(writes_.block());
  for (Index d = 0, before = 1; d < std::ssize(block); before *= piece[d++].size())
    offset += before * (piece[d].begin - block[d].begin) * after[d];
  return offset * job_.value_size;
}

}  // namespace eofkit::plan
