// SPDX-License-Identifier: GPL-2.0
#include "lab/decode.h"

#include "base/ifc.h"
#include "base/rules.h"
#include "config/hardware.h"
#include "fw/cqe.h"
#include "fw/eqe.h"
#include "fw/register_ids.h"
#include "fw/wqe.h"
#include "nic/eth_wqe.h"
#include "qp/send_wqe.h"

namespace sim {
namespace {

bool is_zero(View bytes) {
    return std::ranges::all_of(bytes, [](u8 byte) { return byte == 0; });
}

// Flattens a layout into dotted names. `choices` says which layout a union or raw array holds.
struct Flattener {
    View bytes;
    std::map<std::string, const Layout*> choices;
    Json fields = Json::object();

    void walk(const Layout& layout, std::size_t base, const std::string& prefix) {
        for (const Layout::Member& member : layout.members) {
            const std::size_t offset = base + member.field.offset;
            if (offset >= 8 * bytes.size() || member.field.bits == 0)
                continue;
            const std::size_t fitting = (8 * bytes.size() - offset) / member.field.bits;
            const std::size_t count = member.count ? std::min(member.count, fitting) : fitting;
            const std::string name = prefix + member.name;
            if (const auto chosen = choices.find(member.name);
                chosen != choices.end() && chosen->second)
                walk(*chosen->second, offset, name + ".");
            else if (member.type && !member.type->is_union && member.count == 1)
                walk(*member.type, offset, name + ".");
            else
                add(name, {offset, member.field.bits}, count, member.count != 1);
        }
    }

