#include <cmath>

#include <arrow/io/file.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/ranges.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include "io/arrow/module/module.hpp"

namespace eofkit::io::with_arrow {
namespace {

using Type = OutputColumn::Type;

parquet::schema::NodePtr node_of(const OutputColumn& column) {
  const auto make = [&](parquet::Type::type stored,
                        const std::shared_ptr<const parquet::LogicalType>& logical = {}) {
    return parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL, logical, stored);
  };
  switch (column.type) {
    case Type::float32: return make(parquet::Type::FLOAT);
    case Type::float64: return make(parquet::Type::DOUBLE);
    case Type::integer: return make(parquet::Type::INT64);
    case Type::boolean: return make(parquet::Type::BOOLEAN);
    case Type::text: return make(parquet::Type::BYTE_ARRAY, parquet::LogicalType::String());
    case Type::instant: break;
  }
  return make(parquet::Type::INT64,
              parquet::LogicalType::Timestamp(false, parquet::LogicalType::TimeUnit::MICROS));
}

bool is_null(double number) { return std::isnan(number); }
bool is_null(const std::string& text) { return text.empty(); }

template <class Writer, class Cell>
void write_cells(parquet::ColumnWriter& writer, const std::vector<Cell>& cells, const auto& stored_of) {
  std::vector<std::int16_t> levels;
  const auto stored = std::make_unique<typename Writer::T[]>(cells.size());  // NOLINT(*-avoid-c-arrays)
  std::size_t count = 0;
  for (const Cell& cell : cells) {
    levels.push_back(is_null(cell) ? 0 : 1);
    if (!is_null(cell)) stored[count++] = stored_of(cell);
  }
  dynamic_cast<Writer&>(writer).WriteBatch(std::ssize(cells), levels.data(), nullptr, stored.get());
}

void write_column(parquet::ColumnWriter& writer, const OutputColumn& column) {
  const std::vector<double>& numbers = column.numbers;
  switch (column.type) {
    case Type::float32:
      return write_cells<parquet::FloatWriter>(writer, numbers,
                                               [](double x) { return static_cast<float>(x); });
    case Type::float64: return write_cells<parquet::DoubleWriter>(writer, numbers, std::identity());
    case Type::integer:
      return write_cells<parquet::Int64Writer>(writer, numbers, [](double x) { return std::llround(x); });
    case Type::boolean:
      return write_cells<parquet::BoolWriter>(writer, numbers, [](double x) { return x != 0; });
    case Type::instant:
      return write_cells<parquet::Int64Writer>(writer, numbers,
                                               [](double x) { return std::llround(x * 1e6); });
    case Type::text:
      return write_cells<parquet::ByteArrayWriter>(
          writer, column.texts, [](std::string_view text) { return parquet::ByteArray(text); });
  }
}

/// Runs `work`, and turns Arrow's complaints into failures.
template <class Work>
void as_output(Work&& work) {
  try {
    work();
  } catch (const parquet::ParquetException& fault) {
    throw failure("writing it failed: {}. Make room, or write to another folder.", fault.what());
  }
}

class ParquetWriter final : public TableWriter {
 public:
  explicit ParquetWriter(const std::string& path) {
    as_output([&] { PARQUET_ASSIGN_OR_THROW(file_, arrow::io::FileOutputStream::Open(path)); });
  }

  void write(std::span<const OutputColumn> columns) override {
    as_output([&] {
      if (!writer_) start(columns);
      parquet::RowGroupWriter& group = *writer_->AppendRowGroup();
      for (const OutputColumn& column : columns) write_column(*group.NextColumn(), column);
      group.Close();
    });
  }

  void close(const Attributes& attributes) override {
    const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (const Attribute& attribute : attributes)
      metadata->Append(attribute.name,
                       fmt::format("{}{}", attribute.text, fmt::join(attribute.numbers, " ")));
    as_output([&] {
      writer_->AddKeyValueMetadata(metadata);
      writer_->Close();
      PARQUET_THROW_NOT_OK(file_->Close());
    });
  }

 private:
  void start(std::span<const OutputColumn> columns) {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())
        ->compression(parquet::Compression::SNAPPY)
        ->disable_dictionary()
        ->disable_write_page_index();
    parquet::schema::NodeVector fields;
    for (const OutputColumn& column : columns) {
      fields.push_back(node_of(column));
      if (column.type == Type::text) properties.enable_dictionary(column.name);
    }
    const auto root = parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields);
    writer_ = parquet::ParquetFileWriter::Open(
        file_, std::static_pointer_cast<parquet::schema::GroupNode>(root), properties.build());
  }

  std::shared_ptr<arrow::io::FileOutputStream> file_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
};

}  // namespace

std::unique_ptr<TableWriter> create_parquet(const std::string& path) {
  return std::make_unique<ParquetWriter>(path);
}

}  // namespace eofkit::io::with_arrow
