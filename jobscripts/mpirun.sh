#!/usr/bin/env bash
# Trains on several hosts without a scheduler, by Open MPI. Each needs ssh without a password, and the same
# paths to tgpipe, the data set and the run folder. Run it again to go on from where it stopped.
#
# ---- Edit from here.
hostfile=hostfile
interface=eth0 # the network between the hosts, as `ip -brief address` names it
tgpipe=tgpipe
data=events.h5
run=runs/tgpipe-mpirun
flags=(--model tgn --epochs 50 --staleness auto)
# ---- To here.

set -eu
program=$(command -v "$tgpipe") || {
    echo "$tgpipe was not found; give its path at the top of $0" >&2
    exit 2
}

# Left to choose, MPI and NCCL may wait for ever on an interface that leads nowhere, such as docker0.
export NCCL_SOCKET_IFNAME=$interface
exec mpirun --hostfile "$hostfile" --bind-to none -x NCCL_SOCKET_IFNAME \
    --mca btl_tcp_if_include "$interface" --mca oob_tcp_if_include "$interface" \
    "$program" train "$data" -o "$run" --resume "${flags[@]}"
