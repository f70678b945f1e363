#include "io/remote/http/transport.hpp"

#include "core/error.hpp"

#ifdef EOFKIT_CURL

#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

#include <curl/curl.h>
#include <unistd.h>

#include "core/installation.hpp"
#include "core/text.hpp"
#include "eofkit/run.hpp"

namespace eofkit::io::remote {
namespace {

/// A packaged libcurl does not know the distribution. This is the system's file of certificates, with those
/// of the site, or the package's on a system that has none. Empty for any other build.
std::string packaged_certificates() {
  const auto packaged = packaged_data("ssl/cacert.pem");
  if (!packaged) return {};
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return *packaged;
}

// A connection that is not made, or carries nothing, for so many seconds is given up.
constexpr long connect_seconds = 15;
constexpr long stall_seconds = 25;
constexpr long work_seconds = 900;

Reply::Fault fault_of(CURLcode code) {
  switch (code) {
    case CURLE_OK: return Reply::Fault::none;
    case CURLE_WRITE_ERROR: return Reply::Fault::too_long;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT: return Reply::Fault::unreachable;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE: return Reply::Fault::untrusted;
    case CURLE_URL_MALFORMAT:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_UNSUPPORTED_PROTOCOL: return Reply::Fault::malformed;
    default: return Reply::Fault::broken;
  }
}

bool has_dot_segment(const std::string& url) {
  return std::ranges::any_of(split(lower(url.substr(0, url.find('?'))), "/"), [](const std::string& segment) {
    return is_one_of(segment, {".", "..", "%2e", "%2e%2e", ".%2e", "%2e."});
  });
}

/// One request and its reply. It stays in place, since libcurl points into it.
class Attempt {
 public:
  Attempt(CURLM* multi, std::shared_ptr<Exchange> exchange)
      : multi_(multi), exchange_(std::move(exchange)), request_(exchange_->request()) {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_USERAGENT, ("eofkit/" + std::string(version())).c_str());
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});  // Many connections carry more than one does.
    // Dots in a key are part of its name. Recent libcurl signs no request with this option.
    if (has_dot_segment(request_.url)) set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_BUFFERSIZE, long{128 * kibibyte});
    set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 100L);
    set(CURLOPT_LOW_SPEED_TIME, request_.is_slow ? work_seconds : stall_seconds);
    set(CURLOPT_ERRORBUFFER, cause_.data());
    set(CURLOPT_HEADERFUNCTION, take_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, take_body);
    set(CURLOPT_WRITEDATA, this);
    choose_certificates();
    if (request_.method != "GET") set_body();
    if (!request_.credentials.key.empty()) sign();
    for (const std::string& header : request_.headers) add_header(header);
    set(CURLOPT_HTTPHEADER, headers_);
    curl_multi_add_handle(multi_, handle_);
  }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    curl_multi_remove_handle(multi_, handle_);
    curl_easy_cleanup(handle_);
    curl_slist_free_all(headers_);
  }

  [[nodiscard]] CURL* handle() const { return handle_; }
  [[nodiscard]] const std::shared_ptr<Exchange>& exchange() const { return exchange_; }

  [[nodiscard]] Reply finish(CURLcode code) {
    reply_.fault = fault_of(code);
    reply_.cause = cause_[0] != '\0' ? cause_.data() : curl_easy_strerror(code);
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &reply_.status);
    const char* redirect = nullptr;
    curl_easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) reply_.redirect = redirect;
    const std::time_t now = curl_getdate(reply_.header("date").c_str(), nullptr);
    const std::time_t written = curl_getdate(reply_.header("last-modified").c_str(), nullptr);
    // Dates are in whole seconds. A server that makes its files on demand dates them now.
    const Index age =
        now - written + std::clamp<Index>(parse_integer(reply_.header("age")).value_or(0), 0, 1 << 30);
    if (written > 0 && now > written && age < 1 << 30) reply_.written = sent_ - std::chrono::seconds(age + 2);
    return std::move(reply_);
  }

 private:
  void set(CURLoption option, auto value) const { curl_easy_setopt(handle_, option, value); }
  void add_header(const std::string& header) { headers_ = curl_slist_append(headers_, header.c_str()); }

  /// Only without a folder of certificates does libcurl parse the file of them once for all connections.
  void choose_certificates() {
    static const std::string packaged = packaged_certificates();
    const std::string& chosen = request_.certificates.empty() ? packaged : request_.certificates;
    const char* file = chosen.empty() ? nullptr : chosen.c_str();
#if CURL_AT_LEAST_VERSION(7, 84, 0)
    if (file == nullptr) curl_easy_getinfo(handle_, CURLINFO_CAINFO, &file);
#endif
    if (file == nullptr) return;
    set(CURLOPT_CAINFO, file);
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }

  void set_body() {
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "DELETE") return;
    set(CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request_.body)});
    set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
    add_header("Content-Type: application/octet-stream");
  }

  /// libcurl 7 takes the path and the query as they stand, so they must be encoded and sorted already.
  void sign() {
    const auto& [key, secret, token] = request_.credentials;
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", request_.region).c_str());
    set(CURLOPT_USERNAME, key.c_str());
    set(CURLOPT_PASSWORD, secret.c_str());
    add_header("x-amz-content-sha256: UNSIGNED-PAYLOAD");
    if (!token.empty()) add_header("x-amz-security-token: " + token);
  }

  static std::size_t take_header(char* text, std::size_t /*one*/, std::size_t size, void* attempt) {
    Reply& reply = static_cast<Attempt*>(attempt)->reply_;
    const std::string_view line(text, size);
    if (line.starts_with("HTTP/")) reply.headers.clear();  // Those of a proxy, or of "100 Continue".
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
      reply.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    return size;
  }

  static std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, void* attempt) {
    Reply& reply = static_cast<Attempt*>(attempt)->reply_;
    const Index most = static_cast<Attempt*>(attempt)->request_.most_bytes;
    const Index promised = reply.body.empty() ? parse_integer(reply.header("content-length")).value_or(0) : 0;
    if (std::max(promised, std::ssize(reply.body) + static_cast<Index>(size)) > most) return 0;
    if (promised > 0) reply.body.reserve(promised);
    reply.body.append(bytes, size);
    return size;
  }

  CURLM* multi_;
  std::shared_ptr<Exchange> exchange_;
  Request request_;
  Clock::time_point sent_ = Clock::now();
  CURL* handle_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  Reply reply_;
};

