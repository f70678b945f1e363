#include "analysis/two_reads/resumption.hpp"

#include <cstring>

namespace eofkit::analysis {
namespace {

/// Calls `visit(key, rows, block, its bytes)` for each block, until it returns false.
bool for_each_table_block(const std::string& key, Index rows, Index cols, const auto& visit) {
  const Index height = ceil_div(mebibyte, bytes_of<double> * cols);
  std::vector<double> values(std::min(height, rows) * cols);
  for (Index first = 0; first < rows; first += height) {
    const Range own = intersect({first, first + height}, {0, rows});
    if (!visit(fmt::format("{} from {}", key, first), own,
               linalg::View{values.data(), own.size(), cols, own.size()},
               std::as_writable_bytes(std::span(values).first(own.size() * cols))))
      return false;
  }
  return true;
}

}  // namespace

Index Resumption::steady_size(const parallel::Communicator& comm, const std::string& name, Index most,
                              double drift) const {
  if (!is_on()) return most;
  return comm.from_root([&] {
    Index size = 0;
    if (log->fetch_values(name, size) && size <= most) return size;
    size = most - static_cast<Index>(drift * real(most));
    log->keep_values(name, size);
    return size;
  });
}

void Resumption::keep_table(const std::string& key, Index rows, Index cols, const TableVisitor& get) const {
  for_each_table_block(
      key, rows, cols,
      [&](const std::string& own_key, Range own, linalg::View block, std::span<std::byte> bytes) {
        get(own, block);
        log->keep(own_key, {}, bytes);
        return true;
      });
}

bool Resumption::fetch_table(const std::string& key, Index rows, Index cols, const TableVisitor& put) const {
  std::vector<std::byte> buffer;
  return for_each_table_block(
      key, rows, cols,
      [&](const std::string& own_key, Range own, linalg::View block, std::span<std::byte> bytes) {
        const auto record = log->fetch(own_key, buffer);
        if (!record || record->size() != bytes.size()) return false;
        std::memcpy(bytes.data(), record->data(), bytes.size());
        put(own, block);
        return true;
      });
}

void Resumption::keep_matrix(const std::string& key, linalg::ConstView matrix) const {
  keep_table(key, matrix.rows, matrix.cols,
             [&](Range rows, linalg::View block) { linalg::copy(matrix.row_block(rows), block); });
}

bool Resumption::fetch_matrix(const std::string& key, linalg::View matrix) const {
  return fetch_table(key, matrix.rows, matrix.cols,
                     [&](Range rows, linalg::View block) { linalg::copy(block, matrix.row_block(rows)); });
}

void Resumption::offer(const std::function<void()>& update) const {
  if (is_on()) progress->offer(update);
}

}  // namespace eofkit::analysis
