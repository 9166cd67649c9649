"""The released import path of `router.evaluation`."""

from toolrail.graphs.router.evaluation import confused_pairs, evaluate

__all__ = ["confused_pairs", "evaluate"]
