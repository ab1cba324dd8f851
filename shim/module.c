// SPDX-License-Identifier: GPL-2.0
/* What planar_core.ko hooks into for as long as it is loaded. */
#include <linux/module.h>
#include <linux/netdevice.h>

#include "device.h"

static unsigned short link_poll_seconds = 5;
module_param(link_poll_seconds, ushort, 0644);
MODULE_PARM_DESC(link_poll_seconds, "How often to look for a plane that is down; 0 is never");

u32 planar_link_poll_seconds(void)
{
	return READ_ONCE(link_poll_seconds);
}

static int __init planar_init(void)
{
	int err = planar_core_init();

	if (err)
		return err;
	err = register_netdevice_notifier(&planar_netdevice_nb);
	if (err)
		goto exit_core;
	err = ib_register_client(&planar_client);
	if (!err)
		return 0;
	unregister_netdevice_notifier(&planar_netdevice_nb);
exit_core:
	planar_core_exit();
	return err;
}
module_init(planar_init);

static void __exit planar_exit(void)
{
	ib_unregister_client(&planar_client);
	unregister_netdevice_notifier(&planar_netdevice_nb);
	planar_core_exit();
}
module_exit(planar_exit);

MODULE_DESCRIPTION("Planar: the vendor-neutral core for multi-plane RDMA adapters");
MODULE_LICENSE("GPL");
