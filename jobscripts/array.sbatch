#!/usr/bin/env bash
# A job array with a run for each setting and seed; `tgpipe inspect runs/tgpipe-array/*` compares them.
# Submit it again to go on with those that were cut short. Without --gpus-per-node it trains on CPUs.
#
# ---- Edit from here. Your site may also want --account and --partition.
#SBATCH --job-name=tgpipe-array
#SBATCH --array=0-5
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --output=%x-%A-%a.log

# module load openmpi hdf5 cuda nccl
tgpipe=tgpipe
data=events.h5
runs=runs/$SLURM_JOB_NAME
flags=(--model tgn --epochs 50)
settings=("--lr 0.0001" "--lr 0.001") # --array above counts settings times seeds, from 0
seeds=(0 1 2)
# ---- To here.

count=$((${#settings[@]} * ${#seeds[@]}))
if ((SLURM_ARRAY_TASK_ID >= count)); then
    echo "there are only $count runs; use --array=0-$((count - 1))" >&2
    exit 2
fi
setting=${settings[SLURM_ARRAY_TASK_ID / ${#seeds[@]}]}
seed=${seeds[SLURM_ARRAY_TASK_ID % ${#seeds[@]}]}
read -r -a own <<<"$setting --seed $seed"
name=$(IFS=_ && echo "${own[*]#--}")

# When one rank ends, SLURM gives the others 30 s. Killing them at once would hide the status 75 of a clean stop.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=30 \
    "$tgpipe" train "$data" -o "$runs/${name//\//-}" --resume "${flags[@]}" "${own[@]}"
