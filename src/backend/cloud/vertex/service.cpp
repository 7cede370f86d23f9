// The requests to Vertex AI and Cloud Logging.
#include "backend/cloud/vertex/vertex.hpp"

#include <array>

namespace ztune::cloud::vertex {
namespace {

using namespace std::chrono_literals;

constexpr int page_size = 1000;
constexpr int jobs_on_a_page = 100;
/// The service sets the code about a minute after a job has ended.
constexpr Duration longest_wait_for_error_code = 3min;

std::string id_of(const Json& job) {
    std::string id(base_name(job["name"].text()));
    if (!is_identifier("_" + replace_all(id, "-", "")) || id.empty()) {
        throw Refusal(Fault::Kind::passing, "Vertex AI answered with a job that has no id");
    }
    return id;
}

/// The kinds of GPU that it asks for, each of which has its own quota.
Strings accelerators_of(const Json& job) {
    Strings kinds;
    for (const Json& pool : job.at("/jobSpec/workerPoolSpecs").items()) {
        kinds.push_back(pool["machineSpec"]["acceleratorType"].text());
    }
    std::erase(kinds, "");
    return kinds;
}

/// All that its quotas count.
std::string machines_of(const Json& job) {
    std::string text;
    for (const Json& pool : job.at("/jobSpec/workerPoolSpecs").items()) {
        const Json& machine = pool["machineSpec"];
        text += fmt::format("{} {} {} {};", pool["replicaCount"].text(),
                            machine["machineType"].text(), machine["acceleratorType"].text(),
                            machine["acceleratorCount"].integer().value_or(0));
    }
    return text;
}

class Vertex : public Service {
public:
    Vertex(Site site, std::string study_id)
        : Service(Kind::vertex, std::move(site), sign_in, std::move(study_id)),
          jobs_(
              fmt::format("{}/v1/projects/{}/locations/{}/customJobs",
                          client.site.origin(client.site["region"] + "-aiplatform.googleapis.com"),
                          url_escape(client.site["project"]), client.site["region"])) {}

    [[nodiscard]] bool takes_a_name_twice() const override { return true; }
    [[nodiscard]] bool hides_restarts() const override { return true; }
    Limiter& creates() override { return creates_; }

    Task<std::string> create(const JobRef& job, const Json& request) override {
        Json body = request;
        for (const Json labels = labels_for(job); const auto& [key, value] : labels.members()) {
            body.member("labels").member(key) = value;
        }
        Call call("create the job " + job.name, "POST", jobs_, creates_, Urgency::usual);
        call.carry(body);
        call.request.once = true;
        if (const auto late = refused_late_.extract(job.name)) {
            co_await check_can_ever_fit(job.name, request, late.mapped());
        } else {
            call.has_turn = true;
        }
        const Answer answer = co_await ask(std::move(call));
        if (answer.fault && answer.fault->kind == Fault::Kind::over_quota) {
            co_await check_can_ever_fit(job.name, request, answer.fault->message);
        }
        const std::string id = id_of(answer.json());
        held_[id] = Clock::now();
        co_return id;
    }

    Task<std::string> find(const std::string& name) override {
        std::vector<Json> jobs =
            co_await jobs_where(fmt::format(R"(labels.{}="{}")", job_label, name));
        std::erase_if(jobs, [&](const Json& job) {
            return job["labels"][job_label].text() != name || !is_own(job);
        });
        // Of several, the one that is furthest along.
        const auto first = std::ranges::min_element(jobs, {}, [](const Json& job) {
            const std::string& state = job["state"].text();
            return std::tuple(contains(state, "CANCEL"), !state.ends_with("_SUCCEEDED"),
                              parse_time(job["createTime"].text()));
        });
        co_return first != jobs.end() ? id_of(*first) : "";
    }

    Task<Json> describe(const std::string& id) override { return get(id, Urgency::usual); }

