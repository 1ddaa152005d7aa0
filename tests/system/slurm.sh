#!/usr/bin/env bash
# Runs a command on the controller of a Slurm cluster of three nodes, node1 to node3:
#
#   tests/system/slurm.sh srun --nodes 3 hostname
#
# With SLURM_SH_HOSTNAME=host the machines are called host1 to host3, and only Slurm knows
# them as node1 to node3, as where NodeName differs from NodeHostname.
#
# The cluster lives in namespaces of its own, which end with the command. It needs root, and
# Debian's slurmctld, slurmd, slurm-client and iproute2.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [[ $$ != 1 ]]; then
	exec unshare --pid --fork --kill-child --mount --mount-proc --net --uts "$0" "$@"
fi

readonly subnet=198.51.100 nodes=(1 2 3) state=/run/slurm hostname=${SLURM_SH_HOSTNAME:-node}
export SLURM_CONF=$state/slurm.conf

# Shows other contents in a file, to these namespaces only.
replace() {
	cat >"$state/${1##*/}"
	mount --bind "$state/${1##*/}" "$1"
}

name_hosts() {
	hostname controller
	{
		echo "127.0.0.1 localhost"
		echo "$subnet.100 controller"
		for n in "${nodes[@]}"; do echo "$subnet.$n $hostname$n"; done
	} | replace /etc/hosts
	replace /etc/resolv.conf <<<"nameserver 127.0.0.1"
}

# Like many sites, it ends a step when one task fails unless srun is told otherwise.
configure() {
	printf '%s\n' ClusterName=rondo SlurmctldHost=controller SlurmUser=root MailProg=/bin/true \
		AuthType=auth/none CredType=cred/none MpiDefault=none TaskPlugin=task/none ProctrackType=proctrack/linuxproc \
		"StateSaveLocation=$state" "SlurmctldPidFile=$state/controller.pid" "SlurmctldLogFile=$state/controller.log" \
		"SlurmdSpoolDir=$state/%n" "SlurmdPidFile=$state/%n.pid" "SlurmdLogFile=$state/%n.log" \
		SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides \
		SchedulerParameters=batch_sched_delay=0,sched_interval=1 KillOnBadExit=1 WaitTime=1 \
		"NodeName=node[1-3] NodeHostname=${hostname}[1-3] CPUs=8" "PartitionName=all Nodes=ALL Default=YES" >"$SLURM_CONF"
}

make_switch() {
	ip link set lo up
	ip link add switch up type bridge
	ip address add "$subnet.100/24" dev switch
}

start_node() {
	local node=node$1
	mkdir "$state/$node"
	ip netns add "$node"
	ip link add "$node" up master switch type veth peer name eth0 netns "$node"
	printf '%s\n' "link set lo up" "link set eth0 up" "address add $subnet.$1/24 dev eth0" | ip -n "$node" -batch -
	nsenter --net="/run/netns/$node" unshare --uts sh -c "hostname $hostname$1 && slurmd"
}

await_nodes() {
	until [[ $(sinfo --noheader --states idle --format %D 2>/dev/null) == "${#nodes[@]}" ]]; do
		if ((SECONDS > 60)); then
			tail "$state"/*.log >&2
			return 1
		fi
		sleep 0.1
	done
}

mount -t tmpfs tmpfs /run
mkdir "$state"
name_hosts
configure
make_switch
slurmctld
for n in "${nodes[@]}"; do start_node "$n"; done
await_nodes
"$@"
