"""Compare, and perhaps rank, a Parquet glob. Arguments: the glob, and a memory cap in GB or 0."""

import resource
import sys

if cap := int(float(sys.argv[2]) * 10**9):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

import bayesbench as bb

study = bb.Study(
    sys.argv[1], score="loss", better="lower", scenario="scenario", replicate="replicate"
)
print(study.compare("m0", "m1", seed=1))
if cap:
    print(study.rank(seed=1))