    void add(const std::string& name, Field field, std::size_t count, bool is_array) {
        if (!is_array && field.bits <= 64) {
            if (count > 0 && get(bytes, field) != 0)
                fields[name] = get(bytes, field);
            return;
        }
        const View all = view(bytes, {field.offset, field.bits * count});
        if (is_zero(all))
            return;
        if (field.bits != 64) {
            fields[name] = hex(all);
            return;
        }
        for (std::size_t i = 0; i < count; ++i)
            fields[name].push_back(get(all, {64 * i, 64}));
    }
};

std::string layout_of_command(const std::string& opcode) {
    static const std::map<std::string, std::string> irregular{
        {"ACCESS_REG", "access_register"},
        {"2ERR_QP", "qp_2err"},
        {"2RST_QP", "qp_2rst"},
        {"SET_FLOW_TABLE_ENTRY", "set_fte"},
        {"DELETE_FLOW_TABLE_ENTRY", "delete_fte"},
        {"SQD_RTS_QP", "sqd2rts_qp"}};
    return irregular.contains(opcode) ? irregular.at(opcode) : lowercase(opcode);
}

std::map<std::string, const Layout*> choices_for(const Layouts& layouts, View in) {
    static const std::map<u64, std::string> registers{
        {reg_ptys, "ptys_reg"}, {reg_pmtu, "pmtu_reg"}, {reg_paos, "paos_reg"},
        {reg_pfcc, "pfcc_reg"}, {reg_pvlc, "pvlc_reg"}, {reg_ppcnt, "ppcnt_reg"}};
    std::map<std::string, const Layout*> choices;
    for (const auto& [layout, type] : capability_groups)
        if (type == get(in, IFC(nop_in, op_mod)) >> 1)
            choices["capability"] = layouts.find(layout);
    if (get(in, IFC(nop_in, opcode)) != MLX5_CMD_OP_ACCESS_REG ||
        in.size() < IFC_BYTES(access_register_in))
        return choices;
    const u64 id = get(in, IFC(access_register_in, register_id));
    if (registers.contains(id))
        choices["register_data"] = layouts.find(registers.at(id));
    const View data = in.subspan(IFC_BYTES(access_register_in));
    static const std::map<u64, std::string> groups{
        {ieee_802_3_group, "eth_802_3_cntrs_grp_data_layout"},
        {rfc_2863_group, "eth_2863_cntrs_grp_data_layout"},
        {physical_layer_group, "phys_layer_cntrs"},
        {ib_port_counters_group, "ib_port_cntrs_grp_data_layout"},
        {ib_extended_port_counters_group, "ib_ext_port_cntrs_grp_data_layout"}};
    if (id == reg_ppcnt && data.size() >= IFC_BYTES(ppcnt_reg))
        if (const auto group = groups.find(get(data, IFC(ppcnt_reg, grp))); group != groups.end())
            choices["counter_set"] = layouts.find(group->second);
    return choices;
}

std::string_view status_name(Status status) {
    using enum Status;
    static const std::map<Status, std::string_view> names{{ok, "OK"},
                                                          {internal_error, "INT_ERR"},
                                                          {bad_opcode, "BAD_OP_ERR"},
                                                          {bad_parameter, "BAD_PARAM_ERR"},
                                                          {bad_system_state, "BAD_SYS_STATE_ERR"},
                                                          {bad_resource, "BAD_RES_ERR"},
                                                          {resource_busy, "RES_BUSY"},
                                                          {limit_exceeded, "LIM_ERR"},
                                                          {bad_qp_state, "BAD_QP_STATE_ERR"},
                                                          {bad_input_length, "BAD_INP_LEN_ERR"},
                                                          {bad_output_length, "BAD_OUTP_LEN_ERR"}};
    return names.at(status);
}

Json named(View bytes, std::initializer_list<std::pair<const char*, Field>> fields) {
    Json json = Json::object();
    for (const auto& [name, field] : fields)
        json[name] = get(bytes, field);
    return json;
}

} // namespace

Json decode_command(const Layouts& layouts, View in, View out) {
    const u16 opcode = get(in, IFC(nop_in, opcode));
    const std::string name = layouts.opcode_name(opcode).value_or(std::format("{:#x}", opcode));
    const auto flatten = [&](View bytes, const std::string& direction) {
        Flattener flattener{bytes, choices_for(layouts, in)};
        if (const Layout* layout = layouts.find(layout_of_command(name) + direction))
            flattener.walk(*layout, 0, "");
        else
            flattener.fields["raw"] = hex(bytes);
        flattener.fields.erase("opcode");
        flattener.fields.erase("status");
        return flattener.fields;
    };
    const std::string_view status =
        out.empty() ? "HUNG" : status_name(static_cast<Status>(get(out, IFC(nop_out, status))));
    return {{"opcode", name},
            {"status", status},
            {"in", flatten(in, "_in")},
            {"out", flatten(out, "_out")}};
}

Json decode_data_segments(View segments) {
    Json list = Json::array();
    for (; !segments.empty() && get(segments, wqe::lkey) != wqe::terminate_scatter_list_lkey;
         segments = segments.subspan(wqe::ds_size)) {
        if (get(segments, wqe::is_inline)) {
            list.push_back(named(segments, {{"inline", wqe::byte_count}}));
            break;
        }
        list.push_back(named(
            segments, {{"byte_count", wqe::byte_count}, {"lkey", wqe::lkey}, {"addr", wqe::addr}}));
    }
    return list;
}

Json decode_send_wqe(Transport transport, View entry) {
    Json json = named(entry, {{"opcode", wqe::opcode}, {"signaled", wqe::cq_update}});
    try {
        const SendWqe wqe{entry, transport};
        if (wqe.fence != wqe::Fence::none)
            json["fence"] = std::to_underlying(wqe.fence);
        if (wqe.imm != 0)
            json["imm"] = wqe.imm;
        if (wqe.xrc_srqn != 0)
            json["xrc_srqn"] = wqe.xrc_srqn;
        if (!wqe.av.empty())
            json["av"] = named(wqe.av, {{"rlid", av::rlid},
                                        {"dqp", av::dqp},
                                        {"qkey", av::qkey},
                                        {"sl", av::sl},
                                        {"grh", av::grh}});
        if (!wqe.av.empty() && transport == Transport::dc)
            json["av"]["dc_key"] = get(wqe.av, av::dc_key);
        if (wqe.operation != Operation::send)
            json.update({{"raddr", wqe.raddr}, {"rkey", wqe.rkey}});
        if (wqe.is_atomic())
            json.update({{"swap_add", wqe.swap_add}, {"compare", wqe.compare}});
        if (wqe.goes_on_the_wire())
            json["data"] = decode_data_segments(wqe.rest);
        else
            json["raw"] = hex(wqe.rest);
    } catch (const Violation&) {
        json["raw"] = hex(entry);
    }
    return json;
}

Json decode_eth_wqe(View entry) {
    Json json = named(entry, {{"opcode", wqe::opcode}, {"signaled", wqe::cq_update}});
    try {
        const EthWqe wqe{entry};
        if (wqe.mss != 0)
            json["mss"] = wqe.mss;
        if (!wqe.inline_headers.empty())
            json["inline_hdr"] = hex(wqe.inline_headers);
        json["data"] = decode_data_segments(wqe.data_segments);
    } catch (const Violation&) {
        json["raw"] = hex(entry);
    }
    return json;
}

Json decode_cqe(View entry) {
    Json json = named(
        entry, {{"opcode", cqe::opcode}, {"qpn", cqe::qpn}, {"wqe_counter", cqe::wqe_counter}});
    if (get(entry, cqe::opcode) >= cqe::req_err)
        json.update(
            named(entry, {{"syndrome", cqe::syndrome}, {"vendor_err_synd", cqe::vendor_err_synd}}));
    else if (get(entry, cqe::format) != 0) // scattered data may lie where the addresses would
        json.update(named(entry, {{"byte_cnt", cqe::byte_cnt}, {"format", cqe::format}}));
    else if (get(entry, cqe::opcode) != cqe::req)
        json.update(
            named(entry, {{"byte_cnt", cqe::byte_cnt}, {"slid", cqe::slid}, {"rqpn", cqe::rqpn}}));
    return json;
}

Json decode_eqe(View entry) {
    switch (get(entry, eqe::type)) {
    case eqe::comp:
        return {{"type", "COMP"}, {"cqn", get(entry, eqe::comp_cqn)}};
    case eqe::cmd:
        return {{"type", "CMD"}, {"vector", get(entry, eqe::cmd_vector)}};
    case eqe::port_change:
        return {{"type", "PORT_CHANGE"},
                {"sub_type", get(entry, eqe::sub_type)},
                {"port", get(entry, eqe::port)}};
    case eqe::page_fault:
        return {{"type", "PAGE_FAULT"},
                {"token", get(entry, eqe::fault_token)},
                {"mkey", get(entry, eqe::fault_mkey)},
                {"va", get(entry, eqe::fault_va)},
                {"pages", get(entry, eqe::demand_fault_pages)}};
    case eqe::cq_error:
        return {{"type", "CQ_ERROR"}, {"cqn", get(entry, eqe::cq_err_cqn)}};
    default:
        static const std::map<u64, std::string_view> names{
            {eqe::comm_est, "COMM_EST"},
            {eqe::path_mig, "PATH_MIG"},
            {eqe::path_mig_failed, "PATH_MIG_FAILED"},
            {eqe::sq_drained, "SQ_DRAINED"},
            {eqe::dct_drained, "DCT_DRAINED"},
            {eqe::nic_vport_change, "NIC_VPORT_CHANGE"},
            {eqe::wq_catas_error, "WQ_CATAS_ERROR"},
            {eqe::wq_inval_req_error, "WQ_INVAL_REQ_ERROR"},
            {eqe::wq_access_error, "WQ_ACCESS_ERROR"},
            {eqe::srq_last_wqe, "SRQ_LAST_WQE"},
            {eqe::srq_rq_limit, "SRQ_RQ_LIMIT"}};
        return {{"type", names.at(get(entry, eqe::type))}, {"qp_srq_n", get(entry, eqe::qp_srq_n)}};
    }
}

} // namespace sim
