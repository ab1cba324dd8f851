// SPDX-License-Identifier: GPL-2.0
/*
 * In switchdev mode, mlx5_core offers the function rdma-rep in the place of rdma, and tells its
 * driver of each representor that it loads or unloads.
 *
 * It does that under devlink's lock, which a probe or a remove may hold too, or may not. So they
 * take only reps_lock. Lock order: devlink's, the auxiliary device's, reps_lock, then the core's.
 */
#include <linux/auxiliary_bus.h>
#include <linux/mlx5/eswitch.h>
#include <linux/mlx5/fs.h>
#include <linux/mlx5/vport.h>
#include <net/devlink.h>

#include "compat.h"
#include "objects.h"

struct pmlx_rep_info pmlx_query_rep(struct mlx5_eswitch_rep *rep)
{
	struct mlx5_core_dev *mdev = mlx5_eswitch_get_core_dev(rep->esw);

	return (struct pmlx_rep_info){
		.mdev = mdev,
		.port_num = rep->vport_index + 1,
		.vport = rep->vport,
		.is_uplink = rep->vport == MLX5_VPORT_UPLINK,
		.has_shared_fdb = mlx5_lag_is_shared_fdb(mdev),
	};
}

#ifdef CONFIG_MLX5_ESWITCH

#define RETRY_MS 10

struct eswitch {
	struct mlx5_core_dev *mdev;
	struct delayed_work catch_up;
	struct pmlx_binding *binding;	/* reps_lock guards it. */
};

/* It also guards the pointer to our eswitch, which the uplink's representor holds. */
static DEFINE_MUTEX(reps_lock);
static bool is_exiting;

struct net_device *pmlx_rep_netdev(struct mlx5_eswitch_rep *rep)
{
	return mlx5_eswitch_get_proto_dev(rep->esw, rep->vport, REP_ETH);
}

int pmlx_send_to_vport_rule_add(struct mlx5_eswitch_rep *rep, u32 sqn,
				struct mlx5_flow_handle **rule)
{
	*rule = mlx5_eswitch_add_send_to_vport_rule(rep->esw, rep->esw, rep, sqn);
	return PTR_ERR_OR_ZERO(*rule);
}

static void **owner_of(struct mlx5_eswitch *esw)
{
	return &mlx5_eswitch_vport_rep(esw, MLX5_VPORT_UPLINK)->rep_data[REP_IB].priv;
}

static int rep_load(struct mlx5_core_dev *mdev, struct mlx5_eswitch_rep *rep)
{
	struct eswitch *own;

	guard(mutex)(&reps_lock);
	own = *owner_of(rep->esw);
	if (own)
		pmlx_rep_load(rep, &pmlx_device_ops, &own->binding);
	return 0;
}

static void rep_unload(struct mlx5_eswitch_rep *rep)
{
	struct eswitch *own;

	guard(mutex)(&reps_lock);
	own = *owner_of(rep->esw);
	if (own)
		pmlx_rep_unload(rep, &own->binding);
}

static const struct mlx5_eswitch_rep_ops rep_ops = { .load = rep_load, .unload = rep_unload };

/*
 * As mlx5_core would, it loads ours only after the netdev's. It also loads one again, since
 * mlx5_core may have brought a VF's before the uplink had a device. Returns whether the vport exists.
 */
static bool load_if_missed(struct mlx5_core_dev *mdev, u16 vport)
{
	struct mlx5_eswitch_rep *rep = mlx5_eswitch_vport_rep(mdev->priv.eswitch, vport);

	if (rep && atomic_read(&rep->rep_data[REP_ETH].state) == REP_LOADED &&
	    atomic_cmpxchg(&rep->rep_data[REP_IB].state, REP_REGISTERED, REP_LOADED) !=
		    REP_UNREGISTERED)
		rep_load(mdev, rep);
	return rep;
}

/*
 * Linux 6.12 loads nothing for a driver that comes after the change of mode. A remove waits for
 * this work, perhaps under devlink's lock, so the work must not wait for that.
 */
