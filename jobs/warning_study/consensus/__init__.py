"""`consensus`: one label a clip from the raters' records, and how well the raters agree."""
