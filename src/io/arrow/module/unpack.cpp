#include <arrow/io/compressed.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>

#include "io/arrow/module/module.hpp"
#include "io/arrow/module/source_file.hpp"

namespace eofkit::io::with_arrow {

TextStream unpack(std::shared_ptr<const ByteSource> bytes, const std::string& compression) {
  const auto value_of = [compression](auto result) {
    if (!result.ok())
      throw input_error("it cannot be unpacked as {}: {}. {}", compression, result.status().message(),
                        replace_the_file);
    return std::move(result).ValueUnsafe();
  };
  using arrow::util::Codec;
  const std::shared_ptr<Codec> codec =
      value_of(Codec::Create(value_of(Codec::GetCompressionType(compression))));
  const Range all = {0, bytes->size()};
  const auto source = std::make_shared<SourceFile>(std::move(bytes));
  source->follow({all});
  const auto stream =
      value_of(arrow::io::CompressedInputStream::Make(codec.get(), source, arrow::system_memory_pool()));
  return [codec, stream, value_of](Index count) {
    std::string text(count, '\0');
    text.resize(value_of(stream->Read(count, text.data())));
    return text;
  };
}

}  // namespace eofkit::io::with_arrow
