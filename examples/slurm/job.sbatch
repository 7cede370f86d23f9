#!/bin/bash
#SBATCH --job-name=copy
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --output=copy-%j.out
set -euo pipefail

# Your training command goes here. This one copies 64 MiB, and prints how long that took.
LC_ALL=C dd if=/dev/zero of=/dev/null bs=64 count=64M iflag=count_bytes