static void catch_up(struct work_struct *work)
{
	struct eswitch *own = container_of(work, struct eswitch, catch_up.work);
	struct devlink *devlink = priv_to_devlink(own->mdev);
	int left = mlx5_eswitch_get_total_vports(own->mdev);

	if (!devl_trylock(devlink)) {
		queue_delayed_work(system_unbound_wq, &own->catch_up, msecs_to_jiffies(RETRY_MS));
		return;
	}
	/* The vports' numbers have gaps, and mlx5_core exports no list of them. */
	left -= load_if_missed(own->mdev, MLX5_VPORT_UPLINK);
	for (u32 vport = 0; left > 0 && vport < MLX5_VPORT_UPLINK; vport++)
		left -= load_if_missed(own->mdev, vport);
	devl_unlock(devlink);
}

static int rep_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct mlx5_core_dev *mdev = container_of(adev, struct mlx5_adev, adev)->mdev;
	int err = READ_ONCE(is_exiting) ? -ENODEV : pmlx_check_selected(&adev->dev);
	struct eswitch *own;

	if (err)
		return err;
	own = devm_kzalloc(&adev->dev, sizeof(*own), GFP_KERNEL);
	if (!own)
		return -ENOMEM;
	own->mdev = mdev;
	INIT_DELAYED_WORK(&own->catch_up, catch_up);
	auxiliary_set_drvdata(adev, own);
	scoped_guard(mutex, &reps_lock)
		*owner_of(mdev->priv.eswitch) = own;
	mlx5_eswitch_register_vport_reps(mdev->priv.eswitch, &rep_ops, REP_IB);
	/* Unless mlx5_core is changing the mode just now, the device is there when the bind ends. */
	if (!COMPAT_REGISTERING_LOADS_REPS)
		catch_up(&own->catch_up.work);
	return 0;
}

/* A change of mode may load a representor after all were unloaded, so the binding can outlast that. */
static void rep_remove(struct auxiliary_device *adev)
{
	struct eswitch *own = auxiliary_get_drvdata(adev);
	struct mlx5_eswitch *esw = own->mdev->priv.eswitch;

	cancel_delayed_work_sync(&own->catch_up);
	mlx5_eswitch_unregister_vport_reps(esw, REP_IB);
	guard(mutex)(&reps_lock);
	*owner_of(esw) = NULL;
	if (own->binding)
		pmlx_unbind(own->binding);
}

static const struct auxiliary_device_id rep_ids[] = {
	{ MLX5_ADEV_NAME ".rdma-rep" },
	{},
};

static struct auxiliary_driver rep_driver = {
	.name = "rep",
	.probe = rep_probe,
	.remove = rep_remove,
	.id_table = rep_ids,
};

static bool try_to_leave(struct device *adev)
{
	struct eswitch *own;

	guard(device)(adev);
	if (adev->driver != &rep_driver.driver)
		return true;
	own = dev_get_drvdata(adev);
	if (!devl_trylock(priv_to_devlink(own->mdev)))
		return false;
	mlx5_eswitch_unregister_vport_reps(own->mdev->priv.eswitch, REP_IB);
	devl_unlock(priv_to_devlink(own->mdev));
	return true;
}

/* mlx5_core holds no reference to this module. Under devlink's lock, none of its calls is under way. */
static int leave(struct device *adev, void *unused)
{
	while (!try_to_leave(adev))
		msleep(RETRY_MS);
	return 0;
}

int pmlx_rep_driver_register(void)
{
	return auxiliary_driver_register(&rep_driver);
}

void pmlx_rep_driver_unregister(void)
{
	WRITE_ONCE(is_exiting, true);
	bus_for_each_dev(rep_driver.driver.bus, NULL, NULL, leave);
	auxiliary_driver_unregister(&rep_driver);
}

#else

struct net_device *pmlx_rep_netdev(struct mlx5_eswitch_rep *rep)
{
	return NULL;
}

int pmlx_send_to_vport_rule_add(struct mlx5_eswitch_rep *rep, u32 sqn,
				struct mlx5_flow_handle **rule)
{
	return planar_refuse(-EOPNOTSUPP, "this kernel has no e-switch");
}

int pmlx_rep_driver_register(void)
{
	return 0;
}

void pmlx_rep_driver_unregister(void)
{
}

#endif
