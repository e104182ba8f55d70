"""How offloaded C is shown.

`verdicts.py` marks each loop of the source as parallel or serial. `report.py` tells what a call did, and
`graph.py` draws that. Both work from `summary.py`.
"""
