// A zip archive. Each key at its store's top, and one folder down, is read whole and in part.

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/stores/store.hpp"

void eofkit::fuzz::run(std::string_view input) {
  const auto store = io::open_zipped_store(test::in_memory(input));
  std::vector<std::byte> buffer;
  for (const std::string& top : store->list("")) {
    for (const std::string& name : top.ends_with('/') ? store->list(top) : std::vector<std::string>{""}) {
      const std::optional<Index> size = store->fetch({top + name, {}, 0}, buffer);
      if (size > 2) (void)store->fetch({top + name, -2, 1}, buffer);
      require(store->fetch({top + name, {}, mebibyte}, buffer) == size, "one size for a key");
    }
  }
}
