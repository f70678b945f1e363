#include "io/remote/http/client.hpp"

#include <random>

#include "core/text.hpp"
#include "core/url.hpp"

namespace eofkit::io::remote {
namespace {

// The waits double from the first to the longest. No try begins so late that it could end after two minutes.
constexpr int usual_tries = 11;
constexpr Seconds first_wait(0.04);
constexpr Seconds longest_wait(15);
constexpr Seconds latest_try(55);  // After the first fault.
constexpr int tries_of_a_silent_host = 3;
constexpr int most_redirects = 10;

constexpr std::string_view host_letters = "abcdefghijklmnopqrstuvwxyz0123456789-";

bool is_host_label(std::string_view text) {
  return !text.empty() && text.find_first_not_of(host_letters) == std::string_view::npos;
}

/// With a scheme, and without a slash at the end.
std::string tidy_endpoint(const std::string& endpoint, const char* scheme) {
  return (endpoint.find("://") == std::string::npos ? scheme : "") +
         endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
}

/// A name with a dot would not match the certificate of the bucket's own host.
std::string amazon_address(const std::string& bucket, const std::string& region) {
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  return is_host_label(bucket) ? fmt::format("https://{}.{}", bucket, host)
                               : fmt::format("https://{}/{}", host, bucket);
}

/// "403 AccessDenied". The server's message is left out, since it may repeat a key or a signature.
std::string status_of(const Reply& reply) {
  const std::string code = xml_field(reply.body, "Code");
  const bool is_word =
      !code.empty() && std::ranges::all_of(lower(code), [](char c) { return c >= 'a' && c <= 'z'; });
  return fmt::format("{}{}", reply.status, is_word ? " " + code : "");
}

/// Whether a part of an object is the one that was asked for, and all of it.
bool is_as_asked(const Reply& reply, Range asked) {
  const std::optional<ContentRange> sent = parse_content_range(reply.header("content-range"));
  if (!sent || sent->bytes.size() != std::ssize(reply.body)) return false;
  const Index shift = asked.begin < 0 ? sent->size : 0;
  return sent->bytes == intersect({asked.begin + shift, asked.end + shift}, {0, sent->size});
}

/// Why another try may go better. Empty if it would not.
std::string passing_trouble(const Call& call, const Reply& reply) {
  if (reply.fault == Reply::Fault::broken || reply.fault == Reply::Fault::unreachable) return reply.cause;
  if (reply.fault != Reply::Fault::none) return {};
  if (reply.status == 206 && call.bytes && !is_as_asked(reply, *call.bytes))
    return "the server sent other bytes than were asked for";
  // A copy, or the joining of parts, can fail after the status has been sent.
  const bool is_late_fault =
      reply.status == 200 && call.method != "GET" && !xml_field(reply.body, "Code").empty();
  const bool is_busy = reply.status >= 500 || reply.status == 408 || reply.status == 429 ||
                       (reply.status == 400 && xml_field(reply.body, "Code") == "RequestTimeout");
  return is_busy || is_late_fault ? "the server answered " + status_of(reply) : "";
}

}  // namespace

BucketKey::BucketKey(const std::string& name)
    : bucket(name.substr(0, name.find('/', 5))), key(name.substr(std::min(bucket.size() + 1, name.size()))) {}

class Client::Pending final : public Exchange {
 public:
  Pending(Client& client, Call call) : client_(client), call_(std::move(call)) {}

  Request request() override {
    Request request{.method = call_.method, .headers = call_.headers, .body = call_.body};
    request.most_bytes = std::max(call_.most_bytes, mebibyte);  // With room for a page about an error.
    request.certificates = client_.certificates_;
    request.is_slow = call_.is_slow;
    if (const std::optional<Range> bytes = call_.bytes) {
      request.headers.push_back(bytes->begin < 0
                                    ? fmt::format("Range: bytes={}", bytes->begin)
                                    : fmt::format("Range: bytes={}-{}", bytes->begin, bytes->end - 1));
    }
    client_.aim(call_, request);
    is_secure_ = request.url.starts_with("https:");
    region_ = request.region;
    if (!redirect_.empty()) {  // No other address sees the credentials.
      request.url = redirect_;
      request.credentials = {};
    }
    return request;
  }

