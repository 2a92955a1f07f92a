"""Cuts the clips that raters see from the videos of each route.

cuts.py, videos.py    what to cut and from which files, read from the manifest and the table of videos
decoding.py           the frames of one file, each with its time on the route
footage.py            what all of a route's cameras show, moment by moment
canvas.py             their pictures upright and side by side
encoding.py           the MP4 file
stage.py              the shard: one clip
rendering.py          all clips of a manifest, less those that are done
record.py             what a player needs to know about a clip. It can be read without PyAV
"""

from jobs.rating.clips.record import RenderedClip, clip_file, read_clip

__all__ = ["RenderedClip", "clip_file", "read_clip"]