    Task<std::optional<Sighting>> look(const std::string& id, Urgency urgency) override {
        const Json job = co_await get(id, urgency);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        Sighting seen = sighting_of(job, client.credentials);
        seen.awaits_reason =
            seen.awaits_reason && seen.finished &&
            client.now() - *seen.finished < client.reactor.real(longest_wait_for_error_code);
        held_[id] = Clock::now();
        note_if_it_ran(job);
        if (seen.crowded_out) {
            held_.erase(id);
            refused_late_[job["labels"][job_label].text()] =
                seen.failure.value_or(Failure{}).message;
        }
        co_return seen;
    }

    Task<> cancel(const std::string& id) override {
        Call call("cancel the job " + id, "POST", jobs_ + "/" + url_escape(id) + ":cancel", others_,
                  Urgency::paying);
        call.carry(Json::object());
        const Answer answer = co_await ask(std::move(call));
        answer.require_unless_rejected();
    }

    Task<> read(LogPass& pass) override {
        EntryReader reader(pass);
        Json query = log_query(log_filter(pass, reader.from()));
        for (bool more = true; more;) {
            const Answer answer = co_await ask_for_entries(query, pass.urgency);
            const Json page = answer.json();
            reader.begin_page(answer.asked);
            // A page may be empty and yet not the last.
            more = read_entries(page, reader) && !page["nextPageToken"].text().empty();
            reader.end_page();
            query.member("pageToken") = page["nextPageToken"];
        }
    }

    Task<> probe() override {
        Call call("read jobs", "GET", jobs_ + "/1", others_, Urgency::usual);
        const Answer job = co_await ask(std::move(call));
        job.require_unless_rejected();
        LogPass pass;
        pass.id = "0";
        const Json query = log_query(log_filter(pass, client.now() - 1min));
        const Answer answer = co_await ask_for_entries(query, Urgency::usual);
        answer.require();
    }

    Task<std::vector<Listed>> list() override {
        const std::vector<Json> jobs =
            co_await jobs_where(fmt::format(R"(labels.{}="{}")", study_label, study));
        std::vector<Listed> own;
        for (const Json& job : jobs) {
            if (is_own(job)) {
                note_if_it_ran(job);
                own.push_back({job["labels"][job_label].text(), id_of(job),
                               sighting_of(job, client.credentials).phase != Sighting::Phase::ended,
                               job["state"].text() == "JOB_STATE_CANCELLED"});
            }
        }
        co_return own;
    }

    Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& query) override {
        const std::vector<Json> jobs =
            co_await jobs_where(fmt::format(R"(labels.{}="{}")", origin_label, query.origin));
        std::vector<ActiveJob> active;
        for (const Json& job : jobs) {
            if (sighting_of(job, client.credentials).phase != Sighting::Phase::ended) {
                active.push_back({id_of(job), job["labels"]});
            }
        }
        co_return active;
    }

private:
    /// One that the quota turned away is as if it had never been made.
    [[nodiscard]] bool is_own(const Json& job) const {
        return job["labels"][study_label].text() == study &&
               !sighting_of(job, client.credentials).crowded_out;
    }

    void note_if_it_ran(const Json& job) {
        if (listed(job["state"].text(), "JOB_STATE_RUNNING JOB_STATE_SUCCEEDED")) {
            have_fitted_.insert(machines_of(job));
        }
    }

    /// A user's own login is billed to gcloud's project, unless a header names another.
    Task<Answer> ask(Call call) {
        for (;; call.has_turn = false) {
            const bool named = names_project_;
            if (named) {
                call.request.headers.push_back("X-Goog-User-Project: " + client.site["project"]);
            }
            Answer answer = co_await client.ask(call);
            if (named || answer.status != 403 ||
                !matches("has not been used in project|requires a quota project", answer.words)) {
                co_return answer;
            }
            names_project_ = true;
        }
    }

