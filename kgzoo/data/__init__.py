"""From files to facts as ids."""
