"""edgeseg beside its peers, each in a process of its own: time, peak memory and quality.

    python -m tools.benchmark [--data ../shared/data] [--plot docs/figures/quality-time.png]

Needs the `bench` extra. fast-slic is left out unless it is installed, which takes
`pip install cython && pip install --no-build-isolation fast-slic`.
"""
