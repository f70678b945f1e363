#include "io/remote/uploads.hpp"

#include "core/url.hpp"
#include "io/bytes/posix_file.hpp"

namespace eofkit::io::remote {
namespace {

// S3's limits are 5 MiB for the least part, and 10,000 parts.
constexpr Index least_part = 5 * mebibyte;
constexpr Index most_parts = 10'000;

/// An upload in parts. Unless it is completed, the server is told to drop them.
class Multipart {
 public:
  Multipart(Client& client, std::string url) : client_(client), url_(std::move(url)) {
    id_ = xml_field(client_.succeed(client_.start({url_, "POST", {{"uploads", ""}}})).body, "UploadId");
    if (id_.empty()) throw input_error("the server does not start an upload. Check the endpoint.");
  }
  Multipart(const Multipart&) = delete;
  Multipart& operator=(const Multipart&) = delete;
  ~Multipart() {
    try {
      if (!id_.empty()) (void)client_.wait(client_.start({url_, "DELETE", {{"uploadId", id_}}}));
    } catch (const std::exception&) {
      return;  // The parts are hidden, and a bucket's own rules can clear them.
    }
  }

  void add(std::string bytes) {
    const std::string number = std::to_string(done_ + std::ssize(under_way_) + 1);
    under_way_.push_back(
        client_.start({url_, "PUT", {{"partNumber", number}, {"uploadId", id_}}, {}, std::move(bytes)}));
  }

  void wait_until_at_most(Index parts) {
    for (; std::ssize(under_way_) > parts; under_way_.pop_front()) {
      manifest_ += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>\"{}\"</ETag></Part>", ++done_,
                               plain_tag(client_.succeed(under_way_.front()).header("etag")));
    }
  }

  void complete(Index size) {
    wait_until_at_most(0);
    const std::string earlier = tag_if_sized(size);
    Call joining = {url_, "POST", {{"uploadId", id_}}};
    joining.body = "<CompleteMultipartUpload>" + manifest_ + "</CompleteMultipartUpload>";
    joining.is_slow = size > 64 * mebibyte;
    const auto call = client_.start(std::move(joining));
    // If the reply to a try that worked was lost, the next finds no such upload.
    const std::string now = client_.wait(call).status == 404 ? tag_if_sized(size) : "";
    if (now.empty() || now == earlier) client_.succeed(call);
    id_.clear();
  }

 private:
  /// That of the object, if it is there with this size.
  [[nodiscard]] std::string tag_if_sized(Index size) const {
    const auto call = client_.start({.name = url_, .bytes = Range{0, 1}});
    const Reply& reply = client_.wait(call);
    const std::optional<ContentRange> sent = parse_content_range(reply.header("content-range"));
    return sent && sent->size == size ? reply.header("etag") + reply.header("last-modified") : "";
  }

  Client& client_;
  std::string url_;
  std::string id_;
  std::deque<std::shared_ptr<Client::Pending>> under_way_;
  Index done_ = 0;
  std::string manifest_;
};

std::string bytes_in(const PosixFile& file, Range range) {
  std::string bytes(range.size(), '\0');
  file.read(range.begin, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace

void Uploads::put(const std::string& url, std::span<const std::byte> bytes) {
  make_room(std::numeric_limits<Index>::max(), link_->allowance.cache_bytes / 3 - std::ssize(bytes));
  send({.name = url, .method = "PUT", .body = {reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
}

void Uploads::copy(const std::string& from, const std::string& to, Index size) {
  send({.name = to,
        .method = "PUT",
        .headers = {"x-amz-copy-source: /" + percent_encoded(from.substr(5), "/")},
        .is_slow = size > 64 * mebibyte});
}

void Uploads::remove(const std::string& url) { send({url, "DELETE"}); }

void Uploads::send(Call call) {
  make_room(Index{2} * link_->allowance.connections, std::numeric_limits<Index>::max());
  const std::scoped_lock lock(mutex_);
  Sent sent = {call.name, std::ssize(call.body)};
  sent.call = link_->client.start(std::move(call));
  bytes_ += sent.bytes;
  sent_.push_back(std::move(sent));
}

void Uploads::make_room(Index calls, Index bytes) {
  const std::scoped_lock lock(mutex_);
  while (!sent_.empty() && (std::ssize(sent_) > calls || bytes_ > bytes)) {
    const Sent& oldest = sent_.front();
    about(oldest.url, [&] { link_->client.succeed(oldest.call); });
    bytes_ -= oldest.bytes;
    sent_.pop_front();
  }
}

void try_upload(const std::string& url) {
  const std::shared_ptr<Link> link = current_link();
  const Multipart trial(link->client, url);
}

void upload_file(const std::string& path, const std::string& url) {
  const std::shared_ptr<Link> link = current_link();
  const PosixFile file(path);
  const Index part = std::max(least_part, ceil_div(file.size(), most_parts));
  if (file.size() <= part) {
    link->client.succeed(
        link->client.start({.name = url, .method = "PUT", .body = bytes_in(file, {0, file.size()})}));
    return;
  }
  Multipart upload(link->client, url);
  for (Index offset = 0; offset < file.size(); offset += part) {
    upload.wait_until_at_most(std::max<Index>(link->allowance.cache_bytes / part - 1, 0));
    upload.add(bytes_in(file, intersect({offset, offset + part}, {0, file.size()})));
  }
  upload.complete(file.size());
}

}  // namespace eofkit::io::remote
