#include "platform/kubernetes/informer.hpp"

#include "io/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// Without a watch, the informer lists often after a change, and slows down while nothing happens.
constexpr Duration min_list_interval = 200ms;
constexpr Duration max_list_interval = 2s;
/// The server ends each watch after this long, so one that lasts much longer is dead.
constexpr Duration watch_timeout = 50s;
constexpr Duration watch_timeout_margin = 15s;
/// A watch that ends sooner than this was cut off, and is not reopened until the next list.
constexpr Duration min_watch_duration = 5s;
constexpr std::size_t max_event_size = std::size_t{16} << 20U;

/// These fields make up most of an object's size, and say nothing about its status.
constexpr std::string_view unneeded_fields =
    "managedFields env envFrom volumes volumeMounts command args tolerations affinity "
    "securityContext";

} // namespace

Duration Informer::list_if_due() {
    if (listing_ || (is_watching() && !relist_requested_)) {
        return Duration::max();
    }
    const auto wait = std::chrono::ceil<Duration>(listed_at_ + interval_ - Clock::now());
    if (wait > 0s) {
        return wait;
    }
    list();
    return Duration::max();
}

void Informer::request_relist() {
    relist_requested_ = !listing_;
    reset_interval();
}

void Informer::reset_interval() {
    interval_ = failing_ ? interval_ : min_list_interval;
}

Informer::Updates Informer::take_updates() {
    apply_events(jobs_);
    apply_events(pods_);
    return std::exchange(updates_, {});
}

const Json& Informer::job(const std::string& name) const {
    static const Json none;
    const auto found = jobs_.objects.find(name);
    return found != jobs_.objects.end() ? found->second.begin()->second : none;
}

std::vector<const Json*> Informer::pods_of(const std::string& job) const {
    std::vector<const Json*> pods;
    if (const auto found = pods_.objects.find(job); found != pods_.objects.end()) {
        for (const auto& [name, pod] : found->second) {
            pods.push_back(&pod);
        }
    }
    return pods;
}

Time Informer::server_now() const {
    return server_time_ + std::chrono::floor<Duration>(Clock::now() - listed_at_);
}

void Informer::list() {
    listing_ = true;
    relist_requested_ = false;
    ++list_count_;
    const auto on_jobs = [this](KubeResponse jobs) {
        if (jobs.fault) {
            finish_list(jobs);
            return;
        }
        const auto on_pods =
            [this, first = std::make_shared<KubeResponse>(std::move(jobs))](KubeResponse pods) {
                finish_list(pods);
                if (!pods.fault) {
                    server_time_ = first->date;
                    replace_cache(jobs_, std::move(first->body));
                    replace_cache(pods_, std::move(pods.body));
                }
            };
        api_->list(source_.pods, on_pods, unneeded_fields);
    };
    api_->list(source_.jobs, on_jobs, unneeded_fields);
}

void Informer::finish_list(const KubeResponse& reply) {
    stop_watching();
    listing_ = false;
    listed_at_ = Clock::now();
    failing_ = reply.fault.has_value();
    updates_ = {{}, !failing_, reply.fault};
    if (failing_) {
        interval_ = backoff_.next();
    } else {
        backoff_.reset();
        interval_ = std::clamp(interval_ * 11 / 10, min_list_interval, max_list_interval);
    }
}

std::string Informer::job_name_of(const Cache& cache, const Json& object) const {
    const Json& metadata = object["metadata"];
    const std::string& name =
        (&cache == &pods_ ? metadata["labels"][source_.job_label] : metadata["name"]).text();
    return contains(name, source_.study_id) ? name : "";
}

void Informer::replace_cache(Cache& cache, Json list) {
    cache.objects.clear();
    for (Json& item : list.member("items").items()) {
        if (const std::string owner = job_name_of(cache, item); !owner.empty()) {
            const std::string name = item["metadata"]["name"].text();
            cache.objects[owner][name] = std::move(item);
        }
    }
    cache.resource_version = list["metadata"]["resourceVersion"].text();
    if (may_watch_ && !cache.resource_version.empty()) {
        watch(cache);
    }
}

void Informer::watch(Cache& cache) {
    cache.partial_line.clear();
    const auto on_bytes = [&cache](std::string_view bytes) {
        for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
             bytes.remove_prefix(end + 1)) {
            try {
                cache.events.push_back(
                    Json::parse(cache.partial_line.append(bytes.substr(0, end)), unneeded_fields));
            } catch (const Error&) {
                cache.invalid = true;
            }
            cache.partial_line.clear();
        }
        cache.invalid = cache.partial_line.append(bytes).size() > max_event_size || cache.invalid;
    };
    const auto on_end = [this, &cache, began = Clock::now()](const KubeResponse& reply) {
        cache.watch_id = 0;
        apply_events(cache);
        if (!reply.fault && Clock::now() - began >= min_watch_duration &&
            (jobs_.watch_id != 0 || pods_.watch_id != 0)) {
            watch(cache);
            return;
        }
        stop_watching();
        if (reply.status == 403 || reply.status == 405) {
            may_watch_ = false;
            log_note("this account may not watch jobs and pods, so ztune lists them every few "
                     "seconds");
        }
    };
    cache.watch_id = api_->stream(
        fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                    &cache == &pods_ ? source_.pods : source_.jobs, watch_timeout / 1s,
                    url_escape(cache.resource_version)),
        on_bytes, on_end, watch_timeout + watch_timeout_margin);
}

void Informer::apply_events(Cache& cache) {
    for (Json& event : std::exchange(cache.events, {})) {
        const std::string type = event["type"].text();
        Json& object = event.member("object");
        // An expired resource version arrives as an event of type ERROR.
        cache.invalid = cache.invalid || !in_word_list(type, "ADDED MODIFIED DELETED BOOKMARK");
        if (cache.invalid) {
            break;
        }
        cache.resource_version = object["metadata"]["resourceVersion"].text();
        const std::string owner = job_name_of(cache, object);
        if (owner.empty()) {
            continue;
        }
        const std::string name = object["metadata"]["name"].text();
        auto& owned = cache.objects[owner];
        owned[name] = std::move(object);
        if (type == "DELETED" && owned.erase(name) > 0 && owned.empty()) {
            cache.objects.erase(owner);
        }
        updates_.changed_jobs.insert(owner);
    }
    if (cache.invalid) {
        stop_watching();
    }
}

void Informer::stop_watching() {
    for (Cache* const cache : {&jobs_, &pods_}) {
        api_->cancel(cache->watch_id);
        cache->events.clear();
        cache->invalid = false;
    }
}

} // namespace ztune::kube
