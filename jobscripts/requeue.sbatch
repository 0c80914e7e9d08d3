#!/usr/bin/env bash
# Trains for as long as it takes: ahead of each time limit the job stops with a checkpoint and requeues itself.
# It also goes on after pre-emption or a node's failure. Without --gpus-per-node it trains on CPUs.
#
# ---- Edit from here. Your site may also want --account and --partition.
#SBATCH --job-name=tgpipe-requeue
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=%x-%j.log

# module load openmpi hdf5 cuda nccl
tgpipe=tgpipe
data=events.h5
run=runs/$SLURM_JOB_NAME
flags=(--model tgn --epochs 50)
most_restarts=100
# ---- To here.

left=$(squeue --noheader --jobs "$SLURM_JOB_ID" --format %L)
# When one rank ends, SLURM gives the others 30 s. Killing them at once would hide the status 75 of a clean stop.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=30 \
    "$tgpipe" train "$data" -o "$run" --resume ${left:+--time-limit "$left"} "${flags[@]}"
status=$?

# 75 is a stop with a checkpoint. scancel ends this shell too, so a cancelled job stays cancelled.
if ((status != 75)); then exit "$status"; fi
if ((${SLURM_RESTART_COUNT:-0} >= most_restarts)); then
    echo "not done after $most_restarts restarts; submit it again to go on" >&2
    exit "$status"
fi
scontrol requeue "$SLURM_JOB_ID"
