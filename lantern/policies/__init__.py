"""Ways to pick the next move, one module each. `table.py` names them."""
