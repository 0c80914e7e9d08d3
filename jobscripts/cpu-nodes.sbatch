#!/usr/bin/env bash
# Trains on CPU nodes. A rank for each socket or NUMA domain, with a thread for each of its cores, is a good start.
# Two minutes before its time is up it stops with a checkpoint; submit it again to go on.
#
# ---- Edit from here. Your site may also want --account and --partition.
#SBATCH --job-name=tgpipe-cpu-nodes
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --threads-per-core=1
#SBATCH --mem=64G
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --output=%x-%j.log

# module load openmpi hdf5
tgpipe=tgpipe
data=events.h5
run=runs/$SLURM_JOB_NAME
flags=(--model tgn --batch-per-rank 600 --time-slices auto --staleness auto)
# ---- To here.

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
# When one rank ends, SLURM gives the others 30 s. Killing them at once would hide the status 75 of a clean stop.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=30 \
    "$tgpipe" train "$data" -o "$run" --device cpu --resume "${flags[@]}"
