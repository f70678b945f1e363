#include <array>

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>

#include "io/arrow/module/column_cursor.hpp"
#include "io/arrow/module/local_days.hpp"
#include "io/arrow/module/module.hpp"
#include "io/arrow/module/source_file.hpp"

namespace eofkit::io::with_arrow {
namespace {

constexpr Index rows_in_batch = 8 * kibibyte;

/// Runs `work`, and turns Arrow's complaints about a file into input errors.
template <class Work>
decltype(auto) as_input(Work&& work) {
  try {
    return work();
  } catch (const parquet::ParquetException& fault) {
    const std::string_view cause = fault.what();
    throw input_error("it cannot be read as Parquet: {}. {}",
                      cause.substr(0, cause.find_last_not_of(".\n") + 1), replace_the_file);
  }
}

class ParquetFile final : public TableFile {
 public:
  explicit ParquetFile(std::shared_ptr<const ByteSource> bytes)
      : bytes_(std::move(bytes)), source_(std::make_shared<SourceFile>(bytes_)) {
    // Arrow's own allocator would keep what is freed.
    parquet::ReaderProperties properties(arrow::system_memory_pool());
    properties.enable_buffered_stream();
    properties.set_buffer_size(256 * kibibyte);
    properties.set_page_checksum_verification(true);
    reader_ = parquet::ParquetFileReader::Open(source_, properties);
    footer_ = reader_->metadata();
    zones_ = zones_of(*footer_);
    for (int leaf = 0; leaf < footer_->num_columns(); ++leaf) {
      const parquet::ColumnDescriptor& stored = *footer_->schema()->Column(leaf);
      Column column = describe(stored);
      // Spark's vectors have a list of indices, which is null if they are dense, and then one of values.
      if (leaf > 0 && column.kind == Column::Kind::list && column.name == columns_.back().name) {
        const bool is_vector = footer_->schema()->Column(leaf - 1)->path()->ToDotVector()[1] == "indices";
        columns_.back().kind = Column::Kind::other;
        if (!is_vector) column.kind = Column::Kind::other;
      }
      columns_.push_back(std::move(column));
    }
  }

  [[nodiscard]] const std::vector<Column>& columns() const override { return columns_; }
  [[nodiscard]] Index parts() const override { return footer_->num_row_groups(); }
  [[nodiscard]] Index columns_at_once() const override { return 8; }

  [[nodiscard]] std::string metadata(const std::string& key) const override {
    const auto& all = footer_->key_value_metadata();
    return all ? all->Get(key).ValueOr("") : "";
  }

  [[nodiscard]] Index rows_in(Index part) const override {
    const Index rows = as_input([&] { return footer_->RowGroup(narrow<int>(part))->num_rows(); });
    if (rows < 0 || rows > Index{1} << 40) throw input_error("its footer is damaged. {}", replace_the_file);
    return rows;
  }

  [[nodiscard]] std::optional<std::pair<double, double>> extremes(Index part, Index column) const override {
    const auto stored = as_input([&] {
      return extremes_of(*footer_->RowGroup(narrow<int>(part))->ColumnChunk(narrow<int>(column)),
                         *footer_->schema()->Column(narrow<int>(column)));
    });
    if (!stored || !zones_[column]) return stored;
    constexpr double day = 86400;  // They may stand for local days.
    return std::pair(stored->first - day, stored->second + day);
  }

  void expect(Index part, std::span<const Index> columns) const override {
    std::vector<ByteRange> starts;
    for (const Range stretch : as_input([&] { return stretches_of(part, columns); }))
      starts.push_back({"", stretch.begin, std::min(stretch.size(), piece_bytes)});
    bytes_->expect(starts);
  }

  void read(Index part, const Projection& projection,
            const std::function<void(const RowBatch&)>& visit) override {
    as_input([&] {
      const Index rows = rows_in(part);
      if (rows == 0) return;
      const auto group = reader_->RowGroup(narrow<int>(part));
      std::vector<Index> all = projection.keys;
      append(all, projection.values);
      expect(part, all);
      source_->follow(stretches_of(part, all));
      const std::size_t keys = projection.keys.size();
      std::vector<std::unique_ptr<ColumnCursor>> cursors;
      for (const Index column : all)
        cursors.push_back(ColumnCursor::open(*group, narrow<int>(column), cursors.size() < keys));
      batch_.keys.resize(keys);
      std::vector<std::vector<std::array<double, 2>>> local_days(keys);
      batch_.values.resize(projection.values.size());
      for (Index done = 0; done < rows; done += batch_.rows) {
        batch_.rows = std::min(rows_in_batch, rows - done);
        for (std::size_t i = 0; i < all.size(); ++i) {
          about("column " + columns_[all[i]].name, [&] {
            i < keys ? cursors[i]->read(batch_.rows, batch_.keys[i])
                     : cursors[i]->read(batch_.rows, batch_.values[i - keys]);
          });
          if (i < keys && zones_[all[i]]) add_local_days(zones_[all[i]], batch_.keys[i], local_days[i]);
        }
        visit(batch_);
      }
    });
  }

  void read_lists(Index part, Index column,
                  const std::function<bool(std::span<const double>)>& visit) override {
    as_input([&] {
      if (rows_in(part) == 0) return;
      const auto group = reader_->RowGroup(narrow<int>(part));
      const std::string& name = columns_[column].name;
      if (column > 0 && columns_[column - 1].name == name) {
        ColumnCursor::open(*group, narrow<int>(column - 1), false)->read_lists([&](auto indices) {
          if (indices.empty()) return true;
          throw input_error("{} holds sparse vectors. Make arrays of them with Spark's vector_to_array.",
                            name);
        });
      }
      source_->follow(stretches_of(part, std::array{column}));
      ColumnCursor::open(*group, narrow<int>(column), false)->read_lists(visit);
    });
  }

 private:
  [[nodiscard]] std::vector<Range> stretches_of(Index part, std::span<const Index> columns) const {
    const auto group = footer_->RowGroup(narrow<int>(part));
    const Index file_size = source_->GetSize().ValueOr(0);
    std::vector<Range> stretches;
    for (const Index column : columns) {
      const auto chunk = group->ColumnChunk(narrow<int>(column));
      const Index dictionary = chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : 0;
      const Index start = dictionary > 0 ? dictionary : chunk->data_page_offset();
      const Index size = chunk->total_compressed_size();
      if (start >= 0 && size > 0 && size <= file_size - start) stretches.push_back({start, start + size});
    }
    return stretches;
  }

  std::shared_ptr<const ByteSource> bytes_;
  std::shared_ptr<SourceFile> source_;
  std::unique_ptr<parquet::ParquetFileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::vector<Column> columns_;
  std::vector<Zone> zones_;
  RowBatch batch_;
};

}  // namespace

std::unique_ptr<TableFile> open_parquet(std::shared_ptr<const ByteSource> bytes) {
  return as_input([&] { return std::make_unique<ParquetFile>(std::move(bytes)); });
}

}  // namespace eofkit::io::with_arrow
