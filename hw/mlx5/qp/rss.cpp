// SPDX-License-Identifier: GPL-2.0
#include "rss.hpp"

namespace planar::mlx5 {

namespace {

constexpr u64 ipv4 = MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4,
              ipv6 = MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6,
              tcp = MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP,
              udp = MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP;

// A TIR hashes one version of IP and one transport.
Result<> select_fields(Writer<LAYOUT(rx_hash_field_select)> selector, u64 fields) {
    if (fields & ~RssQp::hash_fields)
        return REFUSE(Error::unsupported, "RSS cannot hash the fields %#llx",
                      fields & ~RssQp::hash_fields);
    if ((fields & ipv4 && fields & ipv6) || (fields & tcp && fields & udp))
        return REFUSE(Error::invalid, "RSS fields %#llx mix IPv4 with IPv6, or TCP with UDP",
                      fields);

    constexpr std::pair<u64, u32> selections[] = {
        {MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_SRC_IPV6, MLX5_HASH_FIELD_SEL_SRC_IP},
        {MLX5_RX_HASH_DST_IPV4 | MLX5_RX_HASH_DST_IPV6, MLX5_HASH_FIELD_SEL_DST_IP},
        {MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_SRC_PORT_UDP, MLX5_HASH_FIELD_SEL_L4_SPORT},
        {MLX5_RX_HASH_DST_PORT_TCP | MLX5_RX_HASH_DST_PORT_UDP, MLX5_HASH_FIELD_SEL_L4_DPORT}};
    u32 selected = 0;
    for (const auto& [wanted, bit] : selections)
        selected |= fields & wanted ? bit : 0;
    selector.set(IFC(rx_hash_field_select, selected_fields), selected);
    selector.set(IFC(rx_hash_field_select, l3_prot_type),
                 fields & ipv6 ? MLX5_L3_PROT_TYPE_IPV6 : 0);
    selector.set(IFC(rx_hash_field_select, l4_prot_type), fields & udp ? MLX5_L4_PROT_TYPE_UDP : 0);
    return {};
}

} // namespace

Result<Box<Rqt>> Rqt::create(const Firmware& fw, u32 log_size, const void* wqs,
                             const pmlx_udata& udata) {
    TRY(check_udata_cleared(udata, 0));
    if (log_size > fw.cap(CAP_GEN(log_max_rqt_size)))
        return REFUSE(Error::invalid, "log_ind_tbl_size %u is above %u", log_size,
                      fw.cap(CAP_GEN(log_max_rqt_size)));
    auto rqt = TRY(make_box<Rqt>(log_size));
    const u32 size = 1U << log_size;
    COMMAND(create_rqt, CREATE_RQT) command{size * bytes_of<LAYOUT(rq_num)>};
    const auto rqtc = command.in().at(IFC(create_rqt_in, rqt_context));
    rqtc.set(IFC(rqtc, rqt_max_size), size);
    rqtc.set(IFC(rqtc, rqt_actual_size), size);
    for (u32 index = 0; index < size; ++index)
        rqtc.as<LAYOUT(rq_num)>(IFC(rqtc, rq_num), index)
            .set(IFC(rq_num, rq_num), to_wq(pmlx_unpack_wq(wqs, index))->number());
    TRY(rqt->rqtn_.create(fw, command, IFC(create_rqt_out, rqtn)));
    TRY(write_length_as_resp(udata));
    return rqt;
}

Result<> RssQp::init(const pmlx_qp_init_attr& attr) {
    constexpr auto key = IFC(tirc, rx_hash_toeplitz_key);
    if (attr.send_cq || create_flags_)
        return REFUSE(Error::invalid, "an RSS QP can have no send_cq and no create_flags");
    const Rqt& rqt = *to_rqt(attr.rwq_ind_tbl);
    const auto ucmd =
        TRY(read_ucmd<mlx5_ib_create_qp_rss>(*attr.udata, offsetof(mlx5_ib_create_qp_rss, flags)));
    if (ucmd.comp_mask || ucmd.flags & ~Tir::ucmd_flags ||
        ucmd.rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ)
        return REFUSE(Error::unsupported, "RSS with comp_mask %#x, flags %#x and the function %u",
                      ucmd.comp_mask, ucmd.flags, ucmd.rx_hash_function);
    if (ucmd.rx_key_len != key.bits / 8)
        return REFUSE(Error::invalid, "a Toeplitz key has %zu bytes, not %u", key.bits / 8,
                      ucmd.rx_key_len);
    if (ucmd.rx_hash_fields_mask == 0 && rqt.log_size() != 0)
        return REFUSE(Error::invalid, "RSS over several WQs needs a field to hash");

    COMMAND(create_tir, CREATE_TIR) command;
    const auto tirc = command.in().at(IFC(create_tir_in, ctx));
    tirc.set(IFC(tirc, disp_type), MLX5_TIRC_DISP_TYPE_INDIRECT);
    tirc.set(IFC(tirc, indirect_table), rqt.number());
    tirc.set(IFC(tirc, rx_hash_fn), MLX5_RX_HASH_FN_TOEPLITZ);
    tirc.copy(key, ucmd.rx_hash_key, key.bits / 8);
    TRY(select_fields(tirc.at(IFC(tirc, rx_hash_field_selector_outer)), ucmd.rx_hash_fields_mask));
    return tir_.create(resources_, Ucontext::of(*attr.udata), ucmd.flags, command);
}

} // namespace planar::mlx5
