#include "results/writers/root_writer.hpp"

namespace eofkit::results {

Contents::Contents(Schema schema, const std::string& title) : schema_(std::move(schema)) {
  schema_.attributes.set("Conventions", "CF-1.11");
  schema_.attributes.set("title", title);
}

void Contents::add(HeldVariable held) {
  schema_.variables.push_back(std::move(held.variable));
  values_.push_back(std::move(held.values));
}

std::unique_ptr<io::Writer> Contents::create(const io::StagedFile& file, WriterFactory* factory) const {
  const std::string url = file.staging_url();
  if (url.empty()) file.check_room(io::data_size(schema_));
  return about(file.path(), [&] {
    std::unique_ptr<io::Writer> writer = factory(url.empty() ? file.staging_path() : url, schema_, {});
    const std::span added = std::span(schema_.variables).last(values_.size());
    for (std::size_t i = 0; i < added.size(); ++i) {
      if (!values_[i].empty()) writer->write(added[i].name, whole(added[i].shape), values_[i]);
    }
    return writer;
  });
}

RootWriter::RootWriter(const parallel::Communicator& comm, const io::StagedFile* file, WriterFactory* factory,
                       const std::function<Contents()>& describe)
    : comm_(comm), file_(file) {
  attempt([&] {
    const Contents contents = describe();
    schema_ = contents.schema();
    writer_ = contents.create(*file, factory);
  });
}

void RootWriter::write(const std::string& variable, const Box& box, std::span<const double> values) {
  about(file_->path(), [&] { writer_->write(variable, box, values); });
}

void RootWriter::write(const std::string& variable, std::span<const double> values) {
  write(variable, whole(schema_.find(variable)->shape), values);
}

void RootWriter::close() {
  attempt([&] { about(file_->path(), [&] { writer_->close(); }); });
}

}  // namespace eofkit::results
