"""From an annotation tool's export to what it marks on each crop of a snapshot.

The steps, in order:

    reading     finds the format, and reads the export into sheets of labelled shapes
    matching    pairs each sheet with the image that it was drawn on
    labels      decides which labels are the target, the background, and to be ignored
    placing     moves each shape into the pixels of the crops that it touches
    layering    settles the pixels that shapes of different kinds both claim

`marking` runs the middle three.
"""
