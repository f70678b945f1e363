// Rank 0 makes the page alone: it reads each pattern once, which is little beside the analysis.

#include "commands/report.hpp"

#include <filesystem>

#include "eofkit/modes.hpp"
#include "eofkit/options.hpp"
#include "io/bytes/paths.hpp"
#include "io/writer.hpp"
#include "results/modes/pc_file.hpp"
#include "results/report/page.hpp"
#include "runtime/command.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

/// Collective. `file` is null except on rank 0. Returns a description of the page.
std::string draw_page(const parallel::Communicator& comm, const html::Contents& contents, Index modes,
                      const io::StagedFile* file, const Journal& journal) {
  return comm.from_root([&] {
    const html::PageSummary page = html::write_page(contents, modes, *file, journal);
    for (const std::string& reduction : page.reductions) journal.info("For the report: " + reduction);
    return fmt::format("{} in {} ({})", counted(page.modes, "mode"), file->path(),
                       byte_size(real(page.bytes)));
  });
}

struct ReportSpec {
  spec::Run run;
  std::string modes;
  Index count = 0;
};

ReportSpec parse_report(const ReportRequest& request) {
  ReportSpec spec{spec::parse_run("report", report_options(), request), admit(request.modes), request.count};
  spec.run.threads = 1;
  spec.run.require_output("modes.html");
  commands::check_page_name(request.output);
  if (request.count < 0) throw input_error("<modes> cannot be negative, as {} is.", request.count);
  return spec;
}

ReportResult run_report(const parallel::Communicator& comm, const ReportSpec& request, Journal& journal) {
  const html::Contents contents = html::open_contents(comm, request.modes);
  runtime::RunContext context(comm, request.run, journal);
  if (request.count > contents.modes && request.count != all_modes)
    journal.notice("{} has only {}, and not the {} asked for.", request.modes,
                   counted(contents.modes, "mode"), request.count);
  if (std::min(request.count, contents.modes) > html::most_modes)
    journal.notice("A report draws {} modes at most.", html::most_modes);

  const double memory = comm.from_root([&] { return html::page_memory(contents); });
  (void)context.machine().plan_memory({{"report", memory}});

  const std::string description = draw_page(comm, contents, request.count, context.output(), journal);
  context.finish({});
  return {description + "\n"};
}

}  // namespace

bool commands::needs_draft_modes(const spec::Run& run, const std::string& page) {
  return !page.empty() &&
         (run.output.empty() || results::is_table_output(run.output) || io::has_hdf5_suffix(run.output));
}

void commands::check_page_name(const std::string& path) {
  if (!is_one_of(lower(std::filesystem::path(path).extension().string()), {".html", ".htm"}))
    throw input_error("{}: the report is a web page. End the name in .html.", path);
}

Footprint commands::prepare_for_report(const runtime::RunContext& context, const std::string& page,
                                       const analysis::Pipeline& pipeline) {
  if (page.empty()) return {"report"};
  const double bytes = context.comm().from_root([&] {
    const spec::Run& run = context.run();
    for (const std::string& source : context.sources()) {
      if (io::is_same_file(page, source) || io::lies_inside(page, source))
        throw input_error(
            "{}: this report would be written over the input {}, or into it. Choose another name.", page,
            source);
    }

    for (const std::string& other : {run.output, run.stats, run.checkpoints.folder}) {
      if (!other.empty() && io::resolved(other) == io::resolved(page))
        throw input_error("{}: it is named by <report> and by another option. Give each its own file.", page);
    }
    if (!run.explain) const io::StagedFile trial(page);
    double memory = 0;
    for (const transform::TransformedField& transformed : pipeline.fields())
      memory = std::max(memory, html::page_memory(transformed.field(), pipeline.sampling().sample_count()));
    return memory;
  });
  return {"report", bytes, 0, phase::after};
}

void commands::report_afterwards(const parallel::Communicator& comm, const spec::Run& run,
                                 const std::string& page, const DraftModes& draft,
                                 std::string_view what_failed, Journal& journal) {
  if (page.empty() || run.explain) return;
  parallel::release_free_memory();
  try {
    std::unique_ptr<io::StagedFile> file;
    comm.from_root([&] { file = std::make_unique<io::StagedFile>(page); });
    const std::string modes = comm.from_root([&] { return draft ? draft->staging_path() : run.output; });
    const std::string description = draw_page(comm, html::open_contents(comm, modes), 0, file.get(), journal);
    comm.from_root([&] { file->commit(); });
    journal.info("Drew {}.", description);
  } catch (const parallel::SharedError& error) {
    const std::string retry = " To try that again, run: " +
                              spec::command_line("report", report_options(), ReportRequest{run.output, page});
    throw parallel::SharedError({error.kind(), fmt::format("{}: {}{}", what_failed, error.draft(),
                                                           needs_draft_modes(run, page) ? "" : retry)});
  }
}

ReportResult report(MPI_Comm comm, const ReportRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_report, run_report);
}

}  // namespace eofkit
