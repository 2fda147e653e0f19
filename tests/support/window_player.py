"""Someone at the window, whose every move is an event in pygame's queue."""

import numpy as np
import pygame


class Player:
    def __init__(self, window):
        self.window, self.controls = window, window.controls

    @property
    def world(self):
        return self.window.session.worlds[0]

    def post(self, kind, **fields):
        pygame.event.post(pygame.event.Event(kind, **fields))

    def press(self, *keys):
        for key in keys:
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                self.post(kind, key=pygame.key.key_code(key), unicode="")
        self.window.advance()

    def at(self, x, y, pane=0):
        left, top = self.controls.layout.panes[pane].topleft
        dx, dy = self.controls.camera.pixel((x + 0.5, y + 0.5))
        return int(left + dx), int(top + dy)

    def point(self, pixel):
        self.post(pygame.MOUSEMOTION, pos=pixel)
        self.window.advance()

    def drag(self, *pixels, button=1):
        self.post(pygame.MOUSEBUTTONDOWN, pos=pixels[0], button=button)
        for pixel in pixels[1:]:
            self.post(pygame.MOUSEMOTION, pos=pixel)
        self.post(pygame.MOUSEBUTTONUP, pos=pixels[-1], button=button)
        self.window.advance()

    def click(self, label):
        self.drag(next(place.center for place, _, name in self.controls.buttons if name == label))

    def colour(self, pixel):
        return np.array(self.window.surface.get_at(pixel)[:3])

    def pixels(self):
        return pygame.surfarray.array3d(self.window.surface)
