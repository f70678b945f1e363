#include "results/writers/root_writer.hpp"

namespace eofkit::results {

RootWriter::RootWriter(const parallel::Communicator& comm, const io::StagedFile* file, Factory* create,
                       const std::function<Schema()>& describe)
    : comm_(comm), file_(file) {
  comm.from_root([&] {
    schema_ = describe();
    file->check_room(io::data_size(schema_));
    writer_ = about(file->path(), [&] { return create(file->staging_path(), schema_, {}); });
  });
}

void RootWriter::attempt(const std::function<void()>& work) {
  if (writer_) guard(work);
}

void RootWriter::guard(const std::function<void()>& work) {
  if (fault_) return;
  try {
    work();
  } catch (...) {
    fault_ = std::current_exception();
  }
}

void RootWriter::write(const std::string& variable, const Box& box, std::span<const double> values) {
  attempt([&] { about(file_->path(), [&] { writer_->write(variable, box, values); }); });
}

void RootWriter::write(const std::string& variable, std::span<const double> values) {
  if (writer_) write(variable, whole(schema_.find(variable)->shape), values);
}

void RootWriter::close() {
  attempt([&] { about(file_->path(), [&] { writer_->close(); }); });
  check();
}

}  // namespace eofkit::results
