"""Train one of edgeseg's networks on the model-labelled scenes and on drawn pictures.

python -m tools.training {boundaries,edges,mattes,objects} [DATA]
"""
