"""What a reader takes away from the site: scripts, notebooks and the wheel."""
