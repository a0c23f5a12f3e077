#!/usr/bin/env bash
# Processes every data set below some folders, with one rank for each GPU:
#   sbatch --nodes=4 batch.sh /data/visit -o /results/visit
# After a time limit or a node's failure, the same command goes on where it stopped. For one large run of stills,
# replace `batch` by `process`. Add your site's partition and account, and make `friedel` available below.
#
# This script has not been run under Slurm: only mpirun has been tested.
#SBATCH --job-name=friedel
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=02:00:00
#SBATCH --requeue
set -euo pipefail

# Some releases of srun do not inherit --cpus-per-task. Without --kill-on-bad-exit, the others would wait for a rank
# that the system has killed.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1 friedel batch "$@"
