"""The calls and result objects of ZigZag 3.10, on tileplan's exact search.

A script for ZigZag changes only its imports, from `zigzag` to `tileplan.zigzag`. The cost model and the search
space are then ZigZag's (`--timing zigzag --pad none`). ZigZag itself is not needed.
"""
