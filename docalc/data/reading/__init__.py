"""From files and frames to clean counts. `Table` is the way in."""
