"""Work out the repairs that have one right answer. Nothing here writes a file."""
