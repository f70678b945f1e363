#include "results/run_stats.hpp"

#include <nlohmann/json.hpp>

#include "parallel/resources.hpp"

namespace eofkit::results {

std::string Stats::to_json(const parallel::Communicator& comm, const Journal& journal) const {
  const auto spread = [&](auto value) {
    return nlohmann::ordered_json{{"min", comm.reduced(value, parallel::Reduce::min)},
                                  {"mean", static_cast<double>(comm.sum(value)) / comm.size()},
                                  {"max", comm.reduced(value, parallel::Reduce::max)}};
  };
  nlohmann::ordered_json json;
  for (const auto& [name, value] : facts_)
    std::visit([&, &key = name](const auto& held) { json[key] = held; }, value);
  for (const auto& [name, part] : counts_) json[name] = comm.sum(part);
  json["peak_memory_bytes"] = spread(parallel::peak_memory());
  double total = 0;
  for (const auto& [name, seconds] : journal.phases()) {
    json["seconds"][name] = spread(seconds);
    total += seconds;
  }
  json["seconds"]["total"] = spread(total);
  return json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace eofkit::results
