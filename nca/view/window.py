"""The loop. The worlds run on another thread, so the window answers while a kernel compiles."""

import io
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial

import pygame

from nca.view.controls import FRAMES_PER_SECOND, Controls
from nca.view.layout import LEAST_SIZE, SIZE
from nca.view.screen import Screen
from nca.view.session import Frame, Request, Session
from solvers.compiling import listening
from solvers.errors import Error
from solvers.files import PathLike, replacing

_PATIENCE = 0.7  # seconds that a turn may take before the window says that it is working
_NO_DISPLAY = ("dummy", "offscreen")  # SDL falls back on these, and shows nothing


class Window:
    """Use it in a `with` block, and call `run`, or `advance` for each frame."""

    def __init__(
        self, session: Session, size: tuple[int, int] | None = None, hidden: bool = False
    ) -> None:
        """`hidden` says that nobody needs to see it, so that it may run with no display."""
        try:
            pygame.display.init()
            pygame.font.init()
            unseen = pygame.display.get_driver() in _NO_DISPLAY
            if unseen and not hidden and not os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("there is no display")
            if size is None:
                width, height = SIZE if unseen else pygame.display.get_desktop_sizes()[0]
                size = SIZE if unseen else (min(SIZE[0], width), min(SIZE[1], height - 80))
            self.surface = pygame.display.set_mode(
                tuple(map(max, size, LEAST_SIZE)), pygame.RESIZABLE
            )
        except pygame.error as error:
            pygame.quit()
            raise Error(
                f"cannot open a window: {error}. Without one, use --frames and --screenshot"
            ) from None
        self.session, first = session, session.worlds[0]
        panes = 1 if len(session.worlds) == 1 else 3
        self.controls = Controls(self.surface.get_size(), first.shape, first.materials, panes)
        self._screen = Screen(self.surface, self.controls)
        self._worker = ThreadPoolExecutor(1, "nca view")
        self._turn: Future[Frame] | None = None
        self._began, self._compiling = 0.0, ""
        # No tick yet, so that the map shows before anything is compiled.
        self.frame = session.turn(self.controls.request()._replace(ticks=0))
        self._entitle()

    def run(self, frames: int | None = None) -> None:
        """Until the user quits. With `frames`, for that many, each waiting for its turn."""
        clock = pygame.time.Clock()
        while self.controls.running and frames != 0:
            if frames is None:
                self.advance(0.7 / FRAMES_PER_SECOND)
                clock.tick(FRAMES_PER_SECOND)
            else:
                self.advance()
                frames -= 1

    def advance(self, patience: float | None = None) -> None:
        """Take input, wait up to `patience` seconds for a turn, and draw the latest."""
        controls = self.controls
        for event in pygame.event.get():
            controls.handle(event)
        controls.glide()
        surface = pygame.display.get_surface() or self.surface
        if surface is not self.surface or surface.get_size() != controls.size:
            controls.resize(surface.get_size())
            self.surface, self._screen = surface, Screen(surface, controls)
        self._collect(0)
        if self._turn is None and controls.running:
            self._began, self._compiling = time.monotonic(), ""
            request = controls.request()._replace(hurried=patience is not None)
            self._turn = self._worker.submit(self._take_turn, request)
        self._collect(patience)
        self.draw()

    def draw(self) -> None:
        """Show the latest frame."""
        waited = time.monotonic() - self._began if self._turn else 0.0
        doing = f"Compiling {self._compiling}, which is then kept" if self._compiling else "Working"
        self._screen.draw(self.frame, f"{doing}: {waited:.0f} s" if waited > _PATIENCE else "")
        pygame.display.flip()

    def screenshot(self, path: PathLike) -> None:
        """Write what the window shows, as a PNG."""
        self.draw()
        pygame.image.save(self.surface, image := io.BytesIO(), "png")
        with replacing(path) as file:
            file.write(image.getvalue())

    def __enter__(self) -> "Window":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """The window goes at once. A save that was asked for is still written."""
        pygame.quit()
        self._worker.shutdown()
        if failure is None and self.controls.waiting:
            self._collect(None)
            self.session.turn(self.controls.request()._replace(ticks=0, overlay=None, cursor=None))

    def _take_turn(self, request: Request) -> Frame:
        with listening(partial(setattr, self, "_compiling")):
            return self.session.turn(request)

    def _collect(self, patience: float | None) -> None:
        if self._turn is not None and wait([self._turn], patience).done:
            self.frame, self._turn = self._turn.result(), None
            self.controls.follow(self.frame)
            if self.frame.news and pygame.display.get_init():
                self._entitle()

    def _entitle(self) -> None:
        pygame.display.set_caption(f"{self.frame.source} - nca view")