  std::optional<Seconds> answered(Reply reply) override {
    try {
      if (const std::optional<Seconds> delay = next_try(reply)) return delay;
      promise_.set_value(std::move(reply));
    } catch (const Error&) {
      promise_.set_exception(std::current_exception());
    }
    call_.body = {};
    return std::nullopt;
  }

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] const std::shared_future<Reply>& result() const { return result_; }

 private:
  std::optional<Seconds> next_try(const Reply& reply) {
    if (reply.status != 0) client_.has_had_reply_ = true;
    if (reply.fault == Reply::Fault::untrusted) {
      throw input_error(
          "the server's certificate is not trusted ({}). If its issuer is your own, name a file with that "
          "issuer's certificate in {}.",
          reply.cause, call_.name.starts_with("s3:") ? "AWS_CA_BUNDLE" : "CURL_CA_BUNDLE");
    }
    if (reply.fault == Reply::Fault::malformed)
      throw input_error("this is no valid address: {}.", reply.cause);
    if (reply.fault == Reply::Fault::too_long && reply.is_success()) {
      throw input_error("{}", call_.bytes
                                  ? "the server does not send parts of files, and this one is too large to "
                                    "take whole. Download it first."
                                  : "the server's reply is far too long. Check the address.");
    }
    if (const std::string trouble = passing_trouble(call_, reply); !trouble.empty())
      return back_off(trouble, reply);
    // Where only the connection's end marks that of the body, a cut shows only by comparing.
    const bool is_unframed = reply.status == 200 && call_.method == "GET" &&
                             !reply.headers.contains("content-length") &&
                             !reply.headers.contains("transfer-encoding");
    if (is_unframed && std::exchange(unframed_size_, std::ssize(reply.body)) != std::ssize(reply.body))
      return back_off("the server gives no length, and no two replies had the same", reply);
    if (reply.is_success()) return std::nullopt;
    if (!client_.learn_region(call_.name, region_, reply)) {
      if (reply.redirect.empty() || call_.method != "GET") return std::nullopt;
      if (!reply.redirect.starts_with("https://") && (is_secure_ || !reply.redirect.starts_with("http://")))
        throw input_error(
            "the server redirects to an address that is not secure. If you trust it, name that one.");
      redirect_ = reply.redirect;
    }
    if (++redirects_ > most_redirects)
      throw input_error("the server redirects in a circle. Check the address.");
    return Seconds(0);
  }

  Seconds back_off(const std::string& trouble, const Reply& reply) {
    const bool is_silent = reply.fault == Reply::Fault::unreachable && !client_.has_had_reply_;
    const double jitter = std::uniform_real_distribution(0.5, 1.0)(random_);
    const Seconds asked(std::clamp(parse_number(reply.header("retry-after")).value_or(0), 0.0, 30.0));
    const Seconds wait = std::max(std::min(std::exp2(tries_) * first_wait, longest_wait) * jitter, asked);
    if (tries_ == 0) start_ = Clock::now();
    const Seconds spent = Clock::now() - start_;
    if (++tries_ >= (is_silent ? tries_of_a_silent_host : client_.most_tries_) || spent + wait > latest_try) {
      throw failure(
          "{}, at the last of {} in {:.0f} s. Check the address and the network, or try again later.",
          trouble, counted(tries_, "attempt"), spent.count());
    }
    redirect_.clear();  // It may have lapsed.
    redirects_ = 0;
    return wait;
  }

  Client& client_;
  Call call_;
  std::promise<Reply> promise_;
  std::shared_future<Reply> result_ = promise_.get_future();
  Clock::time_point start_;
  std::minstd_rand random_{
      static_cast<std::minstd_rand::result_type>(Clock::now().time_since_epoch().count())};
  int tries_ = 0;
  int redirects_ = 0;
  Index unframed_size_ = -1;
  bool is_secure_ = false;
  std::string region_;
  std::string redirect_;
};

Client::Client(int connections)
    : most_tries_(static_cast<int>(std::clamp<Index>(
          parse_integer(from_environment({"AWS_MAX_ATTEMPTS"})).value_or(usual_tries), 1, 100))),
      transport_(connections) {}

