// SPDX-License-Identifier: GPL-2.0
// Work on memory that only the benchmark asks for.
#include "objects.h"

#include <future>
#include <optional>
#include <sys/mman.h>

namespace actor {
namespace {

// Each thread registers and frees its own part of `memory`. Arguments: THREADS TIMES BYTES
void register_at_once(const Words& words) {
    const std::size_t times = std::stoul(words.at(1)), size = std::stoul(words.at(2));
    auto* pd = the<ibv_pd>("pd");
    std::vector<std::future<void>> threads(std::stoul(words.at(0)));
    for (std::size_t index = 0; index < threads.size(); ++index)
        threads[index] = std::async(std::launch::async, [=] {
            for (std::size_t done = 0; done < times; ++done)
                probe::own(ibv_reg_mr(pd, &memory.at(index * size), size, probe::all_access),
                           ibv_dereg_mr, "reg_mr");
        });
    for (auto& thread : threads)
        thread.get();
}

// A connection whose near end sends from pages that the process has and the adapter lacks.
class Faulting {
public:
    explicit Faulting(std::size_t faults)
        : size_{faults * stride},
          pages_{static_cast<char*>(
              ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))},
          region_{probe::own(ibv_reg_mr(pair_.near.pd.get(), pages_, size_,
                                        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND),
                             ibv_dereg_mr, "reg_mr")} {
        // Both drivers give the adapter whatever is present at the registration.
        check(::madvise(pages_, size_, MADV_POPULATE_WRITE), "madvise");
    }
    Faulting(const Faulting&) = delete;
    Faulting& operator=(const Faulting&) = delete;
    ~Faulting() {
        region_.reset();
        ::munmap(pages_, size_);
    }

    void fault() {
        pair_.near.post_send(IBV_WR_RDMA_WRITE, 1, pair_.far, [&](ibv_send_wr& wr) {
            *wr.sg_list = {reinterpret_cast<std::uintptr_t>(pages_ + next_), 1, region_->lkey};
        });
        next_ += stride;
        ibv_wc done{};
        while (ibv_poll_cq(pair_.near.cq.get(), 1, &done) == 0)
            continue;
        if (done.status != IBV_WC_SUCCESS)
            throw std::runtime_error{ibv_wc_status_str(done.status)};
    }

private:
    // A fault also maps the pages that the adapter suggests around its own.
    static constexpr std::size_t stride = 128 << 10;

    probe::Pair pair_;
    std::size_t size_, next_ = 0;
    char* pages_;
    probe::Owned<ibv_mr> region_;
};

std::optional<Faulting> faulting;

} // namespace

Steps memory_steps() {
    return {{"reg-mr-at-once", register_at_once},
            {"begin-faults", [](const Words& count) { faulting.emplace(std::stoul(count.at(0))); }},
            {"fault", [](const Words&) { faulting.value().fault(); }},
            {"end-faults", [](const Words&) { faulting.reset(); }}};
}

} // namespace actor