CURLM* new_multi_handle(int connections) {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* multi = curl_multi_init();
  require(multi != nullptr, "libcurl to start");
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, long{connections});
  return multi;
}

}  // namespace

class Transport::Loop {
 public:
  explicit Loop(int connections)
      : connections_(connections),
        multi_(new_multi_handle(connections), curl_multi_cleanup),
        thread_([this] { run(); }) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    change([&] { is_over_ = true; });
    thread_.join();
  }

  void submit(const std::shared_ptr<Exchange>& exchange) {
    change([&] { queue_.emplace_back(exchange); });
  }

  void hurry(const std::shared_ptr<Exchange>& exchange) {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::ranges::find_if(queue_, [&](const auto& other) { return other.lock() == exchange; });
    if (found != queue_.end()) std::rotate(queue_.begin(), found, found + 1);
  }

 private:
  void change(const auto& work) {
    const std::scoped_lock lock(mutex_);
    work();
    curl_multi_wakeup(multi_.get());
  }

  void run() {
    sigset_t all;  // Signals are for the caller's threads, and a closed connection must raise none.
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (start_attempts()) {
      int running = 0;
      curl_multi_perform(multi_.get(), &running);
      if (!end_attempts()) curl_multi_poll(multi_.get(), nullptr, 0, resting_.empty() ? 1000 : 10, nullptr);
    }
    attempts_.clear();
  }

  /// False once the transport is over.
  bool start_attempts() {
    const std::scoped_lock lock(mutex_);
    for (; !resting_.empty() && resting_.begin()->first <= Clock::now(); resting_.erase(resting_.begin()))
      queue_.push_front(resting_.begin()->second);
    // Those that rest keep their places, so that a busy server gets fewer requests.
    for (; !queue_.empty() && std::ssize(attempts_) + std::ssize(resting_) < connections_;
         queue_.pop_front()) {
      std::shared_ptr<Exchange> exchange = queue_.front().lock();
      if (!exchange) continue;
      auto attempt = std::make_unique<Attempt>(multi_.get(), std::move(exchange));
      CURL* handle = attempt->handle();
      attempts_.emplace(handle, std::move(attempt));
    }
    return !is_over_;
  }

  /// Returns whether any had ended.
  bool end_attempts() {
    const std::size_t before = attempts_.size();
    int more = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &more)) {
      const auto node = attempts_.extract(message->easy_handle);
      Attempt& attempt = *node.mapped();
      if (const auto delay = attempt.exchange()->answered(attempt.finish(message->data.result)))
        resting_.emplace(Clock::now() + std::chrono::duration_cast<Clock::duration>(*delay),
                         attempt.exchange());
    }
    return attempts_.size() < before;
  }

  int connections_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
  std::map<CURL*, std::unique_ptr<Attempt>> attempts_;  ///< The thread's own, as is the next.
  std::multimap<Clock::time_point, std::weak_ptr<Exchange>> resting_;
  std::mutex mutex_;
  std::deque<std::weak_ptr<Exchange>> queue_;
  bool is_over_ = false;
  std::thread thread_;
};

}  // namespace eofkit::io::remote

#else

class eofkit::io::remote::Transport::Loop {
 public:
  explicit Loop(int /*connections*/) {
    throw input_error(
        "this eofkit was built without libcurl, so it takes no URL. Download the data, or rebuild.");
  }
  void submit(const std::shared_ptr<Exchange>& /*exchange*/) {}
  void hurry(const std::shared_ptr<Exchange>& /*exchange*/) {}
};

#endif

namespace eofkit::io::remote {

Transport::Transport(int connections) : loop_(std::make_unique<Loop>(connections)) {}
Transport::~Transport() = default;
void Transport::submit(const std::shared_ptr<Exchange>& exchange) { loop_->submit(exchange); }
void Transport::hurry(const std::shared_ptr<Exchange>& exchange) { loop_->hurry(exchange); }

}  // namespace eofkit::io::remote
