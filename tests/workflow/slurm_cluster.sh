#!/usr/bin/env bash
# Runs a command beside a private one-node SLURM. Needs root, and Debian's slurm-wlm and munge.
# It has namespaces of its own, with loopback as the only network and a blank /etc/slurm, so it
# can neither see nor change a real cluster, and its daemons end with it.
set -euo pipefail
if [ "$$" != 1 ]; then
  exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo # name look-up needs an address other than 127.0.0.1
mount -t tmpfs -o mode=755 slurm /etc/slurm
mkdir /etc/slurm/{state,spool}
unset "${!SLURM@}" "${!SBATCH@}"
host=$(hostname -s)
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/etc/slurm/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
StateSaveLocation=/etc/slurm/state
SlurmdSpoolDir=/etc/slurm/spool
SlurmctldPidFile=/etc/slurm/slurmctld.pid
SlurmdPidFile=/etc/slurm/slurmd.pid
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP MaxTime=12 MaxMemPerNode=1500
CONF

mungekey --create --keyfile /etc/slurm/munge.key
munged --force --socket /etc/slurm/munge.socket --key-file /etc/slurm/munge.key \
  --pid-file /etc/slurm/munge.pid --log-file /etc/slurm/munge.log --seed-file /etc/slurm/munge.seed
slurmctld -D >/etc/slurm/slurmctld.log 2>&1 &
slurmd -D >/etc/slurm/slurmd.log 2>&1 &
for _ in $(seq 100); do
  if [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; then
    WEIGHTDECAY_PRIVATE_SLURM=1 "$@"
    exit
  fi
  sleep 0.3
done
cat /etc/slurm/*.log
exit 1
