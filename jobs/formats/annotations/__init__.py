"""From an annotation tool's export to what it marks on each crop of a snapshot.

The steps, in order:

    finding     picks the label files out of a folder
    reading     reads them into sheets of labelled shapes
    matching    pairs each sheet with the image that it was drawn on
    labels      decides which labels are the target, the background, and to be ignored
    placing     moves each shape into the pixels of the crops that it touches
    layering    settles the pixels that shapes of different kinds both claim

`marking` runs matching, labels and placing.
"""