const AwsSettings& Client::aws() {
  const std::scoped_lock lock(mutex_);
  if (!aws_) aws_ = read_aws_settings();
  if (aws_->endpoint.empty() && !is_host_label(aws_->region))
    throw input_error("'{}' is no region of S3. Check AWS_REGION and the profile.", aws_->region);
  return *aws_;
}

void Client::aim(const Call& call, Request& request) {
  if (!is_in_bucket(call.name)) {
    request.url = with_secrets(call.name);
    return;
  }
  const BucketKey name(call.name);
  const std::string bucket = percent_encoded(name.bucket.substr(5));
  if (call.name.starts_with("gs:")) {
    request.url = (google_.empty() ? "https://storage.googleapis.com" : tidy_endpoint(google_, "http://")) +
                  '/' + bucket;
  } else {
    const AwsSettings& settings = aws();
    const std::scoped_lock lock(mutex_);
    request.region = regions_.try_emplace(name.bucket, settings.region).first->second;
    request.credentials = settings.credentials;
    if (!settings.certificates.empty()) request.certificates = settings.certificates;
    request.url = settings.endpoint.empty() ? amazon_address(bucket, request.region)
                                            : tidy_endpoint(settings.endpoint, "https://") + '/' + bucket;
  }
  request.url += '/' + percent_encoded(name.key, "/");
  char separator = '?';
  for (const auto& [key, value] : call.query)
    request.url += fmt::format("{}{}={}", std::exchange(separator, '&'), key, percent_encoded(value));
}

bool Client::learn_region(const std::string& name, const std::string& tried, const Reply& reply) {
  if (!name.starts_with("s3:") || reply.status == 404) return false;
  std::string region = reply.header("x-amz-bucket-region");
  if (region.empty()) region = xml_field(reply.body, "Region");
  if (!is_host_label(region) || region == tried) return false;
  const std::scoped_lock lock(mutex_);
  regions_[BucketKey(name).bucket] = region;
  return true;
}

std::shared_ptr<Client::Pending> Client::start(Call call) {
  if (is_in_bucket(call.name) && BucketKey(call.name).bucket.size() == 5)
    throw input_error("it names no bucket. Write it as {}BUCKET/KEY.", call.name.substr(0, 5));
  if (call.name.starts_with("s3:")) (void)aws();  // Its faults are thrown here, and not in the transport.
  auto pending = std::make_shared<Pending>(*this, std::move(call));
  transport_.submit(pending);
  return pending;
}

const Reply& Client::wait(const std::shared_ptr<Pending>& pending) {
  if (pending->result().wait_for(Seconds(0)) != std::future_status::ready) transport_.hurry(pending);
  return pending->result().get();
}

const Reply& Client::succeed(const std::shared_ptr<Pending>& pending) {
  if (!wait(pending).is_success()) throw refusal(pending);
  return wait(pending);
}

Error Client::refusal(const std::shared_ptr<Pending>& pending) {
  const Reply& reply = wait(pending);
  const Call& call = pending->call();
  std::string advice = "Check the name.";
  if (reply.status == 401 || reply.status == 403 || reply.status == 400) {
    if (call.name.starts_with("gs:")) {
      advice = "gs:// is read without credentials, so check the name, and that the bucket is public.";
    } else if (!call.name.starts_with("s3:")) {
      advice = "Check the address, and that any signature in it has not lapsed.";
    } else if (!aws().indirection.empty()) {
      advice = fmt::format(
          "The request was not signed, since eofkit does not follow the profile's {}. Set the variables that "
          "`aws configure export-credentials` gives.",
          aws().indirection);
    } else if (aws().credentials.key.empty()) {
      advice =
          "The request was not signed. Check the name, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
    } else {
      advice = fmt::format("Check the name, and the credentials and their rights{}.",
                           call.method == "GET" ? ", or for public data set AWS_NO_SIGN_REQUEST=yes" : "");
    }
  }
  return input_error("the server answered {}. {}", status_of(reply), advice);
}

std::string Client::identity_of(const std::string& name) {
  Request request;
  if (is_in_bucket(name)) aim({name}, request);
  const std::string address = is_in_bucket(name) ? without_secrets(request.url) : name;
  return address.substr(0, address.find_last_not_of('/') + 1);
}

}  // namespace eofkit::io::remote
