"""Running trials, each in processes of its own, here or on a cluster."""
