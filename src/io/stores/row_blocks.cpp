#include "io/stores/row_blocks.hpp"

#include <cmath>

#include "io/flat_array.hpp"
#include "io/json.hpp"
#include "io/limits.hpp"

namespace eofkit::io {
namespace {

struct RowBlock {
  std::string file;
  Range rows;
};

struct BlockedMatrix {
  Variable variable;
  std::shared_ptr<const ByteSource> folder;
  std::vector<RowBlock> blocks;  ///< They tile the rows, and none is empty.

  [[nodiscard]] StoredType stored() const { return {.type = variable.type, .big_endian = false}; }
  [[nodiscard]] Index row_bytes() const { return variable.shape[1] * stored().size(); }

  /// Calls `visit(block, offset in its file, places in the box)` for each contiguous run of `box`.
  void for_each_run(const Box& box, const std::function<void(const RowBlock&, Index, Range)>& visit) const {
    const auto end_of = [](const RowBlock& block) { return block.rows.end; };
    for (auto block = std::ranges::upper_bound(blocks, box[0].begin, {}, end_of);
         block != blocks.end() && block->rows.begin < box[0].end; ++block) {
      const Range rows = {std::max(box[0].begin, block->rows.begin), std::min(box[0].end, block->rows.end)};
      const Index before = (rows.begin - box[0].begin) * box[1].size();
      const FlatLayout layout = {stored(), {block->rows.size(), variable.shape[1]}};
      const Box within = {{rows.begin - block->rows.begin, rows.end - block->rows.begin}, box[1]};
      layout.for_each_run(within, [&](Index offset, Index position, Index count) {
        visit(*block, offset, {before + position, before + position + count});
      });
    }
  }
};

class BlockedArray final : public Array {
 public:
  explicit BlockedArray(std::shared_ptr<const BlockedMatrix> matrix) : matrix_(std::move(matrix)) {}

  void read(const Box& box, Destination destination, Workspace& workspace) const override {
    using Run = std::pair<const RowBlock*, Range>;
    const StoredType stored = matrix_->stored();
    const Index size = stored.size();
    std::byte* const place = native_place(stored, destination);
    Batch<Run> batch(matrix_->folder.get(), workspace.bytes, [&](const Run& run, std::optional<Index> bytes) {
      if (bytes != run.first->rows.size() * matrix_->row_bytes())
        throw input_error("its block {} is {}. Every node must see the folder that Spark's executors wrote.",
                          run.first->file, bytes ? "of the wrong size" : "not there");
      if (place == nullptr)
        load(stored, workspace.bytes.data(), subspan(destination, run.second.begin, run.second.size()));
    });
    matrix_->for_each_run(box, [&](const RowBlock& block, Index offset, Range places) {
      if (block.file.empty()) {
        return std::visit([](auto values) { std::ranges::fill(values, NAN); },
                          subspan(destination, places.begin, places.size()));
      }
      std::byte* const start = place != nullptr ? place + places.begin * size : nullptr;
      batch.add({block.file, offset, places.size() * size, start}, {&block, places});
    });
    batch.finish();
    workspace.counts += {.bytes_read = volume(box) * size, .bytes_decoded = volume(box) * size};
  }

  void expect(std::span<const Box> boxes) const override {
    std::vector<ByteRange> batch;
    for (const Box& box : boxes) {
      matrix_->for_each_run(box, [&](const RowBlock& block, Index offset, Range places) {
        if (!block.file.empty())
          batch.push_back({block.file, offset, places.size() * matrix_->stored().size()});
      });
    }
    matrix_->folder->expect(batch);
  }

 private:
  std::shared_ptr<const BlockedMatrix> matrix_;
};

class BlockedFile final : public File {
 public:
  explicit BlockedFile(BlockedMatrix matrix) : matrix_(std::make_shared<BlockedMatrix>(std::move(matrix))) {}

  [[nodiscard]] Schema schema() const override {
    Schema schema;
    schema.variables.push_back(matrix_->variable);
    return schema;
  }
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override {
    (void)position_of(variable, schema());
    return std::make_unique<BlockedArray>(matrix_);
  }

 private:
  std::shared_ptr<const BlockedMatrix> matrix_;
};

std::vector<RowBlock> parse_row_blocks(const Json& listed) {
  std::vector<RowBlock> blocks;
  Index rows = 0;
  for (const Json& block : listed.items()) {
    const std::string file = block["file"].text_or("");
    if (file.find('/') != std::string::npos) block["file"].refuse("the name of a file beside the list");
    const Index count = block["rows"].integer(0);
    check_count(count, largest_variable - rows, "row");
    if (count > 0) blocks.push_back({file, {rows, rows + count}});
    rows += count;
  }
  if (blocks.empty()) listed.refuse("a list of blocks with some rows");
  return blocks;
}

}  // namespace

bool lists_row_blocks(const ByteSource& bytes) {
  constexpr std::string_view start = R"({"eofkit_row_blocks":)";
  return bytes.text_at(0, std::ssize(start)) == start;
}

std::shared_ptr<const File> open_row_blocks(const ByteSource& list) {
  check_size(real(list.size()), largest_metadata, "the list of blocks");
  const Json document = Json::parse(list.text_at(0, list.size()));
  if (document["eofkit_row_blocks"].integer(1) != 1)
    throw input_error("a later eofkit wrote this. Install the same version on every node.");
  const std::string type = document["type"].text();
  if (type != "float32" && type != "float64") document["type"].refuse("float32 or float64");

  BlockedMatrix matrix;
  const std::string folder = list.name().substr(0, list.name().rfind('/') + 1);
  matrix.folder = open_bytes(folder.empty() ? "." : folder);
  matrix.blocks = parse_row_blocks(document["blocks"]);
  matrix.variable.name = document["name"].text();
  matrix.variable.type = type == "float32" ? ValueType::float32 : ValueType::float64;
  matrix.variable.dimensions.resize(2);
  matrix.variable.shape = {matrix.blocks.back().rows.end, document["columns"].integer(1)};
  check_limits(matrix.variable);
  return std::make_shared<BlockedFile>(std::move(matrix));
}

}  // namespace eofkit::io
