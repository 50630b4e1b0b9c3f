"""Ways to pick the next move, and the parts that they share. `table.py` names them."""
