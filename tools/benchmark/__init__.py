"""edgeseg beside its peers: time, peak memory and quality.

    python -m tools.benchmark [PART ...] [--data ../shared/data]

Needs the `bench` extra. Two peers are left out unless they are installed. fast-slic takes
`pip install cython wheel && pip install --no-build-isolation fast-slic`. SAM takes
`pip install torch transformers`, and downloads its weights.
"""