    Task<Json> get(const std::string& id, Urgency urgency) {
        Call call("read the job " + id, "GET", jobs_ + "/" + url_escape(id), others_, urgency);
        const Answer answer = co_await ask(std::move(call));
        co_return answer.status == 404 && has(answer.codes, "NOT_FOUND") ? Json() : answer.json();
    }

    Task<std::vector<Json>> jobs_where(std::string filter) {
        const std::string url =
            fmt::format("{}?filter={}&pageSize={}", jobs_, url_escape(filter), jobs_on_a_page);
        std::vector<Json> jobs;
        for (std::string next = url; !next.empty();) {
            Call call("list jobs", "GET", next, others_, Urgency::usual);
            const Answer answer = co_await ask(std::move(call));
            const Json page = answer.json();
            std::ranges::copy(page["customJobs"].items(), std::back_inserter(jobs));
            const std::string& token = page["nextPageToken"].text();
            next = token.empty() ? "" : url + "&pageToken=" + url_escape(token);
        }
        co_return jobs;
    }

    [[nodiscard]] Json log_query(const std::string& filter) const {
        return Json::object({{"resourceNames", Strings{"projects/" + client.site["project"]}},
                             {"filter", filter},
                             {"orderBy", "timestamp asc"},
                             {"pageSize", page_size}});
    }

    Task<Answer> ask_for_entries(const Json& query, Urgency urgency) {
        Call call("read logs", "POST",
                  client.site.origin("logging.googleapis.com") + "/v2/entries:list", log_reads_,
                  urgency);
        call.carry(query);
        return ask(std::move(call));
    }

    /// A refusal does not tell the quota's size. It is too small for this job if the job is refused
    /// for a whole grace in which no other has held its kind of GPU, and none like it has run.
    Task<> check_can_ever_fit(const std::string& name, const Json& request, std::string refusal) {
        constexpr std::array active{"RUNNING", "PENDING", "QUEUED", "CANCELLING"};
        const auto now = Clock::now();
        const Duration grace = client.grace();
        std::erase_if(held_, [&](const auto& entry) { return now - entry.second > 2 * grace; });
        bool contested = !held_.empty() || !contains(refusal, "quota") ||
                         have_fitted_.contains(machines_of(request));
        const Strings wanted = accelerators_of(request);
        for (const char* state : active) {
            if (!contested) {
                const std::vector<Json> jobs =
                    co_await jobs_where(fmt::format(R"(state="JOB_STATE_{}")", state));
                contested = std::ranges::any_of(jobs, [&](const Json& job) {
                    const Strings held = accelerators_of(job);
                    return wanted.empty() || std::ranges::find_first_of(held, wanted) != held.end();
                });
            }
        }
        if (contested) {
            alone_since_.erase(name);
        } else if (now - alone_since_.try_emplace(name, now).first->second >= grace) {
            throw Refusal(Fault::Kind::rejected,
                          fmt::format("{}; no other job in {} holds that quota, so it is zero or "
                                      "too small for this job",
                                      refusal, client.site["region"]));
        }
    }

    std::string jobs_;
    // A minute takes 60 creates, 600 other calls and 60 reads of logs.
    Limiter creates_{client.reactor, 0.8, 8};
    Limiter others_{client.reactor, 8, 50};
    Limiter log_reads_{client.reactor, 0.85, 5};
    bool names_project_ = false;
    /// When each of the study's jobs may last have held some quota, by id.
    std::map<std::string, Clock::time_point> held_;
    std::set<std::string> have_fitted_;
    /// By name: the words of a refusal that came as a failed job, and since when nothing else
    /// explains the refusals.
    std::map<std::string, std::string> refused_late_;
    std::map<std::string, Clock::time_point> alone_since_;
};

} // namespace

std::unique_ptr<Service> connect(Site site, std::string study_id) {
    return std::make_unique<Vertex>(std::move(site), std::move(study_id));
}

} // namespace ztune::cloud::vertex
