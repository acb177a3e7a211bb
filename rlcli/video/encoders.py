"""MP4 and GIF files, written a frame at a time so that memory does not grow with their length."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

CENTISECOND = Fraction(1, 100)
# FFmpeg's codes for the colours that browsers assume of RGB frames.
BT709 = 1
SRGB_TRANSFER = 13


class VideoFile(ABC):
    is_late = False

    def __init__(self, container: av.container.OutputContainer) -> None:
        self.container = container
        self.frames_shown = 0

    @abstractmethod
    def start(self, width: int, height: int, seconds: Fraction) -> av.VideoStream:
        """Adds the stream, whose size is unknown until the first frame."""

    @abstractmethod
    def encode(self, frame: np.ndarray, seconds: Fraction) -> list[av.Packet]: ...

    def show(self, frame: np.ndarray, seconds: Fraction) -> None:
        if self.frames_shown == 0:
            self.stream = self.start(frame.shape[1], frame.shape[0], seconds)
        self.container.mux(self.encode(frame, seconds))
        self.frames_shown += 1

    def close(self) -> None:
        with self.container:
            if self.frames_shown:
                self.container.mux(self.stream.encode(None))


class Mp4(VideoFile):
    shortest_frame = Fraction(1, 60)

    def __init__(self, path: Path) -> None:
        # With the index first, a browser starts playing before the download ends.
        super().__init__(av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}))

    def start(self, width: int, height: int, seconds: Fraction) -> av.VideoStream:
        stream = self.container.add_stream("libx264", rate=1 / seconds, options={"crf": "20", "preset": "veryfast"})
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.pix_fmt = "yuv420p"
        codec = stream.codec_context
        codec.colorspace = codec.color_primaries = BT709
        codec.color_trc = SRGB_TRANSFER
        codec.color_range = ColorRange.MPEG
        return stream

    def encode(self, frame: np.ndarray, seconds: Fraction) -> list[av.Packet]:
        # yuv420p stores colour in blocks of 2 x 2 pixels.
        even = np.pad(frame, ((0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)), mode="edge")
        picture = av.VideoFrame.from_ndarray(even, format="rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        picture.pts, picture.time_base = self.frames_shown, seconds
        return self.stream.encode(picture)


class Gif(VideoFile):
    # Browsers slow delays under 2/100 s to 10/100 s, and 2/100 s makes very large files.
    shortest_frame = 3 * CENTISECOND

    def __init__(self, path: Path) -> None:
        super().__init__(av.open(str(path.absolute()), "w", format="gif"))

    def start(self, width: int, height: int, seconds: Fraction) -> av.VideoStream:
        self.palettes = _palette_per_frame(width, height)
        stream = self.container.add_stream("gif", rate=100)
        stream.width, stream.height = width, height
        stream.pix_fmt = "pal8"
        return stream

    def encode(self, frame: np.ndarray, seconds: Fraction) -> list[av.Packet]:
        # Rounding the clock, not each delay, keeps the total right: 30 fps becomes 3, 3, 4, 3, 3, 4...
        begin, end = (math.floor(count * seconds / CENTISECOND) for count in (self.frames_shown, self.frames_shown + 1))
        picture = av.VideoFrame.from_ndarray(frame, format="rgb24")
        picture.pts, picture.time_base = begin, CENTISECOND
        self.palettes.vpush(picture)
        packets = self.stream.encode(self.palettes.vpull())
        for packet in packets:
            packet.duration = end - begin
        return packets


def _palette_per_frame(width: int, height: int) -> av.filter.Graph:
    """One palette for the whole film would have to hold every frame in memory until the last."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=width, height=height, format=av.VideoFormat("rgb24"), time_base=CENTISECOND)
    split = graph.add("split")
    choose = graph.add("palettegen", "stats_mode=single")
    apply = graph.add("paletteuse", "new=1:dither=none")
    source.link_to(split)
    split.link_to(apply, 0, 0)
    split.link_to(choose, 1, 0)
    choose.link_to(apply, 0, 1)
    apply.link_to(graph.add("buffersink"))
    graph.configure()
    return graph
