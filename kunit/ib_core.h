/* SPDX-License-Identifier: GPL-2.0 */
/* The real ib_core as a user of it sees it, for cases in C++. Devices go by their names. */
#ifndef PLANAR_KUNIT_IB_CORE_H
#define PLANAR_KUNIT_IB_CORE_H

#include <planar/registration.h>

PLANAR_C_BEGIN

struct net_device;

struct test_device {
	bool exists;
	bool is_smi, is_named_by_user, has_hw_stats;
	u32 ports;
	char node_desc[PLANAR_DESCRIPTION_SIZE];
};

struct test_port {
	int error;
	bool has_smi, has_cm, has_sa, has_mad, is_iwarp;
	u32 capabilities;
	u16 speed;
	u8 mtu, cached_state;
	const struct net_device *netdev;
};

struct test_device test_query_device(const char *device);
struct test_port test_query_port(const char *device, u32 port);
int test_add_smi(const char *parent, const char *name);
/* Adds `smi`, or without a `parent` deletes it, while `meanwhile` runs. Returns the result. */
int test_race_with(const char *parent, const char *smi, void (*meanwhile)(void *), void *data);
int test_delete(const char *device);

int test_register_agent(const char *device, u32 port, enum planar_qp_type type);
int test_create_qp(const char *device, u32 port, u32 type);
/* Makes a QP, then takes it to INIT on `port`. */
int test_move_qp(const char *device, u32 port, u32 type);
/* The text of a file in ports/N/planar/. `text` has room for 4 KiB. */
int test_read_port_file(const char *device, u32 port, const char *file, char *text);
int test_process_mad(const char *device, u32 port, const void *request, void *reply);
int test_modify_port(const char *device, u32 port, u32 set, u32 clear);
int test_set_node_desc(const char *device, const char *text);

/* Each returns the value, or a negative error number. The last two are ib_core's own copies. */
int test_query_pkey(const char *device, u32 port, u16 index);
int test_cached_pkey(const char *device, u32 port, u16 index);
int test_cached_gid_last_byte(const char *device, u32 port);

/* Hears the events of every device that registers in between. The second returns the last one. */
int test_listen(void);
int test_stop_listening(void);

/* A registered netdev that is down, or NULL. */
struct net_device *test_netdev_create(void);
void test_netdev_open(struct net_device *netdev, u32 mtu);
void test_netdev_destroy(struct net_device *netdev);

/* Verbs that hold no hardware. They ask the provider whether to succeed. */
extern const struct ib_device_ops *const fake_verbs[];
/* The same less one member, until the next call; or NULL, past the last member. */
const struct ib_device_ops *const *fake_verbs_without(u32 index);
int fake_verb_runs(struct planar_provider *provider, int objects_made);

PLANAR_C_END

#endif
