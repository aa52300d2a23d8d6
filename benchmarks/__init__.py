"""Speed beside the baselines, on CIFAR-10: `python -m benchmarks [SECTION ...]`."""

import os

os.environ["TQDM_DISABLE"] = "1"  # bars would break up the tables
