// SPDX-License-Identifier: GPL-2.0
// Fast registration, special and indirect keys, and what the capabilities let a UMR change.
#include "loopback.h"

namespace sim::test {
namespace {

struct Mkeys : Loopback {
    Mkeys() { connect(); }

    u64 special(Field name) { return get(run(MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS), name); }
    std::string register_with(u64 mask, const Values& created) {
        connect();
        from->post_send(umr, registration(page_size, mask_registration | mask),
                        free_mkey(8, created));
        return outcomes() + broken();
    }
};

#define SPECIAL(name) special(IFC(query_special_contexts_out, name))

} // namespace

TEST_F(Mkeys, FastRegistrationTakesAsManyPagesAsTheCapabilitySays) {
    const u64 mtts = u64{1} << function->vhca().capability(CAP(log_max_klm_list_size));
    const u64 list = next_page * page_size, last = (mtts - 1) * page_size;
    const u32 key = free_mkey(mtts);
    set(dma(list + 8 * (mtts - 1), 8), {0, 64}, local | present);
    write_at(local, "far");
    from->post_send(umr, registration(mtts * page_size, mask_registration, list, mtts), key);
    from->post_send(rdma_write, {remote, u64{rkey} << 32, u64{3} << 32 | key, local + last});
    EXPECT_EQ(outcomes() + broken() + text_at(remote, 3), "0 0 far");
}

TEST_F(Mkeys, ListInMemoryMustBeAlignedTo2048Bytes) {
    from->post_send(umr, registration(page_size, mask_registration, remote + 2048), free_mkey(8));
    from->post_send(umr, registration(page_size, mask_registration, remote + 1024), free_mkey(8));
    EXPECT_EQ(outcomes() + broken(), "0 d:2 work-request");
}

TEST_F(Mkeys, UmrChangesOnlyWhatTheCapabilitiesAllow) {
    constexpr u64 atomic = 1 << 21, relaxed_write = 1 << 25, relaxed_read = u64{1} << 47;
    const std::tuple<Field, u64, u64, Values> cases[] = {
        {CAP(umr_modify_atomic_disabled), 1, atomic, {{MKC(a), 1}}},
        {CAP(umr_modify_entity_size_disabled), 1, 0, {{MKC(log_page_size), 13}}},
        {CAP(relaxed_ordering_write_umr), 0, relaxed_write, {{MKC(relaxed_ordering_write), 1}}},
        {CAP(relaxed_ordering_read_umr), 0, relaxed_read, {{MKC(relaxed_ordering_read), 1}}}};
    for (const auto& [capability, forbidding, mask, different] : cases) {
        EXPECT_EQ(register_with(mask, different), "0 ");
        set_capability(capability, forbidding);
        EXPECT_EQ(register_with(mask, different), "d:6 key-access");
        EXPECT_EQ(register_with(mask, {}), "0 ");
    }
}

TEST_F(Mkeys, DumpFillKeyDiscardsAndReadsAsZeros) {
    const u32 key = SPECIAL(dump_fill_mkey);
    write_at(remote, "data");
    from->post_send(rdma_read, rdma(5000, key));
    EXPECT_EQ(dma(local, 1)[0], 0);
    from->post_send(rdma_write, rdma(2, key));
    EXPECT_EQ(outcomes() + broken() + hex(dma(remote, 3)), "0 0 000074");
    set_capability(CAP(dump_fill_mkey), 0);
    from->post_send(rdma_write, rdma(2, key));
    EXPECT_EQ(outcomes() + broken(), "d:4 key-access");
    EXPECT_EQ(SPECIAL(dump_fill_mkey), 0);
}

TEST_F(Mkeys, PeerCannotUseTheDumpFillKey) {
    rkey = SPECIAL(dump_fill_mkey);
    from->post_send(rdma_write, rdma(2));
    EXPECT_EQ(outcomes() + broken(), "d:13 ");
}

TEST_F(Mkeys, TerminatingKeyEndsAScatterList) {
    to->post_recv(remote, 8, SPECIAL(terminate_scatter_list_mkey));
    from->post_send(send, {u64{8} << 32 | mkey, local});
    EXPECT_EQ(outcomes() + broken(), "e:1 d:12 ");
}

TEST_F(Mkeys, KsmMapsOnePageForEachEntryAndTheNullKeyNone) {
    Values values{{MKC(access_mode_1_0), MLX5_MKC_ACCESS_MODE_KSM},
                  {MKC(len), 3 * page_size},
                  {MKC(log_page_size), 12},
                  {MKC(translations_octword_size), 4},
                  {IFC(create_mkey_in, translations_octword_actual_size), 4}};
    std::size_t offset = IFC(create_mkey_in, klm_pas_mtt).offset;
    for (const u64 word : Words{mkey, remote, mkey, local, SPECIAL(null_mkey), 0})
        values.emplace_back(Field{std::exchange(offset, offset + 64), 64}, word);
    const u32 key = create_mkey(values);
    write_at(remote + page_size - 2, "ab");
    write_at(local, "cd");
    for (const u64 iova : {page_size - 2, 2 * page_size})
        from->post_send(rdma_write, {remote, u64{rkey} << 32, u64{4} << 32 | key, iova});
    EXPECT_EQ(outcomes() + broken() + text_at(remote, 4), "0 d:4 key-accessabcd");
}

TEST_F(Mkeys, DeviceMemoryIsAddressedFromZeroAndKeptWhileAKeyNamesIt) {
    const u64 start = get(function->vhca().capabilities.at(cap_device_memory),
                          IFC(device_mem_cap, memic_bar_start_addr));
    const auto allocate = [&] {
        return get(run(MLX5_CMD_OP_ALLOC_MEMIC, {{IFC(alloc_memic_in, range_start_addr), start},
                                                 {IFC(alloc_memic_in, range_size), page_size},
                                                 {IFC(alloc_memic_in, memic_size), 128}}),
                   IFC(alloc_memic_out, status));
    };
    EXPECT_EQ(allocate(), 0);
    EXPECT_EQ(allocate(), 0xf); // no resources
    const u32 key = create_mkey({{MKC(access_mode_1_0), 1},
                                 {MKC(access_mode_4_2), 1},
                                 {MKC(start_addr), start + 64},
                                 {MKC(len), 64}});
    function->write_bar(start + 68, bytes_of("near"));
    for (const u64 iova : {4, 61})
        from->post_send(rdma_write, {remote, u64{rkey} << 32, u64{4} << 32 | key, iova});
    EXPECT_EQ(outcomes() + broken() + text_at(remote, 4), "0 d:4 key-accessnear");
    run(MLX5_CMD_OP_DEALLOC_MEMIC, {{IFC(dealloc_memic_in, memic_start_addr), start},
                                    {IFC(dealloc_memic_in, memic_size), 128}});
    EXPECT_EQ(broken(), "object-in-use");
}

} // namespace sim::test
