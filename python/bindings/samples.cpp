// Prepared samples in any order, for _batches.py. _core.pyi describes them.

#include "commands/samples/samples.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "eofkit/options.hpp"
#include "held.hpp"
#include "listener.hpp"
#include "lone_mpi.hpp"
#include "parts.hpp"

namespace eofkit::python {
namespace {

namespace nb = nanobind;
using commands::Samples;
using Entries = nb::ndarray<const Index, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Buffer = nb::ndarray<nb::c_contig, nb::device::cpu>;

Samples open_samples(const std::vector<nb::bytes>& paths,
                     const std::vector<std::pair<std::string, nb::bytes>>& settings, nb::handle datasets,
                     Index batch, Index sharers, const nb::callable& hear,
                     const nb::callable& show_progress) {
  PrepareRequest request;
  for (const nb::bytes& path : paths) request.input.paths.emplace_back(path.c_str(), path.size());
  for (const auto& [name, value] : settings) {
    const Option<PrepareRequest>* option = find_option(prepare_options(), name, false);
    if (option == nullptr) throw nb::value_error("there is no such option");
    option->set(request, {value.c_str(), value.size()});
  }
  const HeldInputs inputs(datasets);
  start_lone_mpi();
  Listener listener(hear, show_progress, true);
  Samples samples;
  try {
    const nb::gil_scoped_release unlocked;
    samples = commands::open_samples(request, {batch, sharers}, listener.observer());
  } catch (const Error&) {
    listener.raise_pending();
    throw;
  }
  listener.raise_pending();
  return samples;
}

/// A reader of each variable. Its threads last for one read, so a process may fork between two.
class Pass {
 public:
  Pass(const Samples& samples, int threads) : samples_(samples), threads_(threads) {
    for (const auto& source : samples.sources.of_variables) readers_.push_back(source->open());
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() = default;

  void read(const Entries& chosen, const std::vector<Buffer>& buffers) {
    const std::span<const Index> entries(chosen.data(), chosen.size());
    const auto is_sample = [&](Index entry) { return std::ranges::binary_search(samples_.entries, entry); };
    require(buffers.size() == readers_.size() && std::ranges::all_of(entries, is_sample),
            "entries of samples, and a buffer for each variable");
    parallel::ThreadPool pool(threads_);
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      const Variable& variable = samples_.variables[i];
      require(std::cmp_equal(buffers[i].nbytes(),
                             std::ssize(entries) * volume(variable.shape) * size_of(variable.type)),
              "a buffer of the samples' size");
      readers_[i]->read(pool, entries, static_cast<std::byte*>(buffers[i].data()));
    }
  }

  void check_files() const {
    for (const auto& reader : readers_) reader->check_files();
  }
  void check_values() const {
    for (const auto& reader : readers_) reader->check_values(parallel::Communicator(MPI_COMM_SELF));
  }
  void close() { readers_.clear(); }

 private:
  const Samples& samples_;
  int threads_;
  std::vector<std::unique_ptr<analysis::SampleReader>> readers_;
};

nb::list names_of_variables(const Samples& samples) {
  nb::list rows;
  for (const Variable& variable : samples.variables) rows.append(variable.name);
  return rows;
}

}  // namespace

void bind_samples(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Samples>(module, "Samples")
      .def_prop_ro("names", names_of_variables)
      .def_ro("sample_dimensions", &Samples::sample_dimensions)
      .def_ro("entries", &Samples::entries)
      .def_prop_ro("threads", [](const Samples& samples) { return samples.sources.threads; })
      .def_prop_ro("most_held", [](const Samples& samples) { return samples.sources.samples_held; });
  nb::class_<Pass>(module, "Pass")
      .def(nb::init<const Samples&, int>(), nb::keep_alive<1, 2>())
      .def("read", &Pass::read, nb::arg(), nb::arg().noconvert(), unlocked)
      .def("check_files", &Pass::check_files, unlocked)
      .def("check_values", &Pass::check_values, unlocked)
      .def("close", &Pass::close, unlocked);
  module.def("open_samples", open_samples);
}

}  // namespace eofkit::python
