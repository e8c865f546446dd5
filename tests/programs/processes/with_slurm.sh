#!/bin/sh
# with_slurm.sh COMMAND...: runs it beside a Slurm cluster of one node, kept in ./slurm.
# The cluster has no authentication, so it gets a network of its own, and ends with the command.
set -eu
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --mount-proc --kill-child sh "$0" "$@"
fi
ip link set lo up
# Slurm resolves no address on a machine that has only 127.0.0.1.
ip address add 127.0.0.2/32 dev lo
hostname localhost

folder=$PWD/slurm
mkdir "$folder"
export SLURM_CONF="$folder/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
StateSaveLocation=$folder
SlurmdSpoolDir=$folder
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/node.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 State=IDLE
PartitionName=all Nodes=ALL Default=YES
END
slurmctld -D >"$folder/controller.log" 2>&1 &
until scontrol ping >/dev/null 2>&1; do sleep 0.1; done
slurmd -D >"$folder/node.log" 2>&1 &
until scontrol show node | grep -q 'SlurmdStartTime=[0-9]'; do sleep 0.1; done
"$@"
