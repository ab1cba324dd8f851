// SPDX-License-Identifier: GPL-2.0
// Bringing the function up and down, and the pages that firmware borrows meanwhile.
#include "adapter/function.h"

namespace sim {
namespace {

// Returns null if the command is about the function itself.
Function* named_vf(Function& function, const Command& command) {
    const u64 number = command.get(IFC(enable_hca_in, function_id));
    require(number <= function.vfs().size(), rule::bad_field, "there is no function {}", number);
    return number == 0 ? nullptr : function.vfs()[number - 1];
}

// A VF lives in its physical function's pages.
std::size_t pages_needed(const Vhca& vhca, bool is_booting) {
    return vhca.spec.vport_number ? 0
                                  : firmware_boot_pages + (is_booting ? 0 : vhca.spec.init_pages);
}

void enable_hca(Function& function, Command& command) {
    if (Function* vf = named_vf(function, command)) {
        vf->vport().vf.is_enabled = true;
        return;
    }
    // A VF's driver cannot know whether its manager is ready.
    if (function.vport().is_vf() && !function.vport().vf.is_enabled)
        throw Refusal{Status::bad_system_state};
    Vhca& vhca = function.vhca();
    require(vhca.phase == Phase::disabled, rule::hca_state, "the function is already enabled");
    vhca.phase = Phase::enabled;
}

void disable_hca(Function& function, Command& command) {
    if (Function* vf = named_vf(function, command)) {
        vf->revoke();
        return;
    }
    require(function.vhca().phase == Phase::enabled, rule::hca_state,
            "TEARDOWN_HCA must come first");
    function.disable();
}

void init_hca(Function& function, Command&) {
    Vhca& vhca = function.vhca();
    require(vhca.phase == Phase::enabled, rule::hca_state, "the function is already running");
    require(vhca.pages.size() >= pages_needed(vhca, false), rule::hca_state,
            "firmware lacks its pages");
    vhca.phase = Phase::running;
}

// After a fast or forced teardown the function stops, as after a crash: its interface reads as
// disabled, and it ignores the doorbells that its driver still rings.
void teardown_hca(Function& function, Command& command) {
    Vhca& vhca = function.vhca();
    const u64 profile = command.get(IFC(teardown_hca_in, profile));
    if (profile == MLX5_TEARDOWN_HCA_IN_PROFILE_GRACEFUL_CLOSE) {
        function.destroy_objects();
        vhca.phase = Phase::enabled;
        return;
    }
    const bool is_offered = profile == MLX5_TEARDOWN_HCA_IN_PROFILE_FORCE_CLOSE
                                ? vhca.capability(IFC(cmd_hca_cap, force_teardown))
                                : profile == MLX5_TEARDOWN_HCA_IN_PROFILE_PREPARE_FAST_TEARDOWN &&
                                      vhca.capability(IFC(cmd_hca_cap, fast_teardown));
    require(is_offered, rule::bad_field, "the adapter lacks profile {}", profile);
    command.put(IFC(teardown_hca_out, state), MLX5_TEARDOWN_HCA_OUT_FORCE_STATE_SUCCESS);
    // This command's completion must still reach its EQ.
    vhca.fabric.timers().after({}, [&function] { function.crash(); });
}

void set_driver_version(Function& function, Command& command) {
    require(function.vhca().capability(IFC(cmd_hca_cap, driver_version)), rule::unknown_opcode,
            "the adapter lacks driver_version");
    require(command.input(IFC(set_driver_version_in, driver_version)).front() != 0, rule::bad_field,
            "the version is empty");
}

void query_issi(Function& function, Command& command) {
    command.put(IFC(query_issi_out, current_issi), function.vhca().issi);
    command.put(IFC(query_issi_out, supported_issi_dw0), 1U << 1);
}

void set_issi(Function& function, Command& command) {
    require(command.get(IFC(set_issi_in, current_issi)) == 1, rule::bad_field,
            "only ISSI 1 is offered");
    function.vhca().issi = 1;
}

void query_pages(Function& function, Command& command) {
    const bool booting = command.op_mod() == MLX5_QUERY_PAGES_IN_OP_MOD_BOOT_PAGES;
    const std::size_t wanted = pages_needed(function.vhca(), booting);
    command.put(IFC(query_pages_out, num_pages),
                wanted - std::min(wanted, function.vhca().pages.size()));
}

void manage_pages(Function& function, Command& command) {
    Vhca& vhca = function.vhca();
    const auto entry = [](Field array, std::size_t i) { return Field{array.offset + 64 * i, 64}; };
    const u64 count = command.get(IFC(manage_pages_in, input_num_entries));
    if (command.op_mod() == MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS) {
        for (std::size_t i = 0; i < count; ++i) {
            const u64 page = command.get(entry(IFC(manage_pages_in, pas), i));
            vhca.bus.dma(page, adapter_page_size, Dma::both);
            vhca.pages.push_back(page);
        }
    } else if (command.op_mod() == MLX5_MANAGE_PAGES_IN_OP_MOD_HCA_RETURN_PAGES) {
        require(vhca.phase != Phase::running, rule::hca_state, "firmware is using its pages");
        const std::size_t returned = std::min<u64>(count, vhca.pages.size());
        command.put(IFC(manage_pages_out, output_num_entries), returned);
        for (std::size_t i = 0; i < returned; ++i, vhca.pages.pop_back())
            command.put(entry(IFC(manage_pages_out, pas), i), vhca.pages.back());
    }
}

void query_adapter(Function& function, Command& command) {
    command.put(IFC(query_adapter_out, query_adapter_struct.ieee_vendor_id),
                function.vhca().spec.node.vendor);
    copy(command.output(IFC(query_adapter_out, query_adapter_struct.vsd_contd_psid)),
         bytes_of(function.vhca().spec.board_id));
}

constexpr Handler<Function> handlers[] = {
    {MLX5_CMD_OP_ENABLE_HCA, enable_hca, Phase::disabled},
    {MLX5_CMD_OP_DISABLE_HCA, disable_hca, Phase::enabled},
    {MLX5_CMD_OP_INIT_HCA, init_hca, Phase::enabled},
    {MLX5_CMD_OP_TEARDOWN_HCA, teardown_hca},
    {MLX5_CMD_OP_SET_DRIVER_VERSION, set_driver_version, Phase::enabled},
    {MLX5_CMD_OP_QUERY_ISSI, query_issi, Phase::enabled},
    {MLX5_CMD_OP_SET_ISSI, set_issi, Phase::enabled},
    {MLX5_CMD_OP_QUERY_PAGES, query_pages, Phase::enabled},
    {MLX5_CMD_OP_MANAGE_PAGES, manage_pages, Phase::enabled},
    {MLX5_CMD_OP_QUERY_ADAPTER, query_adapter, Phase::enabled},
    {MLX5_CMD_OP_NOP, [](Function&, Command&) {}, Phase::enabled},
};

} // namespace

Handlers<Function> startup_commands() { return handlers; }

} // namespace sim
