"""What the entry call raises where nothing fits."""


class NoValidLoopOrderingFoundException(Exception):
    """No mapping of a layer fits the memories."""
