#!/bin/sh
# Measures the nodes of an allocation against each other, and writes a report.
#
#   sbatch --nodes 64 --gpus-per-node 8 fleet.sbatch SCENARIO [OPTION OF rdmabench fleet...]
#
# The job's status is the verdict's: 1 if it names a node, a NIC, a link or a rail, or if the job
# asked for GPUs and a GPU cell ran nowhere. RDMABENCH is the program if it is not on PATH, and
# RDMABENCH_DB the database if it is not ./rdmabench.db.
#
#SBATCH --job-name=rdmabench
#SBATCH --output=rdmabench-%j.out
#SBATCH --nodes=2
#SBATCH --time=60
# Another job's traffic would look like a slow node.
#SBATCH --exclusive
# Without this, one node that dies takes the whole job with it.
#SBATCH --no-kill
# Registering memory needs the node's limit on locked memory, not the login node's.
#SBATCH --propagate=NONE

rdmabench=${RDMABENCH:-rdmabench}
"$rdmabench" fleet --launcher slurm --tag "job=$SLURM_JOB_ID" --launcher-option=--propagate=NONE "$@"
status=$?
[ "$status" -gt 1 ] || "$rdmabench" report --out "rdmabench-$SLURM_JOB_ID" || exit
exit "$status"
