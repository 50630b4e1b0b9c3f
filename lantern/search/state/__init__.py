"""What the search has learned, and the plans and positions that it keeps."""
