"""The pass explorer's widgets. The pipeline records what each pass did, and these replay it.

`output.py` puts the explorer into a cell, and `controls.py` responds to the user. What they show is made by
`display/explorer/`.
"""
